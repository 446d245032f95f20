"""`fairhear value` on AN4: the proxy's accuracy, and the time once the frames are cached."""

import json
import tempfile
from pathlib import Path

from harness import arguments, print_machine, print_table, time_command


def main():
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, help="an empty folder to keep the cache in")
    options = parser.parse_args()
    an4 = options.corpora / "an4"
    print_machine("torch", "transformers", "pocketsphinx", "numpy")
    with tempfile.TemporaryDirectory() as scratch:
        out, cache = Path(scratch, "out"), options.cache or Path(scratch, "cache")
        command = ("value", an4 / "train", "--validation", an4 / "test", "--out", out)
        runs = {
            # Against one frame, so that this run caches everything but the Shapley values.
            "encoding and aligning": time_command(*command, "--validation-frames", 1, cache=cache),
            "states and alignments cached": time_command(*command, cache=cache),
            "everything cached": time_command(*command, cache=cache),
        }
        result = json.loads((out / "result.json").read_text())
    rows = [(name, f"{seconds:.1f}", f"{peak:.1f}") for name, (seconds, peak) in runs.items()]
    print_table(("run", "seconds", "peak GB"), rows)
    keys = ("proxy_accuracy", "speech_accuracy", "frames", "validation_frames", "left_out")
    print_table(keys, [[result[key] for key in keys]])


if __name__ == "__main__":
    main()
