"""The fast mode's two jobs, each complete in itself so that it can run on another machine."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairhear.runtime.cache import Entry
from fairhear.runtime.workers import available_cores, share, single_threaded
from fairhear.valuation.shapley.approximate import bins
from fairhear.valuation.shapley.approximate.bins import Side, Tables
from fairhear.valuation.shapley.approximate.pca import Reduction
from fairhear.valuation.shapley.distances import Scaling, readable

_SURVEY_ROWS = 96
_SURVEY_BYTES = 10**9
_QUERY_ROWS = 192
_TILE_ROWS = 2048
# With fewer dimensions, a row this much farther than its player's nearest may yet be the nearest.
_LOSSY_DOUBT = 0.1


class Piece(NamedTuple):
    """Consecutive players, from `first_player` on. `starts` are their first rows, and the end."""

    first_player: int
    starts: NDArray[np.intp]
    vectors: NDArray[Any]
    labels: NDArray[np.intp]
    groups: NDArray[np.intp]


class Queries(NamedTuple):
    vectors: NDArray[Any]
    coordinates: NDArray[np.float32]
    side: Side
    scaling: Scaling
    reduce: Reduction

    @property
    def error(self) -> float:
        """Between two rough distances, which also round their norms and lose their last bit."""
        return 4 * self.scaling.relative_error

    @property
    def slack(self) -> NDArray[np.float64]:
        return np.asarray(self.scaling.slack(self.side.norms.astype(np.float64)))


def side_of(norms: NDArray[np.float32], labels: NDArray[Any], groups: NDArray[Any]) -> Side:
    return Side(norms, labels.astype(np.int32), groups.astype(np.int32))


def cut(piece: Piece, size: int) -> Iterator[Piece]:
    """Into pieces of about `size` rows, between players."""
    origin = piece.starts[0]
    marks = np.append(np.arange(origin, piece.starts[-1], size), piece.starts[-1])
    for first, stop in pairwise(np.unique(np.searchsorted(piece.starts, marks)).tolist()):
        rows = slice(piece.starts[first] - origin, piece.starts[stop] - origin)
        columns = (column[rows] for column in piece[2:])
        yield Piece(piece.first_player + first, piece.starts[first : stop + 1], *columns)


def _rows(columns: Any, rows: slice) -> Any:
    """The same named tuple of arrays, for some of the rows."""
    return columns._make(column[rows] for column in columns)


def survey_span(
    queries: Queries,
    coordinates: NDArray[np.float32],
    sample: tuple[Side, NDArray[np.intp], NDArray[np.intp]],
    count: int,
    span: range,
) -> Entry:
    tables, slack = bins.empty_tables(len(span)), queries.slack

    def survey_blocks(offsets: Iterator[int]) -> None:
        buffer = np.empty((_SURVEY_ROWS, len(coordinates)), np.float32)
        for offset in offsets:
            block = span[offset : offset + _SURVEY_ROWS]
            rows, products = slice(block.start, block.stop), buffer[: len(block)]
            np.matmul(queries.coordinates[rows], coordinates.T, out=products)
            side = _rows(queries.side, rows)
            out = _rows(tables, slice(offset, offset + len(block)))
            bins.survey(products, *sample, side, slack[rows], queries.error, count, out)

    threads = min(available_cores(), _SURVEY_BYTES // (4 * _SURVEY_ROWS * len(coordinates)) + 1)
    with single_threaded():
        share(survey_blocks, range(0, len(span), _SURVEY_ROWS), threads)
    return tables._asdict()


def sweep_piece(
    queries: Queries,
    tables: Tables,
    values: NDArray[np.float32],
    parts: NDArray[np.int32],
    piece: Piece,
) -> Entry:
    """One thread takes a tile through all the queries in turn, so the threads change no bit."""
    tiles, margins = list(cut(piece, _TILE_ROWS)), queries.error * queries.slack
    doubt = queries.error + _LOSSY_DOUBT * queries.reduce.is_lossy
    results: dict[int, tuple[NDArray[Any], ...]] = {}

    def sweep_tiles(indexes: Iterator[int]) -> None:
        for index in indexes:
            tile = tiles[index]
            vectors, (coordinates, norms) = readable(tile.vectors), queries.reduce(tile.vectors)
            known = side_of(norms, tile.labels, tile.groups), tile.starts - tile.starts[0]
            buffer = np.empty((_QUERY_ROWS, len(vectors)), np.float32)
            sums, heads = np.zeros((parts.max() + 1, len(tile.starts) - 1), np.float32), []
            for start in range(0, len(parts), _QUERY_ROWS):
                rows = slice(start, start + _QUERY_ROWS)
                products = buffer[: len(parts[rows])]
                np.matmul(queries.coordinates[rows], coordinates.T, out=products)
                asked, found, distances = bins.sweep(
                    products,
                    *known,
                    tile.first_player,
                    _rows(queries.side, rows),
                    _rows(tables, rows),
                    values[rows],
                    parts[rows],
                    sums,
                    (doubt, margins[rows]),
                    (vectors, queries.vectors[rows], queries.scaling.exact),
                )
                heads.append((asked + start, found, distances))
            asked, found, distances = map(np.concatenate, zip(*heads, strict=True))
            found += np.uint32(tile.starts[0] - piece.starts[0])
            results[index] = sums, asked.astype(np.min_scalar_type(len(parts))), found, distances

    with single_threaded():
        share(sweep_tiles, range(len(tiles)), available_cores())
    columns = zip(*(results[index] for index in range(len(tiles))), strict=True)
    names = "tail", "queries", "rows", "distances"
    return {name: np.concatenate(c, axis=-1) for name, c in zip(names, columns, strict=True)}
