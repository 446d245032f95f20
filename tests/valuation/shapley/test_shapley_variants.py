"""Soft labels, players, weights and parts against every subset, on each of the three kernels."""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from shapley_support import SHAPES, by_subsets, problem, value_rows

import fairhear
from fairhear.errors import InputError
from fairhear.valuation.shapley.cached import shapley_values
from fairhear.valuation.shapley.neighbours import nearest

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the models extra")
KERNELS = [
    pytest.param({"mode": "exact"}, id="exact"),
    pytest.param({"mode": "fast", "rank": 100}, id="untruncated"),
    pytest.param({"mode": "exact", "device": "cpu:0"}, id="torch", marks=needs_torch),
]


def small_game(size, k, has_players, has_groups):
    """Points on a grid of nine, so that most distances tie."""
    random = np.random.default_rng([size, k])
    owners = np.repeat(np.arange(size), random.integers(1, 4, size) if has_players else 1)
    data = (
        random.integers(3, size=(len(owners), 2)),
        random.integers(2, size=len(owners)),
        random.integers(3, size=(4, 2)),
        random.integers(3, size=4),
    )
    options = {"weights": np.array([0.5, 3, 0, 1])}
    if has_players:
        options["players"] = 2 * owners
    if has_groups and size > 1:
        options |= {"train_groups": owners % 3, "valid_groups": np.array([0, 1, 2, 5])}
    return data, options


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("utility", ["votes", "soft"])
@pytest.mark.parametrize("has_players", [False, True])
@pytest.mark.parametrize("has_groups", [False, True])
def test_every_variant_equals_enumeration(kernel, utility, has_players, has_groups):
    parts = np.array([0, 2, 2, 0])
    for size, k in [(1, 1), (1, 3), (2, 1), (2, 2), (3, 8), (5, 1), (5, 4), (6, 2), (6, 3)]:
        data, options = small_game(size, k, has_players, has_groups)
        options["utility"] = utility
        result = shapley_values(*data, k, parts=parts, **options, **kernel)
        np.testing.assert_allclose(result.values, by_subsets(*data, k, **options), atol=1e-14)
        for part in range(3):
            alone = options | {"weights": options["weights"] * (parts == part)}
            expected = by_subsets(*data, k, **alone)
            np.testing.assert_allclose(result.part_values[part], expected, atol=1e-14)
        expected = value_rows(*data, k, **options).predictions
        np.testing.assert_array_equal(result.predictions, expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cpu:0", marks=needs_torch)])
@pytest.mark.parametrize("utility", ["votes", "soft"])
def test_the_public_function_takes_players_in_any_order(utility, device):
    data, options = small_game(6, 3, has_players=True, has_groups=False)
    options |= {
        "utility": utility,
        "players": np.random.default_rng(0).permutation(options["players"]),
    }
    values = fairhear.knn_shapley(*data, 3, device=device, **options)
    np.testing.assert_allclose(values, by_subsets(*data, 3, **options), atol=1e-14)


def test_at_k_1_players_share_the_accuracy_of_all_their_rows():
    data = problem(SHAPES["normal"])
    values = fairhear.knn_shapley(*data, 1, players=np.arange(3000) // 50)
    assert values.sum() == pytest.approx(np.mean(value_rows(*data, 1).predictions == data[3]))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_player_counts_as_its_nearest_row(shape):
    x, y, valid_x, valid_y = problem(SHAPES[shape], queries=3)
    players, expected = np.arange(3000) // 30, np.zeros(100)
    for query, label in zip(valid_x, valid_y, strict=True):
        distances = ((x - query.astype(float)) ** 2).sum(axis=1)
        rows = distances.reshape(100, 30).argmin(axis=1) + 30 * np.arange(100)
        expected += fairhear.knn_shapley(x[rows], y[rows], [query], [label], 4) / 3
    for mode in ("exact", "fast"):
        result = shapley_values(x, y, valid_x, valid_y, 4, players=players, mode=mode, rank=100)
        np.testing.assert_allclose(result.values, expected, atol=1e-14)


@needs_torch
@pytest.mark.parametrize("shape", SHAPES)
def test_torch_equals_numpy(shape, monkeypatch):
    monkeypatch.setattr("fairhear.valuation.shapley.gpu._PAIRS_AT_ONCE", 20_000)
    data = problem(SHAPES[shape])
    groups = np.arange(3000) % 4, np.arange(20) % 3
    options = {"train_groups": groups[0], "valid_groups": groups[1]}
    ours, theirs = (value_rows(*data, 5, device=d, **options) for d in ("cpu", "cpu:0"))
    np.testing.assert_allclose(theirs.values, ours.values, rtol=0, atol=1e-14)
    np.testing.assert_array_equal(theirs.predictions, ours.predictions)

    options = {"train_groups": groups[0], "query_groups": groups[1]}
    ours, theirs = (nearest(data[0], data[2], 3001, device=d, **options) for d in ("cpu", "cpu:0"))
    np.testing.assert_array_equal(theirs[0], ours[0])
    np.testing.assert_allclose(theirs[1], ours[1], rtol=1e-13)


@needs_torch
@pytest.mark.parametrize("shape", ["normal", "offset 1e8", "far grid", "duplicates", "outlier"])
def test_torch_orders_distant_rows_by_its_product_alone(shape):
    data = problem(SHAPES[shape])
    values = fairhear.knn_shapley(*data, exact_ranks=1, device="cpu:0")
    np.testing.assert_allclose(values, fairhear.knn_shapley(*data), rtol=0, atol=1e-14)


def test_a_small_problem_never_imports_torch():
    script = (
        "import sys, fairhear; fairhear.knn_shapley([[0]], [0], [[0]], [0], device='auto');"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"utility": "hard"}, "votes or soft"),
        ({"mode": "quick"}, "exact or fast"),
        ({"weights": [1]}, "weights has shape"),
        ({"weights": [0, 0]}, "not all zero"),
        ({"weights": [1, -1]}, "none negative"),
        ({"weights": [1, np.nan]}, "finite"),
        ({"weights": ["1", "2"]}, "finite numbers"),
        ({"parts": [0, -1]}, "whole numbers"),
        ({"players": [0.0, 1.0, 2.0]}, "whole numbers"),
        ({"players": [0, 1]}, "each of the 3 rows"),
        ({"players": [0, 1, 0], "mode": "fast"}, "Sort by player"),
        ({"players": [4, 4, 5], "train_groups": [0, 1, 1], "valid_groups": [2, 2]}, "Player 4"),
        ({"mode": "fast", "rank": 0}, "rank 0: give"),
        pytest.param({"device": "nonsense"}, "not available", marks=needs_torch),
    ],
)
def test_bad_variants_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        shapley_values([[0], [1], [2]], [0, 1, 0], [[0], [1]], [0, 1], 1, **options)
