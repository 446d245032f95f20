import json

import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, named, of_source, speakers
from support import CORPORA, needs_corpora

import fairhear
from fairhear import InputError
from fairhear.commands.audit.wording import findings


@pytest.fixture(scope="module")
def accents():
    people = speakers(60, accent=["Irish", "Kenyan", "US", "US"] * 15)
    return corpus(harder(people, pl.col("accent") == "Irish", 2))


def test_a_planted_gap_is_found_with_pooled_counts(accents):
    result = fairhear.audit(accents)
    irish = result.cohorts[0]
    inside, outside = (fairhear.score(accents, where=f"accent {op} 'Irish'") for op in ("=", "<>"))
    assert (irish.name, irish.verdict, irish.speakers, irish.share) == (
        "accent=Irish", "worse", 15, 0.25
    )  # fmt: skip
    assert irish.wer == inside.wer
    assert irish.gap == pytest.approx(inside.wer / outside.wer - 1)
    assert irish.gap_interval[0] < 1 < irish.gap_interval[1]
    assert result.worst_cohort is irish


def test_the_result_has_its_documented_keys(accents):
    result = json.loads(json.dumps(fairhear.audit(accents).to_dict(), allow_nan=False))
    scored = fairhear.score(accents).to_dict()
    for key in ("wer", "cer", "unit", "words", "errors", "substitutions", "utterances"):
        assert result["overall"][key] == scored[key]
    keys = {"source", "name", "speakers", "share", "wer", "gap", "gap_interval", "verdict"}
    assert keys <= set(result["cohorts"][0])


def test_the_order_of_rows_changes_nothing(accents):
    table = accents.with_columns(age=pl.col("speaker").str.tail(2).cast(int))
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    one, other = (fairhear.audit(t.drop("confidence")).to_dict() for t in (table, shuffled))
    assert one == other


def test_spellings_merge_and_unknowns_are_in_neither_side():
    labels = ["Female", "female ", "ＦEMALE.", "Female", "male", "male", "male", "", "NA", None]
    result = fairhear.audit(corpus(speakers(40, gender=labels * 4)))
    female = named(result, "gender=Female")
    assert len(result.cohorts) == 2
    assert (female.speakers, female.rest.speakers) == (16, 12)
    assert female.unknown_share == pytest.approx(0.3)


def test_a_small_cohort_says_how_many_speakers_it_needs():
    people = speakers(30, accent=["rare"] * 2 + ["usual", "other"] * 14)
    rare = named(
        fairhear.audit(corpus(harder(people, pl.col("accent") == "rare", 5))), "accent=rare"
    )
    assert (rare.verdict, rare.speakers_needed, rare.gap_interval) == ("too few speakers", 3, None)


def test_columns_that_are_no_cohorts_are_named_and_passed_over(accents):
    table = accents.with_columns(
        wer=pl.col("hypothesis").str.count_matches("wrong"),
        email=pl.col("speaker") + "@example.org",
        votes=pl.int_range(pl.len()) % 11,
        prompt=pl.format("please say the number {}", pl.int_range(pl.len()) % 3),
    )
    result = fairhear.audit(table)
    assert set(result.skipped_columns) == {"wer", "email", "votes", "prompt"}
    assert len(of_source(fairhear.audit(table, by="VOTES"), "label")) == 5


def test_a_number_is_cut_where_the_gap_is_and_measured_on_other_speakers():
    people = speakers(400, age=np.arange(400) % 80)
    result = fairhear.audit(corpus(harder(people, pl.col("age") > 71, 2.5)))
    cut = of_source(result, "slice")[0]
    assert (cut.verdict, cut.held_out) == ("worse", True)
    assert 69 <= cut.rule.conditions[0].above <= 73
    assert cut.speakers + cut.rest.speakers == 200
    assert sum(cohort.speakers for cohort in of_source(result, "label")) == 400


def test_an_intersection_is_found_where_no_column_alone_shows_a_gap():
    people = speakers(200, gender=["f", "m"] * 100, region=["north"] * 100 + ["south"] * 100)
    crossed = (pl.col("gender") == "f") == (pl.col("region") == "north")
    result = fairhear.audit(corpus(harder(people, crossed, 2)))
    assert {cohort.name for cohort in result.cohorts if cohort.verdict == "worse"} == {
        "gender=f & region=north",
        "gender=m & region=south",
    }


def test_many_random_columns_raise_few_false_alarms():
    table, random, alarms = corpus(speakers(40), each=4), np.random.default_rng(0), 0
    for draw in range(60):
        columns = {name: np.repeat(random.choice(list("abc"), 40), 4) for name in "uvwxyz"}
        result = fairhear.audit(table.with_columns(**columns), normalize="none", seed=draw)
        alarms += any(cohort.verdict in ("worse", "better") for cohort in result.cohorts)
    assert alarms <= 7


