"""A caller's vectors and labels, checked and put in the form that the kernel reads."""

from collections.abc import Hashable
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairhear.arrays import AnyArray, Floats, Indices, Ints32, UInts32
from fairhear.errors import InputError, counted
from fairhear.valuation.shapley.memory_maps import stretches

_CHECKED_AT_ONCE = 2**17
_LARGEST_EXACT_INTEGER = 2**53


def as_vectors(values: ArrayLike, name: str) -> AnyArray:
    """A matrix of real numbers. An array is not copied."""
    _refuse_masked(values, name)
    try:
        vectors = np.asarray(values)
        if vectors.dtype == object:
            vectors = vectors.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be rows of numbers, all of one length ({error}).") from None
    if vectors.size == 0:
        raise InputError(f"{name} is empty (shape {vectors.shape}). Give it at least one vector.")
    if vectors.ndim != 2:
        raise InputError(
            f"{name} has shape {vectors.shape}. Reshape it to (rows, dimensions), a vector a row."
        )
    if vectors.dtype.kind not in "fiub":
        raise InputError(f"{name} holds {vectors.dtype} values. Convert them to real numbers.")
    return vectors


def largest_magnitude(vectors: AnyArray, name: str) -> float:
    """Also refuses numbers that float64 cannot hold, in the same pass."""
    return max(_largest(stretch, first, name) for first, stretch in stretches(vectors))


