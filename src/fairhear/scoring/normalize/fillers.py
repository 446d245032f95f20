"""Leaving out the sounds of hesitation, which transcribers and recognisers write as they please."""

from collections.abc import Callable
from functools import partial

import polars as pl
import regex

from fairhear.errors import InputError
from fairhear.scoring.choices import CLOSE, OPEN
from fairhear.scoring.texts import change_where, map_distinct, tidy

# Each language has its own, since `er` and `um` are words in German.
FILLERS = {
    "en": "uh um er erm ah eh hm hmm mm uhh uhm umm mmm",
    "ca": "eh ehm em mm",
    "cs": "eh ehm em hm mm",
    "da": "øh øhm æh hm hmm",
    "de": "äh ähm öh öhm ehm hm hmm",
    "es": "eh ehm em mm mmm",
    "fr": "euh heu hum hm hmm mm",
    "it": "eh ehm uhm mm mmm",
    "ja": "えーっと えーと えっと えー あのー そのー うーん",
    "nl": "uh uhm eh ehm hm hmm",
    "pl": "yy yyy ee eee hm hmm",
    "pt": "ahn hã ãh eh hum hm hmm",
    "ru": "э ээ эээ эм ммм хм",
    "sv": "eh ehm öh öhm hm hmm",
    "tr": "ıı ııı ee eee hmm",
    "zh": "嗯 呃",
}
_UNSPACED = ("ja", "zh")
# These are answers and exclamations.
_KEPT = r"uh[ -](?:huh|oh)|mm[ -]hmm?"


def without_fillers(language: str) -> Callable[[pl.Series], pl.Series]:
    """For normalised texts. A word that has other readings, as `ER` has, stays."""
    if language not in FILLERS:
        raise InputError(
            f"--no-fillers knows those of {', '.join(sorted(FILLERS))}, and not of {language}. "
            "Remove them in a normaliser of your own, with --normalize module:function."
        )
    words = "|".join(FILLERS[language].split())
    found = words if language in _UNSPACED else rf"(?<!\S)%?(?:{words})[,.?!…-]*(?!\S)"
    choice = rf"(?P<choice>{OPEN}(?:[^{OPEN}{CLOSE}]++|(?&choice))*{CLOSE})"
    pattern = regex.compile(rf"(?i)(?:{choice}|\b(?:{_KEPT})\b)(*SKIP)(*FAIL)|{found}")
    edge = "" if language in _UNSPACED else r"\b"

    def remove(texts: pl.Series) -> pl.Series:
        has_one = texts.str.contains(f"(?i){edge}(?:{words}){edge}").fill_null(False)
        return change_where(
            texts, has_one, lambda rows: tidy(map_distinct(rows, partial(pattern.sub, "")))
        )

    return remove
