"""Evidence is counted in people, and in the recordings or areas that a label belongs to."""

import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, named, of_source, speakers, with_voices

import fairhear
from fairhear import InputError
from fairhear.cohorts.units import Units

IS_IRISH = pl.col("accent") == "Irish"
TABLE = corpus(harder(speakers(24, accent=["Irish", "US", "US"] * 8), IS_IRISH, 2))
TIDY = named(fairhear.audit(TABLE), "accent=Irish")


def judged(cohort):
    return cohort.speakers, cohort.verdict, cohort.p_value, *cohort.gap_interval


@pytest.mark.parametrize("name", ["participant", "user_id", "Talker", "callerId", "speaker_label"])
def test_the_usual_names_of_a_speaker_column(name):
    found = named(fairhear.audit(TABLE.rename({"speaker": name})), "accent=Irish")
    assert judged(found) == judged(TIDY)


def test_a_less_usual_name_yields_to_the_usual_one():
    found = named(fairhear.audit(TABLE.with_columns(user_id=pl.lit("us"))), "accent=Irish")
    assert judged(found) == judged(TIDY)


@pytest.mark.parametrize("table", [TABLE.drop("speaker"), TABLE.rename({"speaker": "mouth"})])
def test_without_speakers_there_are_figures_and_no_verdict(table, tmp_path):
    result = fairhear.audit(table, out=tmp_path)
    found = named(result, "accent=Irish")
    assert (found.gap, found.gap_interval, found.p_value) == (pytest.approx(TIDY.gap), None, None)
    assert (result.judged, result.totals.speakers, result.gini) == ([], 0, None)
    assert "--column speaker=NAME" in result.notes[0]
    assert "who0" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("column", ["id", "utt_id", None])
def test_each_row_can_be_declared_another_person(column):
    rows = TABLE.group_by("speaker", maintain_order=True).first().drop("speaker")
    rows = rows.rename({"id": column}) if column else rows.drop("id")
    result = fairhear.audit(fairhear.read(rows, column=["speaker=id"]))
    assert (result.totals.speakers, len(result.judged), result.notes) == (24, 2, ())


def test_a_speaker_may_have_the_id_of_one_of_their_rows():
    numbered = TABLE.with_columns(pl.col("speaker").rank("dense"), id=pl.int_range(1, pl.len() + 1))
    result = fairhear.audit(numbered)
    assert (result.totals.speakers, result.notes) == (24, ())


@pytest.mark.parametrize("word", ["None", "unknown", "NULL", "n/a", "<unk>", "-1"])
def test_a_word_for_nobody_is_a_blank(word):
    def with_first(value):
        is_first = pl.col("speaker") < "who0006"
        speaker = pl.when(is_first).then(pl.lit(value, pl.String)).otherwise("speaker")
        return named(fairhear.audit(TABLE.with_columns(speaker=speaker)), "accent=Irish")

    assert judged(with_first(word)) == judged(with_first(None))
    assert (with_first(word).speakers, with_first(word).gap) == (6, pytest.approx(TIDY.gap))


def test_rows_without_a_speaker_are_no_evidence():
    table = TABLE.with_columns(speaker=pl.when(~IS_IRISH).then("speaker"))
    assert fairhear.audit(table).judged == []


@pytest.mark.parametrize(
    ("ids", "who", "uniq"),
    [
        (["sp0.9-{}", "sp1.1-{}"], ["sp0.9-{}", "sp1.1-{}"], False),
        (["{}_sp0.9", "{}_tp1.1"], ["{}_sp0.9", "{}"], False),
        (["{}-copy1", "rev1-{}-reverb"], ["{}", "rev1-{}"], False),
        (["slow {}", "fast {}"], ["a {}", "b {}"], True),
    ],
)
def test_copies_add_no_evidence(ids, who, uniq):
    table = TABLE.with_columns(uniq="id") if uniq else TABLE
    copies = (
        table.with_columns(id=pl.format(name, "id"), speaker=pl.format(speaker, "speaker"))
        for name, speaker in zip(ids, who, strict=True)
    )
    found = named(fairhear.audit(pl.concat([table, *copies])), "accent=Irish")
    assert (found.speakers, found.verdict) == (TIDY.speakers, TIDY.verdict)
    assert found.gap_interval == pytest.approx(TIDY.gap_interval)


def calls(count, seed=0, **metadata):
    """Eight speakers to a call. Calls differ, and nothing else does."""
    call = np.arange(8 * count) // 8
    luck = np.random.default_rng([seed, 7]).lognormal(0, 0.5, count)[call]
    people = speakers(8 * count, seed, recording_id=[f"call{n}" for n in call], **metadata)
    return people.with_columns(pl.col("rate") * luck)


@pytest.mark.parametrize(
    "name", ["recording_id", "call_id", "Meeting", "audio", "callid", "session"]
)
def test_one_call_is_not_eight_speakers(name):
    people = calls(6, sector=["mining"] * 8 + ["retail"] * 40)
    table = corpus(harder(people, pl.col("sector") == "mining", 4)).rename({"recording_id": name})
    result = fairhear.audit(table, voices=False)
    found = named(result, "sector=mining")
    assert (result.judged, found.counted_in, found.units) == ([], "recording", 1)


