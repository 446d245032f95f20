"""A study file: TOML that names the data, the seeds and the arms. Reading one runs nothing."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from fairhear.errors import InputError

FORMAT_VERSION = 1
TOLD = ("cohort", "classifier", "unknown")
Share = str | float
Keywords = dict[str, Any]
Sources = str | Keywords | list[Any]
Part = TypeVar("Part")


@dataclass(frozen=True)
class Source:
    """`only` names another corpus, and keeps the ids that it has too."""

    path: str
    where: str | None = None
    only: str | None = None


@dataclass(frozen=True)
class Data:
    """Each is a path, a `Source`, or a list of those."""

    train: Sources
    test: Sources | None = None
    validation: Sources | None = None
    pool: Sources | None = None

    def sources(self, role: str) -> list[Source]:
        given = getattr(self, role) or []
        return [
            Source(each) if isinstance(each, str) else _part(Source, each, f"data.{role}")
            for each in (given if isinstance(given, list) else [given])
        ]


@dataclass(frozen=True)
class Split:
    """Speakers to take out of `data.train`, from each side of the cohort `by` alike."""

    by: str | None = None
    validation: Share | None = None
    folds: int | None = None
    pool: Share | None = None
    cut_to: Share | None = None


@dataclass(frozen=True)
class Arm:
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
    train: Keywords = field(default_factory=dict)

    @property
    def is_rebalanced(self) -> bool:
        return self.rebalance is not None or self.same_hours_as is not None

    @property
    def uses_pool(self) -> bool:
        return self.is_rebalanced and (self.rebalance or {}).get("pool", True)


@dataclass(frozen=True)
class Plan:
    """`train`, `value`, `classify`, `discover` and `teacher` hold keywords for commands."""

    data: Data
    arm: tuple[Arm, ...]
    train: Keywords
    cohort: str | None = None
    discover: Keywords | None = None
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    split: Split = Split()
    teacher: Keywords | None = None
    value: Keywords = field(default_factory=dict)
    classify: Keywords = field(default_factory=dict)
    title: str = ""
    normalize: str = "default"
    language: str = "en"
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
    parts = {
        "data": _part(Data, given.get("data", {}), "[data]"),
        "split": _part(Split, given.get("split", {}), "[split]"),
        "arm": tuple(_part(Arm, each, f"arm {number}") for number, each in enumerate(arms, 1)),
    }
    plan = _part(Plan, given | parts, path.name)
    for problem in (*_problems(plan), *_problems_of_arms(plan)):
        raise InputError(f"{path.name}: {problem}")
    return plan


def _part(kind: type[Part], given: object, place: str) -> Part:
    """A mistyped key must not silently make an arm the same as the baseline."""
    if not isinstance(given, dict):
        raise InputError(f"{place} must be a table of keys and values.")
    types = get_type_hints(kind)
    for key, value in given.items():
        if key not in types:
            raise InputError(f"{place} has no key {key!r}. Its keys are: {', '.join(types)}.")
        if not isinstance(value, _classes(types[key])):
            raise InputError(f"{place}: {key} = {value!r} is not the right kind of value.")
    try:
        return kind(**given)
    except TypeError:
        absent = next(each.name for each in fields(kind) if each.name not in given)  # type: ignore[arg-type]
        raise InputError(f"{place} needs the key {absent!r}.") from None


def _classes(hint: Any) -> tuple[type, ...]:
    choices = get_args(hint) if isinstance(hint, UnionType) else [hint]
    return tuple(get_origin(each) or each for each in choices)


def _problems(plan: Plan) -> list[str]:
    data, split, seeds = plan.data, plan.split, plan.seeds
    are_numbers = all(type(seed) is int and seed >= 0 for seed in seeds)
    checks = {
        "give either cohort or [discover].": (plan.cohort is None) == (plan.discover is None),
        "give either data.test or split.folds.": (data.test is None) == (split.folds is None),
        "split.folds must be 2 or more.": split.folds is not None and split.folds < 2,
        "[discover] needs data.test: with folds it would see the test speakers.": (
            plan.discover is not None and split.folds is not None
        ),
        "give data.validation or split.validation, not both.": data.validation and split.validation,
        "data.pool is given, so leave out split.pool and split.cut_to.": (
            data.pool and (split.pool or split.cut_to)
        ),
        "seeds must be a list of different whole numbers.": (
            not (seeds and are_numbers and len(set(seeds)) == len(seeds))
        ),
        "[train] needs updates, so that every arm trains for as long.": "updates" not in plan.train,
        "[teacher] needs a model.": plan.teacher is not None and "model" not in plan.teacher,
        "teacher.check is true or false.": not isinstance(
            (plan.teacher or {}).get("check", False), bool
        ),
    }
    return [problem for problem, is_there in checks.items() if is_there]


def _problems_of_arms(plan: Plan) -> list[str]:
    has_pool = plan.data.pool or plan.split.pool or plan.split.cut_to
    has_validation = plan.data.validation or plan.split.validation
    problems = []
    for number, arm in enumerate(plan.arm):
        earlier: dict[Any, Arm] = {each.name: each for each in plan.arm[:number]}
        amounts = {"share", "hours"} & set(arm.rebalance or {})
        checks = {
            "another arm has this name.": arm.name in earlier,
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
                {"updates", "epochs", "batch_seconds"} & set(arm.train)
            ),
        }
        problems += [f"arm {arm.name}: {problem}" for problem, found in checks.items() if found]
    return problems
