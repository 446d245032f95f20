"""A whole recording's hypothesis against a reference in turns."""

import gzip
import itertools
import json
import random
from collections import Counter

import jiwer
import polars as pl
import pytest
from support import CORPORA, load_corpus

import fairhear
from fairhear import InputError

EARNINGS = CORPORA / "earnings21"
needs_calls = pytest.mark.skipif(not EARNINGS.is_dir(), reason="needs the Earnings-21 calls")


def turns_of(*texts, **columns):
    ids = [f"t{number}" for number in range(len(texts))]
    return pl.DataFrame({"id": ids, "recording_id": "call", "text": list(texts), **columns})


TWO_CALLS = pl.concat([turns_of("a", "b"), turns_of("c", "d", recording_id="next", id=["u", "v"])])


def pieces(corpus, hyp, **options):
    return fairhear.score(corpus, hyp=hyp, **options).table["hypothesis"].to_list()


def counts(score):
    return score.substitutions, score.deletions, score.insertions


def random_calls(rng, calls, turns, words, letters):
    references = [
        (f"c{call}", " ".join(rng.choices(letters, k=rng.randint(0, words))))
        for call in range(calls)
        for _ in range(rng.randint(1, turns))
    ]
    table = pl.DataFrame(references, ["recording_id", "text"], orient="row")
    whole = table.group_by(id="recording_id").agg(pl.col("text").str.join(" ")).sort("id")
    heard = {
        call: " ".join(
            rng.choice([word, word, word, "", rng.choice(letters), f"{word} {rng.choice(letters)}"])
            for word in [*text.split(), rng.choice(letters)]
        )
        for call, text in whole.iter_rows()
    }
    return table, whole, heard


@pytest.mark.parametrize(
    ("calls", "turns", "words", "letters"), [(400, 4, 3, "xyz"), (6, 60, 40, "abcdefghij")]
)
def test_the_turns_add_up_to_the_recording_and_lose_no_word(calls, turns, words, letters):
    table, whole, heard = random_calls(random.Random(0), calls, turns, words, letters)
    score = fairhear.score(table, hyp=heard, normalize="none")
    assert counts(score) == counts(fairhear.score(whole, hyp=heard, normalize="none"))
    rejoined = score.table.group_by("recording_id").agg(pl.col("hypothesis").str.join(" "))
    assert {call: text.split() for call, text in rejoined.iter_rows()} == {
        call: text.split() for call, text in heard.items()
    }


def test_of_the_cuts_with_the_fewest_errors_the_nearest_to_the_times_is_taken(write):
    rng = random.Random(1)
    rows, lines, expected = [], [], {}
    for call in (f"c{number}" for number in range(60)):
        texts = [" ".join(rng.choices("xy", k=rng.randint(1, 2))) for _ in range(3)]
        words = rng.choices("xyz", k=rng.randint(1, 5))
        timed = sorted(rng.choices(range(len(words) + 1), k=2))
        edges = [0, *timed, len(words)]
        rows += [(call, text, *edges[n : n + 2]) for n, text in enumerate(texts)]
        lines += [f"{call} A {at} 1 {word}\n" for at, word in enumerate(words)]

        def cost(cuts, texts=texts, words=words, timed=timed):
            parts = (words[a:b] for a, b in itertools.pairwise([0, *cuts, len(words)]))
            found = jiwer.process_words(texts, [" ".join(part) for part in parts])
            errors = found.substitutions + found.deletions + found.insertions
            return errors, sum(abs(a - b) for a, b in zip(cuts, timed, strict=True))

        every = itertools.combinations_with_replacement(range(len(words) + 1), 2)
        expected[call] = cost, min(map(cost, every))
    table = pl.DataFrame(rows, ["recording_id", "text", "start", "end"], orient="row")
    found = load_corpus(table, hyp=write("h.ctm", "".join(lines))).table
    for (call,), ours in found.group_by("recording_id"):
        cost, least = expected[call]
        assert cost(ours["hypothesis"].str.count_matches(r"\S+").cum_sum()[:2].to_list()) == least


