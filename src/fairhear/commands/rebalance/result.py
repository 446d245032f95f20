"""The result of rebalancing."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

import fairhear
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.corpus.durations import Amount
from fairhear.ledger import Ledger

FORMAT_VERSION = 1


@dataclass(frozen=True)
class PoolUse:
    """Counts of utterances. `tried` and `left_out` are by side: `bottom`, `top` or `unknown`."""

    utterances: int
    eligible: int
    tried: dict[str, int]
    left_out: dict[str, dict[str, int]]
    test_speakers: tuple[str, ...]
    ledger: Ledger = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "test_speakers": list(self.test_speakers),
            "ledger": self.ledger.to_list(),
        }


@dataclass(frozen=True, eq=False)
class Rebalancing:
    """`table` is the new corpus. After a failed teacher check it is the old, and not written."""

    table: pl.DataFrame = field(repr=False)
    before: Amount
    after: Amount
    from_pool: Amount
    copies: Amount
    most_copies: int
    """Of any one utterance."""
    reached: bool
    pool: PoolUse | None
    check: TeacherCheck | None
    ledger: Ledger = field(repr=False)
    left_out_by_side: dict[str, dict[str, int]]
    notes: tuple[str, ...]
    settings: dict[str, Any]
    out: str | None = None
    format: str | None = None

    @property
    def share(self) -> float:
        return self.after.share

    @property
    def added_hours(self) -> float:
        return self.from_pool.hours + self.copies.hours

    @property
    def passed(self) -> bool:
        return self.check is None or self.check.passed

    def to_dict(self) -> dict[str, Any]:
        return {
            "share": self.share,
            "share_before": self.before.share,
            "reached": self.reached,
            "utterances": self.after.utterances,
            "hours": self.after.hours,
            "added_hours": self.added_hours,
            **{
                name: asdict(getattr(self, name))
                for name in ("before", "after", "from_pool", "copies")
            },
            "most_copies": self.most_copies,
            "pool": self.pool and self.pool.to_dict(),
            "check": self.check and self.check.to_dict(),
            "passed": self.passed,
            "out": self.out,
            "format": self.format,
            "left_out": self.ledger.counts(),
            "left_out_by_side": self.left_out_by_side,
            "ledger": self.ledger.to_list(),
            "notes": list(self.notes),
            "settings": self.settings,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
