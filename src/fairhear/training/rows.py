"""Which rows of a corpus can be trained on, as far as is known without a model."""

import polars as pl

from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.corpus.durations import seconds_of_rows, transcribed_rows
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.scoring.normalize import normalize_texts
from fairhear.table import has_values
from fairhear.training.recipe import Recipe


def trainable_rows(
    table: pl.DataFrame, in_cohort: pl.Series, recipe: Recipe
) -> tuple[pl.DataFrame, Ledger]:
    """The rows with `spoken`, the normalised transcript, and with `seconds` and `in_cohort`."""
    if not has_values(table, "text"):
        raise InputError("The corpus has no transcripts to train on. Use --column text=NAME.")
    seconds, unread = seconds_of_rows(table)
    kept, unfit = transcribed_rows(table, seconds, LONGEST_WINDOW)
    ledger = unread + unfit
    require_most(ledger, table.height)
    usable = table.with_columns(seconds=seconds, in_cohort=in_cohort).filter(kept)
    spoken = normalize_texts(usable["text"], recipe.normalize, recipe.language)
    if (spoken == "").all():
        raise InputError("Every transcript is empty, so there is nothing to learn. Check --column.")
    return usable.with_columns(spoken=spoken), ledger


def require_most(ledger: Ledger, total: int) -> None:
    if 2 * len(ledger) > total:
        reason = max(ledger.counts().items(), key=lambda entry: entry[1])[0]
        id_, _, detail = ledger.rows.filter(reason=reason).row(0)
        raise InputError(
            f"{len(ledger):,} of {total:,} utterances cannot be trained on, most often as in "
            f"{id_}: {reason}{f' ({detail})' if detail else ''}. Mend those rows, or leave them "
            "out with --where."
        )
