"""Cohorts of ZIP areas where one census category is most of the population."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure
from fairhear.cohorts.rules import ZipRule
from fairhear.corpus.columns.roles import folded
from fairhear.corpus.columns.zip_codes import ZIP_NAMES
from fairhear.errors import InputError, first_few
from fairhear.stats.ratio import point_gap
from fairhear.table import has_values

_SWEEP = (0.5, 0.6, 0.7, 0.75, 0.8, 0.9)


@dataclass(frozen=True)
class Threshold:
    threshold: float
    speakers: int
    gap: float | None


@dataclass(frozen=True)
class CensusDetail:
    """The paper's Table 1, and two checks on its rule. Gaps are in the audit's basis."""

    zips: int
    zips_with_speakers: int
    relative_confidence: float | None
    """Against all speakers, as in the paper."""
    share_weighted_gap: float | None
    sweep: tuple[Threshold, ...]


def zip_column(table: pl.DataFrame) -> str:
    for name in sorted(table.columns, key=lambda name: name != "zip"):
        if folded(name) in ZIP_NAMES and has_values(table, name):
            return name
    raise InputError("--census needs a zip column in the corpus. Name it with --column zip=NAME.")


def census_cohorts(
    evidence: Evidence, census: pl.DataFrame, threshold: float
) -> list[tuple[ZipRule, CensusDetail]]:
    """A cohort for each category. `census` has a row of shares per ZIP area."""
    column = zip_column(evidence.table)
    codes = evidence.table.select(zip=pl.col(column).cast(pl.String))
    shares = codes.join(census, on="zip", how="left", maintain_order="left")
    if shares.drop("zip").null_count().min_horizontal().item() == shares.height:
        ours = codes["zip"].drop_nulls().unique(maintain_order=True)
        raise InputError(
            f"No ZIP code of the corpus ({first_few(ours)}) is a populated area in "
            "the census table. Export one that covers them."
        )
    cohorts = []
    for category in census.columns[1:]:
        is_bottom = census[category] >= threshold
        bottom, top = (tuple(census["zip"].filter(side)) for side in (is_bottom, ~is_bottom))
        rule = ZipRule(f"{category}>={100 * threshold:g}%", column, bottom, top)
        member = shares[category] >= threshold
        sure = evidence.confidence
        detail = CensusDetail(
            zips=len(bottom),
            zips_with_speakers=codes.filter(member).n_unique(),
            relative_confidence=point_gap(sure.sides(member)[0], sure.side()) if sure else None,
            share_weighted_gap=_share_weighted(evidence.outcome, shares[category]),
            sweep=tuple(_at_threshold(evidence.outcome, shares[category], t) for t in _SWEEP),
        )
        cohorts.append((rule, detail))
    return cohorts


def _at_threshold(outcome: Measure, shares: pl.Series, threshold: float) -> Threshold:
    cohort, rest = outcome.sides(shares >= threshold)
    return Threshold(threshold, cohort.speakers, point_gap(cohort, rest))


def _share_weighted(outcome: Measure, shares: pl.Series) -> float | None:
    """Each speaker counts on both sides, by the share of their area."""
    inside = shares.to_numpy()
    return point_gap(*(outcome.weighted(np.nan_to_num(w)).side() for w in (inside, 1 - inside)))
