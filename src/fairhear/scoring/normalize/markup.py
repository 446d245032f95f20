"""sclite's markup in trn, stm and ctm files: `{ a / the }`, `@` for nothing, `(uh)` if optional."""

import re
from collections.abc import Callable

import polars as pl

from fairhear.errors import InputError
from fairhear.scoring.choices import CLOSE, MARKERS, OPEN, OPTIONAL, OR

_ANY_MARKUP = r"[{}(@]"
_PIECES = re.compile(r"([{}/]|(?<![^\s{/])(?:@|\([^\s(){}/]+\))(?![^\s}/]))")


def has_markup(texts: pl.Series) -> pl.Series:
    return texts.str.contains(_ANY_MARKUP)


def expand_markup(
    texts: pl.Series, ids: pl.Series, normalize: Callable[[pl.Series], pl.Series], costs: str
) -> pl.Series:
    """Turn markup into choices. The normaliser sees only the text between the marks."""
    rows = [_parse(text, id_, costs) for text, id_ in zip(texts, ids, strict=True)]
    plain = list({piece: None for row in rows for piece in row if piece not in MARKERS})
    spoken = dict(zip(plain, normalize(pl.Series(plain, dtype=pl.String)), strict=True))
    joined = [" ".join(spoken.get(piece, piece) for piece in row) for row in rows]
    return pl.Series(joined, dtype=pl.String)


def _parse(text: str, id_: str, costs: str) -> list[str]:
    pieces = [""]
    depth = 0
    for piece in _PIECES.split(text):
        depth += (piece == "{") - (piece == "}")
        if depth < 0:
            break
        if piece in ("{", "}"):
            pieces += [OPEN if piece == "{" else CLOSE, ""]
        elif piece == "/" and depth:
            pieces += [OR, ""]
        elif piece.startswith("(") and _PIECES.fullmatch(piece):
            word = piece[1:-1]
            pieces += [OPTIONAL, word, OPTIONAL] if costs == "sclite" else [OPEN, word, OR, CLOSE]
            pieces.append("")
        elif piece != "@":
            pieces[-1] += piece
    if depth:
        raise InputError(
            f"The braces in utterance {id_} do not pair up. Write alternatives as {{ a / the }}."
        )
    return pieces
