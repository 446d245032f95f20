import json
import subprocess
import sys

import polars as pl
import pytest
from simulated import corpus, harder, named, speakers
from support import CORPORA, needs_corpora, run_cli

import fairhear
from fairhear import InputError

IRISH, IS_IRISH = "accent = 'Irish'", pl.col("accent") == "Irish"
PEOPLE = harder(speakers(60, accent=["Irish", "US", "US"] * 20), IS_IRISH, 2)
TEST = corpus(PEOPLE, each=40).drop("hypothesis", "confidence")


def system(bottom=1.0, top=1.0, seed=1):
    people = harder(harder(PEOPLE, IS_IRISH, bottom), ~IS_IRISH, top)
    return corpus(people, each=40, seed=seed)["id", "hypothesis"]


BASE, BETTER, LEVELLED = system(seed=0), system(0.6, 0.85), system(1.1, 1.6)


def test_the_figures_are_the_papers_formulas_over_what_score_gives():
    printed = fairhear.compare(TEST, hyp=[BASE, BETTER], cohort=IRISH).to_dict()
    (old_bottom, old_top), (bottom, top) = (
        [fairhear.score(TEST, hyp=hyp, where=side).wer for side in (IRISH, f"NOT {IRISH}")]
        for hyp in (BASE, BETTER)
    )
    keys = ("gap", "bottom_werr", "top_werr", "passed")
    assert [printed["baseline"][key] for key in keys] == [
        pytest.approx(old_bottom / old_top - 1),
        0,
        0,
        True,
    ]
    assert [printed["candidates"][0][key] for key in keys] == pytest.approx(
        [bottom / top - 1, 1 - bottom / old_bottom, 1 - top / old_top, True]
    )
    assert printed["candidates"][0]["gap_change_interval"][1] < 0


def test_each_candidate_gets_its_own_verdict():
    hyp = {
        "base": BASE,
        "better": BETTER,
        "same": BASE,
        "levelled": LEVELLED,
        "close": system(),
    }
    result = fairhear.compare(TEST, hyp=hyp, cohort=IRISH)
    assert [each.verdict for each in result.candidates] == [
        "passed",
        "passed",
        "worse",
        "inconclusive",
    ]
    assert not result.passed


def test_a_better_average_does_not_excuse_a_cohort():
    hyp = [BASE, system(1.25, 0.3)]
    assert fairhear.compare(TEST, hyp=hyp, cohort=IRISH).candidates[0].verdict == "worse"
    assert fairhear.compare(TEST, hyp=hyp).candidates[0].verdict == "worse"
    ungrouped = fairhear.compare(TEST.drop("accent"), hyp=hyp)
    assert (ungrouped.passed, ungrouped.to_dict()["candidates"][0]["gap"]) == (True, None)
    assert "no cohort and no label" in ungrouped.notes[-1]
    assert not fairhear.compare(TEST, hyp=hyp, by="Accent").passed


@pytest.mark.parametrize(("margin", "passed"), [("50%", True), (0.05, False), (0, False)])
def test_the_margin_is_the_loss_that_is_tolerated(margin, passed):
    result = fairhear.compare(TEST, hyp=[BASE, system(1.2, 1.2)], cohort=IRISH, margin=margin)
    assert result.passed is passed


@pytest.mark.parametrize("people", [2, 6, 9])
@pytest.mark.parametrize("hypothesis", ["hypothesis", "text"])
def test_a_tiny_test_set_proves_nothing_even_for_a_flawless_system(people, hypothesis):
    tiny = corpus(PEOPLE[:people], each=1)
    new = tiny.select("id", hypothesis=hypothesis)
    assert (
        fairhear.compare(tiny, hyp=[tiny, new], cohort=IRISH).candidates[0].verdict
        == "inconclusive"
    )


