import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, named, speakers
from support import CORPORA, needs_corpora

import fairhear
from fairhear import InputError

CENSUS = pl.DataFrame(
    {"zip": ["02139", "10001", "60601"], "red": [0.75, 0.55, 0.1], "green": [0.25, 0.45, 0.9]}
)
ZIPS = ["02139", "2139", "2139.0", "02139-4307", "10001", "10001", "60601", "99999"]


@pytest.fixture(scope="module")
def table():
    return corpus(harder(speakers(80, zip=ZIPS * 10), pl.col("zip").str.contains("2139"), 2))


def test_the_75_percent_rule_leaves_an_unmatched_zip_unknown(table, tmp_path):
    result = fairhear.audit(table, census=CENSUS, out=tmp_path)
    red = named(result, "red>=75%")
    assert (red.source, red.verdict) == ("census", "too few speakers")
    assert (red.counted_in, red.units, red.rest_units) == ("area", 1, 2)
    assert (red.speakers, red.rest.speakers, red.unknown_share) == (40, 30, 0.125)
    assert [step.speakers for step in red.census.sweep] == [60, 40, 40, 40, 0, 0]
    assert red.census.relative_confidence == pytest.approx(
        red.totals.confidence / table["confidence"].mean() - 1
    )
    assert fairhear.label(table, cohort=tmp_path / red.file).speakers(None) == 10
    assert "Share-weighted gap" in (tmp_path / "report.html").read_text()


def test_a_gap_over_many_areas_is_found():
    zips = [str(10001 + number) for number in range(20)]
    census = pl.DataFrame({"zip": zips, "red": [0.9, 0.1] * 10, "green": [0.1, 0.9] * 10})
    people = harder(speakers(80, zip=zips * 4), pl.col("zip").is_in(zips[::2]), 2)
    red = fairhear.audit(corpus(people), census=census).cohorts[0]
    assert (red.name, red.verdict, red.counted_in, red.units) == ("red>=75%", "worse", "area", 10)


def test_the_share_weighted_gap_counts_each_speaker_on_both_sides(table):
    rows = fairhear.score(table).table.join(CENSUS, on="zip")
    red, green = (
        rows["errors"].dot(rows[c]) / rows["words"].dot(rows[c]) for c in ("red", "green")
    )
    cohort = named(fairhear.audit(table, census=CENSUS), "red>=75%")
    assert cohort.census.share_weighted_gap == pytest.approx(red / green - 1)
    assert cohort.census.share_weighted_gap < cohort.gap


def test_a_census_needs_zip_codes_that_match(table):
    with pytest.raises(InputError, match="needs a zip column"):
        fairhear.audit(table.drop("zip"), census=CENSUS)
    with pytest.raises(InputError, match="No ZIP code"):
        fairhear.audit(table.with_columns(zip=pl.lit("33333")), census=CENSUS)


@needs_corpora
def test_simulated_speakers_in_real_areas():
    from fairhear.corpus.census import read_census

    file, category = (
        CORPORA / "census" / "ACS_16_5YR_B02001.csv.gz",
        "Black or African American alone",
    )
    areas = read_census(file).drop_nulls()
    inside = areas.filter(pl.col(category) >= 0.75)["zip"]
    zips = np.r_[inside[:25], areas["zip"].sample(175, seed=0)]
    people = harder(speakers(200, zip=zips.tolist()), pl.col("zip").is_in(inside.implode()), 1.6)
    worst = fairhear.audit(corpus(people), census=file).cohorts[0]
    assert (worst.name, worst.verdict, worst.census.zips) == (f"{category}>=75%", "worse", 448)
