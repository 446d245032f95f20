"""The HTML report of an audit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairhear.commands.audit import wording
from fairhear.commands.audit.examples import Example
from fairhear.commands.audit.result import Audit, Cohort
from fairhear.report.page import BLUE, PERSONAL, RED, aliases_of, plot, render_page, settings_rows

_TICKS = (-0.9, -0.75, -0.5, -0.25, -0.1, -0.05, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 9)


@dataclass(frozen=True)
class ForestAxis:
    """Gaps on a scale of log ratios, so that half and double lie equally far from zero."""

    low: float
    high: float

    @classmethod
    def around(cls, cohorts: Sequence[Cohort]) -> "ForestAxis":
        ends = [end for cohort in cohorts for end in cohort.judged_gap.interval or ()]
        logs = [math.log1p(9 if end is None else min(max(end, -0.9), 9)) for end in ends]
        low, high = min([-0.02, *logs]), max([0.02, *logs])
        return cls(low - (high - low) / 20, high + (high - low) / 20)

    def place(self, gap: float | None) -> float:
        """In percent of the width. An open end runs to the edge."""
        at = self.high if gap is None else math.log1p(max(gap, -0.999))
        return round(100 * min(max((at - self.low) / (self.high - self.low), 0), 1), 1)

    @property
    def ticks(self) -> list[float]:
        kept = [0.0]
        for tick in sorted(_TICKS, key=abs):
            at = self.place(tick)
            if 6 < at < 94 and all(abs(at - self.place(other)) > 15 for other in kept):
                kept.append(tick)
        return kept


def render(result: Audit, examples: Mapping[str, Sequence[Example]] | None) -> str:
    """Without `examples`, the page holds nobody's voice, sentences or id."""
    measure = wording.measure(result)
    rates = result.speaker_table["wer" if result.overall else "confidence"].drop_nulls()
    voice_map = None
    if result.voice_map is not None:
        voice_map = plot(partial(_draw_map, result.voice_map, result), 5, 3.6)
    return render_page(
        "audit/audit.html",
        aliases=aliases_of(c.rule for c in result.cohorts) if examples is None else None,
        hidden_conditions=PERSONAL if examples is None else (),
        result=result,
        says=wording,
        measure=measure,
        judged=result.judged,
        unjudged=result.unjudged,
        axis=ForestAxis.around(result.judged),
        spread=plot(partial(_draw_spread, rates, measure), 5, 3.6) if len(rates) else None,
        voice_map=voice_map,
        examples=examples,
        settings=list(settings_rows(result.settings, private=examples is None)),
    )


def _draw_spread(rates: pl.Series, measure: str, axes: Axes) -> None:
    values = rates.to_numpy()
    top = max(float(np.quantile(values, 0.99)), 0.01)
    axes.hist(np.minimum(values, top), bins=24, color=BLUE, edgecolor="white")
    axes.set(xlabel=f"A speaker's {measure}", ylabel="Speakers")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _draw_map(points: pl.DataFrame, result: Audit, axes: Axes) -> None:
    low, high = np.quantile(points["rate"].to_numpy(), [0.02, 0.98])
    colours = "Blues" if result.overall else "Blues_r"
    dots = axes.scatter(
        points["x"], points["y"], s=26, c=points["rate"], cmap=colours, vmin=low, vmax=high,
        edgecolors="#9aa4af", linewidths=0.4,
    )  # fmt: skip
    inside = points.filter("inside")
    axes.scatter(
        inside["x"], inside["y"], s=80, facecolors="none", edgecolors=RED, label="Voice cohort"
    )
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    axes.set(xticks=[], yticks=[])
    axes.figure.colorbar(dots, label=wording.measure(result), format=PercentFormatter(1))
