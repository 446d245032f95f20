from itertools import combinations

import numpy as np

from fairhear.valuation.shapley import Game


def value_rows(*arrays, block_size=None, threads=None, **options):
    """A whole game in one slice."""
    game = Game(*arrays, **options)
    return game.valuation([game.tally(block_size=block_size, threads=threads)])


def problem(shape, size=3000, dimensions=24, queries=20, classes=3):
    random = np.random.default_rng(0)
    vectors = shape(random.normal(size=(size + queries, dimensions)), random)
    labels = random.integers(classes, size=len(vectors))
    return vectors[:size], labels[:size], vectors[size:], labels[size:]


def with_outlier(x, random):
    x[5] = 1e30
    return x


def near_ties(x, random):
    return x[random.integers(len(x) // 10 + 1, size=len(x))] + 1e-9 * x


SHAPES = {
    "normal": lambda x, random: x,
    "float32": lambda x, random: x.astype(np.float32),
    "offset 1e6": lambda x, random: x + 1e6,
    "offset 1e8": lambda x, random: x + 1e8,
    "float32 offset": lambda x, random: (x + 1e4).astype(np.float32),
    "grid": lambda x, random: np.rint(x).astype(np.int8),
    "far grid": lambda x, random: np.rint(x) + 1e8 + 0.5,
    "binary": lambda x, random: x > 0,
    "duplicates": lambda x, random: x[random.integers(len(x) // 4, size=len(x))],
    "all equal": lambda x, random: np.full_like(x, 0.1),
    "far clusters": lambda x, random: x + 1e7 * random.integers(3, size=(len(x), 1)),
    "outlier": with_outlier,
    "heavy tails": lambda x, random: x * np.exp(3 * random.normal(size=(len(x), 1))),
    "near ties": near_ties,
}


def by_subsets(
    train_x, train_y, valid_x, valid_y, k, *, utility="votes", players=None, weights=None,
    train_groups=None, valid_groups=None,
):  # fmt: skip
    """Each player's mean gain over every subset of the others, straight from the definition."""
    players = np.arange(len(train_x)) if players is None else players
    classes = len({*train_y, *valid_y})
    sums, played = np.zeros((2, max(players) + 1))
    for index, (query, label) in enumerate(zip(valid_x, valid_y, strict=True)):
        rows = np.argsort(((train_x - query) ** 2).sum(axis=1), kind="stable")
        if train_groups is not None:
            rows = rows[train_groups[rows] != valid_groups[index]]

        def worth(subset, rows=rows, label=label):
            first_labels = {}
            for row in rows:
                if players[row] in subset:
                    first_labels.setdefault(players[row], train_y[row])
            matches = [each == label for each in first_labels.values()][:k]
            if utility == "votes":
                return sum(matches) / k
            return sum(matches) / len(matches) if matches else 1 / classes

        present, weight = set(players[rows]), 1 if weights is None else weights[index]
        for player in present:
            played[player] += weight
            for count in range(len(present)):
                subsets = list(combinations(present - {player}, count))
                gain = sum(worth({player, *subset}) - worth(subset) for subset in subsets)
                sums[player] += weight * gain / len(subsets) / len(present)
    return np.divide(sums, played, out=np.full(len(sums), np.nan), where=played > 0)
