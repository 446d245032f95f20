import json

import polars as pl
import pytest
from simulated import corpus, harder, named, speakers

import fairhear
from fairhear.cohorts.searches.labels import groups_of, suitable_columns

ASIAN = "India and South Asia (India, Pakistan, Sri Lanka)"
CHILEAN = "Chileno: Chile, Cuyo"
LISTS = [["Welsh", f"valley {n}"] for n in range(10)] + [
    [ASIAN],
    [CHILEAN, ASIAN],
    [CHILEAN],
    [],
] * 5


def with_accents(separator=None):
    cells = LISTS if separator is None else [separator.join(each) for each in LISTS]
    return corpus(harder(speakers(30, accents=cells), pl.col("speaker") < "who0010", 3), each=4)


@pytest.mark.parametrize("separator", [",", "|", None])
@pytest.mark.parametrize("file", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_speaker_is_in_each_accent_listed(separator, file, tmp_path):
    fairhear.convert(with_accents(separator), out=tmp_path / file)
    result = fairhear.audit(tmp_path / file)
    welsh = named(result, "accents=Welsh")
    assert (welsh.verdict, welsh.speakers, welsh.rest.speakers) == ("worse", 10, 15)
    assert [named(result, f"accents={name}").speakers for name in (ASIAN, CHILEAN)] == [10, 10]
    for where in (f"accents={ASIAN}", "accents = 'welsh'"):
        assert fairhear.read(tmp_path / file, where=where)["speaker"].n_unique() == 10


def test_a_list_column_takes_part_in_slices_and_comparisons():
    table = with_accents().with_columns(odd=pl.col("speaker").str.tail(1).cast(int) % 2)
    assert named(fairhear.audit(table), "accents=Welsh").verdict == "worse"
    perfect = table.select("id", hypothesis="text")
    systems = {"baseline": table["id", "hypothesis"], "candidate": perfect}
    result = fairhear.compare(table.drop("hypothesis"), hyp=systems, by="accents")
    assert "accents=Welsh" in json.dumps(result.to_dict())


def test_a_cohort_found_on_lists_is_saved_in_a_version_of_its_own(tmp_path):
    table = with_accents(",")
    file = tmp_path / named(fairhear.audit(table, out=tmp_path), "accents=Welsh").file
    saved = json.loads(file.read_text())
    assert saved["format_version"] == 3
    assert fairhear.label(with_accents("|"), cohort=file).speakers(True) == 10
    older = {"format_version": 1, "conditions": [{"column": "accents", "equals": "welsh,valley 3"}]}
    file.write_text(json.dumps(saved | older))
    assert fairhear.label(table, cohort=file).speakers(True) == 1


def test_other_columns_hold_one_label_and_genders_merge():
    people = speakers(
        4,
        home=["Portland, Oregon", "Portland,Maine", "a|b", "[none]"],
        gender=["male_masculine", "male_masculine", "Male", "Prefer not to say"],
    )
    assert len(groups_of(people, "home")) == 4
    assert {rule.name: list(rows) for rule, rows in groups_of(people, "gender").items()} == {
        "gender=male": [True, True, True, None]
    }


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("x", [f"P{n:02}" for n in range(4)]),
        ("group", [f"p{n}" for n in range(12)]),
        ("voice", ["ada", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ivy", "jo"]),
        ("narrator", ["Ada", "Bo"]),
        ("x", [101, 102, 107]),
        ("x", list(range(15))),
        ("contact", ["a@example.org", "b@example.org"]),
    ],
)
def test_ids_are_no_cohorts_even_without_speakers(name, ids):
    rows = pl.DataFrame({name: ids * 20, "accent": ["Irish", "US"] * 10 * len(ids)})
    table = fairhear.read(rows.with_columns(text=pl.lit("hello")), column={"speaker": ""})
    assert suitable_columns(table, None)[0] == ["accent"]


def test_ids_are_no_cohorts_beside_speakers():
    people = speakers(
        30,
        ticket=list(range(500, 530)),
        interviewer=["Ada", "Bo", "Cy"] * 10,
        household_id=["h1", "h2", "h3"] * 10,
        accent_id=[1, 2, 3] * 10,
        student=["yes", "no"] * 15,
        age=list(range(30)),
    )
    assert suitable_columns(corpus(people), None)[0] == ["accent_id", "student", "age"]
