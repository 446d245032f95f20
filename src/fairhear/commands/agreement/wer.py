"""The recogniser's errors on the utterances that people transcribed."""

import polars as pl

from fairhear.commands.agreement.options import AgreementOptions
from fairhear.commands.agreement.transcripts import Transcribed
from fairhear.corpus.joins.hypotheses import NO_HYPOTHESIS, settle_missing
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.scoring.score import score_table
from fairhear.table import column_or_null, has_values


def with_errors(
    rows: pl.DataFrame, loaded: Transcribed, options: AgreementOptions
) -> tuple[pl.DataFrame, Ledger, list[Note]]:
    """Adds `errors` and `words`, if there are hypotheses.

    An utterance that is still open takes the mean over its transcripts. Leaving it out would
    flatter the recogniser, most of all on the cohorts that people find hard.
    """
    about, compared = loaded.utterances.table, rows["transcribers"] > 1
    is_given = options.hyp is not None or has_values(about, "hypothesis")
    if not (is_given and "hypothesis" in about.columns and compared.any()):
        return rows, Ledger(), []
    # A corpus's own reference comes first, so that WER is the one that `score` gives.
    own = column_or_null(about, "text", pl.String)
    pairs = about.select(
        "id",
        "hypothesis",
        text=own.fill_null(rows["text"]),
        given=own.is_not_null(),
        alternatives=column_or_null(about, "alternatives", pl.Boolean) & own.is_not_null(),
    ).filter(compared)
    excused = loaded.blanks.filter("hypothesis")["id"]
    part = loaded.utterances.with_table(pairs.drop("text"))
    part, skipped = settle_missing(part, options.missing, excused)
    pairs = part.table.join(pairs["id", "text"], on="id", maintain_order="left")

    still_open = pairs.filter(pl.col("text").is_null()).drop("text")
    each = still_open.join(loaded.transcripts["id", "text"], on="id", maintain_order="left_right")
    both = pl.concat([pairs.drop_nulls("text"), each])
    score = score_table(both, normalize=loaded.normalizer)
    means = score.table.group_by("id").agg(pl.col("errors", "words").mean())
    return (
        rows.join(means, on="id", how="left", maintain_order="left"),
        Ledger.of(skipped["id"], NO_HYPOTHESIS) + score.ledger,
        [*part.notes, _references_used(pairs), *score.notes],
    )


def _references_used(scored: pl.DataFrame) -> Note:
    given, unsettled = int(scored["given"].sum()), scored["text"].null_count()
    kinds = {
        "the reference that came with them": given,
        "their majority or adjudicated transcript": scored.height - given - unsettled,
        "each of their transcripts, averaged": unsettled,
    }
    used = [f"{counted(n, 'utterance')} against {kind}" for kind, n in kinds.items() if n]
    return Note("references-used", f"WER scores {'; '.join(used)}.")
