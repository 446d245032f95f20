"""Figures in words, the same in the terminal and in the reports."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairhear.stats.ratio import Estimate

_AS_IF_UNBOUNDED = 100


def rate(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"


def rate_span(interval: tuple[float, float] | None) -> str:
    return "–" if interval is None else " to ".join(map(rate, interval))


def change(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:+z.1%}" if abs(value) < 0.095 else f"{value:+,.0%}"


def length(hours: float) -> str:
    return f"{hours:,.1f} hours" if hours >= 2 else f"{60 * hours:.1f} minutes"


def span(gap: "Estimate") -> str:
    if gap.interval is None:
        return "–"
    low, high = gap.interval
    if high is None or high > _AS_IF_UNBOUNDED:
        return f"{change(low)} or more"
    return f"{change(low)} to {change(high)}"


def with_span(estimate: "Estimate") -> str:
    return change(estimate.value) + (f" ({span(estimate)})" if estimate.interval else "")


def confusion(said: str | None, heard: str | None) -> str:
    if said and heard:
        return f'"{said}" heard as "{heard}"'
    return f'"{said}" dropped' if said else f'"{heard}" inserted'
