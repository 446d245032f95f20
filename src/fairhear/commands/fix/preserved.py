"""Speech that the model must go on serving: a part to train on, to choose on, and to test on."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.cohorts.gate.outcomes import PASSED, WORSE, Outcome
from fairhear.commands.fix.data import MOST_VALIDATION_CLIPS, heard_by, most_seconds
from fairhear.commands.fix.holding_out import hold_out
from fairhear.commands.fix.inputs import is_transcribed
from fairhear.commands.fix.judge import Errors
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.rebalance.oversampling import speakers_in_turn
from fairhear.corpus.durations import SECONDS, first_seconds, with_seconds
from fairhear.corpus.overlap.leakage import in_test_set
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model

_HELD_OUT = 0.25
# Without transcripts, any changed word may be a new error. A choice must leave room for luck.
MOST_CHANGED, _MOST_CHANGED_TO_CHOOSE = 0.05, 0.03


@dataclass(frozen=True)
class Preservation:
    """Without transcripts the base's output is the reference, so `wer` is the share changed."""

    outcome: Outcome
    has_transcripts: bool
    margin: float

    @property
    def is_shown_safe(self) -> bool:
        if not self.has_transcripts:
            return self.outcome.wer <= _MOST_CHANGED_TO_CHOOSE
        return self.outcome.verdict == PASSED

    @property
    def passed(self) -> bool:
        outcome = self.outcome
        if not self.has_transcripts:
            return outcome.wer <= MOST_CHANGED
        allowed = (outcome.baseline_wer or 0) * (1 + self.margin)
        return outcome.verdict != WORSE and outcome.wer <= allowed

    def to_dict(self) -> dict[str, Any]:
        known = {"has_transcripts": self.has_transcripts, "passed": self.passed}
        if self.has_transcripts:
            return self.outcome.to_dict() | known
        size = {"speakers": self.outcome.speakers, "words": self.outcome.words}
        return size | {"changed": self.outcome.wer} | known


@dataclass(frozen=True, eq=False)
class Preserved:
    """Each table has the base's `hypothesis`."""

    training: pl.DataFrame
    validation: pl.DataFrame
    test: pl.DataFrame
    ledger: Ledger

    @classmethod
    def of(
        cls, table: pl.DataFrame, test: pl.DataFrame, base: Model, options: FixOptions
    ) -> "Preserved":
        ledger, seed = in_test_set(table, test), options.seed
        table, unread = with_seconds(ledger.drop_from(table), "--preserve")
        rest, tested = hold_out(table, None, _HELD_OUT, 1, seed)
        rest, chosen_on = hold_out(rest, None, _HELD_OUT, 1, seed)
        if chosen_on.is_empty():
            raise InputError(
                "--preserve needs three speakers who are not in the test set, or three clips if it "
                "names none: to train on, to choose on and to test on."
            )
        rest = speakers_in_turn(rest.filter(pl.col(SECONDS) <= LONGEST_WINDOW), seed)
        parts = (
            heard_by(base, first_seconds(rest, most_seconds(options) / 2), for_training=True),
            heard_by(base, speakers_in_turn(chosen_on, seed).head(MOST_VALIDATION_CLIPS)),
            heard_by(base, speakers_in_turn(tested, seed).head(4 * MOST_VALIDATION_CLIPS)),
        )
        training, validation, test = (rows for rows, _ in parts)
        return cls(training, validation, test, sum((lost for _, lost in parts), ledger + unread))


def preservation(rows: pl.DataFrame, model: Model, options: FixOptions) -> Preservation:
    has_transcripts = bool(is_transcribed(rows).sum() > rows.height / 2)
    if not has_transcripts:
        rows = rows.with_columns(text="hypothesis").drop("alternatives", strict=False)
    errors = Errors.of(rows, transcribe_rows(rows, model)[0], options)
    return Preservation(errors.outcome().overall, has_transcripts, float(options.margin))
