"""A study's arms against its baseline, allowing for both the speakers and the seeds."""

from collections.abc import Mapping

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.change import Runs
from fairhear.cohorts.gate.gate import DEFAULT_MARGIN, Gate, Group
from fairhear.cohorts.gate.pairing import score_paired
from fairhear.cohorts.rules import Rule
from fairhear.commands.compare.result import Comparison
from fairhear.commands.study.plan import Plan
from fairhear.ledger import Ledger


def compare_arms(
    plan: Plan, rule: Rule | None, tests: Mapping[int, pl.DataFrame], hypotheses: pl.DataFrame
) -> tuple[Comparison, Comparison]:
    """`tests` has each seed's rows. `hypotheses` has `arm` and `seed`, with the baseline first.

    Seeds repeat a speaker's utterances under new ids, and never count as more speakers.
    In the second comparison, a runaway output counts no more errors than its reference has words.
    """
    unique = pl.format("{} (seed {})", "id", "seed").alias("id")
    rows = pl.concat(test.with_columns(seed=seed) for seed, test in tests.items())
    members = {rule: rule.label(rows)} if rule else {}
    by_arm = hypotheses.with_columns(unique).partition_by("arm", as_dict=True)
    systems = {str(name): heard for (name,), heard in by_arm.items()}
    rows = rows.with_columns(unique)
    paired = score_paired(rows, systems, plan.normalize, plan.language)
    is_heard = pl.all_horizontal(pl.col("id").is_in(s["id"].implode()) for s in systems.values())
    unheard = Ledger.of(rows.filter(~is_heard)["id"], "no hypothesis")

    rotated = rule is not None and plan.split.folds is not None
    runs = Runs([(rows["seed"] == seed).to_numpy() for seed in tests], rotated)
    groups = [Group(each.name, member) for each, member in members.items()]
    settings = {
        "corpus": [source.path for source in plan.data.sources("train")],
        "systems": list(systems),
        "seeds": list(tests),
        "margin": DEFAULT_MARGIN,
        "normalize": plan.normalize,
        "language": plan.language,
    }

    def compared(errors: Mapping[str, Measure]) -> Comparison:
        gate = Gate(next(iter(errors.values())), groups, DEFAULT_MARGIN, 0, runs)
        outcomes = [gate.outcome(*system) for system in errors.items()]
        return Comparison.of(outcomes, members, rows, paired, unpaired=unheard, settings=settings)

    capped = {name: errors.with_runaways_capped() for name, errors in paired.errors.items()}
    return compared(paired.errors), compared(capped)
