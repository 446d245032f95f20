"""The names, numbers and terms that a reference has tags for."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import polars as pl
import regex

from fairhear.scoring.terms.spans import Spans
from fairhear.scoring.units import UNSPACED

NAMES, NUMBERS, TERMS = CLASSES = "names", "numbers", "terms"
# The tags of OntoNotes, CoNLL and Rev. Any other marks a term.
_CLASS_OF: dict[str, str | None] = {
    **dict.fromkeys(
        ("PERSON", "PER", "ORG", "GPE", "LOC", "FAC", "NORP", "PRODUCT", "EVENT", "LAW"), NAMES
    ),
    **dict.fromkeys(("LANGUAGE", "WORK_OF_ART", "WEBSITE"), NAMES),
    **dict.fromkeys(("CARDINAL", "ORDINAL", "FRACTION", "MONEY", "PERCENT", "QUANTITY"), NUMBERS),
    **dict.fromkeys(("DATE", "TIME", "YEAR", "RANGE", "PHONE"), NUMBERS),
    # These mark spellings for a scorer to be lenient with.
    **dict.fromkeys(("CONTRACTION", "FALLBACK"), None),
}
_WITHIN_WORD = regex.compile(rf"(?:(?!{UNSPACED})[\w\p{{M}}]){{2}}")
_SCHEMA = {
    "row": pl.Int64,
    "start": pl.Int64,
    "stop": pl.Int64,
    "kind": pl.String,
    "term": pl.String,
}


def find_entities(
    texts: pl.Series, entities: pl.Series, spoken: Callable[[pl.Series], pl.Series]
) -> Spans:
    """With the `kind` and `term` of each. `spoken` gives the words of any piece of a text."""
    spans: list[tuple[int, int, int, str, str]] = []
    pieces: list[tuple[int, str]] = []
    for row, (text, tagged) in enumerate(zip(texts, entities.to_list(), strict=True)):
        if found := dict.fromkeys(_located(text, tagged or [])):
            # The text is cut wherever an entity begins or ends, so that each is whole pieces.
            cuts = sorted({0, len(text), *(at for each in found for at in each[:2])})
            number = {at: len(pieces) + place for place, at in enumerate(cuts)}
            spans += [(row, number[a], number[b], kind, text[a:b]) for a, b, kind in found]
            pieces += [(row, text[a:b]) for a, b in pairwise(cuts)]
    if not spans:
        return Spans(texts, pl.DataFrame(schema=_SCHEMA))

    cut = pl.DataFrame(pieces, {"row": pl.Int64, "text": pl.String}, orient="row")
    cut = cut.with_columns(text=spoken(cut["text"]))
    length = pl.col("text").str.count_matches(r"\S+").cast(pl.Int64)
    cut = cut.with_columns(stop=length.cum_sum().over("row")).with_columns(
        start=pl.col("stop") - length
    )
    rows = pl.DataFrame(spans, _SCHEMA, orient="row")
    rows = rows.with_columns(
        cut["start"].gather(rows["start"]), cut["stop"].gather(rows["stop"] - 1)
    )
    joined = cut.filter(length > 0).group_by("row").agg(pl.col("text").str.join(" "))
    words = texts.clone().scatter(joined["row"], joined["text"])
    return Spans(words, rows.filter(pl.col("stop") > pl.col("start")))


def _located(text: str, tagged: list[dict[str, str]]) -> Iterator[tuple[int, int, str]]:
    """Tags come in the order of their first words, and say what was said but not where."""
    cursor = 0
    last_of: dict[tuple[str, str], int] = {}
    for tag in tagged:
        said, key = tag["text"], (tag["kind"], tag["text"])
        at = text.find(said, max(cursor, last_of.get(key, 0))) if said else -1
        while at >= 0 and not _is_whole(text, at, at + len(said)):
            at = text.find(said, at + 1)
        if at >= 0:
            cursor, last_of[key] = at, at + len(said)
            if kind := _CLASS_OF.get(str(tag["kind"]).upper(), TERMS):
                yield at, at + len(said), kind


def _is_whole(text: str, start: int, stop: int) -> bool:
    if text[start - 1 : start] == text[stop : stop + 1] == " ":
        return True
    return not any(at and _WITHIN_WORD.match(text, at - 1) for at in (start, stop))
