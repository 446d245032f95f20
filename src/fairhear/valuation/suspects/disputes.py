"""Where a second recogniser, the witness, heard other words than the transcript has.

Most such disputes are its own mistakes. One counts if it changes the sounds, stands alone, is not
its habit, and the CTC model sides with it.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from fairhear.models.aligners.ctc import CtcAligner
from fairhear.models.inference import frames_of_rows
from fairhear.models.source import Model
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE, aligned_words
from fairhear.scoring.edits.distance import count_edits
from fairhear.scoring.edits.tokens import tokenize
from fairhear.scoring.score import score_table
from fairhear.scoring.texts import map_distinct, tidy
from fairhear.scoring.wrong_language import wrong_language
from fairhear.table import marked_to_ignore

# Log odds, fitted to errors planted in the training speakers of three corpora.
_WEIGHTS = {"unlike": 4.3, "size": 0.45, "added": 0.9, "support": 1.15}
_WEIGHTS |= {"elsewhere": -0.75, "habit": -3.7}
_OFFSET = -1.1
_USUAL_SOUNDS = 25
# Each costs a pass over the CTC output.
_MOST_WEIGHED = 3

_SCHEMA = pl.Schema(
    {"row": pl.Int64, "evidence": pl.Float64}
    | dict.fromkeys(("before", "said", "mended"), pl.String)
)
Sounds = Callable[[str], str]


def find_disputes(
    rows: pl.DataFrame, language: str, sounds: Sounds, ctc: Model | None, layer: int
) -> pl.DataFrame:
    """`rows` have `row`, `text`, the witness's `hypothesis`, and their audio.

    Each dispute has its `row` and `evidence`, the transcript's words `before` it and those `said`,
    and the `mended` text. `sounds` spells words as symbols with spaces between. The CTC model's
    frames at `layer` are in the cache.
    """
    rows = rows.filter(~marked_to_ignore(rows["text"])).drop_nulls(["text", "hypothesis"])
    scored = score_table(rows, language=language).table if rows.height else None
    if scored is None or not scored["errors"].sum():
        return pl.DataFrame(schema=_SCHEMA)
    steps = aligned_words(scored)
    disputes = _with_habits(_with_distances(_runs(steps), scored[REFERENCE], sounds), steps)
    disputes = disputes.with_columns(support=0.0, added=pl.col("said") == "")
    evidence = _OFFSET + pl.sum_horizontal(pl.col(name) * by for name, by in _WEIGHTS.items())
    if ctc:
        is_weighed = evidence.rank("ordinal", descending=True).over("row") <= _MOST_WEIGHED
        weighed = disputes.with_row_index().filter(is_weighed)
        nats = np.zeros(disputes.height)
        nats[weighed["index"]] = list(_ctc_preferences(weighed, rows, ctc, layer))
        support = np.log1p(np.nan_to_num(nats, posinf=0).clip(0) / disputes["edits"].clip(1))
        disputes = disputes.with_columns(support=support)
    owners, mended = rows["row"].gather(disputes["row"]), _mended(disputes, scored, language)
    disputes = disputes.with_columns(owners, evidence=evidence, mended=mended)
    return disputes.select(*_SCHEMA).cast(_SCHEMA)


def _mended(disputes: pl.DataFrame, scored: pl.DataFrame, language: str) -> pl.Series:
    """Where most words are disputed, the witness's whole text, unless its language is wrong."""
    is_foreign = wrong_language(scored["hypothesis"], language, scored["text"])
    is_other_text = 2 * pl.col("errors") > pl.col("words") + 1
    own = scored.select(HYPOTHESIS, is_other_text=is_other_text, is_foreign=is_foreign)
    one_edit = pl.concat_str("before", "heard", "after", separator=" ")
    text = pl.when("is_other_text").then(HYPOTHESIS).otherwise(one_edit)
    rows = disputes.hstack(own[disputes["row"]])
    return tidy(rows.select(pl.when(~pl.col("is_foreign")).then(text)).to_series()).replace(
        "", None
    )


def _runs(steps: pl.DataFrame) -> pl.DataFrame:
    """Edits that follow each other make one dispute."""
    is_edit, reference = pl.col("edit") != "correct", pl.col("reference")
    steps = steps.with_columns(
        run=pl.struct("row", is_edit).rle_id(),
        place=(reference.cum_count() - reference.is_not_null()).over("row"),
    )
    words = steps.group_by("row").agg(words=reference.drop_nulls())
    runs = (
        steps.filter(is_edit)
        .group_by("run", maintain_order=True)
        .agg(
            pl.first("row", "place"),
            length=reference.count(),
            said=reference.str.join(" "),
            heard=pl.col("hypothesis").str.join(" "),
        )
    )
    said, end = pl.col("words").list, pl.col("place") + pl.col("length")
    return runs.join(words, on="row", maintain_order="left").select(
        *("row", "said", "heard"),
        before=said.head(pl.col("place")).list.join(" "),
        after=said.slice(end).list.join(" "),
    )


def _with_distances(disputes: pl.DataFrame, texts: pl.Series, sounds: Sounds) -> pl.DataFrame:
    """How `unlike` the two versions sound, and how much the witness disputes `elsewhere`."""
    said, heard, whole = (
        tokenize(map_distinct(each, sounds))
        for each in (disputes["said"], disputes["heard"], texts)
    )
    longer = np.maximum(np.diff(said.starts), np.diff(heard.starts))
    disputes = disputes.with_columns(edits=count_edits(said, heard).sum(axis=0))
    # A long utterance has more disputes for its length alone.
    scale = _USUAL_SOUNDS / np.maximum(np.diff(whole.starts)[disputes["row"]], _USUAL_SOUNDS)
    return disputes.with_columns(
        unlike=pl.col("edits") / longer.clip(1),
        size=pl.col("edits").log1p(),
        elsewhere=((pl.sum("edits").over("row") - pl.col("edits")) * scale).log1p(),
    )


def _with_habits(disputes: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """How much of the time the witness hears those words that way, as "why" for the letter Y."""

    def occurrences(side: str, column: str) -> pl.Expr:
        words, counts = steps[column].drop_nulls().value_counts().get_columns()
        first = pl.col(side).str.split(" ").list.first()
        return first.replace_strict(words, counts, default=None, return_dtype=pl.Int64)

    chances = pl.coalesce(occurrences("said", "reference"), occurrences("heard", "hypothesis"))
    return disputes.with_columns(habit=((pl.len().over("said", "heard") - 1) / chances).sqrt())


def _ctc_preferences(
    disputes: pl.DataFrame, rows: pl.DataFrame, ctc: Model, layer: int
) -> Iterator[float]:
    """For each, in nats, of the transcript with the witness's words over the one given."""
    groups, aligner = disputes.partition_by("row"), CtcAligner(ctc)
    disputed = rows[disputes["row"].unique(maintain_order=True)]
    entries, _ = frames_of_rows(disputed, ctc, layer)
    for group, entry in zip(groups, entries, strict=True):
        versions = group.select("before", "said", "heard", "after").rows()
        before, said, _, after = versions[0]
        given = aligner.loss(entry, f"{before} {said} {after}")
        for before, _, heard, after in versions:
            yield given - aligner.loss(entry, f"{before} {heard} {after}")
