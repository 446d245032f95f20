"""Which of a teacher's transcripts are fit to train on."""

from contextlib import nullcontext

import numpy as np
import polars as pl

from fairhear.arrays import Floats
from fairhear.audio.clip_map import ClipTask, Work, map_clips
from fairhear.audio.signal import Samples, levels
from fairhear.ledger import Ledger
from fairhear.scoring.normalize import normalize_texts

SILENT, NO_WORDS, LOOP = "silent audio", "the teacher heard no words", "the teacher loops"
TOO_FAST, UNSURE = "more words than the audio has time for", "low teacher confidence"
WRONG_LANGUAGE = "the teacher wrote another language or script"

# Raise it whenever a change here would change a cached level.
_RECIPE = 1
_RATE = 8000
_SYLLABLE_STEPS = 10
# Speech rises above its background. The quieter a clip is, the more it must: (dBFS, dB).
_SILENCES = ((-65, np.inf), (-45, 10), (np.inf, 3))
_MOST_LETTERS_A_SECOND = 30


def silent_rows(table: pl.DataFrame) -> Ledger:
    """Those without speech, for which Whisper makes up words, and those that cannot be read."""
    results, unread = map_clips(ClipTask("Finding silence", {"levels": _RECIPE}, _start), table)
    silent = [row is not None and _is_silence(*row["levels"]["range"]) for row in results]
    return unread + Ledger.of(table["id"].filter(pl.Series(silent, dtype=pl.Boolean)), SILENT)


def _start() -> nullcontext[Work]:
    return nullcontext(lambda clip, _: {"levels": {"range": _level_range(clip.load(_RATE))}})


def _level_range(samples: Samples) -> Floats:
    level = levels(samples - samples.mean(), _RATE)
    steps = min(_SYLLABLE_STEPS, len(level))
    return np.percentile(np.convolve(level, np.ones(steps) / steps, "valid"), [2, 100])


def _is_silence(quiet: float, loud: float) -> bool:
    return any(loud < level and loud - quiet < rise for level, rise in _SILENCES)


def unfit_labels(
    table: pl.DataFrame,
    seconds: pl.Series,
    least_confidence: float,
    language: str,
    references: pl.Series | None = None,
) -> Ledger:
    """The rows whose `hypothesis` must not be trained on. `confidence` runs from 0 to 1.

    `references`, any of the corpus's transcripts, show which languages and scripts are right.
    """
    # Numba is slow to import.
    from fairhear.scoring.loops import has_loop
    from fairhear.scoring.wrong_language import wrong_language

    words = normalize_texts(table["hypothesis"].fill_null(""), "default", language)
    faults = {
        NO_WORDS: words == "",
        LOOP: has_loop(words),
        WRONG_LANGUAGE: wrong_language(table["hypothesis"], language, references),
        TOO_FAST: words.str.count_matches(r"\S") > _MOST_LETTERS_A_SECOND * seconds,
    }
    if least_confidence and "confidence" in table.columns:
        faults[UNSURE] = table["confidence"].fill_null(0) < least_confidence
    reason = pl.coalesce(pl.when(rows).then(pl.lit(why)) for why, rows in faults.items())
    rows = table.select("id", reason=reason, detail=pl.col("hypothesis").str.head(80))
    return Ledger(rows.drop_nulls("reason"))
