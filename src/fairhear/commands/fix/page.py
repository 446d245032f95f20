"""The HTML report of a fix. It holds nobody's voice, sentences or id."""

from fairhear.commands.compare import wording as gate
from fairhear.commands.fix import wording
from fairhear.commands.fix.result import Fix
from fairhear.report.page import ForestAxis, render_page
from fairhear.stats.ratio import Estimate


def render(result: Fix) -> str:
    sides = [*result.outcome.gated, *(side for _, side in wording.rows(result))]
    axis = ForestAxis.around([*map(gate.error_change, sides), Estimate(result.settings["margin"])])
    rules = [cohort.rule for cohort in result.comparison.cohorts]
    groups = [(cohort.name, cohort.bottom) for cohort in result.outcome.screened]
    parts = {"says": wording, "gate": gate, "axis": axis, "groups": groups}
    return render_page("fix/fix.html", result, rules, private=True, **parts)
