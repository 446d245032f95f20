import json
import random
from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
from support import CORPORA, needs_corpora, run_cli

import fairhear
from fairhear import InputError

CROWD = ["id=INPUT:audio", "text=OUTPUT:transcription", "transcriber=ASSIGNMENT:worker_id"]


def passes(**texts):
    rows = [(id_, f"t{n}", text) for id_, each in texts.items() for n, text in enumerate(each)]
    return pl.DataFrame(rows, schema=["id", "transcriber", "text"], orient="row")


def planted(cohort=0.5, rest=0.15, speakers=40, seed=0):
    """Ten utterances a speaker. The first quarter are children, whom people and machine mishear."""
    generator = random.Random(seed)
    rows = []
    for speaker in range(speakers):
        child = speaker < speakers // 4
        slip = cohort if child else rest
        for clip in range(10):
            heard = "go south" if generator.random() < slip else "go north"
            for person in "abc":
                text = f"go {person}x" if generator.random() < slip / 2 else "go north"
                group = "child" if child else "adult"
                rows.append((f"{speaker}-{clip}", person, text, f"s{speaker}", group, heard))
    names = ["id", "transcriber", "text", "speaker", "group", "hypothesis"]
    return pl.DataFrame(rows, schema=names, orient="row")


@needs_corpora
def test_crowdspeech_known_answers():
    columns = [part for column in CROWD for part in ("--column", column)]
    file = CORPORA / "crowdspeech/dev-clean-crowd.tsv.gz"
    done = run_cli("agreement", file, *columns, "--normalize", "none", "--json")
    result = json.loads(done.stdout)
    assert result["utterances"] == 2703
    assert result["pdr"] == pytest.approx(0.95904, abs=5e-6)
    assert result["patterns"] == {"3-0": 22, "2-1": 266, "1-1-1": 2415}
    assert result["transcribers_per_utterance"] == {"7": 2703}


def test_three_transcribers_follow_the_papers_formula():
    result = fairhear.agreement(passes(a="xxx", b="xxy", c="xyx", d="xyz"))
    assert result.shares == {"3-0": 0.25, "2-1": 0.5, "1-1-1": 0.25}
    assert result.pdr == pytest.approx(0.25 + 2 / 3 * 0.5)


def test_any_number_of_transcribers_against_enumeration():
    generator = random.Random(1)
    texts = {f"u{n}": generator.choices("xyz", k=generator.randint(1, 8)) for n in range(200)}
    result = fairhear.agreement(passes(**texts))
    compared = [each for each in texts.values() if len(each) > 1]
    rates = [np.mean([a != b for a, b in combinations(each, 2)]) for each in compared]
    assert result.pdr == pytest.approx(np.mean(rates))
    assert result.ledger.counts() == {"fewer than two transcripts": 200 - len(compared)}
    threes = [len(set(each[:3])) for each in texts.values() if len(each) > 2]
    assert result.shares["2-1"] == threes.count(2) / len(threes)
    majorities = [
        next((x for x in each if len(each) > 1 and 2 * each.count(x) > len(each)), None)
        for each in texts.values()
    ]
    assert result.transcripts["text"].to_list() == majorities


@pytest.mark.parametrize(
    ("texts", "pdr"),
    [
        (["Gate 47.", "gate forty seven"], 0),
        (["1250", "twelve fifty"], 0),
        (["1250", "one thousand two hundred fifty"], 0),
        (["air-tight", "airtight"], 0),
        (["1250", "1251"], 1),
        (["你 好", "你好"], 0),
        (["दिल", "दाल"], 1),
    ],
)
def test_transcripts_agree_where_score_finds_no_error(texts, pdr):
    assert fairhear.agreement(passes(a=texts)).pdr == pdr
    assert fairhear.agreement(passes(a=texts), normalize="none").pdr == 1


def test_the_majority_keeps_its_commonest_spelling():
    table = passes(a=["no", "gate forty seven", "Gate 47.", "Gate 47."], b=["Hi!", "hi", "ho"])
    assert fairhear.agreement(table).transcripts["text"].to_list() == ["Gate 47.", "Hi!"]


def test_nobody_outvotes_others_by_repeating():
    table = pl.concat([passes(a=["x", "y", "z", None]), passes(a=["y"])])
    result = fairhear.agreement(table)
    assert (result.pdr, result.outcomes["open"]) == (1, 1)
    assert result.ledger.rows["detail"].to_list() == ["transcriber t3", "transcriber t0"]


def test_a_planted_gap_shows_for_people_and_machine():
    table = planted()
    result = fairhear.agreement(table, cohort="\"group\" = 'child'").to_dict()
    (found,) = json.loads(json.dumps(result, allow_nan=False))["cohorts"]
    children, adults = (
        fairhear.agreement(table.filter(group=group)) for group in ("child", "adult")
    )
    assert found["pdr_increase"] == pytest.approx(children.pdr / adults.pdr - 1)
    assert found["wer_gap"] == pytest.approx(children.wer / adults.wer - 1)
    assert 0 < found["pdr_increase_interval"][0] < found["pdr_increase"]
    assert (found["speakers"], found["rest"]["speakers"]) == (10, 30)
    assert (found["verdict"], found["wer_verdict"]) == ("worse", "worse")


