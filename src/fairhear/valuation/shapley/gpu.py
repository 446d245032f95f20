"""The nearest-neighbour and Shapley kernels in torch: a float64 product, a sort and a scan."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fairhear.errors import InputError

Pair = tuple[NDArray[Any], NDArray[Any]]

# A block holds about eight arrays of this many 8-byte numbers.
_PAIRS_AT_ONCE = 2**25
_WORKING_BYTES = 3 * 10**9
# Rows just beyond the last one wanted are measured too, in case the product misplaced them.
_SPARE_RANKS = 32


def gpu_with_room(size: int) -> str | None:
    if not torch.cuda.is_available():
        return None
    free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved()
    return "cuda" if free - torch.cuda.memory_allocated() > size + _WORKING_BYTES else None


class Ranker:
    """Holds the training rows on a device, and orders them for blocks of queries.

    `centring` is a scale and an origin; `duplicates` lists repeated rows and those they repeat.
    A query's own group comes last, at infinity. Distances are in scaled units.
    """

    def __init__(
        self,
        train: NDArray[Any],
        queries: NDArray[Any],
        groups: Pair,
        centring: tuple[float, NDArray[np.float64]],
        duplicates: Pair,
        device: str,
    ) -> None:
        from fairhear.models.backend import pick_device

        self._device = pick_device(device)
        self._queries, self._query_groups = queries, groups[1]
        self._scale, self._origin = centring[0], self._put(centring[1] * centring[0])
        self._tile = max(1, _PAIRS_AT_ONCE // train.shape[1])
        stored = np.float32 if np.can_cast(train.dtype, np.float32) else np.float64
        kind = torch.float32 if stored is np.float32 else torch.float64
        try:
            self._train = torch.empty(train.shape, dtype=kind, device=self._device)
        except torch.OutOfMemoryError:
            raise InputError(f"The vectors do not fit on {device}. Use the device cpu.") from None
        for start in range(0, len(train), self._tile):
            tile = slice(start, start + self._tile)
            self._train[tile] = self._put(np.asarray(train[tile], stored))
        self._groups = self._put(groups[0])
        self._copies, self._originals = map(self._put, duplicates)

    def nearest(self, count: int) -> Pair:
        """Rows and distances, padded with -1 and infinity."""
        rows = np.full((len(self._queries), count), -1, np.intp)
        distances = np.full(rows.shape, np.inf)
        for block in self._blocks(0, len(rows)):
            found, order = (each[:, :count] for each in self._order(block, count, None))
            rows[block, : order.shape[1]] = order.masked_fill(found.isinf(), -1).cpu().numpy()
            distances[block, : order.shape[1]] = found.cpu().numpy()
        return rows, distances

    def play(
        self,
        span: tuple[int, int],
        labels: Pair,
        players: NDArray[np.intp] | None,
        stakes: Pair,
        terms: Callable[[int, float], tuple[int, float, float]],
        ranks: tuple[int, int],
        sums: NDArray[np.int64],
    ) -> NDArray[np.intp]:
        """Add the values for queries `span` to `sums`, and return their K nearest, or -1.

        `stakes` are each query's row of `sums` and its integer units. `terms(players, matches)`
        gives K, a match's bonus and everyone's shift. `ranks` are K and the ranks to measure.
        """
        train_labels, nearest = self._put(labels[0]), []
        owners = None if players is None else self._put(players)
        totals = self._put(sums)
        for block in self._blocks(*span):
            distances, order = self._order(block, ranks[1], owners)
            distances, order = distances[:, : sums.shape[1]], order[:, : sums.shape[1]]
            present = distances.isfinite()
            match = present & (train_labels[order] == self._put(labels[1][block, None]))
            counts = zip(present.sum(1).tolist(), match.sum(1).tolist(), strict=True)
            k, bonus, shift = self._put(np.array([terms(*each) for each in counts])).T[:, :, None]
            units = self._put(stakes[1][block, None])

            # s(i) = m(i) w(i) - sum over j > i of m(j) (w(j - 1) - w(j)). The scan is over
            # integers, because a GPU adds floats in no fixed order.
            rank = torch.arange(1.0, order.shape[1] + 1, dtype=torch.float64, device=self._device)
            steps = torch.where(match & (rank > k), units / (rank * (rank - 1)), 0).round().long()
            own = (match * (1 / torch.maximum(k, rank) + bonus) + present * shift) * units
            values = own.round().long() + steps.cumsum(1) - steps.sum(1, keepdim=True)
            places = order if owners is None else owners[order]
            places = places + self._put(stakes[0][block, None]).long() * sums.shape[1]
            totals.view(-1).index_add_(0, places.flatten(), values.flatten())
            nearest.append(order.masked_fill(~present, -1)[:, : ranks[0]].cpu().numpy().copy())
        sums[:] = totals.cpu().numpy()
        return np.concatenate(nearest)

    def _blocks(self, start: int, stop: int) -> Iterator[slice]:
        step = max(1, _PAIRS_AT_ONCE // max(self._train.shape))
        return (slice(first, min(first + step, stop)) for first in range(start, stop, step))

    def _order(
        self, block: slice, exact_ranks: int, owners: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        queries = self._put(np.asarray(self._queries[block], np.float64)) * self._scale
        centred = queries - self._origin
        distances = centred.new_empty((len(queries), len(self._train)))
        for start in range(0, len(self._train), self._tile):
            tile = self._train[start : start + self._tile].double() * self._scale - self._origin
            scores = torch.addmm(tile.square().sum(1), centred, tile.T, alpha=-2)
            distances[:, start : start + self._tile] = scores
        distances += centred.square().sum(1, keepdim=True)
        # BLAS may round two copies of a row differently, which would break their tie.
        distances[:, self._copies] = distances[:, self._originals]
        distances.masked_fill_(self._groups == self._put(self._query_groups[block, None]), np.inf)

        distances, order = distances.sort(dim=1, stable=True)
        head = slice(exact_ranks + _SPARE_RANKS)
        rows, places = order[:, head].sort(dim=1)
        absent = distances.gather(1, places).isinf()
        measured = self._measure(queries, rows).masked_fill(absent, np.inf)
        distances[:, head], places = measured.sort(dim=1, stable=True)
        order[:, head] = rows.gather(1, places)
        return (distances, order) if owners is None else _firsts(distances, order, owners)

    def _measure(self, queries: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        parts = torch.split(rows, max(1, _PAIRS_AT_ONCE // queries.numel()), dim=1)
        gaps = (self._train[part].double() * self._scale - queries[:, None] for part in parts)
        return torch.cat([gap.square().sum(2) for gap in gaps], dim=1)

    def _put(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(self._device)


def _firsts(
    distances: torch.Tensor, order: torch.Tensor, owners: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Keep each player's first row in the order."""
    places = torch.arange(order.shape[1], device=order.device).expand_as(order)
    firsts = order.new_full((len(order), int(owners.max()) + 1), order.shape[1])
    firsts = firsts.scatter_reduce(1, owners[order], places, "amin").sort(dim=1).values
    return distances.gather(1, firsts), order.gather(1, firsts)
