"""A recogniser's confidences, on whichever scale they were given."""

import numpy as np
import polars as pl

from fairhear.corpus.table import has_values
from fairhear.errors import InputError


def confidences(table: pl.DataFrame) -> pl.Series | None:
    """From 0 to 1, whether given so, as percentages or as log probabilities."""
    if not has_values(table, "confidence"):
        return None
    given = table["confidence"].fill_nan(None)
    values = given.drop_nulls().to_numpy()
    if not len(values):
        return None
    low, high = values.min(), values.max()
    if low < 0 and high <= 1e-3:
        return given.exp()
    if low >= 0 and high <= 1.05:
        return given
    if low >= 0 and high <= 100 and np.median(values[values > 0]) > 1:
        return given / 100
    raise InputError(
        f"The confidences run from {low:g} to {high:g}. Give all as probabilities, as "
        "percentages or as log probabilities, or leave them out with --column confidence=."
    )