def test_times_order_the_turns_but_a_late_word_is_no_error(write):
    corpus = turns_of("c d", "a b", offset=[2.0, 0.0], duration=2.0)
    late = "".join(f"call A {n + 1} 0.5 {word}\n" for n, word in enumerate("abcd"))
    assert pieces(corpus, write("h.ctm", late)) == ["c d", "a b"]
    assert pieces(corpus, write("h.ctm", late), costs="sclite") == ["b c d", "a"]


def test_a_word_between_turns_goes_with_its_sentence():
    corpus = turns_of("good morning", "thank you")
    assert pieces(corpus, {"call": "Good morning. Well, thank you."})[1] == "Well, thank you."
    assert pieces(corpus, {"call": "Good morning all. Thank you."})[1] == "Thank you."


@pytest.mark.parametrize("normalize", ["default", "whisper"])
def test_the_cut_knows_the_normalisers_spellings(normalize):
    corpus = turns_of("it cost twenty dollars", "Mister Lee paid", "<inaudible>", "colour")
    heard = ["It cost $20", "Mr. Lee paid", "", "color"]
    assert pieces(corpus, {"call": " ".join(heard)}, normalize=normalize) == heard


def test_text_without_spaces_is_cut_between_characters():
    corpus = turns_of("今天天气很好", "是的OK", "我们走吧")
    assert pieces(corpus, {"call": "今天天气真好。是的 OK我们走"}) == [
        "今天天气真好。",
        "是的 OK",
        "我们走",
    ]


def test_words_that_are_no_tokens_stay_in_their_recording():
    assert pieces(TWO_CALLS, {"call": "<unk> a b <unk>", "next": "<unk> c d"}) == [
        "<unk> a",
        "b <unk>",
        "<unk> c",
        "d",
    ]
    assert pieces(TWO_CALLS, {"call": "<unk>", "next": ""})[2:] == ["", ""]


def test_where_keeps_turns_after_the_cut():
    corpus = turns_of("go up", "stop now", speaker=["ana", "bo"])
    score = fairhear.score(corpus, hyp={"call": "go up stop now"}, where="speaker = 'bo'")
    assert (score.words, score.errors) == (2, 0)


def test_a_recording_without_output_is_missing_and_a_spare_one_is_listed():
    for hyp in ({"call": "a b", "other": "x"}, {"call": "a b", "other": "x", "next": None}):
        with pytest.raises(
            InputError, match="No hypothesis for 2 of 4 utterances: the turns of next"
        ):
            pieces(TWO_CALLS, hyp)
        left_out = fairhear.score(TWO_CALLS, hyp=hyp, missing="skip").ledger.rows["id"]
        assert left_out.to_list() == ["u", "v", "other"]


def test_a_blank_cell_for_a_recording_is_a_blank_for_each_turn(write):
    loaded = load_corpus(TWO_CALLS, hyp=write("h.csv", "id,hyp\ncall,a\nnext,\n"))
    assert loaded.blanks["id"].to_list() == ["u", "v"]


def test_words_in_an_untranscribed_turn_need_times_to_be_left_out(write):
    corpus = turns_of("go up", None, "stop", offset=[0.0, 2.0, 4.0], duration=2.0)
    segments = [{"start": 0, "end": 6, "text": "go up la la oh stop"}]
    file = write("call.json", json.dumps({"segments": segments}))
    assert load_corpus(corpus, hyp=file).table["hypothesis"].to_list() == [
        "go up",
        "la la",
        "oh stop",
    ]
    with pytest.raises(InputError, match="some are not transcribed, and there are no times"):
        pieces(corpus, {"call": "go up la la oh stop"})


def test_sclites_markup_in_the_turns(write):
    stm = write("r.stm", "call A ana 0 1 { a / the } door (um)\ncall A bo 1 2 the end\n")
    assert fairhear.score(stm, hyp={"call": "the door the end"}).errors == 0


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("h.stm", "call 1 x 3 9 c\ncall 1 x 0 3 a b\n"),
        ("h.csv", "call_id,start,end,text\ncall,3,9,c\ncall,0,3,a b\n"),
    ],
)
def test_a_recognisers_own_segments_are_cut_again(write, name, content):
    assert pieces(turns_of("a", "b c"), write(name, content)) == ["a", "b c"]


@pytest.mark.parametrize(("name", "column"), [("meeting", None), ("tape", "recording=tape")])
def test_the_recording_may_have_another_name_and_the_turns_no_ids(name, column):
    corpus = pl.DataFrame({name: [7, 7], "text": ["go up", "stop"]})
    assert pieces(corpus, {"7": "go up stop"}, column=column) == ["go up", "stop"]


