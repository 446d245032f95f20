"""The fast mode's two jobs, each complete in itself so that it can run on another machine."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fairhear.arrays import AnyArray, Floats, Floats32, Indices, Ints32
from fairhear.runtime.cache import Entry
from fairhear.runtime.workers import available_cores, share, single_threaded
from fairhear.valuation.shapley.approximate import bins
from fairhear.valuation.shapley.approximate.bins import Histograms, Metadata
from fairhear.valuation.shapley.approximate.pca import PrincipalComponents
from fairhear.valuation.shapley.distances import Scaling, readable

_SAMPLING_ROWS = 96
_SAMPLING_BYTES = 10**9
_QUERY_ROWS = 192
_TILE_ROWS = 2048
# With fewer dimensions, a row this much farther than its player's nearest may yet be the nearest.
_LOSSY_DOUBT = 0.1


class Shard(NamedTuple):
    """Consecutive players, from `first_player` on. `starts` are their first rows, and the end."""

    first_player: int
    starts: Indices
    vectors: AnyArray
    labels: Indices
    groups: Indices


class Queries(NamedTuple):
    vectors: AnyArray
    coordinates: Floats32
    meta: Metadata
    scaling: Scaling
    reduce: PrincipalComponents

    @property
    def error(self) -> float:
        """Between two rough distances, which also round their norms and lose their last bit."""
        return 4 * self.scaling.relative_error

    @property
    def slack(self) -> Floats:
        return np.asarray(self.scaling.slack(self.meta.norms.astype(np.float64)))


def metadata_of(norms: Floats32, labels: AnyArray, groups: AnyArray) -> Metadata:
    return Metadata(norms, labels.astype(np.int32), groups.astype(np.int32))


def cut(shard: Shard, size: int) -> Iterator[Shard]:
    """Into shards of about `size` rows, between players."""
    origin = shard.starts[0]
    marks = np.append(np.arange(origin, shard.starts[-1], size), shard.starts[-1])
    for first, stop in pairwise(np.unique(np.searchsorted(shard.starts, marks)).tolist()):
        rows = slice(shard.starts[first] - origin, shard.starts[stop] - origin)
        columns = (column[rows] for column in shard[2:])
        yield Shard(shard.first_player + first, shard.starts[first : stop + 1], *columns)


def _sliced(columns: Any, rows: slice) -> Any:
    """The same named tuple of arrays, for some of the rows."""
    return columns._make(column[rows] for column in columns)


def sample_distances(
    queries: Queries,
    coordinates: Floats32,
    sample: Metadata,
    starts: Indices,
    players: Indices,
    count: int,
    span: range,
) -> Entry:
    histograms, slack, error = bins.empty_histograms(len(span)), queries.slack, queries.error

    def sample_blocks(offsets: Iterator[int]) -> None:
        buffer = np.empty((_SAMPLING_ROWS, len(coordinates)), np.float32)
        for offset in offsets:
            block = span[offset : offset + _SAMPLING_ROWS]
            rows, products = slice(block.start, block.stop), buffer[: len(block)]
            np.matmul(queries.coordinates[rows], coordinates.T, out=products)
            meta = _sliced(queries.meta, rows)
            out = _sliced(histograms, slice(offset, offset + len(block)))
            bins.fill_histograms(
                products, sample, starts, players, meta, slack[rows], error, count, out
            )

    threads = min(available_cores(), _SAMPLING_BYTES // (4 * _SAMPLING_ROWS * len(coordinates)) + 1)
    with single_threaded():
        share(sample_blocks, range(0, len(span), _SAMPLING_ROWS), threads)
    return histograms._asdict()


def value_shard(
    queries: Queries, histograms: Histograms, values: Floats32, parts: Ints32, shard: Shard
) -> Entry:
    """One thread takes a tile through all the queries in turn, so the threads change no bit."""
    tiles, margins = list(cut(shard, _TILE_ROWS)), queries.error * queries.slack
    doubt = queries.error + (_LOSSY_DOUBT if queries.reduce.is_lossy else 0)
    results: dict[int, tuple[AnyArray, ...]] = {}

    def value_tiles(indexes: Iterator[int]) -> None:
        for index in indexes:
            tile = tiles[index]
            vectors, (coordinates, norms) = readable(tile.vectors), queries.reduce(tile.vectors)
            meta = metadata_of(norms, tile.labels, tile.groups)
            starts = tile.starts - tile.starts[0]
            buffer = np.empty((_QUERY_ROWS, len(vectors)), np.float32)
            sums, heads = np.zeros((parts.max() + 1, len(tile.starts) - 1), np.float32), []
            for start in range(0, len(parts), _QUERY_ROWS):
                rows = slice(start, start + _QUERY_ROWS)
                products = buffer[: len(parts[rows])]
                np.matmul(queries.coordinates[rows], coordinates.T, out=products)
                asked, found, distances = bins.value_tile(
                    products,
                    meta,
                    starts,
                    tile.first_player,
                    _sliced(queries.meta, rows),
                    _sliced(histograms, rows),
                    values[rows],
                    parts[rows],
                    sums,
                    (doubt, margins[rows]),
                    (vectors, queries.vectors[rows], queries.scaling.exact),
                )
                heads.append((asked + start, found, distances))
            asked, found, distances = map(np.concatenate, zip(*heads, strict=True))
            found += np.uint32(tile.starts[0] - shard.starts[0])
            results[index] = sums, asked.astype(np.min_scalar_type(len(parts))), found, distances

    with single_threaded():
        share(value_tiles, range(len(tiles)), available_cores())
    columns = zip(*(results[index] for index in range(len(tiles))), strict=True)
    names = "tail", "queries", "rows", "distances"
    return {name: np.concatenate(c, axis=-1) for name, c in zip(names, columns, strict=True)}
