"""ctm files: a timed word on each line."""

import polars as pl

from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.formats.transcripts.sclite import every_line_matches, fields, without_tags
from fairhear.corpus.part import Part
from fairhear.errors import counted

_LINE = (
    r"^(?P<file>\S+)\s+(?P<side>\S+)\s+(?P<start>\S+)\s+(?P<length>\S+)\s+(?P<word>\S+)"
    r"(?:\s+(?P<confidence>\S+).*)?$"
)
_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}


def looks_like(file: TextFile) -> bool:
    return every_line_matches(file, r"\S+\s+\S+\s+\d+\.\d+\s+\d+\.\d+\s+\S+(\s+\S+)?$")


def read(file: TextFile) -> Part:
    lines = fields(file, _LINE)
    mark = pl.col("word").str.to_uppercase().replace_strict(_MARKS, default=None)
    lines = lines.with_columns(
        pl.col("start", "length").cast(pl.Float64, strict=False),
        mark=mark,
        stated=pl.col("confidence").replace("NA", None).is_not_null(),
        confidence=pl.col("confidence").cast(pl.Float64, strict=False),
    )
    timed = (pl.col("start").is_finite() & (pl.col("length") >= 0)).fill_null(False)
    bad = (~timed & pl.col("mark").is_null()) | (pl.col("stated") & pl.col("confidence").is_null())
    file.reject(lines.filter(bad), "file, channel, start, duration, one word, and any confidence")

    opened, closed = ((pl.col("mark") == brace).fill_null(False).cum_sum() for brace in "{}")
    depth = opened.cast(pl.Int64) - closed.cast(pl.Int64)
    unclosed = (pl.row_index() == pl.len() - 1) & (depth != 0)
    file.reject(
        lines.filter(~depth.is_between(0, 1) | unclosed), "<ALT_BEGIN> and <ALT_END> in pairs"
    )
    # A set of alternatives moves as one word.
    inside = (depth == 1) | (pl.col("mark") == "}").fill_null(False)
    lines = lines.with_columns(
        choice=pl.when(inside).then(opened),
        middle=pl.col("start") + pl.col("length") / 2,
        word=pl.coalesce("mark", without_tags(pl.col("word"))),
    )
    lines = lines.with_columns(
        pl.when(pl.col("choice").is_null()).then(name).otherwise(whole.over("choice")).alias(name)
        for name, whole in (("start", pl.col("start").min()), ("middle", pl.col("middle").max()))
    ).drop_nulls("start")
    table = lines.sort("start", maintain_order=True).select(
        *("file", "side", "start", "middle", "word", "confidence"),
        end=2 * pl.col("middle") - pl.col("start"),
        alternatives=True,
    )
    part = words.of_file(file.path, table)
    if choices := lines["choice"].drop_nulls().n_unique():
        offer = f"The hypotheses offer {counted(choices, 'set')} of alternatives."
        rule = "sclite's rule applies: the one that fits best is scored."
        return part.with_note("hypothesis-alternatives", f"{offer} {rule}")
    return part
