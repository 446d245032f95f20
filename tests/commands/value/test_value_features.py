"""`fairhear.value` on features with planted answers. No model runs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score
from toy_frames import RUN, STEP, arrays_of, toy_corpus

import fairhear
from fairhear import InputError
from fairhear.valuation.frames.feature_files import NO_FEATURES
from fairhear.valuation.priority import ordering
from fairhear.valuation.removal_curves import BEST_FIRST, BY_PRIORITY, RANDOM

WRONG = (3, 17, 30, 44, 58, 70)
FAR = "accent = 'far'"


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return toy_corpus(tmp_path_factory.mktemp("grids"), wrong=WRONG, shifted=(0, 5, 10))


@pytest.fixture(scope="module")
def reported(toy, tmp_path_factory):
    table, given = toy
    out = tmp_path_factory.mktemp("out")
    return fairhear.value(table, for_cohort=FAR, review="15%", out=out, **given), out


def test_values_for_a_cohort_are_those_against_its_frames_alone(toy):
    table, given = toy
    train, valid = table[:48], table[48:]
    result = fairhear.value(train, validation=valid, for_cohort=FAR, k=4, **given)
    ours = arrays_of(result, given["features"])
    for column, rows in (
        ("value", valid),
        ("cohort_value", valid.filter(accent="far")),
        ("rest_value", valid.filter(accent="near")),
    ):
        theirs = arrays_of(fairhear.value(rows, validation=train, **given), given["features"])
        expected = fairhear.knn_shapley(*ours, *theirs, k=4)
        np.testing.assert_allclose(result.frames[column], expected, atol=1e-12)
        np.testing.assert_allclose(result.utterances[column], expected.reshape(48, -1).sum(1))
    means = result.utterances.group_by("in_cohort").agg(pl.mean("cohort_value")).sort("in_cohort")
    assert means["cohort_value"][1] > 10 * means["cohort_value"][0]


def test_a_small_cohort_gets_half_of_a_sample_and_weights_undo_that(toy):
    table, given = toy
    whole, sample = (
        fairhear.value(table, for_cohort=FAR, validation_frames=most, **given)
        for most in (None, 2000)
    )
    checks = sample.checks
    assert checks["in_cohort"].sum() == 1000
    assert np.average(checks["in_cohort"], weights=checks["weight"]) == pytest.approx(0.25)
    assert np.corrcoef(whole.utterances["value"], sample.utterances["value"])[0, 1] > 0.9


def test_wrong_labels_lead_the_list_with_their_span_and_word(toy, reported):
    result, out = reported
    planted = toy[0]["id"].gather(WRONG)
    head = result.review.head(len(WRONG))
    assert set(head["id"]) == set(planted)
    assert head["word"].str.starts_with("w3").all()
    assert (head["start"] >= 3 * RUN * STEP - 1e-6).all()
    assert (head["end"] <= 4 * RUN * STEP + 1e-6).all()
    assert pl.read_csv(out / "review.csv")["id"].equals(result.review["id"])
    far = next(each for each in result.burdens if each.rule.name == "accent=far")
    listed = toy[0].join(result.review, on="id").filter(accent="far").height
    assert (far.utterances, far.listed, far.listed + far.rest_listed) == (18, listed, 11)


def test_a_speaker_whose_every_transcript_is_wrong_is_not_excused(tmp_path):
    table, given = toy_corpus(tmp_path, wrong=range(6))
    suspicion = fairhear.value(table, **given).utterances["suspicion"]
    assert average_precision_score(np.arange(table.height) < 6, suspicion) > 0.95


def test_the_order_of_the_rows_plays_no_part(toy):
    table, given = toy
    options = {"validation_frames": 1500, "for_cohort": FAR, **given}
    first = fairhear.value(table, **options).utterances
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    second = fairhear.value(shuffled, **options).utterances
    assert second["id"].equals(shuffled["id"])
    assert second.sort("id").equals(first)


def test_utterances_as_players_share_the_accuracy_of_one_neighbour(toy):
    table, given = toy
    result = fairhear.value(table[:48], validation=table[48:], players="utterances", k=1, **given)
    assert result.utterances["value"].sum() == pytest.approx(result.proxy_accuracy)
    sums = result.utterances["mean_value"] * result.utterances["frames"]
    assert not np.allclose(result.utterances["value"], sums)


def test_soft_values_add_up_to_the_gain_over_a_guess(toy):
    table, given = toy
    options = {"validation": table[48:], "k": 4, **given}
    soft, votes = (fairhear.value(table[:48], utility=u, **options) for u in ("soft", "votes"))
    assert soft.frames["value"].sum() == pytest.approx(votes.frames["value"].sum() - 1 / 6)


def test_the_fast_mode_says_how_well_it_agrees(toy, reported):
    fast = fairhear.value(toy[0], mode="fast", **toy[1])
    assert (fast.mode, reported[0].mode, reported[0].agreement) == ("fast", "exact", None)
    assert fast.to_dict()["agreement"]["rank_correlation"] > 0.95
    assert "rank correlation" in fast._repr_html_()


def test_a_corpus_dealt_into_parts_still_puts_wrong_labels_last(toy, monkeypatch):
    monkeypatch.setattr(ordering, "_BATCH_FRAMES", 2000)
    found = fairhear.value(toy[0], **toy[1]).utterances["priority"]
    assert (found.null_count(), found.mean()) == (0, pytest.approx(0.5))
    assert found.gather(WRONG).mean() < 0.25


def test_curves_are_scored_on_reserved_speakers_and_favour_priority(reported):
    result, out = reported
    curves = result.curves
    assert (curves.reserved_speakers, curves.frames) == (3, 9 * 6 * 8 * RUN)
    assert curves.table.filter(dropped=0)["accuracy"].n_unique() == 1
    late = curves.table.filter(unit="frames", dropped=0.8)
    assert late.filter(order=RANDOM).height == 5
    accuracy = dict(late.group_by("order").agg(pl.mean("accuracy")).iter_rows())
    assert accuracy[BY_PRIORITY] >= accuracy[RANDOM] > accuracy[BEST_FIRST]
    assert json.loads((out / "result.json").read_text()) == result.to_dict()
    page = (out / "report.html").read_text()
    assert ("t-SNE" in page, "s00" in page, "<audio" in page) == (True, False, False)


def test_features_come_from_a_folder_or_an_archive_and_need_no_torch(toy, tmp_path):
    table, given = toy
    table, features = table[:18], given["features"]
    for id_ in table["id"][1:]:
        np.save(tmp_path / f"{id_}.npy", features[id_][None])
    np.savez(tmp_path / "all.npz", **{id_: features[id_] for id_ in table["id"][1:]})
    table.write_csv(tmp_path / "corpus.csv")
    found = fairhear.value(table, **given | {"features": tmp_path})
    assert found.utterances["left_out"].to_list() == [NO_FEATURES] + [None] * 17

    program = """
