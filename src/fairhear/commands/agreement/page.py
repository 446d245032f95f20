"""The HTML report of `agreement`. It names transcribers, but has no speaker's id or sentences."""

from collections.abc import Sequence

from fairhear.cohorts.rules import Rule
from fairhear.commands.agreement import wording
from fairhear.commands.agreement.result import Agreement
from fairhear.report.page import ForestAxis, render_page

_MOST_ROWS, _MOST_COLUMNS = 20, 6


def render(result: Agreement, rules: Sequence[Rule]) -> str:
    cohorts = sorted(result.cohorts, key=wording.graveness)
    pairs = result.pairs.head(_MOST_ROWS).to_dicts()
    return render_page(
        "agreement/agreement.html",
        result,
        rules,
        private=True,
        says=wording,
        cohorts=cohorts,
        axis=ForestAxis.around(each.word_increase.gap for each in cohorts),
        pairs=pairs,
        columns=pairs if 1 < len(pairs) <= _MOST_COLUMNS else (),
        people=result.transcribers.head(_MOST_ROWS).to_dicts(),
    )
