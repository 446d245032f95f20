"""Checking the keywords that a study file holds for other commands, before any of them runs."""

from collections.abc import Collection

from fairhear.cohorts.labelling import Labelled
from fairhear.commands import options_class
from fairhear.commands.study.data import LABEL
from fairhear.commands.study.plan import Keywords, Plan
from fairhear.commands.train.options import TrainOptions
from fairhear.commands.train.recipe import settle_recipe
from fairhear.errors import InputError
from fairhear.options import fraction, options_of

# The study supplies these itself.
_ITS_OWN = {
    *("out", "to", "seed", "device", "scheduler", "language", "normalize", "cohort"),
    *("cohort_input", "validation", "for_cohort", "pool", "teacher", "values", "test"),
    *("check", "baseline", "hyp", "relabel"),
}
_OF_A_SERVER = ("server", "concurrency", "timeout", "model_version", "resume")


def check_keywords(plan: Plan) -> None:
    teacher, cohort = plan.teacher or {}, Labelled(LABEL, column=LABEL)
    _check("rebalance", teacher, "[teacher]", ("model", "train", "check"))
    beyond_fix = set(teacher) - {"model", "train", "check", *_OF_A_SERVER}
    if beyond_fix and any(arm.fix is not None for arm in plan.arm):
        raise InputError(
            f"An arm with fix would ignore {min(beyond_fix)} in [teacher]. Take it out, or move "
            "it to the rebalance table of each arm that needs it."
        )
    trainings = {
        f"train, in arm {arm.name},": plan.train | arm.train
        for arm in plan.arm
        if not arm.untrained
    }
    if "train" in teacher:
        trainings["[teacher.train]"] = {"model": teacher["model"], **teacher["train"]}
    for place, given in trainings.items():
        _check("train", given, place)
        settle_recipe(TrainOptions([], out="", cohort=cohort, **given), cohort)
    _check("value", plan.value, "[value]")
    _check("classify", plan.classify, "[classify]")
    _check("audit", plan.discover or {}, "[discover]")
    _check("transcribe", {"precision": plan.precision}, "The study")
    for arm in plan.arm:
        _check("fix", arm.fix or {}, f"fix, in arm {arm.name},")
        if {"model", "preserve"} & set(arm.fix or {}):
            raise InputError(f"fix, in arm {arm.name}, takes its model and data from the study.")
        _check("rebalance", arm.rebalance or {}, f"rebalance, in arm {arm.name},", ("pool",))
        for key in ("corrupt", "drop_suspects", "select", "sample"):
            if (share := getattr(arm, key)) is not None:
                fraction(f"In arm {arm.name}, {key} =", share)


def _check(command: str, given: Keywords, place: str, more: Collection[str] = ()) -> None:
    """Against the command's options, and `more` keys that are the study's."""
    declared = options_of(options_class(command))
    allowed = {o.name: o for o in declared if not o.positional and o.name not in _ITS_OWN}
    for key, value in given.items():
        if key not in (*more, *allowed):
            keys = ", ".join([*more, *allowed])
            raise InputError(f"{place} has no key {key!r}. Its keys are: {keys}.")
        if key not in more and (check := allowed[key].kind.check):
            check(f"{place} {allowed[key].flag}", value)
