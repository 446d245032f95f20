"""`fairhear.select`."""

import math
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.commands.convert.run import save_corpus
from fairhear.commands.select.result import Selection, best_first, choose, values_of
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.speakers import INDEPENDENT
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.options import fraction, listed, whole_number
from fairhear.table import has_values
from fairhear.valuation.stored import StoredValues, read_values

if TYPE_CHECKING:
    from fairhear.commands.value.result import Values


def select(
    corpus: Source,
    *,
    values: "FilePath | Values",
    keep: str | float | None = None,
    hours: float | None = None,
    by: str | Sequence[str] | None = None,
    cohort: FilePath | Rule | Sequence[FilePath | Rule] | None = None,
    protect: bool = True,
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    to: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Selection:
    """The utterances worth keeping: a share `keep` of the hours, or so many `hours`.

    `values` is a result of `fairhear.value`, or its folder. Nothing is written without `out`.
    """
    share, seed = _share(keep, hours), whole_number("--seed", seed, 0)
    rules = [parse_cohort(each) for each in listed(cohort)]
    loaded = load_corpus(corpus, missing=None, **reading)
    inputs = [*loaded.files, *cohort_files(listed(cohort))]
    if isinstance(values, str | PathLike):
        stored = read_values(Path(values).expanduser())
    else:
        stored = StoredValues(values.utterances, values.settings["for"], ())
    inputs += stored.files
    table, ledger = _measured(loaded.table, values_of(loaded.table, stored.utterances))
    known, seconds = values_of(table, stored.utterances), table[SECONDS].to_numpy()
    table = table.drop(SECONDS)

    cohorts, target = named_cohorts(table, listed(by), rules, device), np.zeros(table.height, bool)
    if stored.cohort is not None and (inside := known["in_cohort"].fill_null(False)).any():
        others = {rule: rows for rule, rows in cohorts.items() if rule.name != stored.cohort}
        cohorts, target = {Rule(stored.cohort): inside} | others, inside.to_numpy()
    budget = 3600 * float(hours or 0) if share is None else share * seconds.sum()
    kept, shares = choose(best_first(known, seed), seconds, cohorts, target, budget, protect)

    chosen = table.filter(pl.Series(kept))
    written = None if out is None else save_corpus(chosen, out, to, inputs=inputs)
    notes = [note for note in loaded.notes if note != INDEPENDENT]
    if budget > seconds.sum():
        notes.append("The corpus is shorter than --hours, so all of it was kept.")
    elif seconds @ kept < 0.9 * budget:
        notes.append("That is short of what was asked for, because the next utterance did not fit.")
    unvalued = known.filter(pl.col("priority").is_null())["left_out"]
    settings: dict[str, Any] = {
        "corpus": list(loaded.names),
        "where": reading.get("where"),
        "values": str(values) if stored.files else None,
        "for": stored.cohort,
        "keep": share,
        "hours": hours,
        "protect": protect,
        "seed": seed,
    }
    return Selection(
        table=chosen,
        hours=float(seconds[kept].sum()) / 3600,
        utterances_before=table.height,
        hours_before=float(seconds.sum()) / 3600,
        shares=shares,
        unvalued=dict(Counter(unvalued)),
        ledger=ledger + written.ledger if written else ledger,
        written=written,
        notes=(*notes, *(written.notes if written else ())),
        settings=settings,
    )


def _share(keep: str | float | None, hours: float | None) -> float | None:
    if (keep is None) == (hours is None):
        raise InputError("Give either --keep, such as 20%, or --hours.")
    if keep is not None:
        return fraction("--keep", keep)
    if not isinstance(hours, int | float) or not 0 < hours < math.inf:
        raise InputError(f"--hours {hours}: give the number of hours to keep.")
    return None


def _measured(table: pl.DataFrame, values: pl.DataFrame) -> tuple[pl.DataFrame, Ledger]:
    """A corpus that was valued from features alone has only their length."""
    if has_values(table, "audio") or has_values(table, "duration"):
        return with_seconds(table, "the corpus")
    unknown = Ledger.of(table["id"].filter(values["seconds"].is_null()), "its length is unknown")
    return table.with_columns(values["seconds"].alias(SECONDS)).drop_nulls(SECONDS), unknown
