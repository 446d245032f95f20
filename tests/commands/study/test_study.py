"""Whole studies: the committed short one, and others on tones whose answer is known."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from support import ROOT, run_cli
from tiny_models import save_model
from tone_speech import tone_corpus

import fairhear

DIALECTS = """
cohort = "age <= 8"
seeds = [0]
data = { train = "train.csv", validation = "dev.csv", pool = "pool.csv", test = "test.csv" }
train = { updates = 200, batch_seconds = 6, warp = 0, mask = 0, dropout = 0 }

[[arm]]
name = "E0"

[[arm]]
name = "E3"
rebalance = { share = "30%" }
cohort_input = true
"""
EVERY_STEP = """
seeds = [0]
data = { train = "train.parquet", test = "test.parquet" }
discover = { voice_share = "33%" }
split = { validation = "20%", pool = "40%", cut_to = "15%" }
train = { model = "BASE", updates = 1, trainable_layers = 1 }
teacher = { model = "BASE", min_confidence = 0, check = true, train = { updates = 1 } }
value = { model = "BASE", labels = "tokens", figures = false }
arm = [
    { name = "all" },
    { name = "ranked", rebalance = { hours = 0.002 }, ranked = true, classified = true },
    { name = "anyone", rebalance = { anyone = true }, same_hours_as = "ranked" },
    { name = "too much", rebalance = { hours = 1, pool = false } },
    { name = "short", rebalance = { anyone = true }, same_hours_as = "too much" },
    { name = "told", cohort_input = true, told = "classifier" },
    { name = "random", sample = "50%" },
    { name = "selected", select = "50%", valued_by = "all" },
    { name = "cleaned", corrupt = "20%", drop_suspects = "20%" },
]
"""
pytestmark = pytest.mark.slow  # each trains models
IS_YOUNG, NUMBER = pl.col("age") <= 8, pl.col("speaker").str.strip_prefix("s").cast(int)


def test_the_short_study_runs_from_the_command_line(tmp_path):
    done = run_cli("study", ROOT / "studies" / "minute.toml", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "(7 speakers, against 48), 3 seeds" in done.stdout
    baseline, copies = json.loads((tmp_path / "result.json").read_text())["arms"]
    assert [run["updates"] for run in baseline["runs"] + copies["runs"]] == [100] * 6
    assert baseline["share"] < 0.15
    assert copies["share"] == pytest.approx(0.3, abs=0.01)
    low, high = copies["bottom_werr_interval"]
    assert low < copies["bottom_werr"] < high
    assert "copies" in (tmp_path / "report.html").read_text()


@pytest.fixture(scope="module")
def dialects(tmp_path_factory):
    """The young swap two words, and only the pool has more than one of them."""
    folder = tmp_path_factory.mktemp("dialects")
    rows = tone_corpus(folder / "audio", speakers=39, swapped=True)
    is_pooled = IS_YOUNG & NUMBER.is_between(1, 17)
    rows.filter(NUMBER < 18, ~is_pooled).write_csv(folder / "train.csv")
    rows.filter(is_pooled).rename({"text": "hypothesis"}).write_csv(folder / "pool.csv")
    rows.filter(NUMBER.is_between(18, 20)).write_csv(folder / "dev.csv")
    rows.filter(NUMBER > 20).write_csv(folder / "test.csv")
    (folder / "study.toml").write_text(DIALECTS)
    return folder, fairhear.study(folder / "study.toml", out=folder / "out")


def test_a_planted_gap_is_closed(dialects):
    baseline, mended = dialects[1].to_dict()["arms"]
    assert baseline["bottom_wer"] > 0.3
    assert max(mended["bottom_wer"], mended["top_wer"]) < 0.1
    assert mended["bottom_werr_interval"][0] > 0.2
    assert mended["share"] == pytest.approx(0.3, abs=0.01)
    assert any("one seed" in note for note in dialects[1].notes)


def test_tuning_hears_no_test_speaker_and_trains_nothing_again(dialects, monkeypatch):
    folder, first = dialects
    monkeypatch.setattr("fairhear.training.session.run_training", None)
    options = {"models": folder / "out" / "models", "baseline": "E3"}
    tuned = fairhear.study(folder / "study.toml", tune=True, **options)
    assert set(tuned.hypotheses["speaker"]) == {"s18", "s19", "s20"}
    assert set(tuned.hypotheses["speaker"]).isdisjoint(first.hypotheses["speaker"])
    assert [arm["name"] for arm in tuned.to_dict()["arms"]] == ["E3", "E0"]
    assert "validation speakers" in tuned.notes[0]


def test_a_stopped_study_trains_what_is_missing_and_ends_the_same(dialects):
    folder, first = dialects
    kept, lost = (Path(run.model) for run in first.runs)
    written = (kept / "model.safetensors").stat().st_mtime_ns
    shutil.rmtree(lost)
    assert fairhear.study(folder / "study.toml", out=folder / "out").to_dict() == first.to_dict()
    assert (kept / "model.safetensors").stat().st_mtime_ns == written


@pytest.fixture(scope="module")
def every_step(tmp_path_factory):
    """An untrained model. The young have voices of their own, and a lower confidence."""
    folder = tmp_path_factory.mktemp("steps")
    noise = (pl.int_range(pl.len()) * 37 % 11) / 100
    rows = tone_corpus(folder / "audio", speakers=48, each=2).with_columns(
        embedding=pl.concat_list(IS_YOUNG + noise, 1 - noise),
        confidence=0.85 - 0.4 * IS_YOUNG + noise,
    )
    rows.filter(NUMBER < 39).write_parquet(folder / "train.parquet")
    rows.filter(NUMBER >= 39).write_parquet(folder / "test.parquet")
    base = save_model(folder / "base", "Wav2Vec2ForCTC")
    (folder / "study.toml").write_text(EVERY_STEP.replace("BASE", str(base)))
    return fairhear.study(folder / "study.toml")


def test_a_discovered_cohort_labels_speakers_that_it_never_saw(every_step):
    bottom = every_step.hypotheses.filter("study_cohort")
    assert set(bottom["speaker"]) == {"s39", "s42", "s45"}
    assert every_step.comparison.cohorts[0].seen_before == 0


def test_each_arm_trains_on_the_hours_that_it_names(every_step):
    hours = {run.arm: run.hours for run in every_step.runs}
    clip = 1.1 / 3600
    for arm in ("ranked", "anyone"):
        assert hours[arm] == pytest.approx(hours["all"] + 0.002, abs=2 * clip)
    for arm in ("random", "selected"):
        assert hours[arm] == pytest.approx(hours["all"] / 2, abs=clip)
    assert hours["cleaned"] == pytest.approx(0.8 * hours["all"], rel=0.15)
    assert every_step.mean("ranked", "share") > every_step.mean("anyone", "share")
    assert 0 <= every_step.runs_of("cleaned")[0].details["planted_errors_dropped"] <= 1


def test_a_control_that_fell_short_and_a_useless_teacher_are_reported(every_step):
    notes = "\n".join(every_step.notes)
    assert "short fell short" in notes
    assert "anyone fell short" not in notes
    assert "The teacher fails its check with seed 0" in notes
    assert every_step.runs_of("ranked")[0].details["teacher_wer"] >= 1
