"""Texts that offer several readings: `1250` is "twelve fifty" or "one thousand two hundred fifty".

A choice is written into the text, between markers that stand as words. Choices may nest.
"""

from collections.abc import Iterator

import polars as pl

from fairhear.scoring.texts import change_where, map_distinct

# Unicode noncharacters, which are set aside for a program's own use.
MARKERS = tuple(map(chr, range(0xFDD0, 0xFDD6)))
# OPTIONAL stands on both sides of words that sclite lets a recogniser omit.
OPEN, OR, CLOSE, OPTIONAL, FIGURE, END_FIGURE = MARKERS
_MOST_READINGS = 64


def either(*readings: str) -> str:
    """A choice of readings, the most usual first. An empty reading is silence."""
    distinct = dict.fromkeys(readings)
    if len(distinct) == 1:
        return readings[0]
    return f"{OPEN} {f' {OR} '.join(distinct)} {CLOSE}"


def figure(reading: str, *meant: str) -> str:
    """The words of a number that was written in digits, after a label that lists its meanings.

    A meaning has hyphens between its numbers, and the first is shown to users. Figures do not nest.
    """
    return f"{FIGURE} {FIGURE}{'|'.join(meant).replace(' ', '_')} {reading} {END_FIGURE}"


def meanings(label: str) -> list[str]:
    return label[1:].replace("_", " ").split("|")


def has_choice(texts: pl.Series) -> pl.Series:
    return texts.str.contains(f"[{OPEN}{FIGURE}]")


def first_reading(texts: pl.Series) -> pl.Series:
    return change_where(texts, has_choice(texts), lambda rows: map_distinct(rows, usual_reading))


def usual_reading(text: str) -> str:
    words: list[str] = []
    in_later_reading: list[bool] = []
    for word in text.split():
        if word == OPEN:
            in_later_reading.append(False)
        elif word == OR:
            in_later_reading[-1] = True
        elif word == CLOSE:
            in_later_reading.pop()
        elif not any(in_later_reading) and word[0] not in MARKERS:
            words.append(word)
    return " ".join(words)


def all_readings(text: str) -> list[str]:
    """Of a short text, the most usual first."""
    return [" ".join(words) for words in _readings(iter(text.split()))[0]]


def _readings(words: Iterator[str]) -> tuple[list[list[str]], str | None]:
    """Up to the marker that ends one reading of a choice, and that marker."""
    found: list[list[str]] = [[]]
    for word in words:
        if word in (OR, CLOSE):
            return found, word
        options: list[list[str]] = [] if word == OPEN else [[] if word[0] in MARKERS else [word]]
        end = OR if word == OPEN else None
        while end == OR:
            more, end = _readings(words)
            options += more
        found = [start + option for start in found for option in options][:_MOST_READINGS]
    return found, None
