"""Every command and its Python function, on a small and a ten times larger input.

    python benchmarks/everything.py [COMMAND]... [--seed N] [--keep FOLDER]

A command is timed from start to exit. A function or a peer is timed in a process of its own, after
a call on another small input, so without imports. Every run starts with an empty cache and writes
the same files. Growth is the large time over the small: 10 is linear, and less means fixed costs.
Each figure is from one run. Peers come with `pip install -e '.[bench,dev]'`.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from subprocess import CalledProcessError

from everything_cases import CASES
from everything_inputs import Inputs
from harness import print_machine, print_table, time_command, time_process

GROWTH = 10
_CALLER = Path(__file__).with_name("everything_call.py")


@contextmanager
def fresh_calls(case, sizes):
    """The keywords and the cache folder for each size. What the calls write is removed after."""
    with tempfile.TemporaryDirectory(dir=sizes[0].folder.parent) as scratch:
        calls = []
        for inputs in sizes:
            (folder := Path(scratch, inputs.folder.name)).mkdir()
            out = {"out": str(folder / case.out)} if case.out else {}
            cache = case.cache(inputs) if case.cache else str(folder / "cache")
            calls.append((case.arguments(inputs) | out, cache))
        yield calls


def time_function(module, name, calls):
    """Seconds for the small and the large input, CPU seconds for the large, and peak gigabytes."""
    printed, _, peak = time_process(sys.executable, _CALLER, module, name, json.dumps(calls))
    _warm_up, (small, _), (large, processor) = json.loads(printed)
    return small, large, processor, peak


def as_words(keywords):
    for place, (name, value) in enumerate(keywords.items()):
        flag = name.replace("_", "-")
        if value is False:
            yield f"--no-{flag}"
            continue
        for each in value if isinstance(value, list) else [value]:
            yield from [f"--{flag}", each] if place else [each]


def growth(small, large):
    return f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}×"


def measure(case, sizes):
    """Its row in the table of commands, its row in that of functions, and its peers' rows."""
    title, (count, unit) = f"`{case.command}`: {case.job}", case.small
    print(f"Timing {title}", file=sys.stderr, flush=True)
    # The function goes first, so that its warm-up compiles the kernels and fetches the model.
    with fresh_calls(case, sizes) as calls:
        small, ours, processor, peak = time_function("fairhear", case.command, calls)
    function = title, *growth(small, ours), f"{processor:.2f}", f"{peak:.2f}"
    with fresh_calls(case, sizes[1:]) as calls:
        (small, small_peak), (large, peak) = (
            time_command(case.command, *as_words(keywords), cache=cache)
            for keywords, cache in calls
        )
    peaks = f"{small_peak:.2f}", f"{peak:.2f}"
    command = title, f"{GROWTH * count:,} {unit}", *growth(small, large), *peaks
    return command, function, [(title, *time_peer(case, peer, sizes, ours)) for peer in case.peers]


def time_peer(case, peer, sizes, ours):
    name = ", ".join(filter(None, (peer.package, peer.remark)))
    if not find_spec(peer.package):
        return name, "not installed", *[""] * 4
    with fresh_calls(case, sizes) as calls:
        for (keywords, _), inputs in zip(calls, sizes, strict=True):
            keywords |= {"corpus": peer.corpus(inputs)} if peer.corpus else {}
        small, large, _, peak = time_function("everything_peers", peer.package, calls)
    return name, *growth(small, large), f"{peak:.2f}", f"{large / ours:.1f}×"


def print_tables(commands, functions, peers):
    times = "Small, s", "Large, s", "Growth"
    print_table(("Command", "Large input", *times, "Small, peak GB", "Large, peak GB"), commands)
    print_table(("Function", *times, "Large, CPU s", "Peak GB"), functions)
    if rows := [row for each in peers for row in each]:
        print_table(("Job", "Peer", *times, "Peak GB", "Large ÷ fairhear's function"), rows)


def main():
    commands = list(dict.fromkeys(case.command for case in CASES))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", metavar="COMMAND", help=", ".join(commands))
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    parser.add_argument("--keep", type=Path, help="copy the inputs here, to profile on them")
    options = parser.parse_args()
    if unknown := set(options.only) - set(commands):
        parser.error(f"there is no command {min(unknown)}")
    cases = [case for case in CASES if case.command in (options.only or commands)]

    started = time.perf_counter()
    print_machine(
        *(peer.package for each in cases for peer in each.peers if find_spec(peer.package))
    )
    with tempfile.TemporaryDirectory() as scratch:
        scales = {"warm-up": 1, "small": 1, "large": GROWTH}
        sizes = [
            Inputs(Path(scratch, name), scale, len(scales) * options.seed + place)
            for place, (name, scale) in enumerate(scales.items())
        ]
        measured, failed = [], []
        for case in cases:
            try:
                measured.append(measure(case, sizes))
            except CalledProcessError:  # The other cases' minutes are not lost.
                failed.append(f"{case.command} ({case.job})")
        if options.keep:
            shutil.copytree(scratch, options.keep, dirs_exist_ok=True)
    if measured:
        print_tables(*zip(*measured, strict=True))
    print(f"\nThe whole run took {time.perf_counter() - started:.0f} s.")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
