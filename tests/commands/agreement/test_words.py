import json
from itertools import combinations

import jiwer
import numpy as np
import polars as pl
import pytest

import fairhear

PEOPLE = {"ann": 0.02, "bo": 0.02, "cy": 0.08}


def passes(speakers, length):
    """One long row for each speaker. Everyone errs three times as often on accent b."""
    random, rows = np.random.default_rng(0), []
    for number in range(speakers):
        said = np.char.add("word", random.integers(0, 500, length).astype(str))
        for name, rate in PEOPLE.items():
            chance = random.random(length) / (3 if number % 2 else 1)
            words = np.where(chance < rate, name, said)[chance > rate / 4]
            rows.append((f"u{number}", f"s{number}", "ab"[number % 2], name, " ".join(words)))
    return pl.DataFrame(rows, ["id", "speaker", "accent", "transcriber", "text"], orient="row")


def by_jiwer(table, people):
    differences = words = 0
    for _, rows in table.filter(pl.col("transcriber").is_in(people)).group_by("id"):
        for one, other in combinations(rows["text"], 2):
            found = jiwer.process_words(one, other)
            differences += found.substitutions + found.deletions + found.insertions
            words += (len(one.split()) + len(other.split())) / 2
    return pytest.approx(differences / words)


def test_long_rows_show_which_cohort_and_pair_differ(tmp_path):
    table = passes(16, 300)
    found = fairhear.agreement(table, by="accent", normalize="none", out=tmp_path).to_dict()
    assert (found["pdr"], found["word_disagreement"]) == (1, by_jiwer(table, list(PEOPLE)))
    assert found["transcribers"][0]["transcriber"] == "cy"
    hard, rows = found["cohorts"][1], table.filter(accent="b")
    assert hard["word_disagreement"] == by_jiwer(rows, list(PEOPLE))
    assert (hard["verdict"], hard["word_verdict"]) == ("no evidence", "worse")
    for part, pairs in ((table, found["pairs"]), (rows, hard["pairs"])):
        assert len(pairs) == 3
        for pair in pairs:
            assert pair["word_disagreement"] == by_jiwer(part, [pair["first"], pair["second"]])
    page = (tmp_path / "report.html").read_text()
    assert ("They differ more for accent=b" in page, "word1" in page) == (True, False)


@pytest.mark.parametrize(
    ("texts", "fillers", "expected"),
    [
        (["Gate 47.", "gate forty seven"], True, 0),
        (["Gate 1250 now", "gate one thousand two hundred fifty cow"], True, 1 / 5.5),
        (["um open it", "open it"], True, 1 / 2.5),
        (["um open it", "open it"], False, 0),
        (["", ""], True, None),
    ],
)
def test_words_are_compared_as_score_does(texts, fillers, expected):
    table = pl.DataFrame({"id": "a", "transcriber": ["x", "y"], "text": texts})
    assert fairhear.agreement(table, fillers=fillers).word_disagreement == expected


def test_rows_too_long_for_a_cell_are_settled_in_json(tmp_path):
    table = pl.concat([passes(1, 6000), passes(2, 300).filter(id="u1")])
    for _ in range(2):
        files = fairhear.agreement(table, out=tmp_path).files
    long = tmp_path / "adjudicate.json"
    assert (files["adjudication_list"], files["long_adjudication_list"]) == (
        str(tmp_path / "adjudicate.xlsx"),
        str(long),
    )
    (row,) = json.loads(long.read_text())
    long.write_text(json.dumps([row | {"choice": 2}], indent=2))
    settled = fairhear.agreement(table, adjudicated=long, out=tmp_path).transcripts
    assert settled["text"].to_list() == [table["text"][1], None]
