"""`fairhear value` from features on disk, on simulated frames, with an empty cache.

The default of 100 hours at 64 dimensions needs 10 GB in the temporary folder.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table, time_command

STEP, PHONES, FRAMES_A_PHONE, UTTERANCES_A_SPEAKER = 0.02, 100, 5, 120
LABELS = np.array([*(f"p{number}" for number in range(40)), "SIL"])


def simulate(folder, hours, dimensions):
    """Utterances of ten seconds. Each phone has eight clusters, and a quarter is silence."""
    random, count = np.random.default_rng(0), round(360 * hours)
    centres = random.normal(size=(41, 1, dimensions)) + random.normal(size=(41, 8, dimensions))
    centres = (centres * 2.5 / np.sqrt(dimensions)).astype(np.float32)
    size = count, PHONES
    phones = np.where(random.random(size) < 0.25, 40, random.integers(40, size=size))
    ids = pl.Series("id", [f"u{number:06}" for number in range(count)])
    (folder / "features").mkdir()
    for id_, said in zip(ids, phones, strict=True):
        places = np.repeat(centres[said, random.integers(8, size=PHONES)], FRAMES_A_PHONE, axis=0)
        noise = random.standard_normal(places.shape, np.float32)
        np.save(folder / "features" / f"{id_}.npy", places + noise)

    length = STEP * FRAMES_A_PHONE
    pl.select(
        id=ids.gather(np.arange(count).repeat(PHONES)),
        channel=1,
        start=pl.Series(np.tile(length * np.arange(PHONES), count)),
        length=length,
        label=pl.Series(LABELS).gather(phones.ravel()),
    ).write_csv(folder / "phones.ctm", separator=" ", include_header=False, float_precision=2)
    speakers = [f"s{number // UTTERANCES_A_SPEAKER}" for number in range(count)]
    pl.DataFrame({"id": ids, "speaker": speakers}).write_csv(folder / "corpus.csv")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--hours", type=float, default=100)
    parser.add_argument("--dimensions", type=int, default=64)
    options = parser.parse_args()
    print_machine("numpy", "numba")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate(folder, options.hours, options.dimensions)
        seconds, peak = time_command(
            *("value", folder / "corpus.csv", "--out", folder / "out", "--frame-step", STEP),
            *("--features", folder / "features", "--alignments", folder / "phones.ctm"),
            cache=folder / "cache",
        )
        result = json.loads((folder / "out" / "result.json").read_text())
    figures = {name: result[name] for name in ("frames", "validation_frames", "mode", "agreement")}
    figures |= {"minutes": f"{seconds / 60:.1f}", "peak GB": f"{peak:.1f}"}
    print_table(list(figures), [figures.values()])


if __name__ == "__main__":
    main()
