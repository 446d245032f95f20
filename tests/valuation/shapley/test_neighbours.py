"""Nearest rows against a full sort of float64 distances."""

import numpy as np
import pytest
from shapley_support import SHAPES, problem

from fairhear.errors import InputError
from fairhear.valuation.shapley import memory_maps
from fairhear.valuation.shapley.neighbours import nearest


def by_sorting(train_x, query_x, count, train_groups=None, query_groups=None):
    distances = ((train_x.astype(float) - query_x.astype(float)[:, None]) ** 2).sum(axis=2)
    if train_groups is not None:
        distances[query_groups[:, None] == train_groups] = np.inf
    distances = np.pad(distances, [(0, 0), (0, count)], constant_values=np.inf)
    rows = np.argsort(distances, kind="stable")[:, :count]
    distances = np.take_along_axis(distances, rows, 1)
    return np.where(np.isinf(distances), -1, rows), distances


def check(train_x, query_x, count, device="cpu", **groups):
    rows, distances = nearest(train_x, query_x, count, device=device, **groups)
    expected = by_sorting(train_x, query_x, count, **groups)
    np.testing.assert_array_equal(rows, expected[0])
    np.testing.assert_allclose(distances, expected[1], rtol=1e-13)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [1, 70])
def test_equals_a_full_sort(shape, count):
    train_x, _, query_x, _ = problem(SHAPES[shape])
    check(train_x, query_x, count)


@pytest.mark.parametrize("size", [1, 5, 2100])
def test_no_neighbour_is_from_the_same_group_and_missing_ones_are_marked(size):
    train_x, _, query_x, _ = problem(SHAPES["grid"], size)
    check(train_x, query_x, 6, train_groups=np.arange(size) % 3, query_groups=np.arange(20) % 4)


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
def test_memory_maps_are_read_in_stretches_and_keep_their_changes(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(memory_maps, "_STRETCH_BYTES", 10_000)
    np.save(tmp_path / "x.npy", problem(SHAPES["float32"], 2500, 6)[0])
    mapped = np.load(tmp_path / "x.npy", mmap_mode=mode)
    if mode != "r":
        mapped[::2] += 1
    before = np.array(mapped)
    check(mapped[1700:], mapped[:1700], 3)
    np.testing.assert_array_equal(mapped, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 0}, "count 0: give"),
        ({"query_x": [[0, 1]]}, "query_x has 2"),
        ({"query_x": [[np.nan]]}, "query_x has NaN"),
        ({"train_groups": [0, 1]}, "both train_groups and query_groups"),
        ({"train_groups": [0], "query_groups": [0]}, "each of the 2 rows"),
        ({"train_groups": ["a", "b"], "query_groups": ["a"]}, "whole numbers"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        nearest(**{"train_x": [[0], [1]], "query_x": [[0]], "count": 1} | change)
