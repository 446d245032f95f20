"""`rank`: five systems on Earnings-21, equal systems told apart by chance, and cost by number."""

import tempfile
import time

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table, time_command

import fairhear
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.units import Units
from fairhear.commands.rank.order import ORDER_RISK, Contest, Leader, pairs_of
from fairhear.stats.ratio import ALPHA

VENDORS = ("amazon", "google", "microsoft", "rev-espnet", "rev-kaldi")
EDACC = ("parakeet-tdt-0.6b-v3", "whisper-large-v3-turbo", "whisper-small")


def on_calls(calls):
    words = ["rank", calls / "references", "--speakers", calls / "calls.csv"]
    words += [word for name in VENDORS for word in ("--hyp", calls / name)]
    words += ["--by", "speaker", "--by", "sector"]
    with tempfile.TemporaryDirectory() as out:
        time_command(*words, "--out", out)  # Numba compiles on the first run.
        for name, more in (("", ()), (", with keywords", ("--keywords", calls / "keywords.txt"))):
            seconds, peak = time_command(*words, *more, "--out", out)
            yield f"by speaker and sector{name}", f"{seconds:.1f}", f"{peak:.1f}"


def real_errors(corpora):
    """For each corpus, its speakers' rows and each real system's errors on them."""
    calls, files = corpora / "earnings21", [corpora / "edacc" / f"{n}.jsonl.gz" for n in EDACC]
    rankings = {
        "EdAcc": ("accent", fairhear.rank(files[0], hyp=files, by="accent")),
        "Earnings-21": (
            "sector",
            fairhear.rank(
                calls / "references",
                hyp=[calls / name for name in VENDORS],
                speakers=calls / "calls.csv",
                by="sector",
                normalize="lower",
            ),
        ),
    }
    for name, (label, ranking) in rankings.items():
        call = "recording_id" if name == "Earnings-21" else "speaker"
        totals = ranking.table.group_by("speaker", "system").agg(
            pl.sum("errors", "words"), label=pl.first(label), recording_id=pl.first(call)
        )
        parts = totals.sort("speaker", "system").partition_by("system")
        people = parts[0].with_columns(id=pl.format("row of {}", "speaker")).drop("system")
        yield name, people, np.array([part["errors"] for part in parts], float)


def dealt(people, errors, systems, random):
    """Equal systems: each takes a real system's errors, drawn anew for each speaker or call."""
    calls = (people["recording_id"].rank("dense") - 1).to_numpy()
    drawn = random.integers(len(errors), size=(systems, calls.max() + 1))[:, calls]
    return np.take_along_axis(errors, drawn, axis=0)


def false_separations(corpora, draws):
    random = np.random.default_rng(0)
    for name, people, errors in real_errors(corpora):
        units, everyone = Units.of(people), np.ones(people.height, bool)
        words = people["words"].to_numpy().astype(float)
        groups = [
            (people["label"] == label).to_numpy() for label in people["label"].unique().sort()
        ]
        for systems in (2, 5, 9):
            in_order = anywhere = 0
            for _ in range(draws):
                each = enumerate(dealt(people, errors, systems, random))
                measures = {str(n): Measure(units, own, words, everyone) for n, own in each}
                apart = any(pair.separated for pair in pairs_of(Contest(measures, everyone)))
                contests = [c for rows in groups if (c := Contest(measures, rows)).is_judged]
                risk = ALPHA * (1 - ORDER_RISK) / len(contests)
                ahead = any(len(Leader.of("", c, risk).tied_with) < systems - 1 for c in contests)
                in_order, anywhere = in_order + apart, anywhere + (apart or ahead)
            yield name, systems, f"{in_order / draws:.1%}", f"{anywhere / draws:.1%}"


def cost(corpora, counts):
    """Each system mixes the real ones' outputs on EdAcc, row by row."""
    tables = [fairhear.read(corpora / "edacc" / f"{name}.jsonl.gz").sort("id") for name in EDACC]
    references, random = tables[0]["id", "speaker", "accent", "text"], np.random.default_rng(0)
    outputs, rows = pl.concat(table["hypothesis"] for table in tables), np.arange(references.height)

    def seconds(count):
        hyp = {
            f"system {n}": references.select(
                "id", outputs.gather(rows + len(rows) * random.integers(3, size=len(rows)))
            )
            for n in range(count)
        }
        with tempfile.TemporaryDirectory() as out:
            started = time.perf_counter()
            fairhear.rank(references, hyp=hyp, by="accent", out=out)
            return time.perf_counter() - started

    seconds(2)
    times = [seconds(count) for count in counts]
    for count, taken in zip(counts, times, strict=True):
        yield count, f"{taken:.1f}", f"{taken / times[0]:.1f}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=("calls", "ties", "cost"))
    parser.add_argument("--draws", type=int, default=1000, help="of equal systems, for each row")
    parser.add_argument("--systems", type=int, default=5, help="and then ten times as many")
    options = parser.parse_args()
    print_machine("polars")
    if options.only in (None, "calls"):
        header = ("five systems on Earnings-21", "seconds", "peak GB")
        print_table(header, on_calls(options.corpora / "earnings21"))
    if options.only in (None, "ties"):
        header = ("errors from", "equal systems", "any pair separated", "or any cohort's best")
        print_table(header, false_separations(options.corpora, options.draws))
    if options.only in (None, "cost"):
        counts = options.systems, 10 * options.systems
        print_table(
            ("systems on EdAcc", "seconds", "times the first"), cost(options.corpora, counts)
        )


if __name__ == "__main__":
    main()
