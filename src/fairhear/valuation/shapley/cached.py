"""The pipeline's Shapley values: exact or fast, in cached slices, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from fairhear.errors import InputError
from fairhear.runtime.cache import Entry, cache_key, read_cache, remembered, write_cache
from fairhear.runtime.cluster.spread import spread
from fairhear.runtime.progress import progress
from fairhear.runtime.workers import in_turn
from fairhear.valuation.shapley.approximate.agreement import Agreement, measure_agreement
from fairhear.valuation.shapley.approximate.game import DIMENSIONS, FastGame, has_runs
from fairhear.valuation.shapley.arrays import as_vectors, digest
from fairhear.valuation.shapley.exact import Game, Tally
from fairhear.valuation.shapley.problem import Rules, Valuation
from fairhear.version import VERSION

Item = TypeVar("Item")

MODES = ("auto", "exact", "fast")
_RECIPE = 1
_SLICE_ROWS = 1920
# Ranking a pair costs as much as this many dimensions of the product.
_RANKING_WORK = 250
# About five minutes on two cores.
_MOST_EXACT_WORK = 3 * 10**13
_MOST_EXACT_ROWS = 4_000_000


@dataclass(frozen=True, eq=False)
class Played(Valuation):
    """`mode` is "exact" or "fast". Only the fast mode has an `agreement`."""

    mode: str
    agreement: Agreement | None


def shapley_values(
    train_x: ArrayLike,
    train_y: ArrayLike,
    valid_x: ArrayLike,
    valid_y: ArrayLike,
    k: int,
    *,
    train_groups: ArrayLike | None = None,
    valid_groups: ArrayLike | None = None,
    parts: ArrayLike | None = None,
    utility: str = "votes",
    players: ArrayLike | None = None,
    mode: str = "auto",
    seed: int = 0,
    device: str = "auto",
    weights: ArrayLike | None = None,
    dimensions: int = DIMENSIONS,
    rank: int | None = None,
) -> Played:
    """Each training row's value, or with `players` that of each player from 0 to the highest.

    `part_values` has a row for each of `parts` from 0 to the highest. A validation row is played
    only among other groups. `seed`, `dimensions` and `rank` (the players that are ordered exactly
    for each validation row) bear on the fast mode alone, which runs on the CPU.
    """
    if mode not in MODES:
        raise InputError(f"mode must be 'auto', 'exact' or 'fast', not {mode!r}.")
    train, valid = as_vectors(train_x, "train_x"), as_vectors(valid_x, "valid_x")
    groups: dict[str, Any] = {"train_groups": train_groups, "valid_groups": valid_groups}
    variant: dict[str, Any] = {"weights": weights, "utility": utility, "players": players}
    rules = Rules(train_y, valid_y, k, (len(train), len(valid)), parts=parts, **groups, **variant)
    if mode == "auto":
        mode = choose_mode(len(train), train.shape[1], len(valid)) if has_runs(rules) else "exact"
    content = VERSION, _RECIPE, digest(train, valid, *rules.contents())
    spans = [range(rules.total)[at : at + _SLICE_ROWS] for at in range(0, rules.total, _SLICE_ROWS)]

    if mode == "exact":
        game = Game.under(rules, train, valid, device=device)
        work = partial(_tally, game)
        entries = _resumed("Valuing", (*content, device), lambda: work, spans, map(len, spans))
        tallies = (Tally(s.start, s.stop, rules.total, e["sums"], e["votes"]) for s, e in entries)
        return Played(**vars(game.valuation(tallies)), mode=mode, agreement=None)

    fast = FastGame(train, valid, rules, seed, dimensions, rank)
    key = *content, int(seed), int(dimensions), fast.rank, fast.stride
    surveys = dict(_resumed("Sampling", key, fast.surveyor, spans, map(len, spans)))
    fast.tabulate(surveys.pop(span) for span in spans)
    pieces = fast.pieces()
    sizes = (len(piece.vectors) for piece in pieces)
    valuation = fast.valuation(_resumed("Valuing", (*key, "fast"), fast.sweeper, pieces, sizes))

    settings = seed, dimensions, fast.rank, fast.stride
    entry = remembered(
        cache_key("agreement", *key),
        lambda: measure_agreement(train, valid, rules, *settings).to_entry(),
    )
    return Played(**vars(valuation), mode=mode, agreement=Agreement.from_entry(entry))


def choose_mode(size: int, dimensions: int, valid_rows: int) -> str:
    """By the sizes alone, so that every machine gives the same values."""
    work = size * valid_rows * (dimensions + _RANKING_WORK)
    return "exact" if work <= _MOST_EXACT_WORK and size <= _MOST_EXACT_ROWS else "fast"


def _resumed(
    description: str,
    key: tuple[object, ...],
    prepare: Callable[[], Callable[[Item], Entry]],
    items: Sequence[Item],
    sizes: Iterable[int],
) -> Iterator[tuple[Item, Entry]]:
    """Each item with its entry, in any order: from the cache, or else worked out and stored."""
    missing = {}
    for index, size in enumerate(sizes):
        name = cache_key("shapley", description, *key, index, size)
        if (entry := read_cache(name)) is None:
            missing[index] = name, size
        else:
            yield items[index], entry
    if not missing:
        return
    work, tasks = partial(_numbered, prepare()), [(index, items[index]) for index in missing]
    with progress(description, sum(size for _, size in missing.values())) as advance:
        for index, entry in spread(lambda: nullcontext(work), tasks, in_turn):
            name, size = missing[index]
            write_cache(name, entry)
            advance(size)
            yield items[index], entry


def _numbered(work: Callable[[Item], Entry], task: tuple[int, Item]) -> tuple[int, Entry]:
    return task[0], work(task[1])


def _tally(game: Game, span: range) -> Entry:
    tally = game.tally(span.start, span.stop)
    return {"sums": tally.sums, "votes": tally.votes}