def test_metadata_and_hypotheses_from_other_tables():
    table = planted()
    expected = fairhear.agreement(table, by="group").to_dict()["cohorts"]
    assert [found["verdict"] for found in expected] == ["better", "worse"]
    bare = table["id", "transcriber", "text"]
    about = table["id", "speaker", "group", "hypothesis"].unique().sort("id")
    paths = about.with_columns(id="clips/" + pl.col("id") + ".wav")
    for others in (
        {"corpus": paths},
        {
            "corpus": about["id", "speaker"],
            "speakers": about["speaker", "group"],
            "hyp": about["id", "hypothesis"],
        },
    ):
        assert fairhear.agreement(bare, by="group", **others).to_dict()["cohorts"] == expected


def test_wer_keeps_the_utterances_without_a_majority():
    table = passes(a=["x y", "x y", "z"], b=["p q", "p r", "s t"])
    hyp = {"a": "x y", "b": "p q"}
    assert fairhear.agreement(table, hyp=hyp).wer == pytest.approx((0 + 1 + 2) / 3 / 4)
    references = pl.DataFrame({"id": ["a", "b"], "text": ["x y", "p q"]})
    result = fairhear.agreement(table, hyp=hyp, corpus=references)
    assert result.wer == 0
    assert result.transcripts["text", "source_text"].rows() == [("x y", "x y"), (None, "p q")]
    with pytest.raises(InputError, match="No hypothesis for 1 of 2"):
        fairhear.agreement(table, hyp={"a": "x y"})
    skipped = fairhear.agreement(table, hyp={"a": "x y"}, missing="skip")
    assert (skipped.utterances, skipped.ledger.counts()) == (2, {"no hypothesis": 1})


def test_two_speakers_get_no_verdict_and_unknowns_no_side():
    group = pl.col("speaker").replace_strict(
        {"s0": "rare", "s1": "Rare ", "s2": ""}, default="usual"
    )
    table = planted().with_columns(group=group)
    rare = fairhear.agreement(table, by="group").to_dict()["cohorts"][0]
    assert (rare["verdict"], rare["pdr_increase_interval"]) == ("too few speakers", None)
    assert (rare["speakers"], rare["rest"]["speakers"], rare["unknown_utterances"]) == (2, 37, 10)


@pytest.mark.parametrize(("slip", "extreme"), [(0.1, 0), (1.7, 1)])
def test_a_few_unanimous_utterances_prove_nothing(slip, extreme):
    text = pl.col("transcriber") if extreme else pl.lit("go north")
    few = pl.col("id").is_in(["0-0", "1-0", "2-0", "3-0"])
    table = planted(slip, slip).with_columns(
        text=pl.when(few).then(text).otherwise("text"), few=few
    )
    (found,) = fairhear.agreement(table.drop("hypothesis"), cohort="few").cohorts
    assert found.cohort.tally.pdr == extreme
    assert found.pdr_increase.judged.verdict == "no evidence"


def test_random_groups_seldom_get_a_verdict():
    table = planted(0.7, 0.1).drop("hypothesis")
    alarms = 0
    for seed in range(40):
        lots = np.random.default_rng(seed).permutation(40) % 4
        speakers = pl.DataFrame({"speaker": [f"s{n}" for n in range(40)], "lot": lots})
        found = fairhear.agreement(table, speakers=speakers, by="lot").to_dict()["cohorts"]
        alarms += any(one["verdict"] != "no evidence" for one in found)
    assert alarms <= 5


def test_length_is_named_as_another_explanation():
    longer = pl.when(group="child").then(pl.lit("please do ") + pl.col("text")).otherwise("text")
    result = fairhear.agreement(planted().with_columns(text=longer), by="group")
    assert any("group=child has 4.0 words an utterance" in note for note in result.notes)


def test_where_picks_transcribers_or_utterances():
    table = passes(a="xxy", b="xyy").with_columns(minutes=pl.int_range(6), room=pl.col("id"))
    assert fairhear.agreement(table, where="transcriber != 't2'").pdr == 0.5
    assert fairhear.agreement(table, where="room = 'a' AND minutes < 2").pdr == 0


