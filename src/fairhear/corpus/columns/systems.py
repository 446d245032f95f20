"""Tables with a column of hypotheses for each system."""

import re
from collections.abc import Collection

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices, folded, usual_role
from fairhear.corpus.part import Part

_OUTPUT = re.compile(r"(^|_)(hyp|hypothesis|pred|prediction|predicted|asr)($|[_\d])")
_REFERENCE = re.compile(
    r"(^|_)(ref|reference|truth|gold|prompt|raw|original|clean|norm|normali[sz]ed)($|[_\d])"
)
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]|\p{L}+"
_SAMPLE = 2000


def system_columns(part: Part, references: pl.Series, choices: ColumnChoices) -> list[str]:
    """Those named with `--column hypothesis=`, or else those that read like the references."""
    table = part.table
    if chosen := choices.all_chosen("hypothesis", table.columns):
        return chosen
    if part.is_words:
        return []
    taken = {choices.chosen(role, table.columns) for role, _ in choices.pairs}
    references = _sample(references)
    return [
        name
        for name, dtype in table.schema.items()
        if dtype == pl.String and name not in taken and usual_role(name) in (None, "hypothesis")
        if _is_output(name, _sample(table[name]), references)
    ]


def _sample(texts: pl.Series) -> pl.Series:
    sample = texts.gather_every(len(texts) // _SAMPLE + 1)
    return sample.filter(sample != "").str.to_lowercase()


def _is_output(name: str, texts: pl.Series, references: pl.Series) -> bool:
    if usual_role(name) == "hypothesis":
        return True
    ours, theirs = (
        each.str.extract_all(_WORD).explode().drop_nulls() for each in (texts, references)
    )
    if ours.is_empty() or theirs.is_empty():
        return False
    is_long = 3 * len(ours) / len(texts) >= len(theirs) / len(references)
    if _OUTPUT.search(folded(name)):
        return is_long
    # Labels repeat, and notes use other words.
    is_varied = texts.n_unique() / len(texts) > 0.5 * references.n_unique() / len(references)
    is_alike = 2 * ours.is_in(theirs.unique().implode()).sum() >= len(ours)
    return is_long and is_varied and is_alike and not _REFERENCE.search(folded(name))


def only_system(
    part: Part, column: str | None, systems: Collection[str], choices: ColumnChoices
) -> Part:
    """With this column as the hypothesis, and none of the other systems'.

    A confidence belongs to the table's usual hypothesis, if it has one, and to no other column.
    """
    table = part.table
    is_usual = usual_role(column or "") == "hypothesis"
    roles = ("hypothesis",) if is_usual else ("hypothesis", "confidence")
    chosen = [name for role in roles for name in choices.all_chosen(role, table.columns)]
    others = [n for n in table.columns if n in (*systems, *chosen) or usual_role(n) in roles]
    own = [table[column].alias("hypothesis")] if column and column in table.columns else []
    return part.with_table(table.drop(others).with_columns(own))
