"""The result of rebalancing."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairhear.commands.rebalance.amount import Amount
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.ledger import Ledger
from fairhear.result import Result, attributes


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
        lists = {"test_speakers": list(self.test_speakers), "ledger": self.ledger.to_list()}
        return vars(self) | lists


@dataclass(frozen=True, eq=False)
class Rebalancing(Result):
    """`table` is the new corpus. After a failed teacher check it is the old, and not written."""

    command = "rebalance"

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
    left_out_by_side: dict[str, dict[str, int]]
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

    def figures(self) -> dict[str, Any]:
        return {
            **attributes(self, "share", "reached", "passed", "added_hours", "most_copies"),
            **attributes(self, "before", "after", "from_pool", "copies", "pool", "check"),
            **attributes(self, "out", "format", "left_out_by_side"),
            **attributes(self.after, "utterances", "hours"),
            "share_before": self.before.share,
        }
