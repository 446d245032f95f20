"""The transducer loss, forward and backward, beside torchaudio's.

torchaudio needs a torch of its own, and conda-forge's build of 2.10 lacks the loss:

    python -m venv .venv-torchaudio
    .venv-torchaudio/bin/pip install torch==2.11.0 torchaudio==2.11.0 numpy
"""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import arguments, print_machine, print_table
from transducer_peer import measure

from fairhear.training.transducer_loss import transducer_loss

HERE = Path(__file__).parent
# Batch, frames, targets, classes.
SHAPES = [(8, 50, 10, 100), (16, 150, 40, 29), (16, 150, 20, 256), (8, 200, 40, 1024)]


def inputs(batch, frames, length, classes):
    """Lengths vary by a fifth, as in a batch of similar utterances. The first has no padding."""
    random = np.random.default_rng(0)
    logits = random.standard_normal((batch, frames, length + 1, classes), np.float32)
    targets = random.integers(1, classes, (batch, length), np.int32)
    shares = np.linspace(1, 0.8, batch)
    return logits, targets, *((shares * size).round().astype(np.int32) for size in (frames, length))


def row(shape, options):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "inputs.npz")
        np.savez(path, *inputs(*shape))
        settings = path, options.device, options.threads, options.repeats
        command = [options.peer, HERE / "transducer_peer.py", *map(str, settings)]
        peer = json.loads(subprocess.check_output(command))
        seconds, losses, gradient = measure(transducer_loss, *settings)
        with np.load(path.with_name("peer.npz")) as theirs:
            loss_error = np.abs(losses / theirs["losses"] - 1).max()
            gradient_error = np.abs(gradient - theirs["gradient"]).max()
    times = f"{1000 * seconds:.1f}", f"{1000 * peer['seconds']:.1f}"
    ratio = f"{peer['seconds'] / seconds:.1f}×"
    errors = f"{loss_error:.0e}", f"{gradient_error:.0e}"
    return peer["versions"], (" × ".join(map(str, shape)), *times, ratio, *errors)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peer", type=Path, default=HERE.parent / ".venv-torchaudio/bin/python")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_machine("torch")
    versions, rows = zip(*(row(shape, options) for shape in SHAPES), strict=True)
    print(f"{versions[0]}, {options.threads} threads, {options.device}")
    header = "batch × frames × targets × classes", "fairhear, ms", "torchaudio, ms", "speed-up"
    print_table([*header, "loss differs by", "gradient differs by"], rows)


if __name__ == "__main__":
    main()
