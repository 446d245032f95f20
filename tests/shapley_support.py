import numpy as np

from fairhear.valuation.shapley import Game


def value_rows(*arrays, block_size=None, threads=None, advance=None, **options):
    """A whole game in one slice."""
    game = Game(*arrays, **options)
    return game.valuation([game.tally(advance=advance, block_size=block_size, threads=threads)])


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
