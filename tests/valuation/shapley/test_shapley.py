"""The kernel against two oracles: every subset, and a plain float64 sort."""

from collections import Counter
from dataclasses import asdict
from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pytest
from shapley_support import SHAPES, near_ties, problem, value_rows

import fairhear
from fairhear.errors import InputError
from fairhear.valuation.shapley import Game, Tally, knn_shapley


def by_enumeration(train_x, train_y, valid_x, valid_y, k):
    size = len(train_x)
    values = [Fraction(0)] * size
    for query, label in zip(valid_x, valid_y, strict=True):
        order = sorted(range(size), key=lambda row: (((train_x[row] - query) ** 2).sum(), row))

        def matches(subset, order=order, label=label):
            return sum(int(train_y[row] == label) for row in [r for r in order if r in subset][:k])

        for row in range(size):
            others = set(range(size)) - {row}
            for count in range(size):
                gain = sum(matches({row, *s}) - matches(s) for s in combinations(others, count))
                values[row] += Fraction(gain, k * size * comb(size - 1, count) * len(valid_x))
    return np.array(values, float)


def by_sorting(train_x, train_y, valid_x, valid_y, k, train_groups=None, valid_groups=None):
    sums, counts, predictions = np.zeros(len(train_x)), np.zeros(len(train_x)), []
    wide = train_x.astype(np.float64)
    for index, (query, label) in enumerate(zip(valid_x, valid_y, strict=True)):
        order = np.argsort(((wide - query) ** 2).sum(axis=1), kind="stable")
        if train_groups is not None:
            order = order[train_groups[order] != valid_groups[index]]
        match = np.append(train_y[order] == label, 0.0)
        steps = -np.diff(match) / np.maximum(k, np.arange(1, len(order) + 1))
        sums[order] += np.cumsum(steps[::-1])[::-1]
        counts[order] += 1
        predictions.append(Counter(train_y[order[:k]]).most_common(1)[0][0])
    return sums / counts, np.array(predictions)


@pytest.mark.parametrize("size", range(1, 8))
@pytest.mark.parametrize("k", [1, 2, 3, 8])
def test_equals_enumeration_of_subsets_with_ties_and_fewer_rows_than_k(size, k):
    random = np.random.default_rng([size, k])
    train_x, valid_x = random.integers(3, size=(size, 2)), random.integers(3, size=(4, 2))
    data = train_x, random.integers(2, size=size), valid_x, random.integers(3, size=4)
    expected = by_enumeration(*data, k)
    for options in ({}, {"block_size": 1, "threads": 1}, {"block_size": 3, "exact_ranks": 1}):
        np.testing.assert_allclose(fairhear.knn_shapley(*data, k, **options), expected, atol=1e-15)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_small_problem_equals_the_float64_reference(shape):
    data = problem(SHAPES[shape])
    values, predictions = by_sorting(*data, 5)
    result = value_rows(*data, 5)
    np.testing.assert_allclose(result.values, values, rtol=0, atol=1e-15)
    np.testing.assert_array_equal(result.predictions, predictions)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_fast_path_orders_the_nearest_rows_exactly(shape):
    data = problem(SHAPES[shape])
    values, predictions = by_sorting(*data, 5)
    result = value_rows(*data, 5, exact_ranks=200)
    # Swapping ranks i and i + 1 moves a value by 1 / i^2 for that validation row.
    swaps = {"near ties": 30, "heavy tails": 3}.get(shape, 1)
    assert np.abs(result.values - values).max() < swaps / 200**2 / len(predictions)
    assert result.values.sum() == pytest.approx(values.sum(), abs=1e-13)
    np.testing.assert_array_equal(result.predictions, predictions)


def test_a_large_problem_stays_close_to_the_reference_by_default():
    data = problem(SHAPES["offset 1e8"], 100_000, 32, queries=80, classes=40)
    values, predictions = by_sorting(*data, 8)
    result = value_rows(*data)
    np.testing.assert_allclose(result.values, values, rtol=0, atol=5e-8)
    np.testing.assert_array_equal(result.predictions, predictions)


def test_the_fast_path_orders_near_ties_that_float32_cannot():
    # The nearest 40 rows differ by 1e-9, the nearest last. The rest lie well beyond them.
    random = np.random.default_rng(0)
    x = np.concatenate([1 - 1e-9 * np.arange(40), 2 + np.arange(2000) / 100])[:, None]
    data = x, random.integers(2, size=len(x)), np.zeros((1, 1)), [1]
    values = knn_shapley(*data, 3, exact_ranks=10)
    np.testing.assert_allclose(values, by_sorting(*data, 3)[0], rtol=0, atol=1e-15)


@pytest.mark.parametrize("shape", ["grid", "far grid", "binary", "all equal", "far clusters"])
def test_the_fast_path_keeps_ties_and_crowds_in_order_at_every_rank(shape):
    data = problem(SHAPES[shape])
    values = knn_shapley(*data, 5, exact_ranks=1)
    np.testing.assert_allclose(values, by_sorting(*data, 5)[0], rtol=0, atol=1e-15)