def test_a_spreadsheet_with_paths_and_metadata_on_one_row(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Batch 3\nPath;Annotator;Transcript;Speaker;Age\n"
        "a.wav;007;NA;;\na.wav;7;NA;s1;7,5\nb.wav;007;;s2;30\nb.wav;7;yes;s2;30\n"
    )
    result = fairhear.agreement(tmp_path / "t.csv")
    assert result.transcripts["id", "speaker", "text", "Age"].rows() == [
        ("a.wav", "s1", "NA", 7.5),
        ("b.wav", "s2", None, 30),
    ]
    assert result.transcripts["audio"][0] == str(tmp_path / "a.wav")
    assert any("1 blank transcript" in note for note in result.notes)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (passes(a="xy").drop("transcriber"), {}, "--column transcriber=NAME"),
        (passes(a="xy").drop("id"), {}, "--column id=NAME"),
        (passes(a="xy").drop("text"), {}, "--column text=NAME"),
        (passes(a="xy").clear(), {}, "no rows"),
        (passes(a="x", b="y"), {}, "two transcripts to compare"),
        (passes(a=[None, None]), {}, "two transcripts to compare"),
        (passes(a="xyz").with_columns(transcriber=pl.lit("t")), {}, "most rows repeat"),
        (passes(a="xy").with_columns(transcriber=None), {}, "row 1 has no transcriber"),
        (passes(a="xy").with_columns(speaker="text"), {}, "speaker differs.*1 id: a"),
        (passes(a="xy").with_columns(mood="text"), {"by": "mood"}, "differs between the rows"),
        (passes(a="xy"), {"by": "accent"}, "no column 'accent'"),
        (passes(a="xy"), {"cohort": "id = 'A'"}, "nothing to compare"),
        (passes(a="xy"), {"corpus": pl.DataFrame({"id": ["z"]})}, "No id in"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.agreement(table, **options)


def test_the_summary_shows_the_papers_table(tmp_path):
    planted().write_csv(tmp_path / "t.csv")
    done = run_cli("agreement", tmp_path / "t.csv", "--by", "group")
    assert done.returncode == 0
    words = " ".join(done.stdout.split())
    assert "group=child speakers utterances 3-0 2-1 1-1-1 PDR words WER cohort 10 100" in words
    assert "): worse" in words


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["take 1-2", "take 12", "take one two"], "en"),
        (["£5", "5 lb", "five pounds"], "en"),
        (["2-500", "2500", "2 500"], "fr"),
    ],
)
def test_unlike_figures_do_not_agree_through_a_third_transcript(texts, language, order):
    result = fairhear.agreement(passes(a=[texts[at] for at in order]), language=language)
    assert result.shares["2-1"] == 1


def test_words_that_fit_two_figures_go_with_the_commoner():
    result = fairhear.agreement(passes(a=["1-2", "one two", "12", "12"]))
    assert (result.pdr, result.transcripts["text"].item()) == (0.5, "12")


def test_spellings_agree_through_a_third_transcript():
    table = passes(
        a=["air tight", "airtight", "air-tight"], b=["twelve fifty", "1,250", "1250", "1250."]
    )
    assert fairhear.agreement(table).pdr == 0


@pytest.mark.parametrize(
    ("column", "key", "cells"),
    [("text", "verdict", pl.col("transcriber") == "c"), ("hypothesis", "wer_verdict", True)],
)
def test_a_verdict_that_turns_on_blank_cells_waits_for_their_meaning(tmp_path, column, key, cells):
    is_blank = (pl.col("group") == "child") & (pl.col("id").str.tail(1) < "6") & cells
    table = planted(0.15).with_columns(pl.when(~is_blank).then(column))
    table.write_csv(path := tmp_path / "t.csv")
    with pytest.raises(InputError, match=r"group=adult turns on .* --blank silence"):
        fairhear.agreement(path, by="group")
    for blank, verdict in (("silence", "worse"), ("missing", "no evidence")):
        result = fairhear.agreement(path, by="group", blank=blank)
        assert result.to_dict()["cohorts"][1][key] == verdict


def test_blanks_that_decide_nothing_stop_nothing(tmp_path):
    table = planted().with_columns(
        pl.when(pl.col("id") != "20-0").then(pl.col("text", "hypothesis"))
    )
    table.write_csv(tmp_path / "t.csv")
    assert fairhear.agreement(tmp_path / "t.csv", by="group").cohorts[1].verdicts == ["worse"] * 3
    table.drop("hypothesis").write_csv(tmp_path / "t.csv")
    assert fairhear.agreement(tmp_path / "t.csv", by="group").cohorts[1].verdicts == ["worse"] * 2


def test_without_speakers_the_summary_says_so(capsys):
    result = fairhear.agreement(planted().drop("speaker"), by="group")
    result.summarise()
    summary = capsys.readouterr().out
    assert "no verdict, as speakers are not given" in summary
    assert "each need" not in summary
    assert result.overall.speakers == result.cohorts[0].cohort.speakers == 0


def test_copies_and_rows_without_a_speaker_add_no_speakers():
    table = planted().with_columns(pl.when(pl.col("speaker") != "s0").then("speaker"))
    copies = table.with_columns(("sp0.9-" + pl.col(name)).alias(name) for name in ("id", "speaker"))
    result = fairhear.agreement(pl.concat([table, copies]), by="group")
    assert (result.overall.speakers, result.cohorts[1].cohort.speakers) == (39, 9)


def test_a_recording_that_is_itself_the_cohort_gets_a_verdict():
    call = pl.col("speaker").str.slice(1).cast(int) // 10
    table = planted().with_columns(call_id=pl.format("call{}", call))
    assert fairhear.agreement(table, cohort="call_id = 'call0'").cohorts[0].verdicts[0] == "worse"
    assert fairhear.agreement(table, by="group").cohorts[1].verdicts[0] == "too few speakers"
