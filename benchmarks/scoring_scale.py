"""Start-up time, and time and memory up to 10 million rows, of `fairhear score`, as Markdown.

    python benchmarks/scoring_scale.py [CORPORA] [--rows 1000000 10000000] [--normalize none]

Each figure is a whole run of the command in a new process: reading, WER and CER.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import polars as pl
import scoring_data as data

# A child's peak memory starts at its parent's, so a small launcher stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*arguments):
    """Seconds, and peak memory in GB."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "fairhear", *arguments]
    seconds, peak = subprocess.check_output(list(map(str, command))).split()
    return float(seconds), int(peak) / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def corpus_of(pairs, rows):
    copies = pl.concat([pairs.lazy()] * (rows // pairs.height + 1)).head(rows)
    number = pl.row_index()
    return copies.with_columns(
        id=pl.format("utt{}", number), speaker=pl.format("s{}", number // 99)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="?", type=Path, default=Path("../shared/corpora"))
    parser.add_argument("--rows", nargs="*", type=int, default=[10**6, 3 * 10**6, 10**7])
    parser.add_argument("--normalize", nargs="+", default=["none", "default"])
    arguments = parser.parse_args()
    versions = ", ".join(f"{name} {version(name)}" for name in ("fairhear", "polars", "numba"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {versions}\n")
    pairs = data.real_pairs(arguments.corpora)

    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.csv"), Path(folder, "large.parquet")
        corpus_of(pairs.reverse(), 500).sink_csv(small)
        print("| command | seconds, best of 5 |\n| --- | --- |")
        for name, command in {"--help": ["--help"], "score, 500 rows": ["score", small]}.items():
            print(f"| {name} | {min(run(*command)[0] for _ in range(5)):.2f} |", flush=True)

        words = data.word_counts(pairs).mean()
        print(
            f"\n| rows of {words:.0f} words | normaliser | seconds | per million rows | peak GB |"
        )
        print("| --- | --- | --- | --- | --- |")
        for rows in arguments.rows:
            corpus_of(pairs, rows).sink_parquet(large)
            for name in arguments.normalize:
                seconds, peak = run("score", large, "--normalize", name, "--json")
                cells = f"{rows:,} | {name} | {seconds:.1f} | {seconds / rows * 1e6:.2f}"
                print(f"| {cells} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
