"""The result of valuing a corpus."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fairhear.cohorts.rules import Rule
from fairhear.commands.value.review import SHORTEST_LIST, CohortListing
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import SILENCE
from fairhear.options import plain
from fairhear.result import Result, attributes
from fairhear.valuation.removal_curves import Curves
from fairhear.valuation.shapley.problem import Agreement
from fairhear.valuation.stored import FORMAT_VERSION
from fairhear.valuation.suspects.prevalence import Prevalence

_OF_A_SUSPECT = "id", "suspicion", "start", "end", "word", "suggestion"


@dataclass(frozen=True, eq=False, repr=False)
class Values(Result):
    """`utterances` is in the corpus's order, and `frames` in that of the ids.

    `checks` has each validation frame's `label`, `predicted`, `weight` and `in_cohort`.
    """

    command = "value"
    format_version = FORMAT_VERSION

    utterances: pl.DataFrame
    frames: pl.DataFrame
    checks: pl.DataFrame
    k: int
    tuning: pl.DataFrame | None
    mode: str
    agreement: Agreement | None
    curves: Curves | None
    map: pl.DataFrame | None
    review: pl.DataFrame
    wrong: Prevalence | None
    """How many transcripts are wrong. Only the default encoder and witness can tell."""
    burdens: tuple[CohortListing, ...]
    cohort: Rule | None
    shared_speakers: tuple[str, ...]
    validation_ledger: Ledger
    out: str | None = None

    def accuracy(self, *conditions: pl.Expr) -> float | None:
        """The share of such validation frames that the proxy labels rightly."""
        checks = self.checks.filter(*conditions) if conditions else self.checks
        if checks.is_empty():
            return None
        return float(np.average(checks["label"] == checks["predicted"], weights=checks["weight"]))

    @property
    def proxy_accuracy(self) -> float | None:
        return self.accuracy()

    @property
    def speech_accuracy(self) -> float | None:
        return self.accuracy(pl.col("label") != SILENCE)

    @property
    def hours(self) -> float:
        seconds = self.utterances.filter(pl.col("frames") > 0)["seconds"]
        return float(seconds.to_numpy().sum()) / 3600

    @property
    def valued(self) -> int:
        return self.utterances["value"].count()

    def harmful(self, column: str = "value") -> int:
        """Utterances whose value is negative: the proxy is on average better without them."""
        return int((self.utterances[column] < 0).sum())

    @property
    def suspects(self) -> pl.DataFrame:
        """The head of the review list."""
        return self.review.head(SHORTEST_LIST)

    @cached_property
    def labels(self) -> pl.DataFrame:
        """For each label: its training frames, their values, and the proxy's accuracy on it."""
        value, weight = pl.col("value"), pl.col("weight")
        training = self.frames.group_by("label").agg(
            frames=pl.len(),
            mean_value=(_steady_sum(value) / value.count()).fill_nan(None),
            negative_share=(value < 0).mean(),
        )
        right = weight * (pl.col("label") == pl.col("predicted"))
        checked = self.checks.group_by("label").agg(
            validation_frames=pl.len(), accuracy=_steady_sum(right) / _steady_sum(weight)
        )
        both = training.join(checked, on="label", how="full", coalesce=True)
        return both.with_columns(pl.col("frames", "validation_frames").fill_null(0)).sort("label")

    def figures(self) -> dict[str, Any]:
        return {
            **attributes(self, "proxy_accuracy", "speech_accuracy", "hours", "k", "mode"),
            **attributes(self, "agreement", "curves", "shared_speakers"),
            "utterances": self.valued,
            "harmful": self.harmful(),
            "frames": self.frames.height,
            "validation_frames": self.checks.height,
            "k_tuning": None if self.tuning is None else self.tuning.to_dicts(),
            "cohort": self._for_cohort(self.cohort) if self.cohort else None,
            "wrong_transcripts": self.wrong.to_dict() if self.wrong else None,
            "listed": self.review.height,
            "suspects": self.suspects.select(_OF_A_SUSPECT).to_dicts(),
            "listed_by_cohort": plain(self.burdens),
            "labels": self.labels.to_dicts(),
            "validation_ledger": self.validation_ledger.to_list(),
        }

    def _for_cohort(self, cohort: Rule) -> dict[str, Any]:
        inside = pl.col("in_cohort")
        return {
            "name": cohort.name,
            "validation_frames": int(self.checks["in_cohort"].sum()),
            "proxy_accuracy": self.accuracy(inside),
            "rest_proxy_accuracy": self.accuracy(~inside),
            "harmful": self.harmful("cohort_value"),
        }

    def __repr__(self) -> str:
        return f"Values(utterances={self.valued}, proxy_accuracy={self.proxy_accuracy:.4f})"


def _steady_sum(values: pl.Expr) -> pl.Expr:
    """Added in row order. Polars' own sum rounds differently from one run to the next."""
    return values.fill_null(0).cum_sum().last()
