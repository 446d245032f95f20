"""icefall's `recogs` files: a line of `ref=` and a line of `hyp=` for each cut."""

import ast
import re

import polars as pl

from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.part import Part
from fairhear.table import columns_among, repeated

_LINE = r"^(?P<id>.+?):\s+(?P<kind>ref|hyp|timestamp_ref|timestamp_hyp)=(?P<words>.*)$"


def looks_like(file: TextFile) -> bool:
    return any(re.match(r"\S+:[ \t]+hyp=", line) for line in file.head(5))


def read(file: TextFile, corpus: Part | None) -> Part:
    lines = file.lines().with_columns(pl.col("line").str.extract_groups(_LINE).struct.unnest())
    file.reject(lines.filter(pl.col("id").is_null()), "a cut's id, a colon, and ref= or hyp=")
    lines = lines.filter(pl.col("kind").is_in(["ref", "hyp"]))
    lines = lines.with_columns(words=pl.Series(map(_text, lines["words"]), dtype=pl.String))
    file.reject(lines.filter(pl.col("words").is_null()), "a list of words such as ['go', 'up']")
    is_paired = (pl.len().over("id") == 2) & (pl.n_unique("kind").over("id") == 2)
    file.reject(lines.filter(~is_paired), "one line of ref= and one of hyp= for each cut")
    table = lines.group_by("id", maintain_order=True).agg(
        pl.col("words").filter(pl.col("kind") == kind).first().alias(role)
        for kind, role in (("ref", "text"), ("hyp", "hypothesis"))
    )
    if corpus is not None:
        table = table.with_columns(_as_in(corpus.table, table["id"]))
    return Part(table, str(file.path), fixed_names=True)


def _text(written: str) -> str | None:
    """Most recipes write a Python list, and a few the text itself."""
    if not re.match(r"""\[(\]|['"])""", written):
        return written
    try:
        return " ".join(ast.literal_eval(written))
    except (SyntaxError, ValueError, TypeError):
        return None


def _as_in(corpus: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Lhotse names a cut after its recording, with a number added."""
    names = corpus.select(columns_among(corpus, "id", "cut_id"))
    if any(each.is_in(ids.implode()).any() for each in names):
        return ids
    bare = ids.str.replace(r"-\d+$", "")
    return ids if len(repeated(bare)) or not bare.is_in(corpus["id"].implode()).any() else bare
