import json
import random

import jiwer
import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, named, speakers
from support import CORPORA, needs_corpora, run_cli

import fairhear
from fairhear.stats.proportion import share_interval
from fairhear.stats.ratio import Side
from fairhear.table import ENTITIES_TYPE


def missed(reference, hypothesis, terms, **options):
    found = fairhear.score([reference], hyp=[hypothesis], keywords=terms, **options).to_dict()
    return found["keywords"]["errors"], found["keywords"]["occurrences"]


@pytest.mark.parametrize(
    ("reference", "hypothesis", "terms", "expected"),
    [
        ("call John Walsh now", "fall john walsh, now", ["JOHN WALSH"], (0, 1)),
        ("call John Walsh now", "call John Welsh now", ["JOHN WALSH"], (1, 1)),
        ("call John Walsh now", "call John the Walsh now", ["John Walsh"], (1, 1)),
        ("call John Walsh now", "call the John Walsh up now", ["John Walsh"], (0, 1)),
        ("call John Walsh now", "", ["John Walsh"], (1, 1)),
        ("call John now", "call John Walsh now", ["John Walsh"], (0, 0)),
        ("a cat in a catalogue", "a cat in a log", ["cat"], (0, 1)),
        ("spire and spire", "spire and spy", ["Spire", "SPIRE", "spire "], (1, 2)),
        ("spire rose but gas fell", "spy rose but spire fell", ["spire"], (1, 1)),
        ("General Electric", "Gentle Electric", ["general electric", "electric"], (1, 2)),
        ("we use IBM here", "we use I B M here", ["IBM"], (0, 1)),
        ("we use I B M here", "we use IBM here", ["IBM"], (0, 1)),
        ("we use IBM here", "we use I B N here", ["ibm"], (1, 1)),
        ("the COVID-19 wave", "the covid nineteen wave", ["COVID-19"], (0, 1)),
        ("the covid nineteen wave", "the COVID-90 wave", ["COVID-19"], (1, 1)),
        ("flight 1250 to Oslo", "flight one thousand two hundred fifty to oh", ["Oslo"], (1, 1)),
        ("flight 1250 to Oslo", "flight twelve fifty to Oslo", ["1250", "Oslo"], (0, 2)),
        ("我们去北京大学", "我们去北京大雪", ["北京大学", "北京"], (1, 2)),
        ("a.b (c+d)", "a.b (c+d)", [".*", "<noise>"], (0, 0)),
    ],
)
def test_a_keyword_is_missed_unless_it_is_recognised_whole(reference, hypothesis, terms, expected):
    assert missed(reference, hypothesis, terms) == expected


def test_counting_characters_changes_no_keyword():
    assert missed("call John Walsh", "fall John Walsh", ["walsh", "call"], unit="character") == (
        1,
        2,
    )


def test_keywords_agree_with_jiwers_alignment():
    draw = random.Random(0)
    # Each word once in a row, so that only one alignment is best.
    references = [draw.sample([f"w{n}" for n in range(12)], 8) for _ in range(300)]
    hypotheses = [[w if draw.random() > 0.2 else "x" for w in row] for row in references]
    terms = [["w1"], ["w2", "w3"], ["w3"], ["w4", "w5", "w6"]]
    texts = [[" ".join(row) for row in side] for side in (references, hypotheses)]
    outcomes = []
    for row, chunks in zip(references, jiwer.process_words(*texts).alignments, strict=True):
        right = [(c.ref_start_idx, c.ref_end_idx) for c in chunks if c.type == "equal"]
        outcomes += [
            not any(start <= at and at + len(term) <= stop for start, stop in right)
            for term in terms
            for at in range(len(row))
            if row[at : at + len(term)] == term
        ]
    found = fairhear.score(texts[0], hyp=texts[1], keywords=map(" ".join, terms), normalize="none")
    keywords = found.terms.keywords
    assert (keywords.errors, keywords.occurrences) == (sum(outcomes), len(outcomes))
    assert found.table["keywords_errors"].sum() == keywords.errors
    assert keywords.interval is None  # Nobody is known to speak.


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_is_read_as_people_save_it(tmp_path, encoding):
    (file := tmp_path / "terms.txt").write_bytes("Müller\r\n\r\n  São Paulo \r\n".encode(encoding))
    assert missed("Müller in São Paulo", "Miller in são paulo", file) == (1, 2)


