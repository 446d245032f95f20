from datetime import date

import polars as pl
import pytest
from simulated import corpus, harder, named, of_source, speakers, with_voices

import fairhear
from fairhear import InputError


@pytest.fixture(scope="module")
def table():
    people = speakers(100, accent=["Irish", "US", "US", "US"] * 25)
    return corpus(with_voices(harder(people, pl.col("accent") == "Irish", 2), informative=True))


def test_without_references_verdicts_rest_on_confidence(table):
    result = fairhear.audit(table.drop("text"))
    irish = named(result, "accent=Irish")
    sure, others = (table.filter(accent=a)["confidence"].mean() for a in ("Irish", "US"))
    assert (result.basis, irish.verdict, irish.wer, irish.gap) == (
        "confidence",
        "worse",
        None,
        None,
    )
    assert irish.confidence_gap.value == pytest.approx(sure / others - 1)
    assert named(result, "accent=US").verdict == "better"
    assert of_source(result, "voices")[0].verdict == "worse"
    assert result.to_dict()["overall"]["wer"] is None


@pytest.mark.parametrize("scale", [pl.col("confidence") * 100, pl.col("confidence").log()])
def test_percentages_and_log_probabilities_give_the_same_gap(table, scale):
    bare = table.drop("text", "embedding")
    one, other = (fairhear.audit(t).cohorts[0] for t in (bare, bare.with_columns(scale)))
    assert one.confidence_gap.value == pytest.approx(other.confidence_gap.value)


def test_confidences_of_mixed_scales_are_refused(table):
    mixed = table.with_columns(table["confidence"].clone().scatter(0, 80.0))
    with pytest.raises(InputError, match="to 80"):
        fairhear.audit(mixed)


def test_the_listed_clips_confirm_the_cohort_once_transcribed(table, tmp_path):
    fairhear.audit(table.drop("text"), out=tmp_path)
    listed = fairhear.read(tmp_path / "transcribe-next.xlsx")
    assert listed.height < table.height / 2
    filled = listed.drop("text", strict=False).join(table["id", "text"], on="id")
    result = fairhear.audit(filled, hyp=table["id", "hypothesis"], by="accent=Irish")
    assert (result.basis, result.cohorts[0].name) == ("wer", "accent=Irish=cohort")
    assert (result.cohorts[0].verdict, result.cohorts[0].speakers) == ("worse", 25)


def test_untranscribed_rows_are_in_each_cohorts_ledger(table):
    partial = table.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then("text"))
    irish = named(fairhear.audit(partial), "accent=Irish")
    assert (irish.left_out, irish.totals.utterances) == ({"not transcribed": 100}, 200)


def test_each_filter_says_what_it_took_from_each_cohort(table):
    place = pl.int_range(pl.len()) % 12
    days = {0: "2021-01-01", 1: "2020-12-31", 2: None}
    marked = table.with_columns(
        text=pl.when(place == 0).then(pl.lit("Alexa!")).otherwise("text"),
        date=place.replace_strict(days, default="2021-05-31T23:59"),
    )
    result = fairhear.audit(
        marked, wake_word="alexa", since=date(2021, 1, 1), until="2021-05-31", drop_lowest="5%"
    )
    fixed = {"undated": 25, "outside the dates": 25, "only a wake word": 25}
    lowest = table.filter(place > 2).bottom_k(45, by="confidence")
    for accent, times in (("Irish", 1), ("US", 3)):
        expected = {reason: times * count for reason, count in fixed.items()}
        expected["among the least confident"] = lowest.filter(accent=accent).height
        assert named(result, f"accent={accent}").left_out == expected
    assert result.totals.utterances + len(result.ledger) == table.height


def test_an_ambiguous_date_is_refused(table):
    with pytest.raises(InputError, match=r"'01/02/2021'. Write dates like"):
        fairhear.audit(table.with_columns(date=pl.lit("01/02/2021")), since="2021-01-01")


def test_nothing_to_measure_is_an_error(table):
    with pytest.raises(InputError, match="references and hypotheses, or confidences"):
        fairhear.audit(table.drop("text", "confidence"))


@pytest.mark.parametrize("scaled", [pl.col("accent") == "US", pl.col("speaker") > "who0000"])
def test_probabilities_among_percentages_are_refused(table, scaled):
    mixed = table.with_columns(pl.col("confidence") * pl.when(scaled).then(100).otherwise(1))
    with pytest.raises(InputError, match="some were on one scale"):
        fairhear.audit(mixed.drop("text"))


def test_a_placeholder_among_confidences_is_no_confidence(table):
    stray = table.drop("embedding").with_columns(table["confidence"].clone().scatter(0, -1.0))
    assert named(fairhear.audit(stray), "accent=Irish").verdict == "worse"
    assert fairhear.audit(stray.drop("text")).ledger.counts() == {"no confidence": 1}


@pytest.mark.parametrize("factor", [1, 12])
def test_costs_are_not_taken_for_confidences(table, factor):
    costs = table.drop("embedding").with_columns(pl.col("confidence").log() * -factor)
    with pytest.raises(InputError, match="-log p"):
        fairhear.audit(costs.drop("text"))
    with pytest.raises(InputError, match="-log p"):
        fairhear.audit(costs)


def test_low_confidences_are_taken_as_logarithms_or_where_references_bear_them_out(table):
    low = table.drop("embedding").with_columns(pl.col("confidence") / 5)
    for each in (low, low.drop("text").with_columns(pl.col("confidence").log())):
        assert named(fairhear.audit(each), "accent=Irish").verdict == "worse"