@pytest.mark.parametrize("dimensions", [3, 37, 768])
def test_the_fast_path_ranks_a_duplicate_after_its_original(dimensions):
    x, _, valid_x, _ = problem(SHAPES["float32"], 1001, dimensions, queries=53)
    labels = np.repeat([0, 1], len(x))
    values = knn_shapley(np.vstack([x, x]), labels, valid_x, [0] * 53, 1, exact_ranks=1)
    # Matches then hold the odd ranks, whatever the order of the pairs.
    ranks = np.arange(1, len(labels) + 1)
    by_rank = np.cumsum(((-1.0) ** (ranks + 1) / ranks)[:-1][::-1])
    assert values[: len(x)].sum() == pytest.approx(by_rank[::2].sum(), abs=1e-11)


@pytest.mark.parametrize("dimensions", [3, 7, 50, 768])
def test_rows_with_the_same_differences_in_another_order_tie(dimensions):
    random = np.random.default_rng(0)
    x = random.permuted(np.tile(random.normal(size=dimensions), (200, 1)), axis=1)
    y, origin = random.integers(2, size=200), np.zeros((1, dimensions))
    np.testing.assert_array_equal(
        knn_shapley(x, y, origin, [1]), knn_shapley(0 * x, y, origin, [1])
    )


@pytest.mark.parametrize("exponent", [-1000, -600, -140, 130, 600, 1020])
@pytest.mark.parametrize("exact_ranks", [None, 1])
def test_scale_changes_nothing(exponent, exact_ranks):
    x, y, valid_x, valid_y = problem(SHAPES["float32"], size=500)
    scaled = (np.ldexp(vectors.astype(np.float64), exponent) for vectors in (x, valid_x))
    values = knn_shapley(next(scaled), y, next(scaled), valid_y, exact_ranks=exact_ranks)
    np.testing.assert_array_equal(values, knn_shapley(x, y, valid_x, valid_y))


@pytest.mark.parametrize("dimensions", [2, 37, 768])
def test_block_size_and_threads_change_no_bit(dimensions):
    data = problem(near_ties, 4001, dimensions, queries=101)
    expected = knn_shapley(*data, exact_ranks=1)
    for block_size, threads in [(2, 1), (7, 3), (49, 2), (1000, 16)]:
        values = knn_shapley(*data, block_size=block_size, threads=threads, exact_ranks=1)
        np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("k", [1, 100, 499, 500, 10**6])
def test_any_k(k):
    data = problem(SHAPES["normal"], size=500)
    values, predictions = by_sorting(*data, k)
    result = value_rows(*data, k)
    np.testing.assert_allclose(result.values, values, rtol=0, atol=1e-14 / k)
    np.testing.assert_array_equal(result.predictions, predictions)


def test_a_tied_vote_goes_to_the_label_with_the_nearest_member():
    train_x = [[1], [2], [3], [4], [5]]
    result = value_rows(train_x, list("cbaab"), [[0], [3.4]], ["a", "a"], 5)
    assert result.predictions.tolist() == ["b", "a"]


@pytest.mark.parametrize("exact_ranks", [None, 1])
@pytest.mark.parametrize("size", [6, 2000])
def test_groups_play_only_among_other_groups(size, exact_ranks):
    data = problem(SHAPES["grid"], size)
    groups = {"train_groups": np.arange(size) % 3, "valid_groups": np.arange(20) % 5}
    values, predictions = by_sorting(*data, 5, **groups)
    result = value_rows(*data, 5, exact_ranks=exact_ranks, **groups)
    np.testing.assert_allclose(result.values, values, rtol=0, atol=1e-15)
    np.testing.assert_array_equal(result.predictions, predictions)
    assert set(result.counts) == {16}


def test_a_row_that_never_played_has_no_value():
    result = value_rows([[0], [1]], [0, 0], [[0]], [0], 1, train_groups=[7, 8], valid_groups=[7])
    np.testing.assert_array_equal(result.values, [np.nan, 1])
    assert result.counts.tolist() == [0, 1]


def test_saved_slices_add_up_to_the_whole(tmp_path):
    data = problem(SHAPES["normal"])
    groups = {"train_groups": np.arange(3000) % 4, "valid_groups": np.arange(20) % 3}
    np.savez(tmp_path / "tally.npz", **asdict(Game(*data, **groups).tally(0, 7)))
    saved = Tally(**np.load(tmp_path / "tally.npz"))

    game, whole = Game(*data, **groups), value_rows(*data, **groups)
    resumed = game.valuation([game.tally(7, 100), saved])
    np.testing.assert_array_equal(resumed.values, whole.values)
    np.testing.assert_array_equal(resumed.predictions, whole.predictions)

    with pytest.raises(InputError, match="missing or repeated: 7, 8"):
        game.valuation([saved])
    with pytest.raises(InputError, match="missing or repeated: 6"):
        game.valuation([saved, game.tally(6)])
    with pytest.raises(InputError, match="other inputs"):
        Game(*problem(SHAPES["normal"], queries=7)).valuation([saved])
