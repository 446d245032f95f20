"""The pages that write: a decision, a cohort, the corrected corpus."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from fairhear.commands.explore import saving
from fairhear.commands.explore.decisions import ACTIONS, KEPT, MENDED
from fairhear.commands.explore.pages import row_asked_for
from fairhear.corpus.formats.writer import FORMATS
from fairhear.errors import InputError
from fairhear.options import check_choice
from fairhear.report.terminal import caveats

actions = Blueprint("actions", __name__)
_UNDO = "undo"


@actions.post("/decide")
def decide() -> Response:
    """Then on to the clip named as `next`, or after the last to the export."""
    index, view = g.index, g.view
    about = index.results.rows.row(row_asked_for(), named=True)
    action = check_choice("The decision", request.form.get("action", ""), (*ACTIONS, _UNDO))
    original, text = about.get("text"), " ".join(request.form.get("text", "").split())
    following = request.args.get("next")
    if action == MENDED and not text:
        raise InputError("A mended transcript needs words. If nothing is said, drop the clip.")
    if action == MENDED and text.split() == (original or "").split():
        action = KEPT
    if action == _UNDO:
        index.decisions.undo(following := about["id"])
    else:
        index.decisions.record(about["id"], action, original, text if action == MENDED else None)
    if following is None:
        return redirect(url_for("actions.export"), 303)
    return redirect(url_for("pages.clip", **view.query(id=following, **view.order)), 303)


@actions.post("/cohort")
def save_cohort() -> str:
    return render_template("saved.html", path=saving.save_cohort(g.index, g.view))


@actions.route("/export", methods=["GET", "POST"])
def export() -> str:
    index = g.index
    written = saving.export(index, request.form.get("to", "")) if request.method == "POST" else None
    table, outdated = saving.corrected(index)
    decided = index.decisions.about(index.results.corpus).filter("is_same")["action"]
    return render_template(
        "export.html",
        counts={action: int((decided == action).sum()) for action in ACTIONS},
        utterances=table.height,
        outdated=outdated["id"].to_list(),
        formats=FORMATS,
        written=written,
        caveats=caveats(written) if written else [],
    )
