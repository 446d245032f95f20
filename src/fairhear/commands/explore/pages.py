"""The pages that only read."""

from dataclasses import replace
from typing import Any

import polars as pl
from flask import Blueprint, abort, g, redirect, render_template, request, send_file, url_for
from werkzeug.wrappers import Response

from fairhear.audio.clips import Clip, clips
from fairhear.cohorts.evidence import split
from fairhear.cohorts.gaps.typical import CONFUSION, WORD, excesses
from fairhear.commands.explore import filters
from fairhear.commands.explore.clip import Transcripts, steps_of
from fairhear.commands.explore.finding import finding_of
from fairhear.commands.explore.listing import PAGE_ROWS, Listing, sortable
from fairhear.commands.explore.sound import as_png, as_wav
from fairhear.commands.explore.speakers import speaker_table, voice_map
from fairhear.commands.explore.standing import Standing
from fairhear.commands.explore.view import Filter
from fairhear.commands.explore.words import more_often_wrong
from fairhear.corpus.columns.labels import is_label_list
from fairhear.errors import InputError
from fairhear.report.page import ForestAxis
from fairhear.scoring.alignment import SCORED_TEXTS

pages = Blueprint("pages", __name__)
_LISTS = ("speakers", "clips", "words", "confusions", "changes")


@pages.get("/")
def finding() -> str:
    found = finding_of(g.index.results)
    differences = (line.difference for table in found.tables for line in table.lines)
    return render_template("finding.html", finding=found, axis=ForestAxis.around(differences))


@pages.get("/speakers", endpoint="speakers")
def speakers_page() -> str:
    rows = filters.selected(g.index, g.view)
    table = speaker_table(g.index, _table(), rows)
    usual = g.index.worst_by
    listing = Listing.of(table, g.view, "wer" if usual == "errors" else usual)
    points = voice_map(g.index, _table(), table["speaker"])
    return _filtered("speakers.html", rows, listing=listing, points=points)


@pages.get("/clips", endpoint="clips")
def clips_page() -> str:
    rows = filters.selected(g.index, g.view)
    listing = _clips_in_order(rows)
    decided = dict(g.index.decisions.about(listing.rows)["id", "action"].rows())
    steps = steps_of(listing.rows)
    return _filtered("clips.html", rows, listing=listing, steps=steps, decided=decided)


@pages.get("/words", endpoint="words", defaults={"keys": WORD})
@pages.get("/confusions", endpoint="confusions", defaults={"keys": CONFUSION})
def words_page(keys: list[str]) -> str:
    rows, words = filters.selected(g.index, g.view), g.index.words(g.view.system)
    table = excesses(words.among(rows), words.among(~rows), keys)
    table = table.cast({pl.Categorical: pl.String}).sort(keys)
    return _filtered("words.html", rows, listing=Listing.of(table, g.view, "excess"))


@pages.get("/changes")
def changes() -> str:
    index, systems = g.index, g.view.both_systems
    rows = filters.selected(index, g.view)
    change = _table()["change"].filter(rows)
    kinds = {name: change.filter(change.sign() == sign) for name, sign in filters.CHANGES.items()}
    words = {}
    if index.is_aligned:
        new, old = (index.words(system).among(rows) for system in systems)
        words = {"got better": more_often_wrong(old, new), "broke": more_often_wrong(new, old)}
    return _filtered("changes.html", rows, kinds=kinds, words=words)


@pages.get("/filter")
def add_filter() -> Response:
    """The form's fields, as an address worth keeping."""
    view, query = g.view, request.args
    if query.get("column") and (query.get("value") or query.get("sign") == "is unknown"):
        fields = (query.get(name, "") for name in ("column", "sign", "value"))
        where = Filter("where", filters.condition_on(_table(), *fields))
        view = replace(view, filters=(*view.filters, where))
    page = query.get("to") if query.get("to") in _LISTS else "clips"
    return redirect(url_for(f"pages.{page}", **view.query(**view.order)))


@pages.get("/review")
def review() -> Response:
    """The first clip of the list that has no decision yet."""
    index, view = g.index, g.view
    if "review" not in request.args:
        view = replace(view, filters=(*view.filters, Filter("review", filters.IN_REVIEW)))
    undecided = replace(view, filters=(*view.filters, Filter("review", filters.UNDECIDED)))
    ids = _clips_in_order(filters.selected(index, undecided)).rows["id"]
    if ids.is_empty():
        return redirect(url_for("actions.export"))
    return redirect(url_for("pages.clip", **view.query(id=ids[0], **view.order)))


@pages.get("/clip", endpoint="clip")
def clip_page() -> str:
    index, row = g.index, row_asked_for()
    order = _clips_in_order(filters.selected(index, g.view)).order
    place, ids = order.index_of(row), index.results.rows["id"]
    neighbours = [
        ids[order[place + step]] if place is not None and 0 <= place + step < len(order) else None
        for step in (-1, 1)
    ]
    # The clip that was just decided may have left the list.
    neighbours[0] = request.args.get("last", neighbours[0])
    about = _table().slice(row, 1)
    try:
        clip = _clip(row)
        clip.check_against(clip.header())
        silence = None
    except InputError as error:
        silence = str(error).rstrip(".") if index.has_audio else "These results have no audio."
    return render_template(
        "clip.html",
        about=about.row(0, named=True),
        transcripts=Transcripts.of(index, row),
        decision=next(iter(index.decisions.about(about).to_dicts()), None),
        silence=silence,
        place=place,
        page=(place or 0) // PAGE_ROWS + 1,
        count=len(order),
        neighbours=neighbours,
    )


@pages.get("/sound.wav")
def sound() -> Response:
    return send_file(as_wav(_clip(row_asked_for())), "audio/wav")


@pages.get("/sound.png")
def picture() -> Response:
    return send_file(as_png(_clip(row_asked_for())), "image/png")


def row_asked_for() -> int:
    """Clips are found by their id alone, and never by a path."""
    row: int | None = g.index.results.rows["id"].index_of(request.args.get("id", ""))
    if row is None:
        abort(404, "These results have no such clip.")
    return row


def _clip(row: int) -> Clip:
    return clips(g.index.results.rows.slice(row, 1))[0]


def _table() -> pl.DataFrame:
    table: pl.DataFrame = g.index.table(g.view.system, g.view.against)
    return table


def _clips_in_order(rows: pl.Series) -> Listing:
    return Listing.of(_table(), g.view, g.index.worst_by, rows)


def _filtered(template: str, rows: pl.Series, **values: Any) -> str:
    """A page under the filter's form and its figures."""
    index, view = g.index, g.view
    inside, outside = split(rows)
    return render_template(
        template,
        ours=Standing.of(index, view.system, inside),
        theirs=Standing.of(index, view.system, outside) if outside.any() else None,
        other_system=Standing.of(index, view.against, inside) if view.against else None,
        neither=rows.null_count(),
        columns=[name for name in sortable(_table()) if name not in SCORED_TEXTS],
        lists=[name for name, kind in _table().schema.items() if is_label_list(kind)],
        failure_kinds=filters.failure_kinds(index),
        signs=filters.SIGNS,
        **values,
    )
