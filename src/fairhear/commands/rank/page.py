"""The HTML report of a ranking. It holds nobody's voice, sentences or id."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes

from fairhear.cohorts.verdicts import WORSE
from fairhear.commands.rank import wording
from fairhear.commands.rank.result import Ranked, Ranking
from fairhear.report.page import BLUE, GREY, RED, plot, render_page

_MOST_ROWS = 30
_DEEPEST_GAP, _DEEPEST_TINT = 1.5, 0.42
_LINE_WIDTH, _LINE_HEIGHT = 64, 16


def render(result: Ranking) -> str:
    systems, (rows, others) = wording.columns(result), wording.rows(result, _MOST_ROWS)
    picture = None
    if all(each.worst_cohort and each.worst_cohort.gap is not None for each in result.systems):
        picture = plot(partial(_draw_tradeoff, systems, bool(result.trends)), 4, 2.9)
    return render_page(
        "rank/rank.html",
        result,
        [cohort.rule for cohort in result.shared],
        private=True,
        says=wording,
        systems=systems,
        rows=rows,
        others=others,
        picture=picture,
        tint=_tint,
        line=_line,
        system_terms=[(system.name, system.terms) for _, system in systems],
    )


def _tint(gap: float | None) -> str:
    """A colour that is as deep for half the errors as for twice."""
    shift = math.log1p(max(gap or 0, -0.99)) / math.log1p(_DEEPEST_GAP)
    return f"{RED if shift > 0 else BLUE}{round(255 * _DEEPEST_TINT * min(abs(shift), 1)):02x}"


def _line(values: Sequence[float]) -> str:
    """The points of a small chart, whose height is a halving unless the values vary more."""
    logs = [math.log(value + 1e-3) for value in values]
    middle, reach = (max(logs) + min(logs)) / 2, max(max(logs) - min(logs), math.log(2))
    step = _LINE_WIDTH / (len(logs) - 1)
    return " ".join(
        f"{at * step:.1f},{1 + _LINE_HEIGHT * (0.5 - (value - middle) / reach):.1f}"
        for at, value in enumerate(logs)
    )


def _draw_tradeoff(systems: Sequence[tuple[int, Ranked]], is_path: bool, axes: Axes) -> None:
    points = [(n, each.wer, worst) for n, each in systems if (worst := each.worst_cohort)]
    wers, gaps = [wer for _, wer, _ in points], [worst.gap or 0 for _, _, worst in points]
    if is_path:
        axes.plot(wers, gaps, color=GREY, linewidth=0.8, zorder=1)
    colours = [RED if worst.verdict == WORSE else GREY for _, _, worst in points]
    axes.scatter(wers, gaps, s=170, c=colours, edgecolors="white", zorder=2)
    for (number, wer, _), gap in zip(points, gaps, strict=True):
        axes.text(wer, gap, str(number), color="white", size=8, ha="center", va="center_baseline")
    axes.set(xlabel="WER for everyone", ylabel="Gap of the worst cohort")
    axes.margins(0.12)
    axes.locator_params(nbins=5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
