"""The record of every row that a step left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

_SCHEMA = {"id": pl.String, "reason": pl.String, "detail": pl.String}


@dataclass(frozen=True)
class Ledger:
    """Rows of `id`, `reason` and `detail`.

    A reason is a fixed phrase that a forwarded report can show. A detail may name files and words.
    """

    rows: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))

    @classmethod
    def of(cls, ids: pl.Series, reason: str) -> "Ledger":
        return cls(
            ids.to_frame("id").with_columns(
                reason=pl.lit(reason), detail=pl.lit(None, dtype=pl.String)
            )
        )

    @classmethod
    def from_entries(cls, entries: Iterable[tuple[str, str, str | None]]) -> "Ledger":
        return cls(pl.DataFrame(list(entries), schema=_SCHEMA, orient="row"))

    def __add__(self, other: "Ledger") -> "Ledger":
        return Ledger(pl.concat([self.rows, other.rows]))

    def __len__(self) -> int:
        return self.rows.height

    def drop_from(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table's other rows, in their order."""
        return table.join(self.rows, on="id", how="anti", maintain_order="left")

    def counts(self) -> dict[str, int]:
        return dict(self.rows.group_by("reason", maintain_order=True).len().iter_rows())

    def to_list(self) -> list[dict[str, str | None]]:
        return self.rows.to_dicts()
