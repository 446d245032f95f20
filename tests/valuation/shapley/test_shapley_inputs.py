"""What the kernel accepts and refuses, and how it behaves while it runs."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from shapley_support import value_rows

from fairhear.errors import InputError
from fairhear.runtime.workers import share
from fairhear.valuation.shapley import distances, exact, knn_shapley

RANDOM = np.random.default_rng(0)
X, VALID_X = (RANDOM.integers(100, size=(rows, 6)).astype(np.float64) for rows in (300, 10))
Y, VALID_Y = RANDOM.integers(3, size=300), np.arange(10) % 4
GOOD = {"train_x": X, "train_y": Y, "valid_x": VALID_X, "valid_y": VALID_Y}


def memory_mapped(x, path):
    np.save(path, x)
    return np.load(path, mmap_mode="r")


LAYOUTS = {
    **{
        dtype: lambda x, path, dtype=dtype: x.astype(dtype)
        for dtype in ("float16", "float32", "longdouble", ">f4", "uint8", "int32", "uint64", "O")
    },
    "list": lambda x, path: x.tolist(),
    "fortran": lambda x, path: np.asfortranarray(x),
    "strided": lambda x, path: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x, path: x[::-1].copy()[::-1],
    "memory map": memory_mapped,
    "pandas": lambda x, path: pd.DataFrame(x),
    "polars": lambda x, path: pl.Series(x),
}


@pytest.mark.parametrize("copied", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_dtype_and_layout_gives_the_same_values(layout, copied, tmp_path, monkeypatch):
    expected = knn_shapley(**GOOD)
    if not copied:
        monkeypatch.setattr(distances, "_LARGEST_COPY_BYTES", 0)
    x, valid_x = (LAYOUTS[layout](v, tmp_path / f"{len(v)}.npy") for v in (X, VALID_X))
    values = knn_shapley(x, Y, valid_x, VALID_Y)
    assert values.dtype == np.float64
    np.testing.assert_array_equal(values, expected)


def test_inputs_are_left_as_they_were():
    copies = {name: array.copy() for name, array in GOOD.items()}
    knn_shapley(**copies)
    for name, array in copies.items():
        np.testing.assert_array_equal(array, GOOD[name])
        assert array.flags.writeable


@pytest.mark.parametrize("container", [list, pd.Series, lambda items: np.array(items, object)])
@pytest.mark.parametrize(
    "names", [["sil", "ə", "", "unseen"], [-1, 2**70, 2**70 + 1, 5], [1, "1", b"1", 1.5]]
)
def test_labels_of_any_kind(names, container):
    y, valid_y = (container([names[code] for code in codes]) for codes in (Y, VALID_Y))
    result, expected = value_rows(X, y, VALID_X, valid_y), value_rows(**GOOD)
    np.testing.assert_array_equal(result.values, expected.values)
    assert result.predictions.tolist() == [names[code] for code in expected.predictions]


@pytest.mark.parametrize(("train", "valid"), [("int8", "float32"), ("uint64", "i8"), ("U9", "O")])
def test_equal_labels_match_across_dtypes(train, valid):
    valid_y = VALID_Y.astype(train).astype(valid)
    values = knn_shapley(X, Y.astype(train), VALID_X, valid_y)
    np.testing.assert_array_equal(values, knn_shapley(**GOOD))


def test_labels_unseen_in_training_are_worth_nothing():
    assert not knn_shapley(X, Y, VALID_X, VALID_Y + 10).any()


def spoiled(array, value, dtype=np.float64):
    array = array.astype(dtype)
    array[7] = value
    return array


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train_x": spoiled(X, np.nan)}, "train_x has NaN or infinity in row 7"),
        ({"train_x": spoiled(X, np.inf, np.float32)}, "train_x has NaN or infinity in row 7"),
        ({"valid_x": spoiled(VALID_X, -np.inf, np.float16)}, "valid_x has NaN or .* row 7"),
        ({"train_x": spoiled(X, 2**53 + 1, np.int64)}, "which float64 would round"),
        ({"train_x": np.ma.masked_equal(X, 3)}, "train_x has masked entries"),
        ({"train_x": X + 1j}, "complex128"),
        ({"train_x": X.astype(str)}, "Convert them to real numbers"),
        ({"train_x": [[1, 2], [3]]}, "all of one length"),
        ({"train_x": X[:, 0]}, r"shape \(300,\). Reshape"),
        ({"train_x": X[:0], "train_y": []}, "train_x is empty"),
        ({"valid_x": [], "valid_y": []}, "valid_x is empty"),
        ({"valid_x": VALID_X[:, :5]}, "6 dimensions but valid_x has 5"),
        ({"train_y": Y[1:]}, r"\(299,\) but train_x has 300 rows"),
        ({"valid_y": VALID_Y[:, None]}, "flat sequence"),
        ({"valid_y": VALID_Y.astype(str)}, "numbers and valid_y holds strings"),
        ({"train_y": Y.astype(bytes), "valid_y": ["0"] * 10}, "can never match"),
        ({"train_y": spoiled(Y, np.nan)}, r"missing value \(nan\) in row 7"),
        ({"valid_y": spoiled(VALID_Y, None, object)}, r"missing value \(None\) in row 7"),
        ({"valid_y": spoiled(VALID_Y, pd.NA, object)}, "missing value"),
        ({"valid_y": [{}] * 10}, "numbers or strings"),
        *(({"k": k}, "^k .*: give a whole number") for k in (0, -1, 2.5, True, "8", None)),
        ({"block_size": 0}, "block_size 0: give"),
        ({"threads": -1}, "threads -1: give"),
        ({"exact_ranks": 0}, "exact_ranks 0: give"),
        ({"train_groups": Y}, "both train_groups and valid_groups"),
        ({"train_groups": Y * 0, "valid_groups": VALID_Y}, "no neighbours for its 3 validation"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        value_rows(**GOOD | change)


def test_ctrl_c_stops_the_workers_within_a_block(monkeypatch, request):
    # A run in the background starts with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    played, pause = [], threading.Event()

    def slow_vote(*arguments):
        played.append(1)
        if threading.current_thread().name.endswith("_0") and not pause.is_set():
            pause.set()
            _thread.interrupt_main()
        threading.Event().wait(0.05)
        return 0

    monkeypatch.setattr(exact, "vote", slow_vote)
    with pytest.raises(KeyboardInterrupt):
        knn_shapley(X, Y, X, Y, threads=2)
    assert 0 < len(played) < len(X) / 2


def test_an_error_in_a_worker_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        share(lambda tasks: [1 / task for task in tasks], range(100), threads=3)


def peak_bytes(*arguments, **options):
    tracemalloc.start()
    try:
        knn_shapley(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_validation_rows():
    x, y = RANDOM.normal(size=(5000, 4)), RANDOM.integers(9, size=5000)
    knn_shapley(**GOOD)
    few, many = (peak_bytes(x, y, x[:n], y[:n], threads=1, exact_ranks=1) for n in (960, 3840))
    assert many < 1.05 * few


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_large_training_vectors_are_not_copied(dtype, monkeypatch):
    monkeypatch.setattr(distances, "_LARGEST_COPY_BYTES", 0)
    x = RANDOM.integers(100, size=(40_000, 512), dtype=np.int8).astype(dtype)
    y = np.arange(len(x)) % 9
    knn_shapley(x[:9], y[:9], x[:9], y[:9])
    assert peak_bytes(x, y, x[:9], y[:9], threads=1, exact_ranks=1) < 4 * x.size / 3
