"""Score a table: normalise both sides, choose among readings, and count the edits in each row."""

from functools import partial

import numpy as np
import polars as pl

from fairhear.corpus.columns.roles import unused_name
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.runtime.progress import progress
from fairhear.scoring import alignment, units
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.choices import has_choice
from fairhear.scoring.edits.tokens import as_bytes, tokenize
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.normalize.markup import expand_markup, has_markup
from fairhear.scoring.notes import describe
from fairhear.scoring.options import Normalize
from fairhear.scoring.result import COUNTS, Score, Settings
from fairhear.scoring.texts import change_where, map_batches
from fairhear.table import columns_among, marked_to_ignore

# In one row. An hour of speech is about 10,000 words, or 55,000 characters.
MAX_UNITS = 200_000
MAX_BYTES = 5_000_000


def score_table(
    table: pl.DataFrame,
    *,
    normalize: Normalize | Normalizer = "default",
    language: str = "en",
    costs: str = "levenshtein",
    unit: str = "auto",
    alignments: bool = False,
    confusions: int = 0,
    references: pl.Series | None = None,
) -> Score:
    """Score the `hypothesis` of each row against its `text`.

    `references` from `normalized_references` spare that work for each further system.
    """
    normalizer = get_normalizer(normalize, language)
    if unit == "auto" and normalizer.name == "none":
        unit = "word"
    settings = Settings(normalizer.name, normalizer.language, costs, unit, normalizer.fillers)
    table, ledger = _rows_to_score(table)

    inputs = table.select("id", "text", "hypothesis", markup=_marked_up(table))
    if references is not None:
        inputs = inputs.with_columns(references.alias(REFERENCE))
    work = partial(_score_batch, normalizer=normalizer, settings=settings)
    batches = []
    with progress("Scoring", table.height) as advance:
        for batch in map_batches(work, inputs, parallel=normalizer.parallel):
            batches.append(batch)
            advance(batch.height)
    scored = pl.concat(batches)
    if alignments:
        steps = alignment.align(scored.with_columns(table["id"]), costs=costs)
        scored = scored.with_columns(steps)

    unit, notes = describe(table, scored, settings)
    scored = scored.drop("unspaced")
    taken = columns_among(table, *scored.columns, "characters", "character_errors")
    renamed = {name: unused_name(name, table, "input") for name in taken}
    for old, new in renamed.items():
        notes.append(Note("column-renamed", f"The input column {old} is kept as {new}."))
    table = table.rename(renamed).with_columns(scored)
    commonest = alignment.confusions(table, confusions, costs=costs) if confusions else None
    return Score(
        table, unit, commonest, alignments, ledger=ledger, notes=tuple(notes), settings=settings
    )


def normalized_references(table: pl.DataFrame, normalizer: Normalizer) -> pl.Series:
    """Of the rows that will be scored, with the usual costs."""
    table = _rows_to_score(table.with_columns(hypothesis=pl.lit("")))[0]
    inputs = table.select("id", "text", markup=_marked_up(table))
    work = partial(_normalize, column="text", normalizer=normalizer, costs="levenshtein")
    return pl.concat(map_batches(work, inputs, parallel=normalizer.parallel))


def _rows_to_score(table: pl.DataFrame) -> tuple[pl.DataFrame, Ledger]:
    if "text" not in table.columns:
        raise InputError("The corpus has no transcripts. Name them with --column text=NAME.")
    if "hypothesis" not in table.columns:
        raise InputError(
            "There are no hypotheses to score. Give --hyp FILE, or --column hypothesis=NAME."
        )
    table = table.with_columns(pl.col("text", "hypothesis").cast(pl.String))
    ledger = Ledger()
    tests = {"not transcribed": pl.Series.is_null, "marked to ignore": marked_to_ignore}
    for reason, test in tests.items():
        mask = test(table["text"])
        if mask.any():
            ledger += Ledger.of(table["id"].filter(mask), reason)
            table = table.filter(~mask)
    if table.is_empty():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in ledger.counts().items())
        raise InputError(f"There is no utterance to score ({reasons or 'the table is empty'}).")
    _refuse(
        table["id"].filter(table["hypothesis"].is_null()),
        "no hypothesis",
        "Use --missing empty to score them as silence, or --missing skip to leave them out.",
    )
    size = pl.max_horizontal(pl.col("text", "hypothesis").str.len_bytes())
    _refuse_long(table.select(pl.col("id").filter(size > MAX_BYTES))["id"], MAX_BYTES, "bytes")
    return table, ledger


