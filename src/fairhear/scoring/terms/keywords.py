"""A list of terms, and where the references have them."""

import re
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from fairhear.corpus.formats.code_pages import usual_encodings
from fairhear.corpus.formats.text_file import read_text
from fairhear.corpus.options import Reading
from fairhear.errors import InputError
from fairhear.options import FilePath
from fairhear.scoring.choices import all_readings

_ACRONYM = re.compile(r"[A-Z]{2,5}")


def keyword_files(option: object) -> list[Path]:
    return [Path(option).expanduser()] if isinstance(option, str | PathLike) else []


def read_keywords(option: FilePath | Iterable[str] | None, reading: Reading) -> list[str]:
    """From a file with a term on each line, or from the terms themselves."""
    if option is None:
        return []
    if isinstance(option, str | PathLike):
        if not (path := keyword_files(option)[0]).is_file():
            raise InputError(f"--keywords {path}: there is no such file. It has a term a line.")
        encoding = reading.encoding or usual_encodings(reading.language)
        option = read_text(path, encoding).lines()["line"]
    option = list(option)
    if not all(isinstance(term, str) for term in option):
        raise InputError("keywords must be a file, or a list of strings.")
    if not (terms := list(dict.fromkeys(filter(None, map(str.strip, option))))):
        raise InputError("--keywords has no terms. Give one on each line.")
    return terms


def find_keywords(
    texts: pl.Series, terms: Sequence[str], normalize: Callable[[pl.Series], pl.Series]
) -> tuple[pl.DataFrame, list[str]]:
    """`row`, `start`, `stop` and `term` of each occurrence, and the terms that have none.

    A term is found in any of its readings, as whole words.
    `texts` are words between single spaces. A term counts inside a longer one too.
    """
    # A list in capitals hides which of its terms are spelt out.
    spelt = [(term, " ".join(term)) for term in terms if _ACRONYM.fullmatch(term)]
    names, written = zip(*zip(terms, terms, strict=True), *spelt, strict=True)
    every = pl.DataFrame(
        {"term": names, "words": [*map(all_readings, normalize(pl.Series(written)))]}
    ).explode("words")
    readings = every.filter(pl.col("words") != "").unique("words", maintain_order=True)
    readings = readings.with_columns(pl.col("words").str.split(" "))
    readings = readings.with_columns(
        word=pl.col("words").list.first(), length=pl.col("words").list.len().cast(pl.Int64)
    )

    rows = texts.str.split(" ").to_frame("word").with_row_index("row").cast({"row": pl.Int64})
    words = rows.with_columns(start=pl.int_ranges(pl.col("word").list.len()))
    words = words.explode("word", "start").with_row_index("at")
    found = words.join(readings, on="word", maintain_order="left_right")
    for later in range(1, max(readings["length"], default=0)):
        at = (found["at"] + later).clip(upper_bound=words.height)
        row, word = (words[name].extend_constant(None, 1).gather(at) for name in ("row", "word"))
        goes_on = (row == found["row"]) & (word == found["words"].list.get(later, null_on_oob=True))
        found = found.filter(goes_on.fill_null(False) | (found["length"] <= later))
    said = every.filter(pl.col("words").is_in(found["words"].list.join(" ").unique().implode()))
    unsaid = every.join(said, on="term", how="anti", maintain_order="left")["term"]
    found = found.sort("length", descending=True, maintain_order=True)
    found = found.unique(["at", "term"], keep="first").sort("at", "term")
    spans = found.select("row", "start", stop=pl.col("start") + pl.col("length"), term="term")
    return spans, unsaid.unique(maintain_order=True).to_list()
