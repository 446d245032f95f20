"""A cohort is a rule that can label speakers it has never seen. These are the kinds."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Mask
from fairhear.cohorts.embeddings import Embedder, speaker_vectors
from fairhear.corpus.columns.identifiers import names_people
from fairhear.corpus.columns.labels import Labels, as_numbers, holds_numbers, is_label_list
from fairhear.corpus.conditions.comparisons import all_of
from fairhear.corpus.conditions.where import columns_in, matches
from fairhear.errors import InputError
from fairhear.table import null_unless, speaker_numbers


@dataclass(frozen=True)
class Rule:
    """`found_on` holds the hashed speakers of the audit that saved the rule, if one did."""

    name: str
    found_on: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        """For each row: true in the cohort, false in the rest, null in neither."""
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """The columns whose values its name may spell out."""
        return []

    @property
    def is_personal(self) -> bool:
        """Whether its name may spell out someone's id, address, file or sentence."""
        return any(map(names_people, self.columns))


@dataclass(frozen=True)
class SqlRule(Rule):
    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        return matches(table, self.name)

    @property
    def columns(self) -> list[str]:
        return columns_in(self.name)


@dataclass(frozen=True)
class Condition:
    """A column that has the label with this key, or a number from `above` to `at_most`."""

    column: str
    equals: str | float | None = None
    above: float | None = None
    at_most: float | None = None
    listed: bool = field(default=False, compare=False)
    """It was found on cells that list several labels, which older programs would misread."""

    def holds(self, table: pl.DataFrame) -> pl.Series:
        cells = _cells_of(table, self.column)
        if isinstance(self.equals, str):
            return Labels(cells).has(self.equals)
        values = cells.clear() if cells.dtype.is_nested() else as_numbers(cells)
        if not cells.dtype.is_numeric() and not values.count():
            raise InputError(f"The cohort needs numbers in the column {self.column}, not text.")
        if self.equals is not None:
            return values == self.equals
        low = -np.inf if self.above is None else self.above
        return (values > low) & (values <= (np.inf if self.at_most is None else self.at_most))


@dataclass(frozen=True)
class LabelRule(Rule):
    """All of the conditions. A row is in neither cohort if any of its values is unknown."""

    conditions: tuple[Condition, ...]

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        return all_of([condition.holds(table) for condition in self.conditions])

    @property
    def columns(self) -> list[str]:
        return [condition.column for condition in self.conditions]


@dataclass(frozen=True)
class ZipRule(Rule):
    """A ZIP code on neither list is unknown, never top cohort."""

    column: str
    bottom: tuple[str, ...] = field(repr=False)
    top: tuple[str, ...] = field(repr=False)

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        sides = dict.fromkeys(self.top, False) | dict.fromkeys(self.bottom, True)
        codes = _cells_of(table, self.column).cast(pl.String)
        return codes.replace_strict(sides, default=None, return_dtype=pl.Boolean)


@dataclass(frozen=True, eq=False)
class VoiceRule(Rule):
    """A speaker belongs to the region whose linear score is highest; some regions are `bottom`."""

    embedder: Embedder
    weights: Floats = field(repr=False)
    offsets: Floats = field(repr=False)
    bottom: Mask = field(repr=False)

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        speakers = speaker_numbers(table)
        vectors, known = speaker_vectors(self.embedder.embed(table, device)[0], speakers)
        _check_width(self.name, self.weights, vectors)
        inside = self.bottom[(vectors @ self.weights.T + self.offsets).argmax(axis=1)]
        return membership(inside[speakers], known[speakers])


@dataclass(frozen=True, eq=False)
class ClassifierRule(Rule):
    """A logistic model of the voice. In the cohort where its probability reaches `threshold`."""

    embedder: Embedder
    weights: Floats = field(repr=False)
    offset: float
    threshold: float
    per: str
    """`speaker`, to judge each by the mean of their vectors, or `utterance`."""

    def probability(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        """For each row, at even odds beforehand. Null without a voice vector."""
        from scipy.special import expit

        owners = speaker_numbers(table) if self.per == "speaker" else np.arange(table.height)
        vectors, known = speaker_vectors(self.embedder.embed(table, device)[0], owners)
        _check_width(self.name, self.weights, vectors)
        chances = np.where(known, expit(vectors @ self.weights + self.offset), np.nan)
        return pl.Series("cohort_probability", chances[owners], nan_to_null=True)

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        return self.probability(table, device) >= self.threshold


def _check_width(name: str, weights: Floats, vectors: Floats) -> None:
    if vectors.shape[1] != weights.shape[-1]:
        raise InputError(
            f"The cohort {name} was found with embeddings of {weights.shape[-1]} "
            f"numbers, and these have {vectors.shape[1]}. Use the same embedder."
        )


def membership(inside: Mask, known: Mask) -> pl.Series:
    return null_unless(pl.Series(known), pl.Series(inside))


def column_of(table: pl.DataFrame, name: str) -> pl.Series:
    """Its numbers, or else its labels."""
    cells = _cells_of(table, name)
    return as_numbers(cells) if cells.dtype == pl.String and holds_numbers(cells) else cells


def _cells_of(table: pl.DataFrame, name: str) -> pl.Series:
    if name not in table.columns:
        raise InputError(f"There is no column {name!r}. There are: {', '.join(table.columns)}.")
    values = table[name]
    if is_label_list(values.dtype):
        return values
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        raise InputError(f"The column {name} must hold one label or number in each row.")
    return values if values.dtype.is_numeric() else values.cast(pl.String)
