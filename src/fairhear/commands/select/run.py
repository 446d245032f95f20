"""`fairhear.select`."""

from collections import Counter
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.commands.select.options import SelectOptions
from fairhear.commands.select.result import Selection, best_first, choose, values_of
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.corpus.load import load_corpus
from fairhear.corpus.save import save_corpus
from fairhear.ledger import Ledger
from fairhear.options import command, listed
from fairhear.table import has_values
from fairhear.valuation.stored import StoredValues, read_values


@command(SelectOptions)
def select(options: SelectOptions) -> Selection:
    """Nothing is written without `out`."""
    rules, values = [parse_cohort(each) for each in listed(options.cohort)], options.values
    loaded = load_corpus(options.corpus, options)
    inputs = [*loaded.files, *cohort_files(listed(options.cohort))]
    if isinstance(values, str | PathLike):
        stored = read_values(Path(values).expanduser())
    else:
        stored = StoredValues(values.utterances, values.settings["for"], ())
    inputs += stored.files
    table, ledger = _measured(loaded.table, values_of(loaded.table, stored.utterances))
    known, seconds = values_of(table, stored.utterances), table[SECONDS].to_numpy()
    table = table.drop(SECONDS)

    cohorts = named_cohorts(table, listed(options.by), rules, options.device)
    target = np.zeros(table.height, bool)
    if stored.cohort is not None and (inside := known["in_cohort"].fill_null(False)).any():
        others = {rule: rows for rule, rows in cohorts.items() if rule.name != stored.cohort}
        cohorts, target = {Rule(stored.cohort): inside} | others, inside.to_numpy()
    budget = 3600 * options.hours if options.hours else float(options.keep or 0) * seconds.sum()
    kept, shares = choose(
        best_first(known, options.seed), seconds, cohorts, target, budget, options.protect
    )

    chosen = table.filter(pl.Series(kept))
    written = (
        None if options.out is None else save_corpus(chosen, options.out, options.to, inputs=inputs)
    )
    notes = loaded.notes_beside_speakers
    if budget > seconds.sum():
        notes.append("The corpus is shorter than --hours, so all of it was kept.")
    elif seconds @ kept < 0.9 * budget:
        notes.append("That is short of what was asked for, because the next utterance did not fit.")
    unvalued = known.filter(pl.col("priority").is_null())["left_out"]
    origin = {"values": str(values) if stored.files else None, "for": stored.cohort}
    settings = options.settings(corpus=loaded.names, **origin)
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


def _measured(table: pl.DataFrame, values: pl.DataFrame) -> tuple[pl.DataFrame, Ledger]:
    """A corpus that was valued from features alone has only their length."""
    if has_values(table, "audio") or has_values(table, "duration"):
        return with_seconds(table, "the corpus")
    unknown = Ledger.of(table["id"].filter(values["seconds"].is_null()), "its length is unknown")
    return table.with_columns(values["seconds"].alias(SECONDS)).drop_nulls(SECONDS), unknown
