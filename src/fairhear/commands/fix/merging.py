"""Trying for one model: the tuned weights, or a blend with the base's, that harms nobody."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.arrays import Mask
from fairhear.commands.fix.cohort import MEMBER
from fairhear.commands.fix.judge import Errors
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.fix.preserved import preservation
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model, find_model

# The tuned weights' share. Below a half, routing would serve the cohort far better.
_SHARES = (1.0, 0.75, 0.5)


def merge(
    base: Model,
    tuned: Model,
    validation: pl.DataFrame,
    preserved: pl.DataFrame,
    folder: Path,
    options: FixOptions,
) -> float | None:
    """The first share that is safe on validation speakers. Its model is then in `folder`."""
    from fairhear.training.blend import blend

    inside = validation[MEMBER].fill_null(False).to_numpy()
    if not inside.any():
        return None
    for share in _SHARES:
        blend(base, tuned, share, folder)
        merged = replace(base, source=find_model(folder))
        if not preservation(preserved, merged, options).is_shown_safe:
            continue
        errors = Errors.of(validation, transcribe_rows(validation, merged)[0], options)
        if all(_helps_without_harm(each, inside) for each in (errors, errors.capped())):
            return share
    return None


def _helps_without_harm(errors: Errors, inside: Mask) -> bool:
    change = errors.after.events - errors.before.events
    return bool(change[inside].sum() < 0 and change[~inside].sum() <= 0)