import sys
from fairhear.cli import build_app
build_app()(standalone_mode=False)
assert "torch" not in sys.modules
"""
    flags = "--features", "all.npz", "--frame-step", STEP, "--alignments", given["alignments"]
    command = [sys.executable, "-c", program, "value", "corpus.csv", "--no-figures", *flags]
    subprocess.run(list(map(str, command)), cwd=tmp_path, check=True, capture_output=True)
    written = pl.read_parquet(tmp_path / "fairhear-value" / "utterances.parquet")
    assert written[found.utterances.columns].equals(found.utterances) and "text" in written


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.full((80, 12), np.nan), "s00-001 hold NaN"),
        (np.zeros(80), r"s00-001 have shape \(80,\)"),
        (np.zeros((80, 5)), "s00-001 has 5 features a frame"),
        (np.array([["a"]]), "s00-001 are no array of numbers"),
    ],
)
def test_bad_features_are_named(toy, array, message):
    table, given = toy
    with pytest.raises(InputError, match=message):
        fairhear.value(table, **given | {"features": given["features"] | {"s00-001": array}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frame_step": None}, "Give both --features and --frame-step"),
        ({"frame_step": 0.01}, "goes on after the last frame"),
        ({"frame_step": 0.04}, "50% of the way through their frames"),
        ({"alignments": "absent"}, "there is no absent"),
        ({"features": {"other": np.zeros((1, 1))}}, "nothing for s00-000"),
        ({"model": "any"}, "takes the place of --model"),
        ({"for_cohort": "accent = 'none'"}, "Nobody in the corpus"),
        ({"lexicon": "words.txt"}, "not in use here"),
        ({"k": "many"}, "whole number"),
    ],
)
def test_bad_options_are_named(toy, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.value(toy[0], **toy[1] | options)


def test_a_step_that_contradicts_the_durations_is_refused(toy):
    with pytest.raises(InputError, match="Check --frame-step"):
        fairhear.value(toy[0].with_columns(duration=1.6), **toy[1] | {"frame_step": 0.04})


def test_utterances_without_an_alignment_join_the_list_and_push_nobody_off(tmp_path):
    table, given = toy_corpus(tmp_path, wrong=WRONG)
    lost = table["id"][4:16]
    for id_ in lost:
        (tmp_path / f"{id_}.TextGrid").unlink()
    review = fairhear.value(table, **given).review["id"]
    assert review[:12].equals(lost)
    assert set(review[12:18]) == set(table["id"].gather(WRONG))


def test_a_validation_corpus_with_the_corpuss_ids_is_refused(toy):
    table, given = toy
    with pytest.raises(InputError, match="same ids for different speakers"):
        fairhear.value(table, validation=table.with_columns(pl.col("speaker") + "x"), **given)


def test_a_ctm_of_words_is_refused(toy, tmp_path):
    table, given = toy
    lines = (
        f"{id_} 1 {0.2 * place:.1f} 0.2 {word}\n"
        for id_, text in table["id", "text"].rows()
        for place, word in enumerate(text.split())
    )
    (tmp_path / "words.ctm").write_text("".join(lines))
    with pytest.raises(InputError, match="the transcripts' words"):
        fairhear.value(table, **given | {"alignments": tmp_path / "words.ctm"})


@pytest.mark.parametrize(
    ("copy_id", "copy_speaker"),
    [
        ("sp0.9-{}", "sp0.9-" + pl.col("speaker")),
        ("{}_sp1.1", pl.col("speaker") + "_sp1.1"),
        ("again-{}", pl.col("speaker").str.to_uppercase()),
        ("sp0.9-{}", None),
    ],
    ids=["kaldi", "lhotse", "another spelling", "no speakers"],
)
def test_a_copy_is_never_its_originals_neighbour(copy_id, copy_speaker, tmp_path):
    """The features say nothing of the labels, so only a frame's own copy could give them away."""
    table, given = toy_corpus(tmp_path, speakers=4, utterances=3)
    random = np.random.default_rng(0)
    for id_ in table["id"]:
        noise = random.normal(size=(8 * RUN, 12))
        given["features"] |= {id_: noise, copy_id.format(id_): noise + 0.01}
        shutil.copy(tmp_path / f"{id_}.TextGrid", tmp_path / f"{copy_id.format(id_)}.TextGrid")
    if copy_speaker is None:
        table = table.with_columns(speaker=None)
    copies = table.with_columns(id=pl.format(copy_id, "id"), speaker=copy_speaker)
    result = fairhear.value(pl.concat([table, copies]), k=1, **given)
    assert result.proxy_accuracy < 0.4
