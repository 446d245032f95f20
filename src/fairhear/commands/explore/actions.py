"""The pages that write: a decision, a cohort, the corrected corpus."""

import polars as pl
from flask import Blueprint, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from fairhear.commands.explore import saving
from fairhear.commands.explore.decisions import ACTIONS, DROPPED, KEPT, MENDED
from fairhear.commands.explore.pages import row_asked_for
from fairhear.corpus.formats.writer import FORMATS
from fairhear.errors import InputError
from fairhear.options import check_choice
from fairhear.report.terminal import caveats
from fairhear.scoring.score import score_table
from fairhear.table import columns_among

actions = Blueprint("actions", __name__)
_UNDO = "undo"


@actions.post("/decide")
def decide() -> Response:
    """Then on to the clip named as `next`, or after the last to the export."""
    index, view = g.index, g.view
    row = index.results.rows.slice(row_asked_for(), 1)
    id_, original = row["id"].item(), row.row(0, named=True).get("text")
    action = check_choice("The decision", request.form.get("action", ""), (*ACTIONS, _UNDO))
    following, text = request.args.get("next"), " ".join(request.form.get("text", "").split())
    if action == _UNDO:
        index.decisions.undo(following := id_)
    elif action == DROPPED:
        index.decisions.record(id_, DROPPED, original, None)
    # Keeping takes the text that the page showed, which may be an earlier mend.
    elif text.split() == (original or "").split() or (action == KEPT and not text):
        index.decisions.record(id_, KEPT, original, None)
    else:
        _check_transcript(row, text)
        index.decisions.record(id_, MENDED, original, text)
    if following is None:
        return redirect(url_for("actions.export"), 303)
    query = view.query(id=following, last=None if following == id_ else id_, **view.order)
    return redirect(url_for("pages.clip", **query), 303)


def _check_transcript(row: pl.DataFrame, text: str) -> None:
    if not text:
        raise InputError("A mended transcript needs words. If nothing is said, drop the clip.")
    # Scoring refuses broken markup.
    marks = row[columns_among(row, "id", "alternatives")]
    score_table(marks.with_columns(text=pl.lit(text), hypothesis=pl.lit("")), normalize="lower")


@actions.post("/cohort")
def save_cohort() -> str:
    return render_template("saved.html", path=saving.save_cohort(g.index, g.view))


@actions.route("/export", methods=["GET", "POST"])
def export() -> str:
    corrected, written = saving.Corrected.of(g.index), None
    if request.method == "POST":
        written = saving.export(g.index.results, corrected.table, request.form.get("to", ""))
    return render_template(
        "export.html",
        counts=corrected.counts,
        utterances=corrected.table.height,
        outdated=corrected.outdated,
        formats=FORMATS,
        written=written,
        caveats=caveats(written) if written else [],
    )