def tokens(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()[1:]
    return [(cells[0].lower(), cells[1]) for line in lines if (cells := line.split("|"))[0]]


@needs_calls
@pytest.mark.parametrize(
    ("system", "errors"), [("amazon", 31_310), ("google", 32_944), ("microsoft", 35_069)]
)
def test_earnings21(system, errors):
    score = fairhear.score(EARNINGS / "references", hyp=EARNINGS / system, normalize="lower")
    ours = dict(score.table.group_by("speaker").agg(pl.sum("errors")).iter_rows())
    assert (score.words, len(ours), score.utterances, score.errors) == (178_411, 223, 1597, errors)
    theirs = Counter()
    for path in (EARNINGS / system).iterdir():
        words, speakers = zip(*tokens(EARNINGS / "references" / path.name), strict=True)
        heard = " ".join(word for word, _ in tokens(path))
        for step in jiwer.process_words(" ".join(words), heard).alignments[0]:
            before = [max(step.ref_start_idx - 1, 0)] * (step.hyp_end_idx - step.hyp_start_idx)
            places = range(step.ref_start_idx, step.ref_end_idx) or before
            wrong = () if step.type == "equal" else places
            theirs.update(f"{path.name.split('.')[0]}:{speakers[at]}" for at in wrong)
    assert sum(abs(ours[name] - theirs[name]) for name in ours) <= 0.02 * errors


def test_hypotheses_by_recording_never_clash_with_a_rows_id():
    numbered = pl.DataFrame({"recording_id": ["7", "7", "8", "8", "9"], "text": "a"})
    score = fairhear.score(numbered, hyp={"7": "a a", "8": "a a", "5": "b"}, missing="skip")
    assert (score.utterances, score.errors) == (4, 0)
    with pytest.raises(InputError, match="both for u and for the whole recording"):
        pieces(TWO_CALLS, {"call": "a b", "next": "c d", "u": "c"})


@pytest.mark.parametrize(
    ("speakers", "is_noted"), [("aabb", True), ("abab", False), ("abcd", False), ("aaaa", False)]
)
def test_turns_that_seem_sorted_by_speaker_are_noted(speakers, is_noted):
    notes = fairhear.score(turns_of(*"wxyz", speaker=list(speakers)), hyp={"call": "w"}).notes
    assert ("turns-sorted-by-speaker" in [note.code for note in notes]) == is_noted


@pytest.mark.parametrize(
    ("starts", "order"),
    [
        (["0:01", "0:09,5", "0:10", "1:00:00"], [2, 0, 3, 1]),
        ([None, 5, 9, 60], [0, 2, 3, 1]),
        ([1, 5, None, 60], [0, 1, 2, 3]),
    ],
)
def test_a_start_may_be_a_clock_time_and_a_blank_one_moves_no_turn(starts, order):
    texts = ["good morning", "thank you", "how are things", "all is well"]
    turns = pl.DataFrame({"recording_id": "call", "text": texts, "start": starts})[order]
    assert fairhear.score(turns, hyp={"call": " ".join(texts)}).errors == 0


def test_turns_under_a_name_for_ids_are_told_the_remedy():
    turns = pl.DataFrame({"file_id": "call", "text": ["good morning", "thank you"]})
    hyp = {"call": "good morning thank you"}
    with pytest.raises(fairhear.InputError, match="--column recording=NAME"):
        fairhear.score(turns, hyp=hyp)
    assert fairhear.score(turns, hyp=hyp, column="recording=file_id").errors == 0


def test_a_recording_that_is_missing_or_silent_is_named():
    turns = pl.DataFrame({"call_id": ["c1", "c1", "c2", "c2"], "text": ["a b", "c"] * 2})
    with pytest.raises(fairhear.InputError, match="2 of 4 utterances: the turns of c2"):
        fairhear.score(turns, hyp={"c1": "a b c"})
    notes = {note.code: note for note in fairhear.score(turns, hyp={"c1": "a", "c2": ""}).notes}
    assert "1 whole recording: c2." in notes["recordings-silent"]
    assert "c2" not in notes["recordings-silent"].shareable
