"""What a folder of results lacks, from the corpus or by scoring again."""

from dataclasses import replace

from fairhear.commands.explore.results import OF_A_SYSTEM, Results
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import Reading
from fairhear.errors import InputError, first_few
from fairhear.notes import Note
from fairhear.scoring.alignment import REFERENCE, SCORED_TEXTS
from fairhear.scoring.result import COUNTS
from fairhear.scoring.score import score_table
from fairhear.table import (
    AUDIO_BYTES,
    CLIP_COLUMNS,
    COMMAND,
    columns_among,
    has_values,
    in_order_of,
)

_SOUND = (*CLIP_COLUMNS, AUDIO_BYTES, COMMAND)


def completed(results: Results, corpus: Corpus | None) -> Results:
    review_list = results.folder / "review.csv"
    if corpus:
        results = _with_corpus(results, corpus)
    elif not results.has_metadata and review_list.is_file():
        suspects = load_corpus(review_list, Reading()).table
        about = suspects[columns_among(suspects, "id", "text", *CLIP_COLUMNS)]
        results = replace(results, rows=results.rows.with_columns(in_order_of(results.rows, about)))
    return _with_scores(results)


def _with_corpus(results: Results, corpus: Corpus) -> Results:
    rows, given = results.rows, corpus.table
    absent = rows["id"].filter(~rows["id"].is_in(given["id"].implode()))
    if 2 * len(absent) > rows.height:
        raise InputError(f"--corpus lacks most of the results' ids: {first_few(absent)}.")
    if has_values(rows, "text") and has_values(given, "text"):
        differs = rows["text"] != in_order_of(rows, given["id", "text"])["text"]
        if 2 * differs.sum() > differs.count():
            raise InputError("--corpus has other transcripts than the results, so it is another.")
    if has_values(given, "audio"):
        rows = rows.drop(_SOUND, strict=False)
    taken = {*rows.columns, *OF_A_SYSTEM, "failure", "embedding"} - {"id"}
    rows = rows.with_columns(in_order_of(rows, given.drop(taken, strict=False)))
    note = Note("rows-not-in-corpus", f"--corpus lacks {first_few(absent)}.")
    return replace(
        results, rows=rows, corpus=given, lacks=None, notes=(note,) if len(absent) else ()
    )


def _with_scores(results: Results) -> Results:
    """`value` scores nothing, and older results lack the words as they were compared."""
    rows, systems, notes = results.rows, dict(results.systems), results.notes
    for name, own in systems.items():
        if REFERENCE in own or "hypothesis" not in own or not has_values(rows, "text"):
            continue
        texts = rows[columns_among(rows, "id", "text", "alternatives")].hstack(own[["hypothesis"]])
        texts = texts.drop_nulls(["text", "hypothesis"])
        if texts.is_empty():
            continue
        scored = score_table(texts, normalize=results.normalizer).table
        missing = [column for column in (*COUNTS, *SCORED_TEXTS) if column not in own]
        systems[name] = own.hstack(in_order_of(rows, scored)[missing])
        if "errors" in own:
            text = "These results lack their alignments. Those shown are new, and may differ."
            notes = (*results.notes, Note("aligned-again", text))
    return replace(results, systems=systems, notes=notes)