def test_adjusting_removes_a_gap_that_the_device_causes():
    random = np.random.default_rng(0)
    people = speakers(120, group=["a", "b"] * 60)
    on_phone = random.random(120) < np.where(people["group"] == "a", 0.8, 0.2)
    people = people.with_columns(device=np.where(on_phone, "phone", "studio"))
    table = corpus(harder(people, pl.col("device") == "phone", 2.5))
    cohort = named(fairhear.audit(table, by="group", adjust="device"), "group=a")
    assert cohort.gap > 0.4
    assert cohort.adjusted_gap.interval[0] < 0 < cohort.adjusted_gap.interval[1] < 0.3
    phone = cohort.conditions["device"][0]
    assert (phone.level, phone.cohort) == ("phone", pytest.approx(on_phone[::2].mean()))


def test_failures_are_counted_for_a_cohort():
    table = corpus(speakers(40, group=["a", "b"] * 20), each=10)
    place, hypothesis = pl.int_range(pl.len()) % 10, pl.col("hypothesis")
    failed = (
        pl.when(pl.col("group") == "b").then(hypothesis)
        .when(place == 0).then(pl.lit(""))
        .when(place <= 2).then(pl.lit("thank you " * 15))
        .when(place <= 5).then(pl.lit("one two three four"))
        .when(place == 6).then(pl.lit("уан ту фри фор"))
        .otherwise(hypothesis)
    )  # fmt: skip
    about = named(fairhear.audit(table.with_columns(hypothesis=failed)), "group=a").description
    assert [(each.name, each.cohort, each.rest) for each in about.failures] == [
        ("empty output", 0.1, 0),
        ("loops", 0.2, 0),
        ("cut-off ends", 0.3, 0),
        ("wrong language or script", 0.1, 0),
    ]


def test_silent_references_do_not_undo_the_adjustment(accents):
    text = pl.when(pl.int_range(pl.len()) % 6 > 0).then("text").otherwise(pl.lit(""))
    table = accents.with_columns(
        text, pl.when(text != "").then("hypothesis").otherwise(pl.lit("uh"))
    )
    irish = named(fairhear.audit(table), "accent=Irish")
    assert irish.adjusted_gap.value == pytest.approx(irish.gap, abs=0.02)


def test_a_gap_that_reverses_within_speakers_is_shown_both_ways():
    old = harder(speakers(40, device=["old"] * 40), pl.col("speaker") < "who0012", 4)
    new = old[:12].with_columns(pl.col("rate") * 0.7, device=pl.lit("new"))
    cohort = named(fairhear.audit(corpus(pl.concat([old, new]))), "device=new")
    assert cohort.gap > 0.3
    assert cohort.within_speaker_gap == pytest.approx(-0.3, abs=0.06)


def test_a_group_without_any_hypothesis_is_still_listed(accents):
    heard = accents.filter(pl.col("accent") != "Irish")["id", "hypothesis"]
    result = fairhear.audit(accents.drop("hypothesis", "confidence"), hyp=heard, missing="skip")
    irish = named(result, "accent=Irish")
    assert (irish.verdict, irish.lost_share) == ("too few speakers", 1)
    assert any("100% of the utterances of accent=Irish" in line for line in findings(result))


def test_columns_computed_from_the_errors_are_no_cohorts(accents):
    is_right = pl.col("text") == pl.col("hypothesis")
    table = accents.with_columns(passed=is_right, wordErrorRate=~is_right, n_sub=~is_right)
    assert set(fairhear.audit(table).skipped_columns) == {"passed", "wordErrorRate", "n_sub"}


def test_a_stray_among_numbers_is_unknown():
    table = corpus(speakers(60, age=["90+", *(str(n % 15) for n in range(59))]))
    youngest = named(fairhear.audit(table), "age<=2")
    assert (youngest.speakers, youngest.unknown_share) == (12, pytest.approx(1 / 60))
    assert fairhear.read(table, where="age<=2")["speaker"].n_unique() == 12
    assert fairhear.read(table, where="age = '90+'")["speaker"].n_unique() == 1


def test_one_unknown_age_leaves_the_others_numbers():
    table = corpus(speakers(50, age=["unknown", *map(str, range(49))]))
    assert named(fairhear.audit(table), "age<=9").unknown_share == pytest.approx(0.02)


@pytest.mark.parametrize("name", ["*", "^a$", "value", "count", "words"])
def test_any_name_serves_for_a_column(accents, name):
    table = pl.DataFrame([*accents.drop("accent"), accents["accent"].alias(name)])
    assert fairhear.audit(table).cohorts[0].name.endswith("=Irish")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "dialect"}, "no column 'dialect'"),
        ({"hyp": {}, "model": "any"}, "not both"),
        ({"voice_share": "90%"}, "up to 50%"),
        ({"seed": -1}, "whole number"),
        ({"cohort": "absent.json"}, "no cohort file"),
        ({"embedder": "column"}, "no embeddings"),
    ],
)
def test_bad_options_are_named(accents, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.audit(accents, **options)


@needs_corpora
def test_young_children_are_found_unaided():
    result = fairhear.audit(CORPORA / "speechocean762" / "sample.parquet")
    children = named(result, "age<=8")
    assert (children.verdict, children.share) == ("worse", 0.22)
    assert children.gap == pytest.approx(0.42, abs=0.01)
    voices = of_source(result, "voices")[0]
    assert voices.verdict == "worse"
    assert voices.gap > 0.85
    assert result.confidence_wer_correlation == pytest.approx(-0.93, abs=0.01)
