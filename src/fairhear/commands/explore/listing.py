"""One page of a table, in the order that an address asks for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from fairhear.commands.explore.view import View
from fairhear.errors import InputError

PAGE_ROWS = 50


@dataclass(frozen=True, eq=False)
class Listing:
    table: pl.DataFrame
    order: pl.Series
    """The numbers of all the rows that are listed. Ties keep the table's order."""
    sort: str
    descending: bool
    page: int

    @classmethod
    def of(
        cls, table: pl.DataFrame, view: View, usual: str, rows: pl.Series | None = None
    ) -> "Listing":
        """The `usual` column is sorted with the worst first."""
        sort = view.sort or usual
        descending = view.descending if view.sort else usual != "confidence"
        if sort not in sortable(table):
            raise InputError(f"There is no column {sort} to sort by.")
        keys = table.select(key=table[sort]).with_row_index("row")
        keys = keys if rows is None else keys.filter(rows)
        order = keys.sort("key", descending=descending, nulls_last=True, maintain_order=True)["row"]
        page = min(view.page, max(1, -(-len(order) // PAGE_ROWS)))
        return cls(table, order, sort, descending, page)

    @property
    def first(self) -> int:
        return (self.page - 1) * PAGE_ROWS

    @cached_property
    def rows(self) -> pl.DataFrame:
        return self.table[self.order.slice(self.first, PAGE_ROWS)]

    @property
    def records(self) -> list[dict[str, Any]]:
        return self.rows.to_dicts()

    @property
    def has_more(self) -> bool:
        return self.first + PAGE_ROWS < len(self.order)


def sortable(table: pl.DataFrame) -> list[str]:
    return [
        name for name, kind in table.schema.items() if not kind.is_nested() and kind != pl.Binary
    ]