def _largest(vectors: AnyArray, first: int, name: str) -> float:
    largest = 0.0
    step = max(1, _CHECKED_AT_ONCE // vectors.shape[1])
    for start in range(0, len(vectors), step):
        part = vectors[start : start + step]
        if part.dtype == np.float16:
            part = part.astype(np.float32)  # NumPy compares halves very slowly.
        low, high = float(part.min()), float(part.max())
        if not (np.isfinite(low) and np.isfinite(high)):
            row = first + start + np.argmin((np.abs(part) <= np.finfo(np.float64).max).all(axis=1))
            raise InputError(f"{name} has NaN or infinity in row {row}. Drop or repair such rows.")
        largest = max(largest, -low, high)
    if vectors.dtype.kind in "iu" and largest >= _LARGEST_EXACT_INTEGER:
        raise InputError(
            f"{name} has integers of 2**53 or more, which float64 would round. "
            "Subtract the same offset from both sets of vectors."
        )
    return largest


def relative_to_mean(values: Floats) -> Floats:
    """Values shrink as a corpus grows. These multiples of their mean do not."""
    return values / (abs(float(np.nanmean(values))) or 1)


def find_duplicates(vectors: AnyArray) -> tuple[Indices, Indices]:
    """The rows that repeat an earlier one, and the first row that each repeats."""
    # A few columns rule out nearly every row, and only the rest are hashed.
    columns = np.linspace(0, vectors.shape[1] - 1, 4).astype(int)
    sketch = sum(vectors[:, c].astype(np.float64) / (2 * np.pi + i) for i, c in enumerate(columns))
    _, sketch_codes, counts = np.unique(sketch, return_inverse=True, return_counts=True)
    suspects = np.flatnonzero(counts[sketch_codes] > 1)
    first_with: dict[bytes, int] = {}
    firsts = np.empty_like(suspects)
    for index, row in enumerate(suspects.tolist()):
        content = (vectors[row] + 0).tobytes()  # Adding zero turns -0.0 into 0.0.
        firsts[index] = first_with.setdefault(blake2b(content, digest_size=16).digest(), row)
    return suspects[firsts != suspects], firsts[firsts != suspects]


@dataclass(frozen=True)
class Coded:
    """Labels or groups as indexes into `names`. One that no training row has is `len(names)`."""

    names: AnyArray
    train: Indices
    valid: Indices
    distinct: int  # On either side.
    _by_code: UInts32
    _starts: Indices

    def rows_like(self, valid_row: int) -> UInts32:
        """The training rows, ascending, with the code of this validation row."""
        code = self.valid[valid_row]
        return self._by_code[self._starts[code] : self._starts[code + 1]]


def encode(train: ArrayLike, valid: ArrayLike, suffix: str, sizes: tuple[int, int]) -> Coded:
    """Codes for the arguments `train_{suffix}` and `valid_{suffix}`."""
    names, train_codes = _distinct(train, "train", suffix, sizes[0])
    valid_names, valid_codes = _distinct(valid, "valid", suffix, sizes[1])
    train_kinds, valid_kinds = ({_kind(name) for name in side} for side in (names, valid_names))
    if train_kinds.isdisjoint(valid_kinds):
        raise InputError(
            f"train_{suffix} holds {' and '.join(sorted(train_kinds))} and valid_{suffix} holds "
            f"{' and '.join(sorted(valid_kinds))}, which can never match. Convert one of them."
        )
    code_of = {name: code for code, name in enumerate(_keys(names))}
    recoded = np.array([code_of.get(name, len(names)) for name in _keys(valid_names)], np.intp)
    by_code = np.argsort(train_codes, kind="stable").astype(np.uint32)
    starts = np.searchsorted(train_codes[by_code], np.arange(len(names) + 2))
    distinct = len(names) + int(np.sum(recoded == len(names)))
    return Coded(names, train_codes, recoded[valid_codes], distinct, by_code, starts)


def small_integers(values: ArrayLike, name: str, size: int) -> Ints32:
    """One whole number for each of `size` rows, from 0 up."""
    _refuse_masked(values, name)
    numbers = np.asarray(values)
    if numbers.shape != (size,):
        raise InputError(
            f"{name} has shape {numbers.shape}. "
            f"Give a flat sequence with one entry for each of the {counted(size, 'row')}."
        )
    if numbers.dtype.kind not in "iub" or numbers.min() < 0 or int(numbers.max()) >= 2**31:
        raise InputError(
            f"{name} must hold whole numbers from 0 up. "
            f"Number them with numpy.unique({name}, return_inverse=True)."
        )
    return np.ascontiguousarray(numbers, np.int32)


def group_numbers(
    train: ArrayLike | None, other: ArrayLike | None, sizes: tuple[int, int], name: str
) -> tuple[Ints32, Ints32]:
    """`train_groups` and the groups called `name`. Without any, each side is one group."""
    if train is None and other is None:
        return np.zeros(sizes[0], np.int32), np.ones(sizes[1], np.int32)
    if train is None or other is None:
        raise InputError(f"Give both train_groups and {name}, or neither.")
    return small_integers(train, "train_groups", sizes[0]), small_integers(other, name, sizes[1])


def _distinct(values: Any, side: str, suffix: str, size: int) -> tuple[AnyArray, Indices]:
    name = f"{side}_{suffix}"
    _refuse_masked(values, name)
    # Left to itself, NumPy would turn the list [1, "1"] into two equal strings.
    column = np.asarray(values, dtype=None if hasattr(values, "__array__") else object)
    if column.shape != (size,):
        raise InputError(
            f"{name} has shape {column.shape} but {side}_x has {counted(size, 'row')}. "
            "Give a flat sequence with one entry for each row."
        )
    if column.dtype == object:
        code_of: dict[Hashable, int] = {}
        try:
            codes = np.array([code_of.setdefault(item, len(code_of)) for item in column], np.intp)
        except TypeError as error:
            raise InputError(f"{name} must hold numbers or strings ({error}).") from None
        names = np.fromiter(code_of, object)
    else:
        names, codes = np.unique(column, return_inverse=True)
    for code, item in enumerate(names):
        if _is_missing(item):
            raise InputError(
                f"{name} has a missing value ({item}) in row {np.argmax(codes == code)}. "
                "Drop or fill such rows."
            )
    return names, codes


def _keys(names: AnyArray) -> list[Any]:
    # Python compares an integer with a float exactly, but `tolist` turns some dates into integers.
    return list(names if names.dtype.kind in "mM" else names.tolist())


def _kind(item: object) -> str:
    if isinstance(item, Number | np.bool_):
        return "numbers"
    if isinstance(item, str):
        return "strings"
    return "bytes" if isinstance(item, bytes) else f"{type(item).__name__} objects"


def _is_missing(item: object) -> bool:
    try:
        return item is None or bool(item != item)
    except TypeError:  # pandas.NA has no truth value.
        return True


def _refuse_masked(values: Any, name: str) -> None:
    if isinstance(values, np.ma.MaskedArray) and np.ma.getmask(values).any():
        raise InputError(f"{name} has masked entries. Drop or fill those rows.")
