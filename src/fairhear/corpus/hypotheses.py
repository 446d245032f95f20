"""Joining hypotheses to a corpus by id, and what a missing one means."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from fairhear.corpus.columns import REFERENCE_NAMES, ColumnChoices, folded
from fairhear.corpus.ledger import Ledger
from fairhear.corpus.part import Part
from fairhear.corpus.paths import ids_from_audio, without_extension
from fairhear.corpus.standard import standardise, with_embedded_audio
from fairhear.corpus.table import has_values, marked_to_ignore
from fairhear.errors import InputError, counted, first_few

NO_HYPOTHESIS = "no hypothesis"
NOT_IN_CORPUS = "hypothesis for an id that is not in the corpus"
_FOLDERS_COMPARED = (3, 2, 1, 0)


def as_hypotheses(part: Part, choices: ColumnChoices) -> Part:
    """`id`, `hypothesis` and perhaps `confidence`, whatever the source calls them."""
    part = with_embedded_audio(part)
    words = choices.find("hypothesis", part)
    if words is None:
        words = choices.find("text", part)
        if words is None or folded(words) in REFERENCE_NAMES.split():
            raise InputError(
                f"{part.name} has no hypothesis column among "
                f"{first_few(map(repr, part.table.columns), part.table.width)}. Give it a header "
                "row such as id, hypothesis, or name the column with --column hypothesis=NAME."
            )
    sources = {"hypothesis": words, "id": choices.find("id", part)}
    located = () if sources["id"] else ("audio", "offset", "channel")
    sources |= {role: choices.find(role, part) for role in ("confidence", *located)}
    if not sources["id"] and not sources["audio"]:
        raise InputError(
            f"{part.name} has no id column, and hypotheses are never matched by position. "
            "Name the column with --column id=NAME."
        )
    if sources["id"]:
        needed = dict.fromkeys(name for name in sources.values() if name)
        part = part.with_table(part.table[list(needed)])
    part = standardise(replace(part, folders=()), {"text": None, **sources})
    kept = [name for name in ("id", "hypothesis", "confidence") if name in part.table.columns]
    return part.with_table(part.table[kept])


def join_hypotheses(corpus: Part, hypotheses: Part) -> tuple[Part, Ledger]:
    """The corpus with these hypotheses, null where it has none, and a ledger of the spare ones."""
    if corpus.key == "position":
        raise InputError(
            f"{corpus.name} has no id column, and hypotheses are never matched by position. "
            "Name the column with --column id=NAME."
        )
    table, given = corpus.table, hypotheses.table
    notes = list(hypotheses.notes)
    if has_values(table, "hypothesis"):
        notes.append("The hypotheses given replace those in the corpus.")
    table = table.drop("hypothesis", "confidence", strict=False)
    if table["id"].equals(given["id"]):
        table = table.hstack(given.drop("id"))
        return corpus.with_table(table, *notes, *_copy_warning(table)), Ledger()

    rows = _look_up(table["id"], given["id"])
    exact = rows.count()
    rows = _match_loosely(table, given["id"], rows)
    if not rows.count():
        raise InputError(
            f"No id in {hypotheses.name} ({first_few(given['id'], given.height)}) matches one in "
            f"{corpus.name} ({first_few(table['id'], table.height)}), or none does so "
            "unambiguously. Check the files, or name the id column with --column id=NAME."
        )
    if loose := rows.count() - exact:
        notes.append(
            f"{counted(loose, 'utterance')} matched a hypothesis by file name or another "
            "spelling of the id."
        )
    table = table.hstack(given.drop("id").select(pl.all().gather(rows)))
    spare = Ledger.of(given["id"].filter(_is_spare(given["id"], rows)), NOT_IN_CORPUS)
    return corpus.with_table(table, *notes, *_copy_warning(table)), spare


def _copy_warning(table: pl.DataFrame) -> list[str]:
    if "text" in table.columns and table["text"].equals(table["hypothesis"]):
        return [
            "Every hypothesis equals its reference. If the references were read by mistake, "
            "name the right column with --column hypothesis=NAME."
        ]
    return []


def check_missing(missing: str) -> None:
    if missing not in ("error", "empty", "skip"):
        raise InputError(f"--missing {missing}: choose error, empty or skip.")


def settle_missing(
    part: Part, missing: str, excused: pl.Series | None = None
) -> tuple[Part, pl.DataFrame]:
    """Apply `--missing` to null hypotheses. Returns the rows kept and those skipped.

    The ids `excused` are those that the user has already called missing: they are no error.
    """
    table = part.table
    if "hypothesis" not in table.columns:
        return part, table.clear()
    lacking = table["hypothesis"].is_null()
    if "text" in table.columns and lacking.any():
        # A row that is not to be scored needs no hypothesis.
        lacking &= table["text"].is_not_null() & ~marked_to_ignore(table["text"])
    if missing == "error" and excused is not None and len(excused):
        unexplained = lacking & ~table["id"].is_in(excused.implode())
        missing, lacking = ("error", unexplained) if unexplained.any() else ("skip", lacking)
    count = int(lacking.sum())
    if not count:
        return part, table.clear()
    how_many = f"{count:,} of {counted(table.height, 'utterance')}"
    if missing == "empty":
        filled = table.with_columns(pl.col("hypothesis").fill_null(""))
        note = f"No hypothesis for {how_many}: scored as empty output."
        return part.with_table(filled, note), table.clear()
    if missing == "skip" and count < table.height:
        note = f"No hypothesis for {how_many}: skipped, which flatters a system that failed there."
        return part.with_table(table.filter(~lacking), note), table.filter(lacking)
    raise InputError(
        f"No hypothesis for {how_many}: {first_few(table['id'].filter(lacking), count)}. "
        "Use --missing empty to score them as silence, or --missing skip to leave them out."
    )


def _look_up(keys: pl.Series, among: pl.Series) -> pl.Series:
    """For each key, its row in `among`. Neither repeats a value other than null."""
    rows = among.to_frame("key").with_row_index("row")
    return keys.to_frame("key").join(rows, on="key", how="left", maintain_order="left")["row"]


def _is_spare(ids: pl.Series, rows: pl.Series) -> pl.Series:
    return pl.repeat(True, len(ids), eager=True).scatter(rows.drop_nulls(), False)


def _match_loosely(table: pl.DataFrame, ids: pl.Series, rows: pl.Series) -> pl.Series:
    """Match what is left by ever looser spellings, each only where no other row shares it."""
    if rows.count() == min(len(rows), len(ids)):
        return rows
    for names in _names_of(table):
        for spell in _spellings(ignore_case="alternatives" in table.columns):
            ours, theirs = spell(names), spell(ids)
            found = _look_up(
                _only(ours, ours.is_unique() & rows.is_null()),
                _only(theirs, theirs.is_unique() & _is_spare(ids, rows)),
            )
            rows = rows.fill_null(found)
            if rows.count() == min(len(rows), len(ids)):
                return rows
    return rows


def _only(values: pl.Series, wanted: pl.Series) -> pl.Series:
    return pl.select(pl.when(wanted).then(values)).to_series()


def _names_of(table: pl.DataFrame) -> Iterator[pl.Series]:
    yield table["id"]
    yield from (table[name] for name in ("original_id", "cut_id") if name in table.columns)
    if "audio" in table.columns:
        yield ids_from_audio(table)


def _spellings(*, ignore_case: bool) -> Iterator[Callable[[pl.Series], pl.Series]]:
    def spell(names: pl.Series, folders: int) -> pl.Series:
        names = without_extension(names).str.normalize("NFC").str.replace_all(r"\\", "/")
        names = names.str.extract(rf"((?:[^/]*/){{0,{folders}}}[^/]*)$")
        # sclite ignores the case of ids.
        return names.str.to_lowercase() if ignore_case else names

    return (partial(spell, folders=folders) for folders in _FOLDERS_COMPARED)
