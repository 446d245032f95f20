"""The result of valuing a corpus."""

from dataclasses import dataclass
from typing import Any

import polars as pl

import fairhear
from fairhear.corpus.ledger import Ledger
from fairhear.models.alignment import SILENCE
from fairhear.valuation.utterances import steady_sum

FORMAT_VERSION = 1
_SUSPECTS_LISTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Values:
    """`checks` has the true and the predicted label of each validation frame."""

    utterances: pl.DataFrame
    frames: pl.DataFrame
    checks: pl.DataFrame
    hours: float
    shared_speakers: tuple[str, ...]
    ledger: Ledger
    validation_ledger: Ledger
    notes: tuple[str, ...]
    settings: dict[str, Any]
    out: str | None = None

    @property
    def proxy_accuracy(self) -> float:
        """The share of validation frames that the proxy labels rightly, from other speakers'."""
        return int((self.checks["label"] == self.checks["predicted"]).sum()) / self.checks.height

    @property
    def speech_accuracy(self) -> float | None:
        speech = self.checks.filter(pl.col("label") != SILENCE)
        accuracy: float | None = speech.select(_is_right().mean()).item()
        return accuracy

    @property
    def valued(self) -> int:
        return self.utterances["value"].count()

    @property
    def harmful(self) -> int:
        """Utterances whose value is negative: the proxy is on average better without them."""
        return int((self.utterances["value"] < 0).sum())

    @property
    def suspects(self) -> pl.DataFrame:
        """The utterances to check first."""
        ranked = self.utterances.drop_nulls("suspicion").sort(
            "suspicion", "id", descending=[True, False]
        )
        return ranked.head(_SUSPECTS_LISTED)

    @property
    def labels(self) -> pl.DataFrame:
        """For each label: its training frames, their values, and the proxy's accuracy on it."""
        value = pl.col("value")
        training = self.frames.group_by("label").agg(
            frames=pl.len(),
            mean_value=(steady_sum("value") / value.count()).fill_nan(None),
            negative_share=(value < 0).mean(),
        )
        checked = self.checks.group_by("label").agg(
            validation_frames=pl.len(), accuracy=_is_right().mean()
        )
        both = training.join(checked, on="label", how="full", coalesce=True)
        return both.with_columns(pl.col("frames", "validation_frames").fill_null(0)).sort("label")

    def to_dict(self) -> dict[str, Any]:
        return {
            "proxy_accuracy": self.proxy_accuracy,
            "speech_accuracy": self.speech_accuracy,
            "utterances": self.valued,
            "harmful": self.harmful,
            "hours": self.hours,
            "frames": self.frames.height,
            "validation_frames": self.checks.height,
            "suspects": self.suspects.select("id", "suspicion", "weakest_time").to_dicts(),
            "labels": self.labels.to_dicts(),
            "shared_speakers": list(self.shared_speakers),
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "validation_ledger": self.validation_ledger.to_list(),
            "notes": list(self.notes),
            "settings": self.settings,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }

    def __repr__(self) -> str:
        return f"Values(utterances={self.valued}, proxy_accuracy={self.proxy_accuracy:.4f})"


def _is_right() -> pl.Expr:
    return pl.col("label") == pl.col("predicted")
