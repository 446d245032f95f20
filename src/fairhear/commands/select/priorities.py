"""A corpus's rows matched with what `value` found for them, and put in order."""

import numpy as np
import polars as pl

from fairhear.arrays import Indices
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.errors import InputError, first_few
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NO_SPELLING, TOO_LONG
from fairhear.table import has_values
from fairhear.valuation.frames.feature_files import lengths_differ

# These say nothing against an utterance. Dropping them all would drop every rare word.
_NO_FAULT = (NO_PRONUNCIATION, NO_SPELLING, TOO_LONG)


def match_values(
    table: pl.DataFrame, values: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, Ledger]:
    """The rows whose length is known, with it in SECONDS; their values; and the other rows."""
    absent = table["id"].filter(~table["id"].is_in(values["id"].implode()))
    if len(absent):
        raise InputError(
            f"--values has no row for {len(absent):,} of the utterances: "
            f"{first_few(absent)}. Value this corpus, or give the same --where."
        )
    values = table.select("id").join(values, on="id", maintain_order="left")
    # Ids that are row numbers match in any two corpora.
    ids, ours, theirs = table["id"], table["speaker"], values["speaker"]
    _refuse_others(ids.filter((ours != theirs) & (ours != ids) & (theirs != ids)), "speaker")
    if has_values(table, "audio") or has_values(table, "duration"):
        table, ledger = with_seconds(table, "the corpus")
    else:
        # A corpus that was valued from features alone has only their length.
        ledger = Ledger.of(ids.filter(values["seconds"].is_null()), "its length is unknown")
        table = table.with_columns(values["seconds"].alias(SECONDS)).drop_nulls(SECONDS)
    values = values.filter(ids.is_in(table["id"].implode()))
    _refuse_others(table["id"].filter(lengths_differ(table[SECONDS], values["seconds"])), "length")
    return table, values, ledger


def _refuse_others(ids: pl.Series, fact: str) -> None:
    if len(ids):
        raise InputError(
            f"--values has another {fact} for {first_few(ids)}, so it is of another "
            "corpus. Value this one."
        )


def best_first(values: pl.DataFrame, seed: int) -> Indices:
    """An utterance that could not be valued gets a random place, or the last if it is at fault."""
    by_id = values["id"].rank("ordinal").to_numpy() - 1
    chance = pl.lit(pl.Series(np.random.default_rng(seed).random(values.height)[by_id]))
    blameless = pl.when(pl.col("left_out").is_in(_NO_FAULT)).then(chance).otherwise(-chance)
    priority = values.select(pl.col("priority").fill_null(blameless)).to_series()
    return np.lexsort((by_id, -priority.to_numpy()))
