"""A study file: TOML that names the data, the seeds and the arms. Reading one runs nothing."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from fairhear.errors import InputError
from fairhear.options import Share

FORMAT_VERSION = 1
TOLD = ("cohort", "classifier", "unknown")
Keywords = dict[str, Any]
# msgspec's words, and TOML's.
_WORDS = {
    "Object contains unknown field": "there is no key",
    "Object missing required field": "it needs the key",
    "Expected": "not the right kind of value. Expected",
    "`object": "`table",
    "`": "'",
}


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A mistyped key must not silently make an arm the same as the baseline."""


class Source(_Table, frozen=True, omit_defaults=True):
    """`only` names another corpus, and keeps the ids that it has too."""

    path: str
    where: str | None = None
    only: str | None = None


Sources = str | Source | list[str | Source]


class Data(_Table, frozen=True):
    train: Sources
    test: Sources | None = None
    validation: Sources | None = None
    pool: Sources | None = None
    elsewhere: Sources | None = None

    def sources(self, role: str) -> list[Source]:
        given = getattr(self, role) or []
        several = given if isinstance(given, list) else [given]
        return [Source(each) if isinstance(each, str) else each for each in several]


class Split(_Table, frozen=True):
    """Speakers to take out of `data.train`, from the cohort `by` and everyone else alike.

    Shares are of speakers, except `cut_to`: the cohort's share of the labelled hours.
    """

    by: str | None = None
    validation: Share | None = None
    folds: int | None = None
    pool: Share | None = None
    cut_to: Share | None = None


class Arm(_Table, frozen=True):
    """Its data is changed in this order: corrupt, drop_suspects, select or sample, rebalance."""

    name: str
    corrupt: Share | None = None
    drop_suspects: Share | None = None
    select: Share | None = None
    sample: Share | None = None
    valued_by: str | None = None
    rebalance: Keywords | None = None
    same_hours_as: str | None = None
    ranked: bool = False
    classified: bool = False
    cohort_input: bool = False
    told: str = "cohort"
    train: Keywords = msgspec.field(default_factory=dict)
    untrained: bool = False
    """The model of [train], as it is."""
    fix: Keywords | None = None
    """That model after `fix`, which chooses its own data and recipe."""

    @property
    def is_trained(self) -> bool:
        return not self.untrained and self.fix is None

    @property
    def is_rebalanced(self) -> bool:
        return self.rebalance is not None or self.same_hours_as is not None

    @property
    def uses_pool(self) -> bool:
        return self.is_rebalanced and (self.rebalance or {}).get("pool", True)


class Plan(_Table, frozen=True):
    """`train`, `value`, `classify`, `discover` and `teacher` hold keywords for commands."""

    data: Data
    arm: tuple[Arm, ...]
    train: Keywords
    cohort: str | None = None
    discover: Keywords | None = None
    seeds: tuple[int, ...] = (0, 1, 2)
    split: Split = Split()
    teacher: Keywords | None = None
    value: Keywords = msgspec.field(default_factory=dict)
    classify: Keywords = msgspec.field(default_factory=dict)
    title: str = ""
    normalize: str = "default"
    language: str = "en"
    precision: str = "auto"
    format_version: int = FORMAT_VERSION


def read_plan(path: Path) -> Plan:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a TOML study file: {error}") from None
    if given.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} is not a study file that this version reads. Upgrade fairhear.")
    arms = given.get("arm")
    if not isinstance(arms, list) or len(arms) < 2:
        raise InputError(f"{path} needs two [[arm]] tables or more. The first is the baseline.")
    try:
        plan = msgspec.convert(given, Plan)
    except msgspec.ValidationError as error:
        raise InputError(f"{path.name}{_in_plain_words(error)}.") from None
    for problem in (*_problems(plan), *_problems_of_arms(plan)):
        raise InputError(f"{path.name}: {problem}")
    return plan


