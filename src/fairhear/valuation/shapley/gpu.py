"""The nearest-neighbour and Shapley kernels in torch: a float64 product, a sort and a scan."""

from collections.abc import Iterator

import numpy as np
import torch

from fairhear.arrays import AnyArray
from fairhear.errors import InputError
from fairhear.valuation.shapley.distances import Space, float_type
from fairhear.valuation.shapley.problem import Problem
from fairhear.valuation.shapley.recursion import majority

Pair = tuple[AnyArray, AnyArray]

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


class DeviceKernel:
    """Holds the training rows on a device, and orders them for blocks of queries.

    A query's own group comes last, at infinity. Distances are in scaled units.
    """

    def __init__(self, space: Space, groups: Pair, device: str) -> None:
        # Here, because looking for a GPU must not need transformers.
        from fairhear.models.devices import pick_device

        train, scaling = space.train, space.scaling
        self._device = pick_device(device)
        self._queries, self._query_groups = space.valid, groups[1]
        self._scale, self._origin = scaling.exact, self._put(scaling.median * scaling.exact)
        self._tile = max(1, _PAIRS_AT_ONCE // train.shape[1])
        stored = float_type(train)
        kind = torch.float32 if stored == np.float32 else torch.float64
        try:
            self._train = torch.empty(train.shape, dtype=kind, device=self._device)
        except torch.OutOfMemoryError:
            raise InputError(f"The vectors do not fit on {device}. Use the device cpu.") from None
        for start in range(0, len(train), self._tile):
            tile = slice(start, start + self._tile)
            self._train[tile] = self._put(np.asarray(train[tile], stored))
        self._groups = self._put(groups[0])
        self._copies, self._originals = self._put(space.copies), self._put(space.originals)

    def nearest(self, count: int) -> Pair:
        """Rows and distances, padded with -1 and infinity."""
        rows = np.full((len(self._queries), count), -1, np.intp)
        distances = np.full(rows.shape, np.inf)
        for block in self._blocks(0, len(rows)):
            found, order = (each[:, :count] for each in self._order(block, count, None))
            rows[block, : order.shape[1]] = order.masked_fill(found.isinf(), -1).cpu().numpy()
            distances[block, : order.shape[1]] = found.cpu().numpy()
        return rows, distances

    def play(self, problem: Problem, start: int, stop: int, exact_ranks: int) -> Pair:
        """The sums of values for queries `start` to `stop`, and their votes."""
        labels, players, votes = self._put(problem.labels.train), problem.shape[1], []
        owners = None if problem.players is None else self._put(problem.players)
        sums = self._put(np.zeros(problem.shape, np.int64))
        for block in self._blocks(start, stop):
            distances, order = self._order(block, exact_ranks, owners)
            distances, order = distances[:, :players], order[:, :players]
            present = distances.isfinite()
            match = present & (labels[order] == self._put(problem.labels.valid[block, None]))
            counts = zip(present.sum(1).tolist(), match.sum(1).tolist(), strict=True)
            terms = np.array([problem.terms(size, matches) for size, matches in counts])
            k, bonus, shift = self._put(terms).T[:, :, None]
            units = self._put(problem.units * problem.weights[block, None])

            # s(i) = m(i) w(i) - sum over j > i of m(j) (w(j - 1) - w(j)). The scan is over
            # integers, because a GPU adds floats in no fixed order.
            rank = torch.arange(1.0, order.shape[1] + 1, dtype=torch.float64, device=self._device)
            steps = torch.where(match & (rank > k), units / (rank * (rank - 1)), 0).round().long()
            own = (match * (1 / torch.maximum(k, rank) + bonus) + present * shift) * units
            values = own.round().long() + steps.cumsum(1) - steps.sum(1, keepdim=True)
            places = order if owners is None else owners[order]
            places = places + self._put(problem.parts[block, None]).long() * players
            sums.view(-1).index_add_(0, places.flatten(), values.flatten())
            nearest = labels[order[:, : problem.k]].masked_fill(~present[:, : problem.k], -1)
            votes.append(majority(nearest.cpu().numpy()))
        return sums.cpu().numpy(), np.concatenate(votes)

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

    def _put(self, array: AnyArray) -> torch.Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(self._device)


def _firsts(
    distances: torch.Tensor, order: torch.Tensor, owners: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Keep each player's first row in the order."""
    places = torch.arange(order.shape[1], device=order.device).expand_as(order)
    firsts = order.new_full((len(order), int(owners.max()) + 1), order.shape[1])
    firsts = firsts.scatter_reduce(1, owners[order], places, "amin").sort(dim=1).values
    return distances.gather(1, firsts), order.gather(1, firsts)