def test_a_flawless_baseline_has_no_werr_but_can_be_fallen_short_of():
    perfect = TEST.select("id", hypothesis="text")
    result = fairhear.compare(TEST, hyp=[perfect, perfect, BASE], cohort=IRISH)
    assert [(each.top_werr, each.verdict) for each in result.candidates] == [
        (None, "inconclusive"),
        (None, "worse"),
    ]
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("cohort", "bottom", "top", "warning"),
    [
        (IRISH, 1.1, 1.6, "only because everyone else got worse"),
        (IRISH, 0.9, 1.5, "mostly because everyone else got worse"),
        ("accent = 'US'", 1.1, 1.6, "only because the cohort itself"),
        (IRISH, 0.6, 1.1, None),
        (IRISH, 1.6, 1.1, None),
    ],
)
def test_a_gap_that_closes_from_the_top_is_called_out(cohort, bottom, top, warning):
    found = fairhear.compare(TEST, hyp=[BASE, system(bottom, top)], cohort=cohort).candidates[0]
    assert [warning in line for line in found.warnings] == ([True] if warning else [])


def test_every_cohort_is_gated_and_the_first_gives_the_keys():
    few = "speaker IN ('who0001', 'who0002')"
    result = fairhear.compare(TEST, hyp=[BASE, BETTER], cohort=[IRISH, few]).to_dict()
    found = result["candidates"][0]
    assert [cohort["passed"] for cohort in found["cohorts"]] == [True, False]
    assert (found["passed"], found["gap"]) == (False, found["cohorts"][0]["gap"])


def test_unlabelled_speakers_are_on_neither_side_and_are_gated():
    unknown = pl.col("id") < "who0009"
    test = TEST.with_columns(accent=pl.when(~unknown).then("accent"))
    mute = BETTER.with_columns(hypothesis=pl.when(unknown).then(pl.lit("")).otherwise("hypothesis"))
    result = fairhear.compare(test, hyp=[BASE, BETTER, mute], cohort=IRISH)
    kind, muted = result.candidates
    assert (kind.cohorts, result.cohorts[0].unknown_speakers) == (muted.cohorts, 9)
    assert (kind.verdict, muted.verdict) == ("passed", "worse")
    assert f"unlabelled for {IRISH}" in muted.to_dict()["blocked_by"]


def test_skipping_keeps_the_systems_paired_whatever_the_order_of_rows():
    hyp = {"old": BASE[100:].reverse(), "new": BETTER[:-50]}
    with pytest.raises(InputError, match="old: No hypothesis for 100"):
        fairhear.compare(TEST, hyp=hyp, cohort=IRISH)
    skipped = fairhear.compare(TEST, hyp=hyp, cohort=IRISH, missing="skip")
    trimmed = fairhear.compare(TEST[100:-50], hyp=hyp, cohort=IRISH)
    assert skipped.table.equals(trimmed.table)
    for ours, theirs in zip(skipped.candidates[0].gated, trimmed.candidates[0].gated, strict=True):
        assert ours.werr.interval == pytest.approx(theirs.werr.interval)
    lost = {"bottom": {"no hypothesis": 40}, "top": {"no hypothesis": 110}}
    assert skipped.cohorts[0].left_out == lost
    assert fairhear.compare(TEST, hyp=hyp, missing="empty").utterances == TEST.height


def test_a_number_read_two_ways_costs_neither_system():
    def with_number(table, column, words):
        return table.with_columns(pl.format("{} {}", column, pl.lit(words)).alias(column))

    hyp = [with_number(BASE, "hypothesis", w) for w in ("twelve fifty", "twelve hundred fifty")]
    test = with_number(TEST, "text", "1250")
    result = fairhear.compare(test, hyp=hyp)
    assert [each.overall.wer for each in result.systems] == [
        fairhear.score(test, hyp=each).wer for each in hyp
    ]
    assert result.baseline.overall.errors == result.candidates[0].overall.errors
    assert any("differs between the systems" in note for note in result.notes)


