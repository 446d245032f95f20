"""What a score holds, what it leaves out, and what it refuses."""

import json
import random
import tracemalloc

import polars as pl
import pytest
from scoring_support import counts, scored, table_of

from fairhear import InputError
from fairhear.scoring import score as scoring
from fairhear.scoring.alignment import confusions
from fairhear.scoring.score import score_table


def marked_up(reference, hypothesis, **options):
    table = table_of(reference, hypothesis, alternatives=True)
    score = score_table(table, **options)
    return score.words, score.errors


def test_an_empty_reference_is_kept_and_its_insertions_count():
    score = scored(["", "open the door"], ["bye now", "open the door"])
    assert (score.insertions, score.words, score.utterances, score.silent) == (2, 3, 2, 1)
    assert score.wer == 2 / 3


def test_counts_are_pooled():
    nine = "a b c d e f g h i"
    assert scored(["yes", nine], ["no", nine]).wer == 0.1


def test_no_reference_words_gives_no_rate():
    result = json.loads(json.dumps(scored("<noise>", "hi").to_dict(), allow_nan=False))
    assert (result["wer"], result["cer"], result["insertions"]) == (None, None, 1)


def test_the_dictionary():
    result = scored("the cat sat", "the bat sat down").to_dict()
    expected = {
        **{"wer": 2 / 3, "cer": 6 / 11, "unit": "word", "words": 3, "errors": 2, "utterances": 1},
        **{"substitutions": 1, "deletions": 0, "insertions": 1, "format_version": 1},
    }
    assert {key: result[key] for key in expected} == expected
    assert result["signature"].startswith("normalize=default|language=en|costs=levenshtein")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "units"),
    [
        ("今天天气很好", "今天天汽很好", 6),
        ("今天 天气 很好。", "今天天汽很好", 6),
        ("コーヒーが好き", "コーヒーは好き", 7),
        ("สวัสดีครับ", "สวัสดิครับ", 10),
    ],
)
def test_scripts_without_spaces_are_scored_by_character(reference, hypothesis, units):
    score = scored(reference, hypothesis)
    assert (score.unit, score.words, score.errors) == ("character", units, 1)
    assert score.cer == score.wer
    assert "by character" in score.notes[0]


def test_other_scripts_keep_their_words_beside_them():
    assert counts("我想买iPhone case", "我想买 phone case") == (5, 1, 0, 0)
    assert scored(["你好", "good morning"], ["你好", "good morning"]).unit == "mixed"
    assert scored("thank you", "谢谢大家").unit == "word"
    assert scored("안녕 하세요", "안녕 하세요").words == 2


@pytest.mark.parametrize("options", [{"normalize": "none"}, {"unit": "word"}])
def test_splitting_on_white_space_alone_comes_with_a_warning(options):
    score = scored("今天 天气", "今天 天汽", **options)
    assert (score.unit, score.words, score.errors) == ("word", 2, 1)
    assert "white space only" in score.notes[0]


def test_the_character_unit_breaks_the_cer_down():
    pair = ["ab  cd", "", "今天 好"], ["abxd e", "x", "今天"]
    score = scored(*pair, unit="character")
    assert score.table.select(scoring.COUNTS).rows() == [
        (5, 4, 1, 1, 2),
        (0, 1, 0, 0, 1),
        (3, 1, 0, 1, 0),
    ]
    assert score.wer == score.cer == scored(*pair).cer


def test_likely_mistakes_are_noted():
    assert "capitals" in scored("GO HOME", "go home", normalize="none").notes[0]
    assert "only one of the two texts" in scored("cinq ans", "5 ans", language="fr").notes[0]
    assert scored("go home", "Go home.").notes == ()


