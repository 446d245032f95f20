"""Drawing speech from an unlabelled pool, with no more of the teacher's time than it takes."""

from dataclasses import dataclass, field

import polars as pl

from fairhear.corpus.durations import SECONDS, first_seconds
from fairhear.ledger import Ledger
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model
from fairhear.table import has_values
from fairhear.training.teacher_labels import silent_rows, unfit_labels

# The column that says who wrote a row's text, and its value for a teacher's.
TEXT_SOURCE, BY_MODEL = "text_source", "model"
# A pass stops when most of its clips are unreadable, which one bad clip must not cause.
_FEWEST_CLIPS = 5
_LEAST_YIELD = 0.25


@dataclass(frozen=True)
class Draw:
    kept: pl.DataFrame
    """With the teacher's `hypothesis`, and its `confidence` if there is one."""
    tried: pl.DataFrame
    """Every row that was judged, kept or not."""
    ledger: Ledger


@dataclass(frozen=True)
class Teacher:
    """Without a `model`, the pool's own hypotheses are the teacher's."""

    model: Model | None
    least_confidence: float
    language: str
    references: pl.Series | None = field(default=None, repr=False, compare=False)
    """The corpus's transcripts, which show the languages and scripts to expect."""

    def draw(self, ordered: pl.DataFrame, seconds: float) -> Draw:
        """The first rows with fit labels that last this long, or all that there are."""
        draw = Draw(ordered.clear(), ordered.clear(), Ledger())
        while draw.tried.height < ordered.height:
            found, tried = (float(rows[SECONDS].sum()) for rows in (draw.kept, draw.tried))
            expected = max(found / tried, _LEAST_YIELD) if tried else 1
            more = first_seconds(ordered[draw.tried.height :], (seconds - found) / expected).height
            if not more:
                break
            # The rows tried before come from the cache.
            draw = self.judge(ordered.head(max(draw.tried.height + more, _FEWEST_CLIPS)))
        return Draw(first_seconds(draw.kept, seconds), draw.tried, draw.ledger)

    def judge(self, tried: pl.DataFrame) -> Draw:
        ledger = silent_rows(tried) if has_values(tried, "audio") else Ledger()
        rows = ledger.drop_from(tried)
        if self.model and rows.height:
            rows, unread = transcribe_rows(rows, self.model)
            rows, ledger = unread.drop_from(rows), ledger + unread
        if rows.height:
            # A function or a server that gives no confidence has not given a low one.
            judged = rows.with_columns(pl.col("confidence").fill_null(1)) if self.model else rows
            ledger += unfit_labels(
                judged, rows[SECONDS], self.least_confidence, self.language, self.references
            )
        return Draw(ledger.drop_from(rows), tried, ledger)
