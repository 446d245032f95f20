"""The error rates of keywords and tagged entities, in words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from fairhear.errors import counted, printable
from fairhear.report.figures import rate, rate_span
from fairhear.report.terminal import figure_table

if TYPE_CHECKING:
    from fairhear.cohorts.terms.rates import TermRates

_MOST_NAMED = 3


def term_lines(rates: "TermRates") -> Iterator[str]:
    for kind, each in rates.by_kind.items():
        span = f" ({rate_span(each.interval)})" if each.interval else ""
        missed = [
            f"{term['term']} ({term['errors']:,} of {term['occurrences']:,})"
            for term in (each.most_missed or ())[:_MOST_NAMED]
        ]
        yield (
            f"{kind.title()}: {rate(each.error_rate)}{span} missed, of "
            f"{counted(each.occurrences, 'occurrence')}."
            + (f" Most often {', '.join(missed)}." if missed else "")
        )


def term_table(label: str, rows: Sequence[tuple[str, "TermRates"]]) -> Table:
    """The share missed of each kind, and where there is room its interval."""
    kinds = list(rows[0][1].by_kind)
    is_alone = len(kinds) == 1
    more = ("95% interval", "occurrences") if is_alone else ()
    table = figure_table(label, f"missed {kinds[0]}", *kinds[1:], *more)
    for name, rates in rows:
        cells = [rate(each.error_rate) for each in rates.by_kind.values()]
        if is_alone:
            (each,) = rates.by_kind.values()
            cells += [rate_span(each.interval), f"{each.occurrences:,}"]
        table.add_row(printable(name), *cells)
    return table
