"""The HTML report of a comparison. It holds nobody's voice, sentences or id."""

from fairhear.commands.compare import wording
from fairhear.commands.compare.result import Comparison
from fairhear.report.page import ForestAxis, render_page
from fairhear.stats.ratio import Estimate


def render(result: Comparison) -> str:
    changes = [wording.error_change(side) for each in result.candidates for side in each.gated]
    axis = ForestAxis.around([*changes, Estimate(result.settings["margin"])])
    rules = [cohort.rule for cohort in result.cohorts]
    return render_page("compare/compare.html", result, rules, private=True, says=wording, axis=axis)
