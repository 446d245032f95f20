"""The speech that `fix` trains and chooses on, each row with what the base model heard."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.commands.fix.cohort import IS_MEMBER, MEMBER
from fairhear.commands.fix.holding_out import hold_out
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.fix.teaching import TAUGHT
from fairhear.commands.fix.wrong_transcripts import plainly_wrong
from fairhear.commands.rebalance.oversampling import speakers_in_turn
from fairhear.corpus.durations import SECONDS, first_seconds, transcribed_rows, with_seconds
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.inference import frames_of_rows, transcribe_rows
from fairhear.models.source import Model
from fairhear.table import AUDIO_BYTES, CLIP_COLUMNS, COMMAND, columns_among
from fairhear.training.style import Style, in_style_of_model, without_tags

VALIDATION_SHARE = 0.15
MOST_VALIDATION_CLIPS = 400
# The cohort's speech is heard this often, and each other clip once.
_PASSES = 4
# A few minutes of speech are heard more often, to give training enough updates.
_MOST_PASSES, _FEWEST_SECONDS_HEARD = 12, 1200
# More than training could get through would only cost the base model's time.
_SECONDS_FOR_A_MINUTE, _FEWEST_SECONDS = 900, 1200
# For each second of the cohort's. Their words and sounds help it, but more would widen the gap.
_OTHERS, _PRESERVED = 0.5, 0.4
COPY = r" \(copy \d+\)$"


@dataclass(frozen=True, eq=False)
class Data:
    """`training` has each clip once. Both tables have SECONDS, `hypothesis` and `confidence`."""

    training: pl.DataFrame
    validation: pl.DataFrame
    ledger: Ledger

    @classmethod
    def of(cls, speech: pl.DataFrame, cohort: str, base: Model, options: FixOptions) -> "Data":
        speech, ledger = with_seconds(speech, "the corpus")
        fits, unfit = transcribed_rows(speech, speech[SECONDS], LONGEST_WINDOW)
        speech, seed = speech.filter(fits), options.seed
        if not speech[MEMBER].any():
            raise InputError(
                f"Beyond the test speakers, the cohort {cohort} has no transcribed speech of up to "
                f"{LONGEST_WINDOW:.0f} seconds to learn from. Give untranscribed speech of theirs "
                "as --pool, with a --teacher, or cut long recordings into utterances."
            )
        training, validation = hold_out(speech, speech[MEMBER], VALIDATION_SHARE, 1, seed)
        most = most_seconds(options)
        own = first_seconds(speakers_in_turn(training.filter(IS_MEMBER), seed), most)
        others = speakers_in_turn(training.filter(~IS_MEMBER), seed)
        others = first_seconds(others, min(_OTHERS * _seconds_heard(own), most))
        is_early = pl.int_range(pl.len()).over(IS_MEMBER) < MOST_VALIDATION_CLIPS
        validation = speakers_in_turn(validation, seed).filter(is_early)

        training, unread = heard_by(base, pl.concat([own, others]), for_training=True)
        validation, unchecked = heard_by(base, validation)
        wrong = plainly_wrong(training.filter(~pl.col(TAUGHT)), options.normalize, options.language)
        return cls(
            wrong.drop_from(training), validation, ledger + unfit + unread + unchecked + wrong
        )

    def manifest(self, preserved: pl.DataFrame | None, base: Model, seed: int) -> pl.DataFrame:
        """One pass over it is the whole training. Preserved speech keeps the base's own text."""
        rows = self.training
        if base.source.family_name != "ctc" and Style.of(rows["text"]).is_plain:
            rows = rows.with_columns(
                text=in_style_of_model(without_tags(rows["text"]), rows["hypothesis"])
            )
        own = rows.filter(IS_MEMBER)
        heard = _seconds_heard(own)
        parts = [_repeated(own, heard), rows.filter(~IS_MEMBER)]
        if preserved is not None:
            kept = speakers_in_turn(preserved.with_columns(text="hypothesis"), seed)
            parts.append(_repeated(kept, min(_PRESERVED * heard, _PASSES * seconds_of(kept))))
        needed = ("id", "speaker", "text", *CLIP_COLUMNS, AUDIO_BYTES, COMMAND, MEMBER)
        table = pl.concat(
            [part.select(columns_among(part, *needed)) for part in parts], how="diagonal_relaxed"
        )
        copy = pl.int_range(pl.len()).over("id")
        return table.with_columns(
            id=pl.when(copy > 0).then(pl.format("{} (copy {})", "id", copy)).otherwise("id")
        )


def heard_by(
    base: Model, table: pl.DataFrame, *, for_training: bool = False
) -> tuple[pl.DataFrame, Ledger]:
    """The rows that can be read, with the model's output."""
    if table.is_empty():
        empty = {"hypothesis": pl.lit(None, pl.String), "confidence": pl.lit(None, pl.Float64)}
        return table.with_columns(**empty), Ledger()
    # Training starts from a CTC model's lowest states, and the pass for those gives its text too.
    if for_training and base.source.family_name == "ctc" and base.precision == "float32":
        frames_of_rows(table, base, 0)
    table, unread = transcribe_rows(table, base)
    return unread.drop_from(table), unread


def seconds_of(rows: pl.DataFrame) -> float:
    return float(rows[SECONDS].to_numpy().sum())


def most_seconds(options: FixOptions) -> float:
    """To take from any one kind of speech."""
    return max(_FEWEST_SECONDS, _SECONDS_FOR_A_MINUTE * options.minutes)


def _seconds_heard(own: pl.DataFrame) -> float:
    seconds = seconds_of(own)
    return max(_PASSES * seconds, min(_MOST_PASSES * seconds, _FEWEST_SECONDS_HEARD))


def _repeated(rows: pl.DataFrame, seconds: float) -> pl.DataFrame:
    rounds = int(np.ceil(seconds / max(seconds_of(rows), 1e-3)))
    return first_seconds(pl.concat([rows] * max(rounds, 1)), seconds)
