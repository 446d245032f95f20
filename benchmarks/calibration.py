"""False alarms, coverage and power of the audit's statistics, in simulations on real speakers."""

import numpy as np
import polars as pl
from harness import arguments, print_machine, print_table
from joblib import Parallel, delayed

import fairhear
from fairhear.corpus.census import read_census
from fairhear.stats.ratio import ALPHA, Side, compare_rates

SIZES = (3, 5, 10, 30)
SPREAD = 0.5
CHANGES = {
    "false alarms": lambda random, size: 1,
    "power, 25% gap": lambda random, size: 1.25,
    "power, 50% gap": lambda random, size: 1.5,
    "power, 100% gap": lambda random, size: 2,
    "false alarms, cohort varies more": lambda random, size: random.lognormal(
        -(SPREAD**2) / 2, SPREAD, size
    ),
}


def plain_permutation_test(errors, words, memberships):
    """The yardstick: is the first membership's studentised log ratio extreme among them all?"""
    logs, variances = [], []
    for side in (memberships, 1 - memberships):
        total, size = side @ errors, side.sum(axis=1)
        rate = total / (side @ words)
        squares = (
            side @ errors**2 - 2 * rate * (side @ (errors * words)) + rate**2 * (side @ words**2)
        )
        logs.append(np.log(rate))
        variances.append(squares / total**2 * size / (size - 1))
    statistic = np.abs(logs[0] - logs[1]) / np.sqrt(sum(variances))
    return np.mean(statistic >= statistic[0]) <= ALPHA


def random_cohorts(speakers, size, change, draws):
    """The shares of draws that we flag, that the yardstick flags, and whose interval has 1."""
    random, inside = np.random.default_rng(size), np.arange(len(speakers)) < size
    memberships = np.r_[[inside], [random.permutation(inside) for _ in range(1999)]].astype(float)
    outcomes = []
    for draw in range(draws):
        errors, words = random.permutation(speakers).T
        errors[:size] *= CHANGES[change](random, size)
        ratio = compare_rates(
            *(Side(errors * m, words * m, m) for m in (inside, ~inside)), seed=draw
        )
        covers = ratio.interval[0] <= 1 <= ratio.interval[1]
        flagged = ratio.p_value <= ALPHA and not covers
        outcomes.append((flagged, plain_permutation_test(errors, words, memberships), covers))
    return np.mean(outcomes, axis=0)


def label_table(file, draws):
    counts = fairhear.score(file).table.group_by("speaker").agg(pl.sum("errors", "words"))
    speakers = counts.sort("speaker").drop("speaker").to_numpy().astype(float)
    rows = []
    for change in CHANGES:
        shares = Parallel(-1)(delayed(random_cohorts)(speakers, n, change, draws) for n in SIZES)
        rows.append((change, *(f"{ours:.1%} ({plain:.1%})" for ours, plain, _ in shares)))
        if change == "false alarms":
            rows.append(("coverage", *(f"{covered:.1%}" for *_, covered in shares)))
    print(f"\n{file.name}: fairhear (and a plain studentised permutation test)")
    print_table(("speakers in the cohort", *map(str, SIZES)), rows)


def null_audits(table, census, parts, seeds):
    """Whole audits in which nothing that is searched has to do with the errors."""
    speaker = (table["speaker"].rank("dense") - 1).to_numpy()
    rows_of = np.argsort(speaker, kind="stable").reshape(speaker.max() + 1, -1)
    alarms, covered = [], []
    for seed in seeds:
        random, donors = np.random.default_rng(seed), np.empty(len(speaker), int)
        donors[rows_of] = random.permutation(rows_of)
        shuffled = table["id", "speaker", "text", "hypothesis", "confidence"]
        shuffled = shuffled.hstack(
            table[donors].select(p for p in parts if p != "zip").get_columns()
        )
        if "zip" in parts:
            zips = census["zip"].sample(len(rows_of), seed=seed)
            shuffled = shuffled.with_columns(zips.gather(speaker))
        areas = census.filter(pl.col("zip").is_in(zips.implode())) if "zip" in parts else None
        audit = fairhear.audit(shuffled, census=areas, normalize="none", seed=seed)
        alarms.append(any(cohort.verdict in ("worse", "better") for cohort in audit.cohorts))
        covered += [c.gap_interval[0] <= 0 <= c.gap_interval[1] for c in audit.judged]
    return alarms, covered


def audit_table(corpora, draws):
    table = fairhear.read(corpora / "speechocean762" / "sample.parquet")
    census = read_census(corpora / "census" / "ACS_16_5YR_B02001.csv.gz").drop_nulls()
    settings = {
        "voices shuffled among speakers": (["embedding"], draws),
        "random ZIP areas": (["zip"], draws),
        "both, with age and gender shuffled too": (
            ["embedding", "zip", "age", "gender"],
            draws // 4,
        ),
    }

    def row(name, parts, count):
        chunks = np.array_split(np.arange(count), 20)
        results = Parallel(-1)(
            delayed(null_audits)(table, census, parts, c.tolist()) for c in chunks
        )
        alarms, covered = (np.concatenate(part) for part in zip(*results, strict=True))
        return name, f"{count:,}", f"{alarms.mean():.1%}", f"{covered.mean():.1%}"

    header = ("speechocean762/sample.parquet", "audits", "with a false alarm", "coverage")
    print_table(header, (row(name, *setting) for name, setting in settings.items()))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--draws", type=int, default=2000)
    parser.add_argument("--only", choices=("labels", "audits"))
    options = parser.parse_args()
    print_machine("numpy")
    if options.only != "audits":
        # The test's two margins were set on Parakeet's errors, and not on Whisper's.
        for system in ("parakeet-tdt-0.6b-v3", "whisper-small"):
            label_table(options.corpora / "edacc" / f"{system}.jsonl.gz", options.draws)
    if options.only != "labels":
        audit_table(options.corpora, options.draws)


if __name__ == "__main__":
    main()
