"""What stops a release, and what does not."""

import numpy as np
import polars as pl
import pytest
from simulated import corpus, harder, speakers
from support import CORPORA, needs_corpora

import fairhear
from fairhear import InputError
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.gate import Gate, Group
from fairhear.cohorts.gate.outcomes import Role
from fairhear.cohorts.units import Units
from fairhear.commands.compare.report import summarise
from fairhear.commands.compare.wording import widened_gaps

ACCENTS = ["US"] * 32 + ["Irish"] * 20 + ["Welsh"] * 5 + ["Manx"] * 2 + ["Cornish"]
PEOPLE = harder(
    speakers(60, accent=ACCENTS, gender=["f", "m"] * 30), pl.col("accent") == "Irish", 1.4
)
TEST = corpus(PEOPLE, each=40).drop("hypothesis", "confidence")


def system(everyone=0.75, seed=1, **accents):
    people = PEOPLE.with_columns(pl.col("rate") * everyone)
    for accent, factor in accents.items():
        people = harder(people, pl.col("accent") == accent, factor / everyone)
    return corpus(people, each=40, seed=seed)["id", "hypothesis"]


BASE = system(1, seed=0)


def judged(candidate, test=TEST, **options):
    return fairhear.compare(test, hyp=[BASE, candidate], **options).to_dict()["candidates"][0]


@pytest.mark.parametrize("options", [{}, {"by": "gender"}, {"cohort": "gender = 'f'"}])
def test_harm_to_a_group_that_nobody_named_is_found(options):
    found = judged(system(Welsh=2), **options)
    assert (found["werr"] > 0, found["verdict"]) == (True, "worse")
    assert found["blocked_by"] == ["accent=Welsh"]


def test_a_stray_among_numbers_does_not_keep_their_column_from_the_screen():
    ages = pl.col("speaker").rank("dense", descending=True).cast(pl.String).replace("60", "90+")
    test = TEST.drop("accent").with_columns(age=ages)
    assert "age<=12" in judged(system(0.5, Welsh=3, Manx=3, Cornish=3), test)["blocked_by"]


@pytest.mark.parametrize("column", ["sub_dialect", "conf_room", "customer"])
def test_a_label_is_screened_though_its_name_is_like_a_scores_or_an_ids(column):
    found = judged(system(Welsh=2), TEST.rename({"accent": column}))
    assert found["blocked_by"] == [f"{column}=Welsh"]


@pytest.mark.parametrize("options", [{}, {"by": "accent"}])
def test_a_label_that_only_some_have_is_set_against_the_blanks(options):
    test = TEST.with_columns(accent=pl.when(pl.col("accent") == "Welsh").then("accent"))
    assert judged(system(Welsh=2), test, **options)["blocked_by"] == ["accent=Welsh"]


def test_a_label_that_everyone_has_does_not_stop_the_others():
    test = TEST.with_columns(accent=pl.concat_list("accent", pl.lit("English")))
    assert judged(system(Welsh=2), test, by="accent")["blocked_by"] == ["accent=Welsh"]


def test_a_column_that_is_not_screened_is_named():
    result = fairhear.compare(TEST.with_columns(wer=pl.col("id").hash()), hyp=[BASE, system()])
    assert [note.code for note in result.notes] == ["columns-not-screened"]
    assert "wer looks like" in result.notes[0]


def test_harm_to_an_intersection_is_found():
    people = speakers(120, gender=["f", "m"] * 60, old=(["yes"] * 2 + ["no"] * 6) * 15)
    both = (pl.col("gender") == "f") & (pl.col("old") == "yes")
    new = harder(harder(people, ~both, 0.4), both, 1.7)
    hyp = [corpus(each, 30, seed)["id", "hypothesis"] for seed, each in enumerate((people, new))]
    result = fairhear.compare(corpus(people, 30).drop("hypothesis"), hyp=hyp)
    assert result.to_dict()["candidates"][0]["blocked_by"][-1] == "gender=f & old=yes"


def test_a_group_that_a_system_has_nothing_for_cannot_be_skipped():
    lacking = system().join(TEST.filter(accent="Welsh"), on="id", how="anti")
    with pytest.raises(InputError, match="200 rows of accent=Welsh"):
        judged(lacking, missing="skip")


def test_the_unlabelled_are_held_to_the_limit_on_wer():
    test = TEST.with_columns(accent=pl.when(pl.col("accent") != "Irish").then("accent"))
    found = judged(system(), test, by="accent", max_wer="15%")
    assert [each["name"] for each in found["over_limit"]] == ["unlabelled for accent"]
    with pytest.raises(InputError, match="--max-gap-rise 10"):
        judged(system(), max_gap_rise=10)


