"""Squared distances, two ways: rough from a float32 matrix product, and exact for chosen rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from fairhear.arrays import AnyArray, Floats, Floats32, UInts32
from fairhear.errors import InputError
from fairhear.runtime.workers import share, single_threaded
from fairhear.valuation.shapley.arrays import as_vectors, find_duplicates, largest_magnitude
from fairhear.valuation.shapley.memory_maps import gather

# How BLAS rounds an entry depends on its place in a small panel. Blocks start and end on multiples
# of every common panel size, so that a row keeps its place whatever the block size.
PANEL = 48

_TILE_ROWS = 3072
_TILE_BYTES = 300_000_000
_CENTRE_SAMPLE = 255
_FETCHED_TOGETHER = 16
_LARGEST_COPY_BYTES = 2**28
# The largest coordinate is scaled to these powers of two: as high as a sum of squares allows,
# to leave the most room below.
_ROUGH_EXPONENT = 48
_EXACT_EXPONENT = 490
_FLOAT32_UNDERFLOW = 2.0**-100


@dataclass(frozen=True)
class Block:
    """Inner products and squared norms of centred vectors, from validation row `first` on."""

    first: int
    products: Floats32
    norms: Floats
    query_norms: Floats


class Scaling:
    """Checks two sets of vectors, and finds the centre and scales that keep the most precision."""

    def __init__(self, train: AnyArray, valid: AnyArray, name: str = "valid_x") -> None:
        self.dimensions = int(train.shape[1])
        if valid.shape[1] != self.dimensions:
            raise InputError(
                f"train_x has {self.dimensions} dimensions but {name} has {valid.shape[1]}. "
                "Take both from the same encoder and layer."
            )
        largest = max(largest_magnitude(train, "train_x"), largest_magnitude(valid, name))
        self.rough = _power_of_two_scale(largest, _ROUGH_EXPONENT)
        self.exact = _power_of_two_scale(largest, _EXACT_EXPONENT)
        self.to_exact_units = (self.exact / self.rough) ** 2
        # A rough squared distance d is within `relative_error * (d + slack)` of the exact one.
        # The product errs by at most D u 2|q||x|, and 2|q||x| <= 2|q|(|q| + sqrt d) <= d + 3|q|^2.
        # Rounding the centred vectors adds 4 u of the same. u is float32's unit roundoff.
        self.relative_error = (self.dimensions + 8) * 2.0**-24

        # A median ignores outliers, and it is one of the data's own values, so a grid stays a grid.
        rows = np.linspace(0, len(train) - 1, min(len(train), _CENTRE_SAMPLE)).astype(int)
        sample = gather(train, rows)
        self.median = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)
        self.origin = self.median * self.rough
        self._typical_norm = float(np.median(self.centred(sample)[1]))

    def centred(self, vectors: AnyArray, rows: int = 0) -> tuple[Floats32, Floats]:
        """The vectors in rough units, with zeros after them up to `rows`, and their norms."""
        centred = np.zeros((max(rows, len(vectors)), self.dimensions), np.float32)
        norms = np.zeros(len(centred))
        _centre(readable(vectors), self.rough, self.origin, centred, norms)
        return centred, norms

    def slack(self, query_norms: Any) -> Any:
        """In rough units. The typical norm keeps it from vanishing for a query at the centre."""
        return 3 * query_norms + self._typical_norm / 16 + _FLOAT32_UNDERFLOW


class Space:
    """The training and validation vectors. Large ones are read in place, a tile at a time."""

    def __init__(self, train_x: ArrayLike, valid_x: ArrayLike) -> None:
        train, self.valid = as_vectors(train_x, "train_x"), as_vectors(valid_x, "valid_x")
        self.size, self.dimensions = map(int, train.shape)
        self.scaling = Scaling(train, self.valid)

        copy_bytes = train.size * float_type(train).itemsize
        self._in_place = _is_readable(train) or copy_bytes <= _LARGEST_COPY_BYTES
        self.train = readable(train) if self._in_place else train
        self.copies, self.originals = find_duplicates(self.train)

        tile_pairs = math.ceil(self.size / (2 * _TILE_ROWS))
        self._tile = padded(math.ceil(self.size / (2 * tile_pairs)))
        self.width = 2 * tile_pairs * self._tile

    def multiply(self, first: int, stop: int, buffer: Floats32, threads: int) -> Block:
        """Validation rows `first` to `stop` against every training row, written into `buffer`."""
        queries, query_norms = self.scaling.centred(self.valid[first:stop], padded(stop - first))
        products, norms = buffer[: len(queries)], np.empty(self.size)

        def multiply_tiles(starts: Iterator[int]) -> None:
            tile = np.zeros((self._tile, self.dimensions), np.float32)
            for start in starts:
                rows = slice(start, start + self._tile)
                vectors = readable(self.train[rows])
                _centre(vectors, self.scaling.rough, self.scaling.origin, tile, norms[rows])
                np.matmul(queries, tile.T, out=products[:, rows])

        # A thread holds its tile, the tile's rows as float64 at worst, and BLAS's packed copy.
        threads = min(threads, max(2, _TILE_BYTES // (16 * self._tile * self.dimensions)))
        with single_threaded():
            share(multiply_tiles, range(0, self.size, self._tile), threads)
        return Block(first, products, norms, query_norms)

    def estimate(self, block: Block, valid_row: int, out: Floats) -> float:
        """Fill `out` with rough squared distances. Returns their slack: see `Scaling`."""
        index, units = valid_row - block.first, self.scaling.to_exact_units
        query_norm = float(block.query_norms[index])
        _expand(block.products[index], block.norms, query_norm, units, out)
        # BLAS may round two copies of a row differently, which would break their tie.
        out[self.copies] = out[self.originals]
        return float(self.scaling.slack(query_norm) * units)

    def measure(self, valid_row: int, rows: UInts32, out: Floats) -> None:
        """Set `out[rows]` to exact squared distances: differences, squared and added in float64."""
        scale = self.scaling.exact
        query = self.valid[valid_row].astype(np.float64) * scale
        if self._in_place:
            _measure(self.train, rows, scale, query, rows, out)
            return
        for start in range(0, len(rows), PANEL):
            part = rows[start : start + PANEL]
            positions = np.arange(len(part), dtype=np.uint32)
            _measure(readable(self.train[part]), positions, scale, query, part, out)


def padded(rows: int) -> int:
    return -(-rows // PANEL) * PANEL


def _power_of_two_scale(largest: float, exponent: int) -> float:
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1000))


def float_type(vectors: AnyArray) -> np.dtype[Any]:
    return np.dtype(np.float32 if np.can_cast(vectors.dtype, np.float32) else np.float64)


def _is_readable(vectors: AnyArray) -> bool:
    flags = vectors.flags
    return bool(vectors.dtype == float_type(vectors) and flags.c_contiguous and flags.aligned)


def readable(vectors: AnyArray) -> AnyArray:
    """One of the two array types that Numba compiles for: read-only C-ordered float32 or 64."""
    view: AnyArray = np.require(vectors, float_type(vectors), ["C", "A"]).view()
    view.flags.writeable = False
    return view


# These two are compiled apart, so that their callers' freedom to reorder sums cannot reach them.
@njit(cache=True, nogil=True, fastmath=False)
def _offset(value: float, scale: float, origin: float) -> float:
    return value * scale - origin


@njit(cache=True, nogil=True, fastmath=False)
def _split(value: float, pivot: float) -> tuple[float, float]:
    """`value` rounded to the last place of a larger `pivot`, and the remainder."""
    leading = (value + pivot) - pivot
    return leading, value - leading


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _centre(vectors: AnyArray, scale: float, centre: Floats, out: Floats32, norms: Floats) -> None:
    for row in range(len(vectors)):
        norm = 0.0
        for column in range(len(centre)):
            rounded = np.float32(_offset(vectors[row, column], scale, centre[column]))
            out[row, column] = rounded
            norm += np.float64(rounded) * np.float64(rounded)
        norms[row] = norm


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def squared_distance(vector: AnyArray, scale: float, query: Floats, squares: Floats) -> float:
    """From `vector * scale` to `query`. `squares` is scratch."""
    estimate = 0.0
    for column in range(len(query)):
        squares[column] = _offset(vector[column], scale, query[column]) ** 2
        estimate += squares[column]
    # A plain sum rounds by the order of its terms, so it would break the tie between rows whose
    # differences are the same numbers in another order. These two sums lose nothing.
    leading = trailing = 0.0
    for column in range(len(query)):
        high, low = _split(squares[column], 2 * estimate)
        leading += high
        trailing += low
    return leading + trailing


@njit(cache=True, nogil=True)
def _measure(
    vectors: AnyArray, positions: UInts32, scale: float, query: Floats, rows: UInts32, out: Floats
) -> None:
    squares = np.zeros(len(query))
    for index in range(len(rows)):
        # Touching each cache line of the next few rows lets memory fetch them all at once.
        if index % _FETCHED_TOGETHER == 0:
            for position in positions[index : index + _FETCHED_TOGETHER]:
                for column in range(0, len(query), 16):
                    squares[column] = vectors[position, column]
        out[rows[index]] = squared_distance(vectors[positions[index]], scale, query, squares)


@njit(cache=True, nogil=True)
def _expand(
    products: Floats32, norms: Floats, query_norm: float, units: float, out: Floats
) -> None:
    for row in range(len(out)):
        out[row] = max(norms[row] + query_norm - 2.0 * products[row], 0.0) * units
