"""`fairhear.select`."""

from collections import Counter
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from fairhear.cohorts.files import cohort_files, parse_cohorts
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.commands.select.options import SelectOptions
from fairhear.commands.select.priorities import best_first, match_values
from fairhear.commands.select.quotas import choose
from fairhear.commands.select.result import Selection
from fairhear.corpus.durations import SECONDS
from fairhear.corpus.load import load_corpus
from fairhear.corpus.save import save_corpus
from fairhear.notes import Note
from fairhear.options import command, listed
from fairhear.valuation.stored import StoredValues, read_values


@command(SelectOptions)
def select(options: SelectOptions) -> Selection:
    """Nothing is written without `out`."""
    rules, values = parse_cohorts(options.cohort), options.values
    loaded = load_corpus(options.corpus, options)
    inputs = [*loaded.files, *cohort_files(options.cohort)]
    if isinstance(values, str | PathLike):
        stored = read_values(Path(values).expanduser())
    else:
        stored = StoredValues(values.utterances, values.settings["for"], ())
    inputs += stored.files
    table, known, ledger = match_values(loaded.table, stored.utterances)
    table, seconds = table.drop(SECONDS), table[SECONDS].to_numpy()

    cohorts = named_cohorts(table, listed(options.by), rules, options.device)
    target = np.zeros(table.height, bool)
    if stored.cohort is not None and (inside := known["in_cohort"].fill_null(False)).any():
        others = {rule: rows for rule, rows in cohorts.items() if rule.name != stored.cohort}
        cohorts, target = {Rule(stored.cohort): inside} | others, inside.to_numpy()
    budget = 3600 * options.hours if options.hours else float(options.keep or 0) * seconds.sum()
    order = best_first(known, options.seed)
    kept, shares = choose(order, seconds, cohorts, target, budget, options.protect)

    chosen, notes, written = table.filter(pl.Series(kept)), loaded.notes_beside_speakers, None
    if budget > seconds.sum():
        notes.append(Note("all-kept", "The corpus is shorter than --hours, so all of it was kept."))
    elif seconds @ kept < 0.9 * budget:
        text = "That is short of what was asked for, because the next utterance did not fit."
        notes.append(Note("short-of-budget", text))
    if options.out is not None:
        written = save_corpus(chosen, options.out, options.to, inputs=inputs)
        ledger += written.ledger
        notes += written.notes
    unvalued = known.filter(pl.col("priority").is_null())["left_out"]
    origin = {"values": values if stored.files else None, "for": stored.cohort}
    settings = options.settings(corpus=loaded.names, **origin)
    return Selection(
        table=chosen,
        hours=float(seconds[kept].sum()) / 3600,
        utterances_before=table.height,
        hours_before=float(seconds.sum()) / 3600,
        shares=shares,
        unvalued=dict(Counter(unvalued)),
        ledger=ledger,
        written=written,
        notes=tuple(notes),
        settings=settings,
    )