def _in_plain_words(error: msgspec.ValidationError) -> str:
    problem, _, place = str(error).partition(" - at `$.")
    for theirs, ours in _WORDS.items():
        problem = problem.replace(theirs, ours)
    # People count the arms from 1.
    place = re.sub(r"\[(\d+)]", lambda index: f" {int(index[1]) + 1}", place.rstrip("`"))
    return f", in {place.replace('.', ', ')}: {problem}" if place else f": {problem}"


def _problems(plan: Plan) -> list[str]:
    data, split, seeds = plan.data, plan.split, plan.seeds
    teacher = plan.teacher or {}
    checks = {
        "give either cohort or [discover].": (plan.cohort is None) == (plan.discover is None),
        "give either data.test or split.folds.": (data.test is None) == (split.folds is None),
        "split.folds must be 2 or more.": split.folds is not None and split.folds < 2,
        "[discover] needs data.test: with folds it would see the test speakers.": (
            plan.discover is not None and split.folds is not None
        ),
        "give data.validation or split.validation, not both.": data.validation and split.validation,
        "data.pool is given, so leave out split.pool and split.cut_to.": (
            data.pool and (split.pool or split.cut_to is not None)
        ),
        "seeds must be a list of different whole numbers.": (
            not (seeds and min(seeds) >= 0 and len(set(seeds)) == len(seeds))
        ),
        "[train] needs updates, so that every arm trains for as long.": (
            "updates" not in plan.train and any(arm.is_trained for arm in plan.arm)
        ),
        "[teacher] needs a model.": plan.teacher is not None and "model" not in plan.teacher,
        "teacher.check is true or false.": not isinstance(teacher.get("check", False), bool),
        "teacher.train is a table of keywords.": not isinstance(teacher.get("train", {}), dict),
    }
    return [problem for problem, is_there in checks.items() if is_there]


def _problems_of_arms(plan: Plan) -> list[str]:
    has_pool = plan.data.pool or plan.split.pool or plan.split.cut_to is not None
    has_validation = plan.data.validation or plan.split.validation
    problems = []
    for number, arm in enumerate(plan.arm):
        earlier: dict[Any, Arm] = {each.name: each for each in plan.arm[:number]}
        amounts = {"share", "hours"} & set(arm.rebalance or {})
        checks = {
            "another arm has this name.": arm.name in earlier,
            "untrained and fix need a model in [train].": (
                not arm.is_trained and "model" not in plan.train
            ),
            "untrained and fix go with no other key.": not arm.is_trained
            and arm not in (Arm(arm.name, untrained=True), Arm(arm.name, fix=arm.fix)),
            "valued_by must name an earlier arm.": arm.valued_by and arm.valued_by not in earlier,
            "valued_by needs select, drop_suspects or ranked.": (
                arm.valued_by and not (arm.select or arm.drop_suspects or arm.ranked)
            ),
            "same_hours_as must name an earlier arm that rebalances.": arm.same_hours_as
            and not (arm.same_hours_as in earlier and earlier[arm.same_hours_as].is_rebalanced),
            "give one of rebalance.share, rebalance.hours and same_hours_as.": (
                arm.is_rebalanced and len(amounts) + bool(arm.same_hours_as) != 1
            ),
            "there is no pool. Give one, or rebalance.pool = false for copies.": (
                arm.uses_pool and not has_pool
            ),
            "a pool made by [split] needs a [teacher].": (
                arm.uses_pool and not (plan.teacher or plan.data.pool)
            ),
            "ranked and classified apply to a pool, so they need rebalance.": (
                (arm.ranked or arm.classified) and not arm.uses_pool
            ),
            "ranked needs validation speakers.": arm.ranked and not has_validation,
            "give select or sample, not both.": arm.select and arm.sample,
            f"told must be one of {', '.join(TOLD)}.": arm.told not in TOLD,
            "told needs cohort_input = true.": arm.told != TOLD[0] and not arm.cohort_input,
            "every arm trains for as long, so set updates and batch_seconds in [train].": (
                {"updates", "epochs", "minutes", "batch_seconds"} & set(arm.train)
            ),
        }
        problems += [f"arm {arm.name}: {problem}" for problem, found in checks.items() if found]
    return problems
