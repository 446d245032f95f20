import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import corpus, harder, named, of_source, speakers

import fairhear
from fairhear import InputError
from fairhear.cohorts.files import parse_cohort
from fairhear.cohorts.rules import LabelRule
from fairhear.cohorts.searches.labels import groups_of
from fairhear.corpus.conditions.where import matches

TABLE = pl.DataFrame(
    {
        "id": list("abcdef"),
        "text": ["one", "Two", "two", "", "id", "six"],
        "age": [7, 9, 10, 15, 16, None],
        "gender": ["female", " Female.", "female_feminine", "male", "do_not_wish_to_say", "NA"],
        "home town": ["St. John's", "R & D", "R", "Portland, Oregon", "Portland", "Αθήνα"],
        "flag": ["true", "false", "True", "false", "", "false"],
    }
)


def kept(condition):
    return "".join(TABLE.filter(matches(TABLE, condition))["id"])


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("9<age<=15", "cd"),
        ("15 >= AGE > 9", "cd"),
        ("9 < age <= 15 AND gender = 'male' OR age == 7", "ad"),
        ("NOT 9<age<=15", "abe"),
        ("gender=female & age<=9", "ab"),
        ("age<8 | age>15", "ae"),
        ("age = 7 | age = 9 & gender = 'male'", "a"),
        ("(age < 8) | (gender=male)", "ad"),
        ("gender = 'FEMALE'", "abc"),
        ("'female' = gender", "abc"),
        ("gender <> 'female'", "d"),
        ("gender NOT IN ('male', 'other')", "abc"),
        ("gender LIKE 'fem%'", "abc"),
        ("gender IS NULL", "ef"),
        ("gender IS DISTINCT FROM 'female'", "def"),
        ("gender = 'NA'", "f"),
        ("CASE WHEN gender = 'female' THEN age ELSE 0 END > 8", "bc"),
        ("LOWER(gender) = 'male'", "d"),
        ("home town=St. John's", "a"),
        ("home town=r & d", "b"),
        ("home town=R & age>9", "c"),
        ("home town=Portland", "e"),
        ("\"home town\" = 'ΑΘΉΝΑ' or home_town = 'St. John''s'", "af"),
        ("age BETWEEN 9 AND 10 AND text = 'two'", "c"),
        ("text <> ''", "abcef"),
        ("text = id", ""),
        ("id || text = 'aone'", "a"),
        ("age * 1.5e0 < 11 -- the youngest", "a"),
        ("(age & 1) = 0", "ce"),
        ("flag", "ac"),
        ("NOT flag AND age > 9", "d"),
        ("true", "abcdef"),
    ],
)
def test_a_condition_keeps_the_rows_that_it_says(condition, ids):
    assert kept(condition) == ids


@pytest.mark.parametrize(
    "condition",
    [
        "age < 8 years",
        "age < 8 gender = 'male'",
        "age < 8; age > 3",
        "age <= 8,5",
        "age < 8) OR (age > 3",
        "age < 8 AS young",
        "age < 8 &",
        "& age < 8 age > 3",
        "9 < age > 3",
        "1 < LENGTH(text) < 4",
        "age = 7 = 9",
        "age = 7 | 9",
        "age = 7 OR 9",
        "NOT (age = 7 OR 9)",
        "age > 7 AND age",
        "age < 8 ^ age > 3",
        "gender=female|male",
        "gender = 'female' OR 'male'",
        "gender = 'female' 'male'",
        "gender=femal",
        "gender=female please",
        " ",
    ],
)
def test_a_condition_is_never_half_read(condition):
    with pytest.raises(InputError):
        kept(condition)


PIECES = [*"abé語Ж'\"`&|=<>()[],;.\\*^$- 7", " & ", " OR ", "--", "<=", "NOT ", ".json"]
WORDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
LABELS = st.lists(WORDS | st.none(), min_size=9, max_size=9)
NUMBERS = st.lists(st.floats(-1e20, 1e20) | st.none(), min_size=9, max_size=9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.tuples(WORDS, WORDS), LABELS, LABELS | NUMBERS)
def test_every_name_selects_the_rows_that_were_counted(affixes, first, second):
    columns = [f"{affixes[0]}x", f"y{affixes[1]}"]
    table = pl.DataFrame(dict(zip(columns, (first, second), strict=True)))
    table = table.with_columns(speaker=pl.int_range(9).cast(pl.String))
    ones, others = (groups_of(table, column) for column in columns)
    slices = [
        LabelRule(f"{a.name} & {b.name}", a.conditions + b.conditions)
        for one, other in zip(ones, others, strict=False)
        for a, b in ((one, other), (other, one))
    ]
    for rule, rows in (ones | others | {rule: rule.label(table) for rule in slices}).items():
        assert parse_cohort(rule.name).label(table).to_list() == rows.to_list(), rule.name
        assert rule.label(table).to_list() == rows.to_list()


def test_a_label_that_reads_like_a_slice_gets_quotes():
    table = pl.DataFrame({"speaker": list("abc"), "x": ["f", "f & n=1", "'f'"], "n": [1, 2, 3]})
    groups = groups_of(table, "x")
    assert [rule.name for rule in groups] == ["x='''f'''", "x=f", "x='f & n=1'"]
    assert all(matches(table, rule.name).to_list() == list(rows) for rule, rows in groups.items())
    assert matches(table, "x=f & n=1").to_list() == [True, False, False]


def test_an_audits_names_serve_as_where_and_as_cohort(tmp_path):
    people = speakers(
        120, gender=["f", "F", "m", "m", None] * 24, snr=[n / 7 - 3 for n in range(120)]
    )
    table = corpus(harder(people, (pl.col("snr") < 5) & (pl.col("gender") == "m"), 3), each=3)
    cohorts = fairhear.audit(table).cohorts
    assert any(" & " in cohort.name for cohort in cohorts)
    for cohort in cohorts:
        rows = cohort.rule.label(table)
        assert fairhear.read(table, where=cohort.name)["id"].equals(table["id"].filter(rows))
        assert list(fairhear.label(table, cohort=cohort.name).table["in_cohort"]) == list(rows)
    result = fairhear.audit(table, cohort="-1<snr<=2.5", by="gender", out=tmp_path)
    given = of_source(result, "given")[0]
    assert "snr" in given.rule.columns
    assert json.loads((tmp_path / given.file).read_text())["format_version"] == 3
    assert (
        json.loads((tmp_path / named(result, "gender=m").file).read_text())["format_version"] == 1
    )
