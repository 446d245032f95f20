"""How often the whole gate is right, in seeded simulations on real counts.

A test set draws EdAcc's speakers, or Earnings-21's calls, with replacement. The candidate is
another real system, scaled to equal the baseline on all of them. Each test set has a label
with EdAcc's 24 group sizes, a two-valued label, and for Earnings-21 a label of whole calls.
"""

from itertools import permutations

import numpy as np
import polars as pl
import real_counts
from harness import arguments, print_machine, print_table
from joblib import Parallel, delayed

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.gate import DEFAULT_MARGIN, Gate, Group
from fairhear.cohorts.gate.outcomes import PASSED, WORSE, Role
from fairhear.cohorts.units import Units

# The first is the cohort that a simulation harms.
SIZES = (5, 9, 6, 5, 4, 3, 3, *[2] * 8, *[1] * 9)
COLUMNS = {
    # The candidate's errors for everyone and for the cohort, how it is gated, and what is counted.
    "a 5% loss passes": (1.05, 1, Role.SCREENED, PASSED),
    "an equal system is worse": (1, 1, Role.SCREENED, WORSE),
    "a doubling for five is worse": (1, 2, Role.SCREENED, WORSE),
    "the same beside a 20% gain": (0.8, 2.5, Role.SCREENED, WORSE),
    "a 20% gain passes": (0.8, 1, Role.SCREENED, PASSED),
    "the same, --by": (0.8, 1, Role.BY, PASSED),
}


def test_set(rows, random):
    unit = "recording_id" if "recording_id" in rows.columns else "speaker"
    names = rows[unit].unique().sort()
    drawn = names.gather(random.integers(len(names), size=len(names))).to_frame().with_row_index()
    renamed = (pl.format("{}/{}", "index", name).alias(name) for name in {"id", "speaker", unit})
    return drawn.join(rows, on=unit, maintain_order="left_right").with_columns(renamed)


def groups_of(units, role, random):
    def labelled(name, values, role):
        return [
            Group(f"{name}={v}", pl.Series(values == v), role, [name]) for v in np.unique(values)
        ]

    speakers = units.speakers
    accents = np.repeat(np.arange(len(SIZES)), SIZES)
    accents = np.r_[accents, random.integers(1, 7, speakers.count - len(accents))]
    groups = labelled("accent", random.permutation(accents)[speakers.numbers], role)
    genders = random.permutation(speakers.count) % 2
    groups += labelled("gender", genders[speakers.numbers], Role.SCREENED)
    for place in units.places:
        sectors = random.permutation(place.unit.count) % 7
        groups += labelled("sector", sectors[place.unit.numbers], Role.SCREENED)
    return groups


def draws(rows, pairs, overall, cohort, role, counted, seeds):
    found = []
    for seed in seeds:
        random, (old, new) = np.random.default_rng(seed), pairs[seed % len(pairs)]
        table = test_set(rows, random)
        units = Units.of(table)
        groups = groups_of(units, role, random)
        scale = overall * rows[old].sum() / rows[new].sum()
        errors = table[new] * pl.Series(np.where(groups[0].member, scale * cohort, scale))
        before, after = (Measure.of(units, each, table["words"]) for each in (table[old], errors))
        found.append(
            Gate(before, groups, DEFAULT_MARGIN, seed).outcome("", after).verdict == counted
        )
    return found


def main():
    parser = arguments(__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    options = parser.parse_args()
    print_machine("numpy")
    edacc, calls = real_counts.edacc(options.corpora), real_counts.earnings21(options.corpora)
    pairs = list(permutations(real_counts.EDACC, 2))
    looping = [pair for pair in pairs if "whisper-small" in pair]
    settings = {
        "EdAcc: Parakeet and Whisper turbo": (edacc, [p for p in pairs if p not in looping]),
        "Earnings-21: Amazon, Google, Microsoft": (calls, [*permutations(real_counts.EARNINGS, 2)]),
        "EdAcc: against whisper-small, which loops": (edacc, looping),
    }

    def share(*setting):
        chunks = np.array_split(np.arange(options.draws), 4)
        found = Parallel(-1)(delayed(draws)(*setting, each.tolist()) for each in chunks)
        return f"{np.concatenate(found).mean():.1%}"

    rows = (
        (name, *(share(*data, *c) for c in COLUMNS.values())) for name, data in settings.items()
    )
    print_table((f"of {options.draws:,} test sets", *COLUMNS), rows)


if __name__ == "__main__":
    main()
