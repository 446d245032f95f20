"""What the benchmark scripts share."""

import argparse
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

CORPORA = Path(__file__).parents[2] / "shared" / "corpora"


def arguments(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpora", type=Path, default=CORPORA, help="the public corpora")
    return parser


def print_machine(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in ("fairhear", *packages))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(versions, flush=True)


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def time_command(*words, cache=None):
    """Seconds and peak gigabytes of one `fairhear` command."""
    environment = os.environ | ({"FAIRHEAR_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-m", "fairhear", *map(str, words)]
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