def test_the_column_of_recordings_can_be_named():
    people = calls(6, sector=["mining"] * 8 + ["retail"] * 40).rename({"recording_id": "firm"})
    result = fairhear.audit(corpus(people), by="sector", column=["recording=firm"])
    assert (result.judged, result.cohorts[0].counted_in) == ([], "recording")


def test_speakers_numbered_anew_in_each_call_are_other_people():
    table = corpus(calls(12, age=np.random.default_rng(0).integers(18, 80, 96)))
    anew = table.with_columns(speaker=pl.format("spk_{}", pl.col("speaker").rank("dense") % 8))
    result = fairhear.audit(anew)
    assert (result.totals.speakers, result.notes[0].code) == (96, "speakers-by-recording")
    assert result.settings["by"] == ["age"]


@pytest.mark.parametrize(
    ("column", "casts", "people"),
    [
        ("call_id", ["01", "012", "0123"], 9),
        ("call_id", ["12", "13", "14"], 4),
        ("session_id", ["123", "123", "123"], 3),
    ],
)
def test_numbers_alone_show_whether_they_start_again(column, casts, people):
    rows = [(f"u{n}{who}", who, f"c{n}") for n, cast in enumerate(casts) for who in cast]
    assert (
        Units.of(pl.DataFrame(rows, ["id", "speaker", column], orient="row")).speakers.count
        == people
    )


def test_a_speakers_number_is_not_a_speed():
    table = TABLE.with_columns(speaker=pl.format("us_sp{}", pl.col("speaker").rank("dense")))
    assert fairhear.audit(table).totals.speakers == 24


def test_labels_of_whole_calls_raise_few_false_alarms():
    def alarms(*dropped):
        tables = (
            corpus(calls(12, seed, site=["a"] * 48 + ["b"] * 48), 4, seed) for seed in range(40)
        )
        return sum(bool(fairhear.audit(table.drop(dropped), by="site").worse) for table in tables)

    assert alarms() <= 5 < 12 <= alarms("recording_id")


def test_a_label_of_speakers_is_judged_on_speakers_however_few_the_calls():
    people = harder(calls(2, gender=["f", "m"] * 8), pl.col("gender") == "f", 4)
    found = fairhear.audit(corpus(people)).cohorts[0]
    assert (found.name, found.verdict, found.counted_in) == ("gender=f", "worse", "speaker")


def test_a_call_that_is_asked_about_is_judged():
    people = harder(calls(3), pl.col("recording_id") == "call1", 6)
    result = fairhear.audit(corpus(people), cohort="recording_id = 'call1'")
    assert result.cohorts[0].verdict == "worse"


def test_a_search_holds_out_whole_recordings():
    people = calls(12, age=np.random.default_rng(0).integers(5, 80, 96))
    table = corpus(harder(people, pl.col("age") < 30, 3))
    measured = of_source(fairhear.audit(table), "slice")[0].member.is_not_null()
    share = table.with_columns(measured=measured).group_by("recording_id").agg(pl.mean("measured"))
    assert share["measured"].sort().to_list() == [0] * 6 + [1] * 6


def test_voices_that_only_tell_the_call_find_nothing():
    def is_alarm(seed):
        people = with_voices(calls(12, seed), informative=False, seed=seed)
        rooms = np.repeat(np.random.default_rng(seed).normal(0, 3, (12, 16)), 8, axis=0)
        voices = pl.Series((people["embedding"].to_numpy() + rooms).astype(np.float32))
        return bool(fairhear.audit(corpus(people.with_columns(embedding=voices), 4, seed)).worse)

    assert sum(map(is_alarm, range(10))) <= 1


def test_a_verdict_that_a_loop_hides_is_told(capsys):
    looping = (
        pl.when(pl.col("id") == "who0001-12").then(pl.lit("la " * 440)).otherwise("hypothesis")
    )
    result = fairhear.audit(TABLE.with_columns(hypothesis=looping))
    found = named(result, "accent=Irish")
    assert (found.verdict, found.verdict_without_runaways) == ("no evidence", "worse")
    assert "turns on a few runaway outputs" in result._repr_html_()
    assert TIDY.verdict_without_runaways is None


def test_an_audit_asks_what_blanks_mean_only_if_a_verdict_turns_on_them(tmp_path):
    def with_blanks(rows):
        even = corpus(speakers(24, accent=["Irish", "US", "US"] * 8))
        even.with_columns(text=pl.when(~rows).then("text")).write_csv(tmp_path / "rows.csv")
        return tmp_path / "rows.csv"

    file = with_blanks(IS_IRISH & (pl.int_range(pl.len()) % 3 == 0))
    with pytest.raises(InputError, match=r"accent=Irish turns on 32 blank references.*--blank"):
        fairhear.audit(file)
    assert [len(fairhear.audit(file, blank=each).worse) for each in ("silence", "missing")] == [
        1,
        0,
    ]
    assert not fairhear.audit(with_blanks(pl.col("id") == "who0000-0")).worse
