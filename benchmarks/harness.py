"""What the benchmark scripts share."""

import argparse
import os
import platform
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, stdev

CORPORA = Path(os.environ.get("FAIRHEAR_CORPORA") or Path(__file__).parents[2] / "shared/corpora")

# A child's peak memory starts at its parent's, so a small launcher stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
# A server is timed until it prints its address. Status 1 is a gate that did not pass.
if "--no-browser" in sys.argv:
    with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as server:
        assert server.stdout.readline()
        server.kill()
else:
    assert subprocess.run(sys.argv[1:]).returncode in ((0, 1) if "fix" in sys.argv else (0,))
print("\\n", time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def arguments(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--corpora",
        type=Path,
        default=CORPORA,
        help="the folder that scripts/prepare_corpora.py filled. Otherwise $FAIRHEAR_CORPORA",
    )
    return parser


def print_machine(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in ("fairhear", *packages))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(versions, flush=True)


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def report(header, figures, digits):
    """`figures` maps a row's name and then a column's to its measurements."""
    rows = [
        (
            name,
            *(f"{fmean(c):.{digits}f} ± {stdev(map(float, c)):.{digits}f}" for c in row.values()),
        )
        for name, row in figures.items()
    ]
    print_table((header, *next(iter(figures.values()))), rows)


def measurements():
    return defaultdict(lambda: defaultdict(list))


def time_process(*words, cache=None):
    """What a program printed, its seconds and its peak gigabytes."""
    environment = os.environ | ({"FAIRHEAR_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-c", LAUNCHER, *map(str, words)]
    *printed, seconds, peak = subprocess.check_output(command, env=environment).rsplit(maxsplit=2)
    gigabyte = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    return b"".join(printed), float(seconds), int(peak) / gigabyte


def time_command(*words, cache=None):
    """Seconds and peak gigabytes of one `fairhear` command."""
    return time_process(sys.executable, "-m", "fairhear", *words, cache=cache)[1:]
