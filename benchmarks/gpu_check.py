"""Check every GPU path against the CPU, and time each beside its peer.

It needs no network: the models are random, in the shapes of real ones.
"""

import argparse
import os
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import gpu_kernels
import gpu_recognisers
import gpu_training
import torch
import transformers
from gpu_bench import Bench
from harness import print_table

PARTS = gpu_recognisers.PARTS | gpu_training.PARTS | gpu_kernels.PARTS


def run(bench, names):
    """Each part catches its own failure, so that one run shows them all."""
    for name in names:
        bench.part, started = name, time.perf_counter()
        try:
            PARTS[name](bench)
        except KeyboardInterrupt:
            bench.checks.append((name, "stopped here", "", "", "FAILED"))
            break
        except Exception as error:
            traceback.print_exc()
            bench.checks.append((name, repr(error)[:200], "", "", "FAILED"))
        print(f"{name}: {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
    print_table(("Part", "Compared", "Difference", "Limit", "Verdict"), bench.checks)
    print_table(("Part", "Unit", "fairhear", "Peer", "The peer is"), bench.timings)
    return [check for check in bench.checks if check[-1] == "FAILED"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true", help="tiny models, for a CPU")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    on_gpu = options.device.startswith("cuda")
    if on_gpu and not torch.cuda.is_available():
        parser.error("there is no CUDA GPU here. Try --device cpu --small")
    card = torch.cuda.get_device_name(options.device) if on_gpu else options.device
    versions = f"torch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{card}, {os.cpu_count()} cores, {versions}", flush=True)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with TemporaryDirectory() as folder:
        failed = run(Bench(Path(folder), options.device, options.small), options.parts or PARTS)
    print(f"\n{len(failed)} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
