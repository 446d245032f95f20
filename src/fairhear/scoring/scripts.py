"""Find out whether references and hypotheses are written in different scripts."""

import unicodedata
from collections import Counter
from functools import lru_cache

import numpy as np
import polars as pl

from fairhear.errors import counted
from fairhear.notes import Note
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.texts import beyond_ascii

_SCANNED_ROWS, _READ_ROWS, _READ_CHARACTERS = 5000, 200, 100
_SHARE_OF_ERRORS = 0.02
_HAN, _SIMPLIFIED, _TRADITIONAL = "Han", "simplified Han", "traditional Han"
# Unicode starts a letter's name with its script. These need more than the first word.
_NAMES = {"CJK": _HAN, "IDEOGRAPHIC": _HAN, "OL": "Ol Chiki", "MEETEI": "Meetei Mayek"}


def script_notes(scored: pl.DataFrame) -> list[Note]:
    """A note for each pair of scripts whose utterances hold a good share of the errors."""
    errors = pl.col("errors")
    # Most characters are the same in both kinds of Han, so few errors do not clear those rows.
    suspect = (errors > 0) & (pl.col("unspaced") | (2 * errors > pl.col("words")))
    rows = scored.select(REFERENCE, HYPOTHESIS, "errors", "words", "unspaced")
    # Drawn at random, since every nth row may be the same speaker or prompt.
    if rows.height > _SCANNED_ROWS:
        # A mask, because `sample` would first copy all the batches into one.
        drawn = np.zeros(rows.height, np.bool_)
        drawn[np.random.default_rng(0).choice(rows.height, _SCANNED_ROWS, replace=False)] = True
        rows = rows.filter(pl.Series(drawn))
    rows = rows.filter(suspect).select(REFERENCE, HYPOTHESIS, "errors")
    rows = rows.filter(beyond_ascii(rows[REFERENCE]) | beyond_ascii(rows[HYPOTHESIS]))
    sample = rows.sample(min(rows.height, _READ_ROWS), seed=0)
    sample = sample.with_columns(pl.col(pl.String).str.head(_READ_CHARACTERS))
    weight = max(scored.height / _SCANNED_ROWS, 1) * max(rows.height / _READ_ROWS, 1)
    utterances: Counter[tuple[str, str]] = Counter()
    damage: Counter[tuple[str, str]] = Counter()
    for reference, hypothesis, count in sample.iter_rows():
        if pair := _different_scripts(reference, hypothesis):
            utterances[pair] += 1
            damage[pair] += count
    return [
        Note(
            "different-scripts",
            f"The two texts are in different scripts in {'about ' if weight > 1 else ''}"
            f"{counted(round(weight * utterances[pair]), 'utterance')}: the reference in "
            f"{pair[0]}, the hypothesis in {pair[1]}. That counts as errors. If the words are the "
            "same, convert one, or give a function that does with --normalize module:function.",
        )
        for pair, count in damage.most_common(3)
        if weight * count >= _SHARE_OF_ERRORS * int(scored["errors"].sum())
    ]


def _different_scripts(reference: str, hypothesis: str) -> tuple[str, str] | None:
    sides = [Counter(filter(None, map(script_of, text))) for text in (reference, hypothesis)]
    if not all(sides):
        return None
    kinds = [Counter({k: side.pop(k, 0) for k in (_SIMPLIFIED, _TRADITIONAL)}) for side in sides]
    for side, kind in zip(sides, kinds, strict=True):
        side[_HAN] += kind.total()
    # Japanese has forms from both kinds.
    japanese = any(side["Hiragana"] or side["Katakana"] for side in sides)
    return apart(*sides) or (None if japanese else apart(*kinds))


def apart(ours: Counter[str], theirs: Counter[str]) -> tuple[str, str] | None:
    """The main script of each side, if the other side has little of it."""
    (one, most), (other, their_most) = ours.most_common(1)[0], theirs.most_common(1)[0]
    return (one, other) if 3 * theirs[one] < most and 3 * ours[other] < their_most else None


@lru_cache(maxsize=1 << 14)
def script_of(character: str) -> str | None:
    if unicodedata.category(character) not in ("Ll", "Lu", "Lo"):
        return None
    first = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0]
    script = _NAMES.get(first, first.title())
    if script != _HAN:
        return script
    # The mainland's character set has the simplified forms, and Taiwan's the traditional.
    simplified, traditional = (bool(character.encode(c, "ignore")) for c in ("gb2312", "big5"))
    return _HAN if simplified == traditional else _SIMPLIFIED if simplified else _TRADITIONAL
