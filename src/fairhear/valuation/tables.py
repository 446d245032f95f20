"""What valuing a corpus's frames gives."""

from dataclasses import dataclass, field

import polars as pl

from fairhear.ledger import Ledger
from fairhear.valuation.removal_curves import Curves
from fairhear.valuation.shapley.approximate.agreement import Agreement


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """What comes from the frames alone.

    `checks` has each validation frame's `label`, `predicted`, `weight` and `in_cohort`.
    """

    utterances: pl.DataFrame
    frames: pl.DataFrame
    checks: pl.DataFrame
    k: int
    tuning: pl.DataFrame | None
    mode: str
    agreement: Agreement | None
    curves: Curves | None
    map: pl.DataFrame | None
    ledger: Ledger = field(kw_only=True)
