import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run_cli
from toy_frames import toy_corpus

import fairhear
from fairhear import InputError
from fairhear.cohorts.rules import Rule
from fairhear.commands.select.priorities import best_first
from fairhear.commands.select.quotas import choose, within_quotas
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NOT_ALIGNED
from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.priority.coverage import Coverage

WRONG = range(2, 120, 9)
FAR = "accent = 'far'"


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    table, given = toy_corpus(folder / "grids", 20, wrong=WRONG, shifted=(0, 5, 10, 15, 19))
    fairhear.value(table, out=folder / "values", figures=False, **given)
    return table, given, folder / "values"


def share(result, name):
    return next(each for each in result.shares if each.name == name)


def test_the_share_or_the_hours_are_kept_without_the_wrong_transcripts(toy):
    table, _, values = toy
    result = fairhear.select(table, values=values, keep="50%")
    assert result.table.equals(table.join(result.table, on="id", how="semi", maintain_order="left"))
    assert result.to_dict()["share"] == pytest.approx(0.5)
    assert not set(result.table["id"]) & set(table["id"].gather(list(WRONG)))
    assert fairhear.select(table, values=values, hours=result.hours).table.equals(result.table)
    assert fairhear.select(table, values=values, keep=1).table.equals(table)


def test_a_small_cohort_keeps_its_share_though_its_priority_is_low(toy, tmp_path):
    table, _, values = toy
    stored = pl.read_parquet(values / "utterances.parquet")
    low = pl.when(table["accent"] == "far").then(pl.col("priority") / 100).otherwise("priority")
    stored.with_columns(priority=low).write_parquet(tmp_path / "utterances.parquet")
    (tmp_path / "result.json").write_bytes((values / "result.json").read_bytes())
    protected, free = (
        share(fairhear.select(table, values=tmp_path, keep=0.3, protect=protect), "accent=far")
        for protect in (True, False)
    )
    assert (protected.before, protected.after) == (pytest.approx(0.25), pytest.approx(0.25))
    assert free.after == 0


def test_values_for_a_cohort_select_more_of_what_serves_it(toy):
    table, given, _ = toy
    values = fairhear.value(table, for_cohort=FAR, **given)
    targeted = fairhear.select(table, values=values, keep="20%")
    assert share(targeted, FAR).after > 0.5
    assert targeted.to_dict()["share"] == pytest.approx(0.2)


def test_the_command_writes_a_manifest_and_shows_the_shares(toy, tmp_path):
    table, _, values = toy
    table.write_csv(tmp_path / "corpus.csv")
    flags = "--values", values, "--keep", "20%", "--out"
    done = run_cli("select", "corpus.csv", *flags, "kept.jsonl", cwd=tmp_path)
    assert done.stdout.startswith("Kept 24 of 120 utterances")
    assert "accent=far" in done.stdout
    expected = fairhear.select(table, values=values, keep=0.2).table
    assert fairhear.read(tmp_path / "kept.jsonl").equals(expected)
    for precious in (tmp_path / "corpus.csv", values / "utterances.parquet"):
        with pytest.raises(InputError, match="input"):
            fairhear.select(tmp_path / "corpus.csv", values=values, keep=0.2, out=precious)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either --keep"),
        ({"keep": 20}, "like 20% or 0.2"),
        ({"hours": -1}, "hours to keep"),
        ({"keep": 0.001}, "No utterance fits"),
        ({"keep": 0.2, "values": "absent"}, "there is no absent"),
    ],
)
def test_bad_options_are_named(toy, options, message):
    with pytest.raises(InputError, match=message):
        fairhear.select(toy[0], **{"values": toy[2]} | options)


def test_values_of_another_corpus_or_a_later_format_are_refused(toy, tmp_path):
    table, _, values = toy
    other = table.with_columns(table["id"].clone().scatter(0, "new"))
    with pytest.raises(InputError, match="no row for 1 of the utterances: new"):
        fairhear.select(other, values=values, keep=0.2)
    (tmp_path / "result.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        fairhear.select(table, values=tmp_path, keep=0.2)


def test_a_rare_word_is_left_to_chance_and_an_unaligned_row_comes_last():
    values = pl.DataFrame(
        {
            "id": [f"u{number}" for number in range(301)],
            "priority": [*np.linspace(0.01, 0.99, 200), *[None] * 101],
            "left_out": [None] * 200 + [NO_PRONUNCIATION] * 100 + [NOT_ALIGNED],
        }
    )
    order = best_first(values, seed=0)
    assert order[-1] == 300
    assert 35 < np.sum(order[:150] >= 200) < 65


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 4), st.floats(0.1, 1))
def test_quotas_hold_for_crossed_cohorts_against_a_biased_order(seed, columns, keep):
    random = np.random.default_rng(seed)
    seconds, groups = random.uniform(1, 8, 1500), random.integers(4, size=(columns, 1500))
    order = np.argsort(groups.sum(axis=0) + 3 * random.random(1500))
    members = np.concatenate([groups[:, order] == group for group in range(4)])
    budget = keep * seconds.sum()
    kept = within_quotas(seconds, members, budget)
    assert budget - 8 <= seconds[kept].sum() <= budget + 1e-3
    due = members @ seconds * seconds[kept].sum() / seconds.sum()
    assert (members @ (seconds * kept) >= due - 3 * 8).all()
    alone = within_quotas(seconds, members[-1:], budget)
    assert np.average(members[-1], weights=seconds * alone) >= due[-1] / seconds[kept].sum() - 1e-9


def test_coverage_takes_one_from_each_region_before_a_second_from_any():
    random = np.random.default_rng(0)
    regions = np.repeat(np.arange(4, dtype=np.int32), 6 * 30)
    items = np.arange(len(regions), dtype=np.int32) // 30
    states = (20 * np.eye(4)[regions] + random.normal(size=(len(regions), 4))).astype(np.float32)
    frames = Points(states, regions, items, items)
    # The first region's items have by far the highest values.
    values = np.where(np.arange(24) < 6, 0.12, 0.015)
    found = Coverage(frames, frames).priorities(items, np.ones(24), values, np.ones(len(items)))
    assert sorted(np.argsort(-found)[:4] // 6) == [0, 1, 2, 3]


def test_a_row_too_long_to_fit_does_not_end_the_selection():
    seconds = np.r_[10, 130, np.full(28, 10.0)]
    assert seconds @ within_quotas(seconds, np.zeros((0, 30), bool), 126) == 120


@pytest.mark.parametrize("seed", range(30))
def test_a_tiny_target_cohort_costs_neither_hours_nor_its_share(seed):
    random = np.random.default_rng(seed)
    seconds, target = random.uniform(1, 15, 1000), np.arange(1000) < 10
    cohorts = {
        Rule("target"): pl.Series(target),
        Rule("other"): pl.Series(random.random(1000) < 0.3),
    }
    budget = seconds.sum() / 10
    kept, shares = choose(random.permutation(1000), seconds, cohorts, target, budget, True)
    assert 0.95 * budget < seconds @ kept <= budget + 1e-6
    assert shares[0].after >= 0.95 * shares[0].before


def test_values_for_other_speakers_under_the_same_ids_are_refused(toy):
    table, _, values = toy
    with pytest.raises(InputError, match="of another corpus"):
        fairhear.select(table.with_columns(table["speaker"].reverse()), values=values, keep=0.2)
