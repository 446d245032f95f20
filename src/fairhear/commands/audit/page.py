"""The HTML report of an audit."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairhear.commands.audit import wording
from fairhear.commands.audit.examples import Example
from fairhear.commands.audit.result import Audit
from fairhear.corpus.columns.identifiers import names_people
from fairhear.report.page import BLUE, RED, ForestAxis, plot, render_page


def render(result: Audit, examples: Mapping[str, Sequence[Example]] | None) -> str:
    """Without `examples`, the page holds nobody's voice, sentences or id."""
    measure = wording.measure(result)
    rates = result.speaker_table["wer" if result.overall else "confidence"].drop_nulls()
    voice_map = None
    if result.voice_map is not None:
        voice_map = plot(partial(_draw_map, result.voice_map, result), 5, 3.6)
    return render_page(
        "audit/audit.html",
        result,
        [cohort.rule for cohort in result.cohorts],
        private=examples is None,
        hidden_conditions=list(filter(names_people, result.adjusted_for))
        if examples is None
        else (),
        says=wording,
        measure=measure,
        judged=result.judged,
        unjudged=result.unjudged,
        term_rows=[("everyone", result.terms), *((c.name, c.terms) for c in result.judged)],
        axis=ForestAxis.around(cohort.judged_gap for cohort in result.judged),
        spread=plot(partial(_draw_spread, rates, measure), 5, 3.6) if len(rates) else None,
        voice_map=voice_map,
        examples=examples,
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