def test_the_speakers_that_a_cohort_was_found_on_are_flagged(tmp_path):
    audit = fairhear.audit(corpus(PEOPLE[:24]), out=tmp_path)
    result = fairhear.compare(
        TEST, hyp=[BASE, BETTER], cohort=tmp_path / named(audit, "accent=Irish").file
    )
    assert result.to_dict()["cohorts"][0]["seen_before"] == 24
    assert "regression to the mean" in result.notes[0]


def test_files_are_told_apart_and_may_name_their_columns_differently(tmp_path):
    files = [tmp_path / "a" / "hyp.csv", tmp_path / "b" / "hyp.csv"]
    for file, table in zip(files, (BASE, BETTER.rename({"hypothesis": "heard"})), strict=True):
        file.parent.mkdir()
        table.write_csv(file)
    result = fairhear.compare(TEST, hyp=[*files, files[0]], column=["hypothesis=heard"])
    assert [each.name for each in result.systems] == [
        "a/hyp.csv (baseline)",
        "b/hyp.csv",
        "a/hyp.csv (candidate 2)",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hyp": [BASE]}, "twice or more"),
        ({"cohort": "accent = 'Welsh'"}, "No scored words are in the cohort"),
        ({"cohort": "accent <> 'Welsh'"}, "No scored words are outside"),
        ({"margin": 5}, "--margin 5"),
        ({"margin": -0.1}, "--margin -0.1"),
        ({"margin": ""}, "--margin"),
        ({"where": "hypothesis LIKE 'wrong%'"}, "cannot be paired"),
        ({"cohort": "hypothesis LIKE 'wrong%'"}, "not there"),
        ({"hyp": [BASE[:9], BETTER[9:]], "missing": "skip"}, "from every system"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(options, message):
    with pytest.raises(InputError, match=message):
        fairhear.compare(TEST, **{"hyp": [BASE, BETTER], **options})


def test_the_report_keeps_labels_as_text_and_names_nobody(tmp_path):
    test = TEST.with_columns(pl.col("accent").replace("Irish", "<script>"))
    options = {"by": "accent", "cohort": "speaker < 'who0010'", "out": tmp_path}
    result = fairhear.compare(test, hyp=[BASE, BETTER, LEVELLED], **options)
    page = (tmp_path / "report.html").read_text()
    assert ("<script>" in page, "&lt;script&gt;" in page, "who0" in page) == (False, True, False)
    assert "only because everyone else got worse" in page
    assert json.loads((tmp_path / "result.json").read_text()) == result.to_dict()
    counts = pl.read_parquet(tmp_path / "utterances.parquet").filter(system="baseline")
    assert counts["errors"].sum() == result.baseline.overall.errors


def test_the_exit_status_is_the_gate(tmp_path):
    for name, table in {"test": TEST, "base": BASE, "good": BETTER, "bad": LEVELLED}.items():
        table.write_csv(tmp_path / f"{name}.csv")
    words = ["compare", "test.csv", "--cohort", IRISH, "--hyp", "base.csv", "--hyp"]
    good = run_cli(*words, "good.csv", "--json", cwd=tmp_path)
    assert (good.returncode, json.loads(good.stdout)["passed"]) == (0, True)
    bad = run_cli(*words, "bad.csv", cwd=tmp_path)
    assert (bad.returncode, bad.stdout.splitlines()[0]) == (1, "Against base.csv, bad.csv: worse.")


def test_work_on_transcripts_needs_no_torch():
    modules = ", ".join(
        f"fairhear.commands.{name}.run" for name in ("compare", "rebalance", "classify")
    )
    program = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@needs_corpora
def test_real_systems_on_edacc():
    names = ("whisper-large-v3-turbo", "parakeet-tdt-0.6b-v3", "whisper-small")
    files = [CORPORA / "edacc" / f"{name}.jsonl.gz" for name in names]
    result = fairhear.compare(files[0], hyp=files, cohort="accent = 'Nigerian English'")
    assert [each.verdict for each in result.candidates] == ["passed", "worse"]