def test_people_in_a_column_that_was_named_stay_out_of_the_report(tmp_path):
    test = TEST.with_columns(email=pl.format("{}@example.org", "speaker"))
    fairhear.compare(test, hyp=[BASE, system()], by="email", out=tmp_path)
    assert "example.org" not in (tmp_path / "report.html").read_text()


def test_groups_too_small_to_judge_are_listed_and_do_not_block():
    found = judged(TEST.select("id", hypothesis="text"), by="accent")
    assert (found["verdict"], found["not_judged"]) == ("passed", ["accent=Cornish", "accent=Manx"])


@pytest.mark.parametrize(
    ("factor", "options"), [(6, {}), (6, {"by": "accent"}), (1.6, {"by": "accent"})]
)
def test_a_group_of_two_that_plainly_got_worse_blocks(factor, options):
    assert judged(system(0.5, Manx=factor), **options)["blocked_by"] == ["accent=Manx"]


def test_a_loop_of_the_baselines_does_not_hide_a_small_groups_collapse():
    is_cornish = pl.col("id").str.starts_with("who0059")
    loop = pl.when(pl.col("id") == "who0059-2360").then(pl.lit("la " * 150))
    base = BASE.with_columns(hypothesis=loop.otherwise("hypothesis"))
    mute = system(0.5).with_columns(hypothesis=pl.when(~is_cornish).then("hypothesis"))
    result = fairhear.compare(TEST, hyp=[base, mute], by="accent", missing="empty")
    assert result.to_dict()["candidates"][0]["blocked_by"] == ["accent=Cornish"]


def test_a_small_group_must_pass_if_it_is_named_as_a_cohort():
    assert judged(system(), cohort="accent = 'Manx'")["verdict"] == "inconclusive"


def test_a_group_large_enough_to_clear_the_margin_must():
    # Half of the Irish speakers get three more errors and half get six: just under 5%.
    row = pl.int_range(pl.len())
    spoilt = pl.when((row % 80 < 3) | (row % 80 >= 74)).then(pl.col("hypothesis") + " oh")
    slightly = BASE.with_columns(hypothesis=spoilt.otherwise("hypothesis"))
    mixed = pl.concat([system()[: 32 * 40], slightly[32 * 40 : 52 * 40], system()[52 * 40 :]])
    assert judged(mixed)["passed"]
    assert judged(mixed, by="accent")["blocked_by"] == ["accent=Irish"]


def test_everyone_and_the_unlabelled_are_gated():
    lost = pl.col("id") < "who0020"
    test = TEST.drop("accent").with_columns(gender=pl.when(~lost).then("gender"))
    mute = system().with_columns(hypothesis=pl.when(lost).then(pl.lit("")).otherwise("hypothesis"))
    assert judged(mute, test, by="gender")["blocked_by"] == ["everyone", "unlabelled for gender"]


def test_one_unlabelled_speaker_does_not_block_by_being_one():
    test = TEST.with_columns(gender=pl.when(pl.col("speaker") != "who0000").then("gender"))
    found = judged(system(), test, by="gender")
    assert (found["passed"], found["not_judged"]) == (True, ["unlabelled for gender"])


def test_nothing_passes_without_speakers():
    found = judged(system(0.3), TEST.drop("speaker"), by="accent")
    assert (found["verdict"], found["werr_interval"], found["werr"] > 0) == (
        "inconclusive",
        None,
        True,
    )


def test_speakers_of_two_calls_are_two_pieces_of_evidence():
    test = TEST.with_columns(recording_id=pl.when(pl.col("id") < "who0030").then(1).otherwise(2))
    found = judged(system(), test)
    assert (found["verdict"], found["overall"]["counted_in"]) == ("inconclusive", "recording")


def test_copies_do_not_narrow_an_interval():
    def tripled(table):
        names = pl.col("^(id|speaker)$")
        marks = ("", "sp0.9-", "sp1.1-")
        return pl.concat(table.with_columns((mark + names).name.keep()) for mark in marks)

    found = fairhear.compare(tripled(TEST), hyp=[tripled(BASE), tripled(system())]).candidates[0]
    assert found.overall.werr.interval == pytest.approx(judged(system())["werr_interval"])


def test_limits_on_a_gap_and_on_the_worst_cohort(capsys):
    lopsided = system(0.4, Irish=0.8)
    assert judged(lopsided)["passed"]
    fairhear.compare(TEST, hyp=[BASE, lopsided]).summarise()
    assert "The gap for accent=Irish widened" in capsys.readouterr().out
    for limit, figure in (({"max_gap_rise": "20%"}, "gap_rise"), ({"max_wer": 0.15}, "wer")):
        found = judged(lopsided, **limit)
        assert (found["verdict"], found["blocked_by"]) == ("over limit", ["accent=Irish"])
        assert found["over_limit"][0]["figure"] == figure
    assert judged(system(), max_gap_rise="20%", max_wer="25%")["passed"]


