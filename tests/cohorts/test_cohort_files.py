import json

import polars as pl
import pytest
from simulated import corpus, harder, named, of_source, speakers, with_voices

import fairhear
from fairhear import InputError
from fairhear.cohorts.files import file_names


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    people = speakers(400, accent=["Irish", "US"] * 200, age=[n % 67 for n in range(400)])
    people = with_voices(harder(people, pl.col("accent") == "Irish", 1.6), informative=True)
    out = tmp_path_factory.mktemp("audit")
    return fairhear.audit(corpus(people[:200]), out=out), out, corpus(people[200:])


def test_each_saved_label_rule_marks_the_rows_that_were_measured(saved):
    result, out, _ = saved
    people = speakers(200, accent=["Irish", "US"] * 100, age=[n % 67 for n in range(200)])
    for cohort in of_source(result, "label"):
        labelled = fairhear.label(corpus(people), cohort=out / cohort.file)
        assert labelled.table["in_cohort"].to_list() == cohort.member.to_list()
        assert labelled.seen_before == 200


def test_a_saved_voice_rule_finds_hard_speakers_among_new_ones(saved):
    result, out, new = saved
    file = out / of_source(result, "voices")[0].file
    given = of_source(fairhear.audit(new, cohort=file, voices=False), "given")[0]
    assert given.verdict == "worse"
    assert 0.04 < given.share < 0.18
    assert "who0" not in file.read_text()


def test_a_saved_rule_is_not_measured_on_the_speakers_it_was_found_on(saved):
    result, out, _ = saved
    again = corpus(speakers(230, accent=["Irish", "US"] * 115))
    audit = fairhear.audit(again, cohort=out / named(result, "accent=Irish").file)
    assert of_source(audit, "given")[0].speakers == 15
    assert "found on 200 of these speakers" in audit.notes[0]


def test_row_numbers_are_not_taken_for_the_same_speakers(tmp_path):
    rows = corpus(speakers(20, accent=["Irish", "US"] * 10)).drop("id", "speaker")
    file = tmp_path / fairhear.audit(rows, out=tmp_path).cohorts[0].file
    assert fairhear.label(rows, cohort=file).seen_before == rows.height
    assert fairhear.label(rows.with_columns(text=pl.lit("other")), cohort=file).seen_before == 0


def test_a_null_is_on_neither_side_of_a_condition():
    table = corpus(speakers(3, age=[7, None, 30]), each=1)
    assert fairhear.label(table, cohort="age <= 8").table["in_cohort"].to_list() == [
        True,
        None,
        False,
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"kind": "pickle"}, "whole"), ({"bottom": []}, "whole")],
)
def test_a_damaged_or_newer_file_is_refused(saved, tmp_path, change, message):
    result, out, new = saved
    content = json.loads((out / of_source(result, "voices")[0].file).read_text())
    (tmp_path / "cohort.json").write_text(json.dumps(content | change))
    with pytest.raises(InputError, match=message):
        fairhear.label(new, cohort=tmp_path / "cohort.json")


def test_vectors_of_another_size_are_refused(saved):
    result, _, new = saved
    shorter = new.with_columns(pl.Series("embedding", new["embedding"].to_numpy()[:, :8]))
    with pytest.raises(InputError, match="same embedder"):
        fairhear.label(shorter, cohort=of_source(result, "voices")[0].rule)


def test_file_names_are_safe_and_distinct():
    assert file_names(["age<=8", "x=../..", "x=?", "="]) == [
        "cohorts/age-le-8.json",
        "cohorts/x.json",
        "cohorts/x-2.json",
        "cohorts/cohort.json",
    ]
