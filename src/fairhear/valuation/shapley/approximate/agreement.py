"""How well the fast mode agrees with the exact kernel, on a scale model of the same game."""

import math

import numpy as np

from fairhear.arrays import AnyArray
from fairhear.valuation.shapley.approximate.game import (
    ApproximateGame,
    one_in,
    player_starts,
    rows_of,
)
from fairhear.valuation.shapley.distances import Space
from fairhear.valuation.shapley.exact import ExactGame
from fairhear.valuation.shapley.memory_maps import gather
from fairhear.valuation.shapley.problem import Agreement, Problem

# Pairs times (dimensions + 250): a few seconds of the exact kernel.
_MOST_WORK = 2 * 10**11
_MOST_NUMBERS = 2**27
_FEWEST_VALID_ROWS = 96


def measure_agreement(
    train: AnyArray,
    valid: AnyArray,
    problem: Problem,
    seed: int,
    dimensions: int,
    rank: int,
    stride: int,
) -> Agreement:
    """Both sides shrink alike, which keeps the number of heads that a player is in."""
    from scipy.stats import spearmanr

    work = len(train) * len(valid) * (train.shape[1] + 250)
    step = math.ceil(max(math.sqrt(work / _MOST_WORK), train.size / _MOST_NUMBERS))
    random = np.random.default_rng([seed, 1])
    rows, _ = rows_of(one_in(step, problem.shape[1], random), player_starts(problem))
    train_groups, valid_groups = problem.group_codes()
    usable = problem.weights > 0
    if len(present := np.unique(train_groups[rows])) == 1:
        usable &= valid_groups != present[0]
    count = max(_FEWEST_VALID_ROWS, len(valid) // step)
    asked = np.sort(random.permutation(np.flatnonzero(usable))[:count])
    if not len(asked):
        return Agreement()

    small = Problem(
        problem.labels.train[rows],
        problem.labels.valid[asked],
        problem.k,
        (len(rows), len(asked)),
        train_groups=train_groups[rows],
        valid_groups=valid_groups[asked],
        weights=problem.weights[asked],
        utility=problem.utility,
        players=None if problem.players is None else problem.players[rows],
    )
    train, valid = gather(train, rows), gather(valid, asked)
    game = ExactGame(Space(train, valid), small)
    fast = ApproximateGame(train, valid, small, seed, dimensions, rank, stride)
    fast.tabulate([fast.sampling_job()(range(len(asked)))])
    value_shard = fast.valuing_job()
    rough = fast.valuation((shard, value_shard(shard)) for shard in fast.shards())
    exact = game.valuation([game.tally()])

    ours, theirs = (each.values[~np.isnan(exact.values)] for each in (rough, exact))
    return Agreement(
        float(spearmanr(ours, theirs).statistic) if np.ptp(ours) and np.ptp(theirs) else None,
        float(np.mean(np.sign(ours) == np.sign(theirs))),
        float(np.mean(rough.predictions == exact.predictions)),
        len(ours),
        len(asked),
    )
