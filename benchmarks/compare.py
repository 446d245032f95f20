"""Coverage of compare's intervals and the gate's false passes, in simulations on real speakers.

EdAcc's 60 speakers are the population, so the true figures are known. A test set draws both
sides from them with replacement, and each pair of its three systems is compared both ways round.
"""

from itertools import permutations

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table

import fairhear
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.gate import Gate
from fairhear.cohorts.gate.outcomes import PASSED, WORSE
from fairhear.cohorts.units import Units
from fairhear.stats.contrast import System, contrast, werr
from fairhear.stats.paired import Counts

SYSTEMS = ("parakeet-tdt-0.6b-v3", "whisper-large-v3-turbo", "whisper-small")
SIZES = (3, 5, 10, 30, 100)
MARGIN, REST, GAP, BOTTOM_GAIN, SEED_SPREAD = 0.05, 30, 0.5, 0.2, 0.1


def population(corpora):
    """Errors for each system and speaker, and each speaker's words."""
    tables = (fairhear.score(corpora / "edacc" / f"{name}.jsonl.gz").table for name in SYSTEMS)
    totals = [t.group_by("speaker").agg(pl.sum("errors", "words")).sort("speaker") for t in tables]
    return np.array([t["errors"] for t in totals], float), totals[0]["words"].to_numpy()


def draws_of(errors, words, size, draws, dominant, pairs):
    """A baseline and a candidate whose true WERR is 0. A dominant speaker has about two thirds."""
    random = np.random.default_rng(size)
    for number in range(draws):
        old, new = errors[list(pairs[number % len(pairs)])]
        drawn = np.stack([old, new * old.sum() / new.sum(), words])[
            :, random.integers(60, size=size)
        ]
        drawn[:, 0] *= 2 * size if dominant else 1
        yield drawn


def bootstrap_bound(old, new, random):
    """The yardstick: the lower WERR bound of a paired percentile bootstrap over speakers."""
    picks = random.integers(len(old), size=(400, len(old)))
    return np.quantile(1 - new[picks].sum(axis=1) / old[picks].sum(axis=1), 0.025)


def one_side(errors, words, size, draws, dominant):
    pairs, random, outcomes = list(permutations(range(3), 2)), np.random.default_rng(0), []
    names = [f"s{number}" for number in range(size)]
    units = Units.of(pl.DataFrame({"id": [f"{name}-1" for name in names], "speaker": names}))

    def verdict(old, new, spoken):
        before, after = (Measure.of(units, pl.Series(e), pl.Series(spoken)) for e in (old, new))
        return Gate(before, [], MARGIN, seed=0).outcome("", after).verdict

    for old, new, spoken in draws_of(errors, words, size, draws, dominant, pairs):
        low, high = werr(Counts.of(old, spoken), Counts.of(new, spoken)).interval
        outcomes.append(
            (
                low <= 0 <= high,
                verdict(old, new * (1 + MARGIN), spoken) == PASSED,
                bootstrap_bound(old, new * (1 + MARGIN), random) > -MARGIN,
                verdict(old, new, spoken) == WORSE,
                verdict(old, new * 0.8, spoken) == PASSED,
            )
        )
    by_pair = np.array([np.mean(outcomes[n :: len(pairs)], axis=0) for n in range(len(pairs))])
    covered, false_pass, bootstrap, false_worse, _ = by_pair.mean(axis=0)
    return {
        "coverage of WERR": covered,
        "false passes at the margin": false_pass,
        "the same, worst pair of systems": by_pair[:, 1].max(),
        "the same with a speaker bootstrap": bootstrap,
        "an equal system called worse": false_worse,
        "a 20% gain passes (Parakeet and Whisper large)": by_pair[[0, 2], 4].mean(),
    }


def both_sides(errors, words, size, draws, dominant, seeds):
    """The cohort has a gap of 50%, and the candidate takes a fifth of its errors away."""
    pairs, random = list(permutations(range(3), 2)), np.random.default_rng(1)
    new_gap = (1 + GAP) * (1 - BOTTOM_GAIN) - 1
    truths = {"gap": new_gap, "gap_change": new_gap - GAP, "gap_reduction": 1 - new_gap / GAP}
    truths |= {"bottom_werr": BOTTOM_GAIN}
    inside, covered = np.arange(size + REST) < size, []

    def system(counts, spoken, bottom_factor):
        luck = random.lognormal(-(SEED_SPREAD**2) / 2, SEED_SPREAD, (seeds, 2)) ** (seeds > 1)
        factors = np.where(inside, bottom_factor * luck[:, :1], luck[:, 1:])
        return System.split(counts * factors, spoken, inside)

    bottoms = draws_of(errors, words, size, draws, dominant, pairs)
    tops = draws_of(errors, words, REST + 1, draws, False, pairs)
    for bottom, top in zip(bottoms, tops, strict=True):
        old, new, spoken = np.c_[bottom, top[:, 1:]]
        found = contrast(system(old, spoken, 1 + GAP), system(new, spoken, 1 + new_gap))
        # Having no interval claims nothing.
        spans = (getattr(found, name).interval or (-np.inf, np.inf) for name in truths)
        covered.append(
            [a <= truth <= b for (a, b), truth in zip(spans, truths.values(), strict=True)]
        )
    return {f"coverage of {n}": share for n, share in zip(truths, np.mean(covered, 0), strict=True)}


def show(title, sizes, simulate):
    columns = [simulate(size) for size in sizes]
    rows = ((name, *(f"{column[name]:.1%}" for column in columns)) for name in columns[0])
    print_table((title, *map(str, sizes)), rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--draws", type=int, default=6000, help="and a tenth of it for the gaps")
    options = parser.parse_args()
    print_machine("numpy")
    counts, draws = population(options.corpora), options.draws
    for title, dominant in (("speakers", False), ("speakers, one dominant", True)):
        show(title, SIZES, lambda n, d=dominant: one_side(*counts, n, draws, d))
    for title, *setting in (
        (f"speakers, against {REST}", False, 1),
        ("speakers, one dominant", True, 1),
        ("speakers, 3 seeds that differ by 10%", False, 3),
    ):
        show(title, SIZES[:-1], lambda n, s=setting: both_sides(*counts, n, draws // 10, *s))


if __name__ == "__main__":
    main()
