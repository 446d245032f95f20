"""The pipeline's entry point: the fast mode's accuracy, the cache, threads and a cluster."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from shapley_support import SHAPES, problem, value_rows

from fairhear.runtime.cluster.spread import on_cluster
from fairhear.valuation.shapley import cached, exact, memory_maps
from fairhear.valuation.shapley.approximate import agreement, game, jobs
from fairhear.valuation.shapley.cached import choose_mode, shapley_values
from fairhear.valuation.shapley.neighbours import nearest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRHEAR_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(cached, "_SLICE_ROWS", 96)
    monkeypatch.setattr(game, "_SHARD_ROWS", 2500)


def frames(size, queries=200, dimensions=16, noise=0.0):
    """Ten overlapping classes in 16 of the dimensions, with a tenth of the labels redrawn."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=size + queries)
    x = random.normal(size=(10, 16))[labels] + random.normal(size=(len(labels), 16))
    x = x @ np.linalg.qr(random.normal(size=(dimensions, 16)))[0].T
    x = (x + noise * random.normal(size=x.shape)).astype(np.float32)
    labels = np.where(random.random(len(x)) < 0.1, random.integers(10, size=len(x)), labels)
    groups = np.arange(len(x)) // 60 % 5
    options = {"train_groups": groups[:size], "valid_groups": groups[size:]}
    return (x[:size], labels[:size], x[size:], labels[size:]), options


def assert_same(one, other):
    for field in ("values", "part_values", "predictions", "agreement"):
        np.testing.assert_array_equal(getattr(one, field), getattr(other, field))


def test_exact_slices_equal_one_game(small_slices):
    data, groups = frames(3000)
    result, expected = shapley_values(*data, 8, **groups), value_rows(*data, 8, **groups)
    assert (result.mode, result.agreement) == ("exact", None)
    np.testing.assert_array_equal(result.values, expected.values)
    np.testing.assert_array_equal(result.predictions, expected.predictions)


def test_the_mode_is_chosen_by_size(monkeypatch):
    assert choose_mode(500_000, 768, 20_000) == "exact"
    assert choose_mode(3_000_000, 768, 20_000) == choose_mode(18_000_000, 64, 100) == "fast"
    monkeypatch.setattr(cached, "_MOST_EXACT_WORK", 1000)
    assert shapley_values(*frames(500)[0], 8).mode == "fast"


@pytest.mark.parametrize("utility", ["votes", "soft"])
def test_fast_values_track_exact_ones_in_every_part_even_outside_all_heads(utility):
    data, options = frames(100_000)
    options |= {"parts": np.arange(200) % 2, "weights": 1 + np.arange(200) % 3, "utility": utility}
    exact = shapley_values(*data, 8, mode="exact", **options)
    rough = shapley_values(*data, 8, mode="fast", rank=200, **options)
    np.testing.assert_array_equal(rough.predictions, exact.predictions)
    assert rough.values.sum() == pytest.approx(exact.values.sum(), abs=0.02)

    far = np.setdiff1d(np.arange(100_000), nearest(data[0], data[2], 400)[0])
    assert len(far) > 30_000
    pairs = zip([rough.values, *rough.part_values], [exact.values, *exact.part_values], strict=True)
    for ours, theirs in pairs:
        assert spearmanr(ours, theirs).statistic > 0.99
        assert np.linalg.norm(ours[far] - theirs[far]) < 0.1 * np.linalg.norm(theirs[far])


@pytest.mark.parametrize("k", [1, 4])
def test_fast_values_of_players_track_exact_ones(k, monkeypatch):
    monkeypatch.setattr(game, "_SAMPLED_ROWS", (4000, 2**20))
    data, options = frames(24_000, dimensions=120, noise=0.1)
    options["players"] = np.arange(24_000) // 12
    exact, rough = (shapley_values(*data, k, mode=mode, **options) for mode in ("exact", "fast"))
    assert spearmanr(rough.values, exact.values).statistic > 0.99
    np.testing.assert_array_equal(rough.predictions, exact.predictions)


def test_the_reported_agreement_is_near_the_true_one_and_falls_with_it(monkeypatch):
    monkeypatch.setattr(agreement, "_MOST_WORK", 10**9)
    data, groups = frames(20_000, 400, dimensions=120, noise=0.1)
    exact = shapley_values(*data, 8, mode="exact", **groups)
    for dimensions, (low, high) in {32: (0.99, 1), 2: (0.2, 0.9)}.items():
        rough = shapley_values(*data, 8, mode="fast", dimensions=dimensions, **groups)
        truth, reported = spearmanr(rough.values, exact.values).statistic, rough.agreement
        assert (reported.players, reported.valid_rows) == (10_000, 200)
        assert low < truth < high
        assert reported.rank_correlation == pytest.approx(truth, abs=0.2 * (1 - truth) + 0.002)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_fast_mode_predicts_exactly_on_awkward_vectors(shape):
    data = problem(SHAPES[shape])
    result = shapley_values(*data, 5, mode="fast", rank=3000)
    np.testing.assert_allclose(result.values, value_rows(*data, 5).values, rtol=0, atol=1e-15)
    truncated = shapley_values(*data, 5, mode="fast")
    assert np.isfinite(truncated.values).all()
    if shape != "far clusters":  # There float32 cannot find a head, and the agreement says so.
        np.testing.assert_array_equal(truncated.predictions, result.predictions)
    same = np.mean(truncated.predictions == result.predictions)
    assert truncated.agreement.same_prediction == same


