"""Cohorts from metadata: which columns suit, and the groups in each."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.rules import Condition, LabelRule, Rule, column_of
from fairhear.cohorts.units import place_columns
from fairhear.corpus.columns.identifiers import why_ids
from fairhear.corpus.columns.labels import FEW_NUMBERS, Labels, as_numbers, is_label_list
from fairhear.corpus.columns.roles import folded
from fairhear.corpus.conditions.comparisons import label_name
from fairhear.errors import InputError
from fairhear.stats.ratio import FEWEST_SPEAKERS
from fairhear.table import metadata_columns

MOST_GROUPS = 1000
_MOST_GROUPS_UNASKED = 300
_MOST_CONDITIONS_UNASKED = 20
_MOST_SPELLINGS = 50_000
_BINS = 5
_SENTENCE_WORDS = 4
# A cohort chosen by its errors has more errors: that is no finding.
_OUTCOME = re.compile(
    r"(^|_)(wer|cer|errors?|substitutions|deletions|insertions|correct|accuracy|hyp|hypothesis"
    r"|pred|prediction|confidence|logprob)($|[_\d])"
)
# These also start such labels as `sub_dialect` and `conf_room`.
_SHORT_OUTCOME = re.compile(r"(^|_)(mer|err|subs?|dels?|ins|hits|conf)($|[_\d])")
ONE_VALUE = "has fewer than two values"
_UNLIKELY = 1e-6


def suitable_columns(
    table: pl.DataFrame, errors: Measure | None
) -> tuple[list[str], dict[str, str]]:
    """The metadata columns to audit unasked, and why each other one is passed over."""
    reasons = {name: _why_unsuitable(table, name, errors) for name in metadata_columns(table)}
    skipped = {name: reason for name, reason in reasons.items() if reason}
    return [name for name in reasons if name not in skipped], skipped


def label_columns(table: pl.DataFrame, errors: Measure | None) -> tuple[list[str], dict[str, str]]:
    """Those that an audit looks at, and a gate screens: not the names of recordings or areas."""
    own = metadata_columns(table)
    places = {name: f"names {kind}s" for name, kind in place_columns(table).items() if name in own}
    columns, skipped = suitable_columns(table.drop(places), errors)
    return columns, skipped | places


def _why_unsuitable(table: pl.DataFrame, name: str, errors: Measure | None) -> str | None:
    dtype = table.schema[name]
    is_other = dtype.is_nested() or dtype.is_temporal() or dtype in (pl.Binary, pl.Object)
    if is_other and not is_label_list(dtype):
        return "holds neither labels nor numbers"
    if _OUTCOME.search(folded(name)) or (
        dtype.is_numeric() and _SHORT_OUTCOME.search(folded(name))
    ):
        return "looks like a recogniser's output or score"
    values = column_of(table, name)
    if values.dtype.is_numeric():
        pairs = table.select("speaker", value=values).unique().drop_nulls()
        statements, has_lists = pairs.height, False
    elif table[name].n_unique() > _MOST_SPELLINGS:
        return "has too many different values"
    else:
        labels = Labels(table[name])
        pairs, statements = labels.of(table["speaker"]), labels.statements(table["speaker"])
        has_lists = labels.has_lists
    sizes = pairs["value"].value_counts()
    if sizes.height < 2:
        return ONE_VALUE
    if reason := why_ids(table, name, pairs):
        return reason
    describes_speakers = statements <= 1.2 * pairs["speaker"].n_unique()
    if errors and not describes_speakers and _marks_right_rows(table[name], errors):
        return "seems to be computed from the errors"
    if values.dtype.is_numeric():
        fits = describes_speakers or sizes.height <= FEW_NUMBERS
        return None if fits else "is a number that varies within speakers"
    words = sizes["value"].str.count_matches(" ").to_numpy().mean() + 1
    if not describes_speakers and words >= _SENTENCE_WORDS:
        return "looks like sentences"
    most = _MOST_GROUPS_UNASKED if describes_speakers else _MOST_CONDITIONS_UNASKED
    # Speakers add accents in their own words, and those must not hide the common ones.
    is_counted = sizes["count"] > 1 if has_lists and describes_speakers else sizes["count"] > 0
    shared = sizes["count"].filter(sizes["count"] > 1).sum()
    if is_counted.sum() > most or 4 * shared < statements:
        return "has too many different values"
    if not (sizes["count"] >= FEWEST_SPEAKERS).any():
        return f"has no group of {FEWEST_SPEAKERS} speakers"
    return None


def _marks_right_rows(values: pl.Series, errors: Measure) -> bool:
    """Whether one value holds most of the flawless rows, and too many for none to have an error."""
    rows = pl.DataFrame({"value": values, "right": errors.events == 0}).filter(errors.known)
    right = int(rows["right"].sum())
    flawless = rows.group_by("value").agg(pl.len(), pl.all("right")).filter("right")
    size = max(flawless["len"], default=0)
    return bool(2 * size > right and (right / rows.height) ** size < _UNLIKELY)


def named_cohorts(
    table: pl.DataFrame, by: Sequence[str], rules: Sequence[Rule], device: str
) -> dict[Rule, pl.Series]:
    """The rows of each rule, and of each group in the columns `by` or else in all that suit."""
    groups = [groups_of(table, column) for column in by or suitable_columns(table, None)[0]]
    cohorts = {rule: rule.label(table, device) for rule in rules}
    cohorts |= {rule: rows for each in groups for rule, rows in each.items()}
    return {rule: rows.fill_null(False) for rule, rows in cohorts.items()}


def groups_of(table: pl.DataFrame, column: str) -> dict[LabelRule, pl.Series]:
    """Each group in a column, with its rows. Numbers are cut into fifths of the speakers."""
    values = column_of(table, column)
    if values.dtype.is_numeric():
        return {rule: rule.label(table) for rule in _numeric_groups(table, values)}

    labels = Labels(values)
    groups = labels.spellings()
    if len(groups) > MOST_GROUPS and labels.has_lists:
        keys = labels.of(table["speaker"])["value"]
        shared = set(keys.filter(keys.is_duplicated()))
        groups = {key: spelling for key, spelling in groups.items() if key in shared} or groups
    if len(groups) > MOST_GROUPS:
        raise InputError(
            f"The column {column} has {len(groups):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Merge them into fewer."
        )
    return {
        LabelRule(
            label_name(column, spelling), (Condition(column, key, listed=labels.has_lists),)
        ): labels.has(key)
        for key, spelling in groups.items()
    }


def _numeric_groups(table: pl.DataFrame, values: pl.Series) -> list[LabelRule]:
    column = values.name
    if is_measure(values):
        edges = [None, *cut_points(table, column, _BINS), None]
        return [range_rule(column, above, at_most) for above, at_most in pairwise(edges)]
    numbers = values.cast(pl.Float64).drop_nans().drop_nulls().unique().sort()
    return [LabelRule(f"{column}={_short(n)}", (Condition(column, n),)) for n in numbers]


def is_measure(values: pl.Series) -> bool:
    """Numbers with an order to cut along, as opposed to a few numbered groups."""
    return values.dtype.is_numeric() and values.drop_nulls().n_unique() > FEW_NUMBERS


def cut_points(table: pl.DataFrame, column: str, parts: int) -> list[float]:
    """Values that split the speakers into about equal parts, each with someone above it."""
    pairs = table.select("speaker", value=as_numbers(table[column])).unique()
    values = pairs["value"].filter(pairs["value"].is_finite()).to_numpy()
    if not len(values):
        return []
    cuts = np.quantile(values, np.arange(1, parts) / parts, method="inverted_cdf")
    # Rounded, so that the name of a cohort is its exact rule.
    digits = 3 - int(np.floor(np.log10(np.ptp(cuts) or abs(cuts[0]) or 1)))
    rounded = {round(float(cut), max(digits, 0)) for cut in cuts}
    return sorted(cut for cut in rounded if cut < values.max()) or [float(values.min())]


def range_rule(column: str, above: float | None, at_most: float | None) -> LabelRule:
    if at_most is None:
        name = column if above is None else f"{column}>{_short(above)}"
    else:
        name = f"{'' if above is None else f'{_short(above)}<'}{column}<={_short(at_most)}"
    return LabelRule(name, (Condition(column, above=above, at_most=at_most),))


def _short(number: float) -> str:
    """With every digit that it takes to read back as the same number."""
    return repr(float(number)).removesuffix(".0")