def test_bad_lists_are_refused_and_a_useless_one_is_noted(tmp_path):
    (empty := tmp_path / "empty.txt").write_text("\n")
    for keywords, message in (
        (empty, "no terms"),
        ("absent.txt", "no such file"),
        ([1], "strings"),
    ):
        with pytest.raises(fairhear.InputError, match=message):
            missed("a", "a", keywords)
    found = fairhear.score(["one two"], hyp=["one"], keywords=["one, three"]).to_dict()
    assert (found["keywords"]["error_rate"], found["note_codes"]) == (None, ["no-keyword-occurs"])


def test_entities_are_counted_by_class_where_they_are_tagged():
    tags = [
        ("PERSON", "Ann Lee"),
        ("CONTRACTION", "didn't"),
        ("MONEY", "$5 million"),
        ("CARDINAL", "5 million"),
        ("YEAR", "2020"),
        ("CARDINAL", "2020"),
        ("ABBREVIATION", "EPS"),
        ("PERSON", "Ann"),
    ]
    table = pl.DataFrame(
        {
            "text": ["Annual: Ann Lee didn't earn $5 million in 2020 on EPS, said Ann."],
            "hypothesis": [
                "manual Ann Lee did earn five million dollars in twenty twelve on E P S"
            ],
            "entities": pl.Series([[{"kind": k, "text": t} for k, t in tags]], dtype=ENTITIES_TYPE),
        }
    )
    found = fairhear.score(table).to_dict()
    counts = {kind: (e["errors"], e["occurrences"]) for kind, e in found["entities"].items()}
    assert counts == {"names": (1, 2), "numbers": (1, 3), "terms": (0, 1)}
    assert found["entities"]["names"]["most_missed"][0]["term"] == "Ann"
    assert found["keywords"] is None


def test_a_tag_given_twice_is_one_entity(tmp_path):
    words = [("2019", "['0', '1']"), ("for", "[]"), ("Ann", "['2']"), ("not", "[]"), ("2019", "[]")]
    lines = ["token|speaker|wer_tags", *(f"{word}|1|{tags}" for word, tags in words)]
    (tmp_path / "call.nlp").write_text("\n".join(lines))
    kinds = {str(n): {"entity_type": kind} for n, kind in enumerate(("YEAR", "YEAR", "PERSON"))}
    (tmp_path / "call.wer_tag.json").write_text(json.dumps(kinds))
    table = fairhear.read(tmp_path / "call.nlp").with_columns(hypothesis="text")
    found = fairhear.score(table).terms.entities
    assert {kind: each.occurrences for kind, each in found.items()} == {"names": 1, "numbers": 1}


@pytest.fixture(scope="module")
def accents():
    """The first words of an utterance are the first to go wrong."""
    people = speakers(24, accent=["a", "b"] * 12)
    return corpus(harder(people, pl.col("accent") == "a", 2.5))


def test_an_audit_has_each_cohorts_rate(accents, tmp_path):
    result = fairhear.audit(accents, keywords=["three"], out=tmp_path)
    lost = accents.group_by("accent").agg(~pl.col("hypothesis").str.contains("three"))
    rates = {accent: np.mean(flags) for accent, flags in lost.iter_rows()}
    keywords = named(result, "accent=a").to_dict()["keywords"]
    assert (keywords["occurrences"], keywords["error_rate"]) == (144, pytest.approx(rates["a"]))
    low, high = keywords["error_rate_interval"]
    assert rates["b"] < low < rates["a"] < high
    assert keywords["gap"] == pytest.approx(rates["a"] / rates["b"] - 1)
    assert keywords["gap_interval"][0] > 0
    assert result.to_dict()["keywords"]["occurrences"] == 288
    assert f"{rates['a']:.1%}" in (tmp_path / "report.html").read_text()