def test_a_crowd_of_identical_rows_does_not_swell_the_heads(monkeypatch):
    (x, y, valid_x, valid_y), _ = frames(40_000, 20)
    x[::2] = valid_x[:10] = 0
    entries = []
    monkeypatch.setattr(cached, "write_cache", lambda key, entry: entries.append(entry))
    result = shapley_values(x, y, valid_x, valid_y, 8, mode="fast", rank=100)
    assert 20 * 50 < sum(len(entry.get("rows", ())) for entry in entries) < 20 * 300
    np.testing.assert_array_equal(
        result.predictions, value_rows(x, y, valid_x, valid_y).predictions
    )


@pytest.mark.parametrize(
    ("mode", "module", "job"), [("exact", cached, "_tally"), ("fast", game, "value_shard")]
)
def test_an_interrupted_run_repeats_no_slice(mode, module, job, small_slices, monkeypatch):
    (data, groups), work, calls = frames(7000), getattr(module, job), []

    def dies_once(*arguments):
        calls.append(len(calls))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return work(*arguments)

    monkeypatch.setattr(module, job, dies_once)
    monkeypatch.setattr(cached, "measure_agreement", lambda *_: agreement.Agreement(1, 1, 1, 1, 1))
    with pytest.raises(KeyboardInterrupt):
        shapley_values(*data, 8, mode=mode, **groups)
    resumed, again = (shapley_values(*data, 8, mode=mode, **groups) for _ in range(2))
    assert len(calls) == 4
    monkeypatch.setattr(cached, "read_cache", lambda key: None)
    assert_same(resumed, shapley_values(*data, 8, mode=mode, **groups))
    assert_same(resumed, again)


@pytest.mark.parametrize("mode", ["exact", "fast"])
def test_no_change_of_input_gets_a_stale_result(mode, monkeypatch):
    data, groups = frames(600, 30)
    base = dict(zip(["train_x", "train_y", "valid_x", "valid_y"], data, strict=True)) | groups
    changes = [{name: np.roll(array, 1, axis=0)} for name, array in base.items()]
    changes += [{}, {"k": 3}, {"utility": "soft"}, {"weights": np.arange(30)}, {"rank": 9}]
    changes += [{"parts": np.arange(30) % 2}, {"players": np.arange(600) // 3}, {"dimensions": 3}]
    changes += [{"valid_groups": np.ones(30, int)}]
    base |= {"k": 8, "mode": mode}
    with_cache = [shapley_values(**base | change) for change in changes]
    monkeypatch.setattr(cached, "read_cache", lambda key: None)
    for change, result in zip(changes, with_cache, strict=True):
        assert_same(result, shapley_values(**base | change))


@pytest.mark.parametrize("mode", ["exact", "fast"])
def test_threads_and_memory_maps_change_no_bit(mode, tmp_path, monkeypatch):
    (x, *rest), groups = frames(9000, dimensions=100, noise=0.1)
    np.save(tmp_path / "x.npy", x)
    monkeypatch.setattr(memory_maps, "_STRETCH_BYTES", 300_000)
    monkeypatch.setattr(cached, "read_cache", lambda key: None)
    results = []
    for cores, vectors in [(1, x), (3, np.load(tmp_path / "x.npy", mmap_mode="r"))]:
        for module in (exact, jobs):
            monkeypatch.setattr(module, "available_cores", lambda cores=cores: cores)
        results.append(shapley_values(vectors, *rest, 8, mode=mode, **groups))
    assert_same(*results)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_memory_map_does_not_stay_in_memory(tmp_path):
    (x, *rest), _ = frames(50_000, 10)
    np.save(path := tmp_path / "x.npy", x)
    mapped = np.load(path, mmap_mode="r")

    def resident_kilobytes():
        return int(
            Path("/proc/self/smaps").read_text().split(str(path))[1].split("Rss:")[1].split()[0]
        )

    assert np.isfinite(mapped).all()
    assert resident_kilobytes() > 3000
    shapley_values(mapped, *rest, 8, mode="fast")
    assert resident_kilobytes() < 100


@pytest.mark.slow
def test_a_cluster_gives_the_same_bits(small_slices, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cached, "read_cache", lambda key: None)
    (data, groups), modes = frames(7000, dimensions=100, noise=0.1), ("exact", "fast")
    local = [shapley_values(*data, 8, mode=mode, **groups) for mode in modes]
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "n_workers": 2}
    with (
        distributed.LocalCluster(scheduler_kwargs={"dashboard": False}, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        on_cluster(client),
    ):
        monkeypatch.setattr(exact.ExactGame, "tally", only_whole_games(exact.ExactGame.tally))
        for mode, expected in zip(modes, local, strict=True):
            assert_same(shapley_values(*data, 8, mode=mode, **groups), expected)


def only_whole_games(tally):
    """Slices must be played elsewhere. The agreement's one small game stays here."""
    return lambda game: tally(game)
