"""A user's pronunciations, in the format of CMUdict, Kaldi and the Montreal Forced Aligner."""

import re
from pathlib import Path

import polars as pl

from fairhear.corpus.formats.text_file import read_text
from fairhear.errors import InputError
from fairhear.models.aligners.phones import Lexicon
from fairhear.scoring.normalize import normalize_texts

_PROBABILITY = re.compile(r"\d*\.\d+|[01]")


def read_lexicon(path: Path, language: str, encoding: str | None) -> Lexicon:
    """Words are normalised as transcripts are, so that the two meet."""
    file = read_text(path, encoding)
    lines = file.lines().filter(~pl.col("line").str.contains("^(;;;|#)"))
    fields = [line.partition(" #")[0].split() for line in lines["line"]]
    sounds = [[each for each in rest if not _PROBABILITY.fullmatch(each)] for _, *rest in fields]
    file.reject(
        lines.filter(pl.Series([not each for each in sounds], dtype=pl.Boolean)),
        "a word and its phones",
    )
    if not fields:
        raise InputError(f"The lexicon {path} has no words.")
    written = pl.Series([word for word, *_ in fields]).str.replace(r"\(\d+\)$", "")
    lexicon: Lexicon = {}
    for word, phones in zip(normalize_texts(written, "default", language), sounds, strict=True):
        if phones not in (known := lexicon.setdefault(word, [])):
            known.append(phones)
    return lexicon