def test_rows_that_cannot_be_scored_go_in_the_ledger():
    score = scored(["a", None, "IGNORE_TIME_SEGMENT_IN_SCORING"], ["a", "b", None])
    assert (score.utterances, score.errors) == (1, 0)
    assert score.ledger.rows.select("id", "reason").rows() == [
        ("u1", "not transcribed"),
        ("u2", "marked to ignore"),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (table_of([None], ["a"]), "no utterance to score .1 not transcribed"),
        (table_of([], []), "no utterance to score"),
        (table_of(["a", "b"], ["a", None]), "1 utterance has no hypothesis: u1.*--missing empty"),
        (table_of("a", "a").drop("hypothesis"), "--hyp"),
        (table_of("a", "a").drop("text"), "no transcripts"),
        (table_of("a { b / c", "a", alternatives=True), "braces in utterance u0"),
        (table_of("a } b {", "a", alternatives=True), "braces in utterance u0"),
        (table_of("a", "a " * (scoring.MAX_UNITS + 1)), "more than 200,000 words.*u0"),
        (table_of("a" * (scoring.MAX_BYTES + 1), "a"), "more than 5,000,000 bytes"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        score_table(table)


@pytest.mark.parametrize("normalize", ["default", "none", "whisper"])
def test_either_alternative_is_right(normalize):
    for hypothesis in ("open a door", "open the door"):
        assert marked_up("open { a / the } door", hypothesis, normalize=normalize) == (3, 0)
    assert marked_up("open { a / the } door", "open my door", normalize=normalize) == (3, 1)


def test_optional_words_nesting_and_numbers_in_alternatives():
    assert marked_up("go {now/@} (please)", "go") == (1, 0)
    assert marked_up("go { now / @ } (please)", "go now please") == (3, 0)
    assert marked_up("{ gate 47 / { the / a } door }", "gate forty seven") == (3, 0)
    assert marked_up("and/or me@home", "and/or me@home", normalize="none") == (2, 0)


@pytest.mark.parametrize("normalize", ["default", "lower"])
@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("so (well) we left", "so we left", (4, 0, 0, 0)),
        ("so (well) we left", "so well we left", (4, 0, 0, 0)),
        ("so (well) we left", "so then we left", (4, 1, 0, 0)),
        ("so we left", "so (well) we left", (4, 0, 0, 0)),
        ("so (well) we", "so he", (3, 1, 0, 0)),
        ("{ (well) / now } go", "go", (2, 0, 0, 0)),
        ("(well)", "", (1, 0, 0, 0)),
    ],
)
def test_optional_words_count_as_under_sclites_d_option(normalize, reference, hypothesis, expected):
    table = table_of(reference, hypothesis, alternatives=True)
    score = score_table(table, costs="sclite", normalize=normalize, alignments=True)
    assert (score.words, score.substitutions, score.deletions, score.insertions) == expected
    assert len(score.table["alignment"][0]) == score.words


def test_an_omitted_word_has_only_its_own_characters():
    table = table_of("go (now)", "go", alternatives=True)
    assert score_table(table, costs="sclite").character_counts.row(0) == (6, 0)
    assert score_table(table, costs="sclite", unit="character").words == 6


@pytest.mark.parametrize("normalize", ["default", "none"])
@pytest.mark.parametrize(
    ("reference", "hypothesis", "scripts"),
    [
        ("добро јутро", "dobro jutro", "Cyrillic, the hypothesis in Latin"),
        ("我们说汉语", "我們說漢語", "simplified Han, the hypothesis in traditional Han"),
        ("這是一本好書", "这是一本好书", "traditional Han, the hypothesis in simplified Han"),
        ("मेरा नाम", "میرا نام", "Devanagari, the hypothesis in Arabic"),
        ("ni hao", "你好", "Latin, the hypothesis in Han"),
    ],
)
def test_different_scripts_are_named(normalize, reference, hypothesis, scripts):
    pairs = [reference] * 3 + ["a b"] * 40, [hypothesis] * 3 + ["a c"] * 40
    notes = scored(*pairs, normalize=normalize).notes
    assert any(f"in 3 utterances: the reference in {scripts}." in note for note in notes)


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("добро јутро", "лаку ноћ"),
        ("我们说汉语", "他们写汉字"),
        ("国の学校", "國の學校"),
        ("é", ""),
    ],
)
def test_errors_within_one_script_are_not_blamed_on_it(reference, hypothesis):
    assert not any("different scripts" in note for note in scored(reference, hypothesis).notes)


def test_braces_are_markup_only_where_the_format_says_so():
    assert counts("open { a / the } door", "open the door") == (4, 0, 1, 0)


def test_input_columns_are_never_overwritten():
    table = table_of("a b", "a", words=pl.lit("theirs"), input_words=7, age=8)
    score = score_table(table)
    assert score.table.select("words", "input_input_words", "input_words", "age").row(0) == (
        (2, "theirs", 7, 8)
    )
    assert "words is kept as input_input_words" in score.notes[0]


def test_confusions_of_any_rows():
    table = scored(["the cat", "the cat um", "a dog"], ["a cat", "a cat", "a dog too"]).table
    assert confusions(table).rows() == [
        ("substitution", "the", "a", 2),
        ("insertion", None, "too", 1),
        ("deletion", "um", None, 1),
    ]
    assert confusions(table[2:], 1).rows() == [("insertion", None, "too", 1)]
    assert confusions(table.clear()).is_empty()
    assert confusions(scored("a", "a").table).is_empty()


def test_an_hour_in_one_row_is_aligned_in_little_memory():
    rng = random.Random(0)
    words = ["".join(rng.choices("klmnop", k=6)) for _ in range(12_000)]
    heard = ["x" if index % 10 == 0 else word for index, word in enumerate(words)]
    pair = " ".join([*words, "1250"]), " ".join([*heard, "twelve hundred and fifty"])
    scored("1 a", "one", alignments=True)
    tracemalloc.start()
    score = scored(*pair, alignments=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (score.words, score.substitutions, score.errors) == (12_004, 1200, 1200)
    assert len(score.table["alignment"][0]) == 12_004
    # Numba reports its arrays to tracemalloc. A byte for each pair of words would be 144 MB.
    assert 2e6 < peak < 30e6


def test_an_alignment_too_large_is_refused_while_its_counts_are_not():
    with pytest.raises(InputError, match="u0 is too long, and too unlike"):
        scored("a " * 33_000, "b " * 66_000, alignments=True)
