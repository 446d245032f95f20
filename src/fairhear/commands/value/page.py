"""The HTML report of a valuation. Without examples it holds nobody's voice, sentences or id."""

from functools import partial

from fairhear.commands.value import plots, report
from fairhear.commands.value.result import Values
from fairhear.commands.value.review import Example
from fairhear.report.page import plot, render_page

_MOST_LABELS = 45


def render(result: Values, examples: tuple[Example, ...] | None) -> str:
    labels = result.labels.drop_nulls("accuracy").top_k(_MOST_LABELS, by="validation_frames")
    rules = [burden.rule for burden in result.burdens]
    rules += [result.cohort] if result.cohort and result.cohort not in rules else []
    values = result.utterances["value"]
    pictures = {
        "utterances": plot(partial(plots.draw_values, values, "Utterances"), 5, 3.4),
        "frames": plot(partial(plots.draw_values, result.frames["value"], "Frames"), 5, 3.4),
        "labels": plot(partial(plots.draw_accuracy, labels.sort("accuracy", "label")), 10, 3),
    }
    if result.cohort and all(result.utterances[n].count() for n in ("cohort_value", "rest_value")):
        pictures["cohort"] = plot(partial(plots.draw_cohort_values, result.utterances), 5, 4)
    if result.map is not None:
        pictures["map"] = plot(partial(plots.draw_map, result.map), 10, 5.5)
    if curves := result.curves:
        for unit in ("frames", "utterances"):
            draw = partial(plots.draw_curves, curves.table, unit)
            pictures[f"{unit}_curves"] = plot(draw, 5, 3.8)
    return render_page(
        "value/value.html",
        result,
        rules,
        private=examples is None,
        says=report,
        pictures=pictures,
        examples=[(e, plot(partial(plots.draw_example, e), 10, 3.2)) for e in examples or ()],
    )