def _marked_up(table: pl.DataFrame) -> pl.Expr:
    if table.schema.get("alternatives") == pl.Boolean:
        return pl.col("alternatives").fill_null(False)
    return pl.lit(False)


def _score_batch(rows: pl.DataFrame, normalizer: Normalizer, settings: Settings) -> pl.DataFrame:
    ids = rows["id"]
    normalize = partial(_normalize, rows, normalizer=normalizer, costs=settings.costs)
    reference = rows[REFERENCE] if REFERENCE in rows else normalize("text")
    hypothesis = normalize("hypothesis")
    choices = _with_markup(rows, "text") | _with_markup(rows, "hypothesis")
    if normalizer.makes_choices:
        choices |= has_choice(reference) | has_choice(hypothesis)
    if settings.unit != "word":
        reference, hypothesis = units.split_unspaced(reference), units.split_unspaced(hypothesis)
    pair = pl.DataFrame({REFERENCE: reference, HYPOTHESIS: hypothesis})

    if choices.any():
        chosen = alignment.choose_readings(pair.with_columns(ids).filter(choices), settings.costs)
        pair = pl.DataFrame(
            [side.clone().scatter(choices.arg_true(), chosen[side.name]) for side in pair]
        )
    if settings.unit == "character":
        pair = units.drop_needless_spaces(alignment.unmark_omitted(pair, settings.costs))
        pair = pl.DataFrame([units.split_characters(side) for side in pair])

    said = as_bytes(pair[REFERENCE])
    references, hypotheses = tokenize(said), tokenize(pair[HYPOTHESIS])
    words = np.diff(references.starts)
    longest = np.maximum(words, np.diff(hypotheses.starts))
    if longest.max() > MAX_UNITS:
        _refuse_long(ids.filter(longest > MAX_UNITS), MAX_UNITS, "words or characters")
    edits = alignment.edit_counts(references, hypotheses, ids, settings.costs)
    counts = pl.DataFrame(dict(zip(COUNTS, (words, edits.sum(axis=0), *edits), strict=True)))
    return counts.with_columns(*pair, unspaced=pl.Series(units.unspaced_rows(said)))


def _normalize(rows: pl.DataFrame, column: str, normalizer: Normalizer, costs: str) -> pl.Series:
    texts, markup = rows[column], _with_markup(rows, column)
    if not markup.any():
        return normalizer.apply(texts)
    ids = rows["id"].filter(markup)
    expand = partial(expand_markup, ids=ids, normalize=normalizer.apply, costs=costs)
    return change_where(change_where(texts, markup, expand), ~markup, normalizer.apply)


def _with_markup(rows: pl.DataFrame, column: str) -> pl.Series:
    return rows["markup"] & has_markup(rows[column]) if rows["markup"].any() else rows["markup"]


def _refuse_long(ids: pl.Series, limit: int, unit: str) -> None:
    _refuse(ids, f"more than {limit:,} {unit}", "Split the recording into shorter utterances.")


def _refuse(ids: pl.Series, fault: str, remedy: str) -> None:
    if len(ids):
        verb = "has" if len(ids) == 1 else "have"
        which = first_few(ids)
        raise InputError(f"{counted(len(ids), 'utterance')} {verb} {fault}: {which}. {remedy}")