def test_a_comparison_has_the_change_and_leaves_it_out_of_the_gate(accents, tmp_path):
    old = accents["id", "hypothesis"]
    new = accents.select("id", hypothesis=pl.col("text").str.replace("nine", "mine"))
    old = old.with_columns(pl.col("hypothesis").str.replace("ten", "tin"))
    old[0, "hypothesis"] = "one"
    result = fairhear.compare(accents, hyp=[old, new], by="accent", keywords=["nine"], out=tmp_path)
    (candidate,) = result.to_dict()["candidates"]
    assert (result.passed, candidate["keywords"]["error_rate"]) == (True, 1)
    assert candidate["keywords"]["change_interval"][0] > 1
    assert [cohort["keywords"]["errors"] for cohort in candidate["cohorts"]] == [144, 144]
    assert "Keywords and entities missed" in (tmp_path / "report.html").read_text()


def test_a_shares_interval_counts_speakers():
    random, covered = np.random.default_rng(0), 0
    for _ in range(400):
        trials = random.integers(1, 200, 12).astype(float)
        events = random.binomial(trials.astype(int), random.beta(2, 6, 12)).astype(float)
        low, high = share_interval(Side(events, trials, trials > 0))
        covered += low <= 0.25 <= high
    assert 0.92 <= covered / 400 <= 0.99


@pytest.mark.parametrize(
    ("reference", "hypothesis", "options", "errors", "words"),
    [
        ("Um, I, uh, think so", "I think, erm... so", {}, 0, 3),
        ("UM I THINK SO", "i think so uhh", {"normalize": "lower"}, 0, 3),
        ("Um, I think", "I think", {"normalize": "none"}, 0, 2),
        ("uh huh it is", "it is", {}, 2, 4),
        ("mm-hmm, yes", "mhm yes", {}, 0, 3),
        ("to the ER now", "to the now", {}, 1, 4),
        ("the umbrella hums", "the", {}, 2, 3),
        ("er kommt äh um acht", "kommt ähm acht", {"language": "de"}, 2, 4),
        ("嗯我们呃走", "我们走", {"language": "zh"}, 0, 3),
        ("uh", "", {}, 0, 0),
    ],
)
def test_fillers_can_be_left_out(reference, hypothesis, options, errors, words):
    found = fairhear.score([reference], hyp=[hypothesis], fillers=False, **options)
    assert (found.errors, found.words) == (errors, words)
    assert found.settings.signature.endswith("|fillers=no")


def test_fillers_count_by_default_and_need_a_known_language():
    assert fairhear.score(["um yes"], hyp=["yes"]).errors == 1
    with pytest.raises(fairhear.InputError, match="not of sw"):
        fairhear.score(["a"], hyp=["a"], fillers=False, language="sw")


@needs_corpora
def test_earnings_calls_have_names_and_keywords_from_the_command_line():
    calls = CORPORA / "earnings21"
    if not calls.is_dir():
        pytest.skip("the corpora lack Earnings-21")
    arguments = "--hyp", calls / "amazon", "--keywords", calls / "keywords.txt"
    done = run_cli("score", calls / "references", *arguments, "--normalize", "lower")
    assert "31,310 errors" in done.stdout
    assert all(f"\n{kind}: " in done.stdout for kind in ("Keywords", "Names", "Numbers", "Terms"))


def test_keywords_that_no_reference_has_are_named_but_not_in_a_page():
    terms = ["door", "DOOR", "left:2", "[noise]"]
    (note,) = fairhear.score(["the door on the left"], hyp=["the door"], keywords=terms).notes
    assert note == "The references lack 2 of the 4 keywords: left:2, [noise]."
    assert note.shareable == "The references lack 2 of the 4 keywords."
