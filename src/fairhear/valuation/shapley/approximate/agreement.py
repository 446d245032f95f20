"""How well the fast mode agrees with the exact kernel, on a scale model of the same game."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairhear.runtime.cache import Entry
from fairhear.valuation.shapley.approximate.game import FastGame, one_in, player_starts, rows_of
from fairhear.valuation.shapley.arrays import gather
from fairhear.valuation.shapley.exact import Game
from fairhear.valuation.shapley.problem import Rules

# Pairs times (dimensions + 250): a few seconds of the exact kernel.
_MOST_WORK = 2 * 10**11
_MOST_NUMBERS = 2**27
_FEWEST_VALID_ROWS = 96


@dataclass(frozen=True)
class Agreement:
    """Between fast and exact values of `players` players for `valid_rows` validation rows.

    A figure is None where the sample cannot give it, as when all the values are equal.
    """

    rank_correlation: float | None
    same_sign: float | None
    same_prediction: float | None
    players: int
    valid_rows: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_entry(self) -> Entry:
        return {name: np.array(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def from_entry(cls, entry: Entry) -> "Agreement":
        fields: dict[str, Any] = dict.fromkeys(cls.__dataclass_fields__)
        return cls(**fields | {name: value.item() for name, value in entry.items()})


def measure_agreement(
    train: NDArray[Any],
    valid: NDArray[Any],
    rules: Rules,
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
    rows, _ = rows_of(one_in(step, rules.shape[1], random), player_starts(rules, len(train)))
    train_groups, valid_groups = rules.group_codes(len(train))
    usable = rules.weights > 0
    if len(present := np.unique(train_groups[rows])) == 1:
        usable &= valid_groups != present[0]
    count = max(_FEWEST_VALID_ROWS, len(valid) // step)
    asked = np.sort(random.permutation(np.flatnonzero(usable))[:count])
    if not len(asked):
        return Agreement(None, None, None, 0, 0)

    small = Rules(
        rules.labels.train[rows],
        rules.labels.valid[asked],
        rules.k,
        (len(rows), len(asked)),
        train_groups=train_groups[rows],
        valid_groups=valid_groups[asked],
        weights=rules.weights[asked],
        utility=rules.utility,
        players=None if rules.players is None else rules.players[rows],
    )
    vectors = gather(train, rows), gather(valid, asked)
    game, fast = (
        Game.under(small, *vectors),
        FastGame(*vectors, small, seed, dimensions, rank, stride),
    )
    fast.tabulate([fast.surveyor()(range(len(asked)))])
    sweep = fast.sweeper()
    rough = fast.valuation((piece, sweep(piece)) for piece in fast.pieces())
    exact = game.valuation([game.tally()])

    ours, theirs = (each.values[~np.isnan(exact.values)] for each in (rough, exact))
    return Agreement(
        float(spearmanr(ours, theirs).statistic) if np.ptp(ours) and np.ptp(theirs) else None,
        float(np.mean(np.sign(ours) == np.sign(theirs))),
        float(np.mean(rough.predictions == exact.predictions)),
        len(ours),
        len(asked),
    )
