"""Counts for each turn of Earnings-21's calls, beside jiwer and MeetEval, as Markdown tables.

    pip install jiwer meeteval && python benchmarks/calls.py [--calls 22]

Each scorer starts from the same lower-cased turns and one hypothesis for each whole call, and
aligns the call whole. jiwer's steps are then given to the turns. MeetEval gives only each call's
total. A time is the best of several runs, after a warm-up.
"""

import gzip
import time
from collections import Counter
from itertools import groupby

import jiwer
import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table
from meeteval.wer import siso_word_error_rate

import fairhear

KNOWN_ERRORS = {"amazon": 31_310, "google": 32_944, "microsoft": 35_069}


def tokens(path):
    lines = gzip.decompress(path.read_bytes()).decode().lower().splitlines()[1:]
    return [cells[:2] for line in lines if (cells := line.split("|"))[0]]


def read_calls(folder, system, names):
    """Without fairhear, so that its readers are checked too."""
    turns = [
        (name, f"{name}:{speaker}", " ".join(word for word, _ in turn))
        for name in names
        for speaker, turn in groupby(tokens(folder / f"references/{name}.nlp.gz"), lambda t: t[1])
    ]
    heard = {n: " ".join(w for w, _ in tokens(folder / system / f"{n}.nlp.gz")) for n in names}
    return turns, heard


def by_call(turns):
    return {call: [text for *_, text in own] for call, own in groupby(turns, lambda t: t[0])}


def with_fairhear(turns, heard):
    table = pl.DataFrame(turns, ["recording_id", "speaker", "text"], orient="row")
    return fairhear.score(table, hyp=heard, normalize="none").table["errors"].to_numpy()


def with_jiwer(turns, heard):
    errors = []
    for call, texts in by_call(turns).items():
        ends = np.cumsum([text.count(" ") + 1 for text in texts])
        wrong = []
        for step in jiwer.process_words(" ".join(texts), heard[call]).alignments[0]:
            if step.type == "insert":
                wrong += [max(step.ref_start_idx - 1, 0)] * (step.hyp_end_idx - step.hyp_start_idx)
            elif step.type != "equal":
                wrong += range(step.ref_start_idx, step.ref_end_idx)
        errors.append(np.bincount(np.searchsorted(ends, wrong, "right"), minlength=len(texts)))
    return np.concatenate(errors)


def with_meeteval(turns, heard):
    calls = by_call(turns).items()
    return [siso_word_error_rate(" ".join(texts), heard[call]).errors for call, texts in calls]


def best_time(work, *inputs):
    times = []
    while len(times) < 15 and sum(times) < 3:
        started = time.perf_counter()
        found = work(*inputs)
        times.append(time.perf_counter() - started)
    return min(times), found


def from_files(folder, system, names):
    references, heard = (
        [folder / side / f"{n}.nlp.gz" for n in names] for side in ("references", system)
    )
    return fairhear.score(references, hyp=heard, normalize="lower")


def agreement(folder, system, names):
    turns, heard = read_calls(folder, system, names)
    score, theirs = from_files(folder, system, names), Counter()
    for (_, speaker, _), errors in zip(turns, with_jiwer(turns, heard), strict=True):
        theirs[speaker] += errors
    ours = score.table.group_by("speaker").agg(pl.sum("errors"))
    apart = sum(abs(errors - theirs[speaker]) for speaker, errors in ours.iter_rows())
    known = f"{KNOWN_ERRORS[system]:,}" if len(names) == 22 else "-"
    counts = (score.words, score.utterances, ours.height, score.errors, theirs.total())
    return system, *(f"{count:,}" for count in counts), known, f"{apart / score.errors:.2%}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--calls", type=int, default=22, help="how many of the calls to score")
    options = parser.parse_args()
    folder = options.corpora / "earnings21"
    names = sorted(path.name.split(".")[0] for path in folder.glob("amazon/*"))[: options.calls]
    print_machine("jiwer", "meeteval", "polars", "numba")
    header = ["system", "words", "turns", "speakers", "errors", "jiwer's", "known"]
    rows = (agreement(folder, system, names) for system in KNOWN_ERRORS)
    print_table([*header, "speakers' errors apart from jiwer's"], rows)

    inputs = read_calls(folder, "amazon", names)
    scorers = {"fairhear": with_fairhear, "jiwer": with_jiwer, "MeetEval": with_meeteval}
    timed = {name: best_time(scorer, *inputs) for name, scorer in scorers.items()}
    timed["fairhear, from the files"] = best_time(
        lambda: [from_files(folder, "amazon", names).errors]
    )
    timed["jiwer, from the files"] = best_time(
        lambda: with_jiwer(*read_calls(folder, "amazon", names))
    )
    rows = []
    for name, (seconds, errors) in timed.items():
        ours = timed["fairhear, from the files" if "files" in name else "fairhear"][0]
        rows.append((name, f"{sum(errors):,}", f"{seconds:.3f}", f"{seconds / ours:.1f}"))
    print_table(["scorer", "errors", "seconds", "times fairhear's"], rows)


if __name__ == "__main__":
    main()
