"""Texts that offer several readings: `1250` is "twelve fifty" or "one thousand two hundred fifty".

A choice is written into the text, between markers that stand as words. Choices may nest.
"""

import polars as pl

from fairhear.scoring.texts import change_where, map_distinct

# Unicode noncharacters, which are set aside for a program's own use.
OPEN, OR, CLOSE = MARKERS = "\ufdd0", "\ufdd1", "\ufdd2"


def either(*readings: str) -> str:
    """A choice of readings, the most usual first. An empty reading is silence."""
    distinct = dict.fromkeys(readings)
    if len(distinct) == 1:
        return readings[0]
    return f"{OPEN} {f' {OR} '.join(distinct)} {CLOSE}"


def has_choice(texts: pl.Series) -> pl.Series:
    return texts.str.contains(OPEN, literal=True)


def first_reading(texts: pl.Series) -> pl.Series:
    return change_where(texts, has_choice(texts), lambda rows: map_distinct(rows, _first_reading))


def _first_reading(text: str) -> str:
    words: list[str] = []
    in_later_reading: list[bool] = []
    for word in text.split():
        if word == OPEN:
            in_later_reading.append(False)
        elif word == OR:
            in_later_reading[-1] = True
        elif word == CLOSE:
            in_later_reading.pop()
        elif not any(in_later_reading):
            words.append(word)
    return " ".join(words)
