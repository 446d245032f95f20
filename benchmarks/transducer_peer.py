"""Time a transducer loss on saved inputs. It runs in the peer's environment too."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch


def measure(loss, path, device, threads, repeats):
    """The least seconds for forward and backward, the losses and the gradient."""
    torch.set_num_threads(threads)
    with np.load(path) as saved:
        logits, *rest = (torch.from_numpy(saved[f"arr_{n}"]).to(device) for n in range(4))
    logits.requires_grad_()
    seconds = []
    for _ in range(repeats + 1):
        logits.grad = None
        started = time.perf_counter()
        losses = loss(logits, *rest)
        losses.sum().backward()
        logits.grad.flatten()[-1].item()  # Waits for a GPU.
        seconds.append(time.perf_counter() - started)
    return min(seconds[1:]), losses.detach().cpu().numpy(), logits.grad.cpu().numpy()


if __name__ == "__main__":
    import torchaudio

    def peer(*inputs):
        return torchaudio.functional.rnnt_loss(*inputs, blank=0, reduction="none")

    path, device, threads, repeats = sys.argv[1:]
    seconds, losses, gradient = measure(peer, path, device, int(threads), int(repeats))
    np.savez(Path(path).with_name("peer.npz"), losses=losses, gradient=gradient)
    versions = f"torchaudio {torchaudio.__version__} on torch {torch.__version__}"
    print(json.dumps({"seconds": seconds, "versions": versions}))
