"""The audit's false alarms and power on untidy data, in seeded simulations on real counts."""

import numpy as np
import polars as pl
import real_counts
from harness import arguments, print_machine, print_table
from joblib import Parallel, delayed

import fairhear
from fairhear.stats.ratio import ALPHA


def as_corpus(rows, system):
    """Texts that have these counts, so that the whole of `audit` runs."""

    def repeat(word, count):
        return pl.lit(word).repeat_by(count).list.join(" ")

    words, errors = pl.col("words").cast(int), pl.col(system).cast(int)
    heard = pl.concat_str(repeat("b", errors), repeat("a", (words - errors).clip(0)), separator=" ")
    names = pl.col("^(id|speaker|recording_id)$")
    return rows.select(names, text=repeat("a", words), hypothesis=heard)


def with_copies(table):
    """Kaldi's speed perturbation, which gives the copies speakers of their own."""
    marked = (
        pl.lit(mark) + pl.col("^(id|speaker|recording_id)$") for mark in ("", "sp0.9-", "sp1.1-")
    )
    return pl.concat(table.with_columns(names.name.keep()) for names in marked)


def draws(rows, system, unit, size, gap, change, seeds):
    """`size` random speakers or calls are the cohort, and have `gap` more errors."""
    names, flags = rows[unit].unique().sort(), []
    plain, harder = (
        as_corpus(rows.with_columns((pl.col(system) * (1 + more)).round()), system)
        for more in (0, gap)
    )
    for seed in seeds:
        chosen = rows[unit].is_in(names.sample(size, seed=seed).implode())
        heard = harder["hypothesis"].zip_with(chosen, plain["hypothesis"])
        table = change(plain.with_columns(heard, group=chosen.cast(pl.String)))
        audit = fairhear.audit(table, by="group", normalize="none", seed=seed)
        cohort = next(each for each in audit.cohorts if each.name == "group=true")
        flags.append(cohort.verdict == "worse" or (cohort.verdict == "better" and not gap))
    return flags


def by_speaker(rows):
    """The same evidence in fewer rows, which makes a draw quick."""
    keys = [name for name in ("speaker", "recording_id") if name in rows.columns]
    part = (pl.int_range(pl.len()) % 4).over("speaker").alias("part")
    summed = rows.group_by(*keys, part).agg(pl.first("id"), pl.selectors.numeric().sum())
    return summed.drop("part").sort("id")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    options = parser.parse_args()
    print_machine("numpy")
    edacc = by_speaker(real_counts.edacc(options.corpora)), real_counts.EDACC[0]
    calls = by_speaker(real_counts.earnings21(options.corpora)), real_counts.EARNINGS[0]

    def same(table):
        return table

    def without(*columns):
        return lambda table: table.drop(columns, strict=False)

    def half_unknown(table):
        return table.with_columns(
            speaker=pl.when(pl.col("speaker").hash(0) % 2 == 0).then("speaker")
        )

    cells = {
        "EdAcc, tidy": (edacc, "speaker", 10, 0, same),
        "EdAcc, no speaker column": (edacc, "speaker", 10, 0, without("speaker")),
        "EdAcc, half of the speakers unknown": (edacc, "speaker", 20, 0, half_unknown),
        "EdAcc, speed-perturbed copies": (edacc, "speaker", 10, 0, with_copies),
        "Earnings-21, no speaker column": (calls, "speaker", 30, 0, without("speaker")),
        "Earnings-21, speed-perturbed copies": (calls, "speaker", 30, 0, with_copies),
        "Earnings-21, a label of 4 whole calls": (calls, "recording_id", 4, 0, same),
        "Earnings-21, a label of 11 whole calls": (calls, "recording_id", 11, 0, same),
        "Earnings-21, a label of 11 calls, calls not given": (
            calls, "recording_id", 11, 0, without("recording_id"),
        ),
    }  # fmt: skip
    for size in (5, 20):
        name, cohort = f"power: Earnings-21, {size} speakers, +50%", (calls, "speaker", size, 0.5)
        cells[name] = *cohort, same
        cells[f"{name}, calls not given"] = *cohort, without("recording_id")

    def row(name, data, *setting):
        chunks = np.array_split(np.arange(options.draws), 4)
        flags = Parallel(-1)(delayed(draws)(*data, *setting, each.tolist()) for each in chunks)
        return name, f"{np.concatenate(flags).mean():.1%}"

    header = "simulation", f"called worse or better, of {options.draws:,} at {ALPHA:.0%}"
    print_table(header, (row(name, *cell) for name, cell in cells.items()))


if __name__ == "__main__":
    main()