@pytest.mark.parametrize(
    ("irish", "others", "trend"),
    [(0.75, 1, "narrowed"), (1, 0.6, "widened"), (0.6, 2, "widened")],
)
def test_a_gap_closes_only_if_it_is_shown_to_narrow(irish, others, trend):
    found = judged(system(others, Irish=irish), cohort="accent = 'Irish'")
    assert (found["gap_trend"], found["levelled_down"], found["warnings"]) == (trend, None, [])
    assert found["gap_reduction"] <= 1


def test_widened_gaps_are_those_besides_the_first_cohorts():
    def widened(cohort):
        result = fairhear.compare(TEST, hyp=[BASE, system(0.4, Irish=0.8)], cohort=cohort)
        return " ".join(widened_gaps(result.candidates[0]))

    assert "accent=Irish widened" in widened("gender = 'f'")
    assert "Irish" not in widened("accent = 'Irish'")


def test_a_gap_that_shrinks_by_chance_has_not_closed():
    pairs = ([system(1, seed), system(1, seed + 1)] for seed in range(2, 42, 2))
    results = (fairhear.compare(TEST, hyp=hyp, cohort="accent = 'Irish'") for hyp in pairs)
    found = [result.to_dict()["candidates"][0] for result in results]
    shrunk = [each for each in found if each["gap_change"] < 0]
    assert len(shrunk) >= 3
    assert sum(bool(each["gap_trend"] or each["warnings"]) for each in shrunk) <= 2


def test_a_gate_that_turns_on_blanks_asks(tmp_path):
    BASE.with_columns(
        hypothesis=pl.when(pl.int_range(pl.len()) % 3 > 0).then("hypothesis")
    ).write_csv(tmp_path / "base.csv")
    hyp = [tmp_path / "base.csv", system(1.3)]
    with pytest.raises(InputError, match=r"800 blank outputs: it is 'passed'.*--blank"):
        fairhear.compare(TEST, hyp=hyp)
    verdicts = (
        fairhear.compare(TEST, hyp=hyp, blank=each).passed for each in ("silence", "missing")
    )
    assert list(verdicts) == [True, False]


def test_a_verdict_that_turns_on_a_loop_says_so():
    looping = pl.when(pl.col("id") == "who0000-0").then(pl.lit("la " * 900)).otherwise("hypothesis")
    found = judged(system().with_columns(hypothesis=looping))
    assert (found["verdict"], found["verdict_without_runaways"]) == ("inconclusive", "passed")
    assert "runaway" in found["warnings"][0]


def test_the_summary_of_nine_systems_fits_a_screen(capsys):
    test = TEST.with_columns(accent=pl.format("accent {}", pl.col("speaker").rank("dense") % 24))
    systems = {f"system {n}": system(0.6 + n / 10, seed=n) for n in range(9)}
    summarise(fairhear.compare(test.drop("gender"), hyp=systems, by="accent"))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 42
    assert sum(line.startswith("accent=") for line in lines) == 24


@needs_corpora
def test_parakeet_passes_against_whisper_small_by_accent():
    files = [CORPORA / "edacc" / f"{n}.jsonl.gz" for n in ("whisper-small", "parakeet-tdt-0.6b-v3")]
    assert fairhear.compare(files[0], hyp=files, by="accent").passed


def test_equal_systems_that_each_fail_on_some_calls_are_seldom_worse():
    random, calls = np.random.default_rng(0), np.repeat(np.arange(22), 4)
    names = {"id": "row", "speaker": "who"}
    people = pl.DataFrame({"recording_id": calls}).with_columns(
        pl.format(f"{name} {{}}", pl.row_index()).alias(role) for role, name in names.items()
    )
    units, words = Units.of(people), np.full(len(calls), 5000.0)
    groups = [Group(f"s={n}", pl.Series(calls % 9 == n), Role.SCREENED, ["s"]) for n in range(9)]

    def system(factor=1):
        luck = np.exp(0.05 * random.standard_t(2.5, 22))[calls]
        errors = random.poisson(600 * luck * np.where(calls % 9, 1, factor)).astype(float)
        return Measure(units, errors, words, words > 0)

    def is_worse(factor):
        return Gate(system(), groups, 0.05, 0).outcome("", system(factor)).verdict == "worse"

    assert sum(is_worse(1) for _ in range(200)) <= 4
    assert sum(is_worse(2) for _ in range(20)) >= 15
