"""Which rows or recordings of a corpus the names in another file mean."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.audio_paths import ids_from_audio, without_extension
from fairhear.corpus.columns.recordings import SURELY_RECORDINGS, recording_columns
from fairhear.corpus.part import Part
from fairhear.table import column_or_null, columns_among, null_unless


def recordings_named(corpus: Part, names: pl.Series, *, or_rows: bool = False) -> pl.Series | None:
    """For each row, the name that is its recording's, or its recording's own where none is.

    The series is named after the column in which they were found. It is None if more of the
    names are rows' ids, unless `or_rows` lets a row be a whole recording.
    """
    table = corpus.table
    columns = recording_columns(table) + ["id"] * (or_rows and corpus.key != "position")
    if not columns or (not or_rows and names.equals(table["id"])):
        return None
    are_ids = not or_rows and corpus.key != "position"
    most = int(names.is_in(table["id"].implode()).sum()) if are_ids else 0
    best = None
    for column in columns:
        values = table[column].cast(pl.String)
        if column in ("recording_id", "cut_id"):
            # A file or a cut with one turn has one row, which bears its name.
            values = values.fill_null(table["id"])
        distinct = values.drop_nulls().unique()
        if min(len(distinct), len(names)) <= most:
            continue
        recordings = corpus.with_table(distinct.to_frame("id"))
        rows = match_loosely(recordings, names, look_up(distinct, names), ignore_case=True)
        # A few numbers may match those of a `session` by chance.
        is_sure = column in (*SURELY_RECORDINGS, "id") or 2 * rows.count() >= len(names)
        if rows.count() > most and is_sure:
            most, found = rows.count(), names.gather(rows).fill_null(distinct)
            best = values.replace_strict(distinct, found, return_dtype=pl.String)
    if best is not None and are_ids and most < len(names):
        # `a.wav` is a recording, but beside `a.wav@1.5` it is the row at its start.
        rows = match_loosely(corpus, names, look_up(table["id"], names), ignore_case=True)
        return None if rows.count() > most else best
    return best


def look_up(keys: pl.Series, among: pl.Series) -> pl.Series:
    """For each key, its row in `among`. Neither repeats a value other than null."""
    rows = among.to_frame("key").with_row_index("row")
    return keys.to_frame("key").join(rows, on="key", how="left", maintain_order="left")["row"]


def is_spare(ids: pl.Series, rows: pl.Series) -> pl.Series:
    return pl.repeat(True, len(ids), eager=True).scatter(rows.drop_nulls(), False)


def match_loosely(corpus: Part, ids: pl.Series, rows: pl.Series, *, ignore_case: bool) -> pl.Series:
    """Match what is left by ever fewer folders, each only where no other row shares the name."""
    if rows.count() == min(len(rows), len(ids)):
        return rows
    spell = partial(_spelt, ignore_case=ignore_case)
    given = spell(ids)
    written = spell(_audio_as_written(corpus)) if _depth(given) else None
    for names in map(spell, _names_of(corpus.table)):
        shared = min(_depth(names), _depth(given))
        # One more folder than both have tells `a` from `x/a`. Few corpora need it.
        for folders in (shared, shared + 1, *reversed(range(shared))):
            ours, theirs = _tail(names, folders), _tail(given, folders)
            found = look_up(
                null_unless(ours.is_unique() & rows.is_null(), ours),
                null_unless(theirs.is_unique() & is_spare(ids, rows), theirs),
            )
            if written is not None:
                # An id without a folder says nothing against one, but the row's audio may.
                place = names.zip_with(names.str.contains("/", literal=True), written)
                found = null_unless(~_folders_disagree(place, given.gather(found)), found)
            rows = rows.fill_null(found)
            if rows.count() == min(len(rows), len(ids)):
                return rows
    return rows


def _folders_disagree(ours: pl.Series, theirs: pl.Series) -> pl.Series:
    """Where two paths have the same file name, and neither is the end of the other."""
    a, b = pl.lit("/" + ours), pl.lit("/" + theirs)
    agree = pl.select(a.str.ends_with(b) | b.str.ends_with(a)).to_series()
    return ((_tail(ours, 0) == _tail(theirs, 0)) & ~agree).fill_null(False)


def _audio_as_written(corpus: Part) -> pl.Series:
    """Without the folder that a relative path was taken to start from."""
    paths = corpus.table.with_columns(column_or_null(corpus.table, "audio", pl.String))["audio"]
    starts = {f"{folder.resolve()}/" for folder in (*corpus.folders, Path())}
    for start in sorted(starts, key=len, reverse=True):
        paths = paths.str.strip_prefix(start)
    return paths


def _names_of(table: pl.DataFrame) -> Iterator[pl.Series]:
    yield from table[columns_among(table, "id", "original_id", "cut_id")]
    if "audio" in table.columns:
        yield ids_from_audio(table)


def _spelt(names: pl.Series, *, ignore_case: bool) -> pl.Series:
    names = without_extension(names).str.normalize("NFC").str.replace_all(r"[/\\]+(\./)*", "/")
    names = names.str.replace(r"^(.*/)?\.\./|^\.?/", "")
    return names.str.to_lowercase() if ignore_case else names


def _depth(paths: pl.Series) -> int:
    return int(paths.str.count_matches("/", literal=True).fill_null(0).to_numpy().max())


def _tail(paths: pl.Series, folders: int) -> pl.Series:
    if _depth(paths) <= folders:
        return paths
    return paths.str.split("/").list.tail(folders + 1).list.join("/")
