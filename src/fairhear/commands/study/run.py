"""`fairhear.study`."""

import sys
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from fairhear.cohorts.rules import SqlRule
from fairhear.commands import options_class
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.commands.study.arms import Arms
from fairhear.commands.study.comparison import compare_arms
from fairhear.commands.study.data import LABEL, Fold, StudyData
from fairhear.commands.study.options import StudyOptions
from fairhear.commands.study.plan import Arm, Keywords, Plan, read_plan
from fairhear.commands.study.result import Run, Study
from fairhear.commands.train.options import TrainOptions
from fairhear.commands.train.recipe import settle_recipe
from fairhear.errors import InputError, counted
from fairhear.options import (
    check_choice,
    command,
    fraction,
    listed,
    options_of,
)
from fairhear.report.terminal import printable
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json

_FILES = (RESULT, "report.html", "hypotheses.parquet")
# The study supplies these itself.
_ITS_OWN = {
    *("out", "to", "seed", "device", "scheduler", "language", "normalize", "cohort"),
    *("cohort_input", "validation", "for_cohort", "pool", "teacher", "values", "test"),
    *("check", "baseline", "hyp", "relabel"),
}


@command(StudyOptions)
def study(options: StudyOptions) -> Study:
    path, tune, device = Path(options.config).expanduser(), options.tune, options.device
    plan = read_plan(path)
    _check_keywords(plan)
    seeds = listed(options.seed) or plan.seeds
    arms = _chosen(plan, listed(options.arm), options.baseline)
    folder = ResultsFolder.claim(options.out, "study", _FILES, [path]) if options.out else None
    corpora = StudyData.load(plan, Path(options.data or path.parent).expanduser(), device)
    folds = [corpora.fold(each) for each in seeds]
    tests = [_test_of(fold, tune) for fold in folds]

    kept = (
        Path(options.models).expanduser() if options.models else folder and folder.path / "models"
    )
    runs: list[Run] = []
    heard, checks = [], {}
    with nullcontext(kept) if kept else TemporaryDirectory() as place:
        for fold, test in zip(folds, tests, strict=True):
            runner = Arms(plan, fold, corpora.rule, Path(place), device)
            for each in arms:
                done = f"Run {len(runs) + 1} of {len(seeds) * len(arms)}"
                print(printable(f"{done}: {each.name}, seed {fold.seed}"), file=sys.stderr)
                run, rows = runner.run(each, test)
                runs.append(run)
                rows = rows["id", "speaker", LABEL, "text", "hypothesis", "confidence"]
                heard.append(rows.with_columns(arm=pl.lit(each.name), seed=fold.seed))
            if (plan.teacher or {}).get("check") and any(each.uses_pool for each in arms):
                checks[fold.seed] = runner.check_teacher()
    hypotheses = pl.concat(heard)
    comparison = compare_arms(plan, corpora.rule, dict(zip(seeds, tests, strict=True)), hypotheses)
    comparison = replace(comparison, ledger=corpora.ledger + comparison.ledger)
    result = Study(
        plan.title or path.stem,
        comparison,
        tuple(runs),
        hypotheses,
        {fold.seed: fold.speakers() for fold in folds},
        checks,
        None if folder is None else str(folder.path),
        ledger=comparison.ledger,
        notes=(*_notes(arms, runs, checks, tune), *comparison.notes),
        settings=asdict(plan) | {"seeds": seeds, "tested_on": "validation" if tune else "test"},
    )
    if folder:
        from fairhear.commands.compare.page import render

        page = render(replace(comparison, notes=result.notes))
        contents = as_json(result.to_dict()), page, hypotheses.write_parquet
        folder.write(dict(zip(_FILES, contents, strict=True)))
    return result


def _check_keywords(plan: Plan) -> None:
    """Before the first model is trained, and not hours later."""
    teacher = plan.teacher or {}
    trainings = {f"train, in arm {arm.name},": plan.train | arm.train for arm in plan.arm}
    if "train" in teacher:
        trainings["[teacher.train]"] = {"model": teacher["model"], **teacher["train"]}
    for place, given in trainings.items():
        _check_keys("train", given, place)
        settle_recipe(TrainOptions([], out="", cohort="true", **given), SqlRule("true"))
    _check_keys("rebalance", teacher, "[teacher]", ("model", "train", "check"))
    _check_keys("value", plan.value, "[value]")
    _check_keys("classify", plan.classify, "[classify]")
    _check_keys("audit", plan.discover or {}, "[discover]")
    for arm in plan.arm:
        given = arm.rebalance or {}
        _check_keys("rebalance", given, f"rebalance, in arm {arm.name},", ("pool",))
        shares = {
            key: getattr(arm, key) for key in ("corrupt", "drop_suspects", "select", "sample")
        }
        for key, share in (shares | {"rebalance.share": given.get("share")}).items():
            if share is not None:
                fraction(f"In arm {arm.name}, {key} =", share)


def _check_keys(name: str, given: Keywords, place: str, more: Collection[str] = ()) -> None:
    """Against the options of the command `name`."""
    declared = options_of(options_class(name))
    allowed = {each.name: each for each in declared if not each.positional}
    allowed = {key: each for key, each in allowed.items() if key not in _ITS_OWN}
    for key, value in given.items():
        if key not in (*more, *allowed):
            keys = ", ".join([*more, *allowed])
            raise InputError(f"{place} has no key {key!r}. Its keys are: {keys}.")
        if key not in more and (check := allowed[key].kind.check):
            check(f"{place} {allowed[key].flag}", value)


def _chosen(plan: Plan, names: list[str], baseline: str | None) -> list[Arm]:
    """The baseline, and then the arms that were asked for."""
    others = {arm.name: arm for arm in plan.arm}
    if baseline is not None:
        check_choice("--baseline", baseline, list(others))
    first = others.pop(baseline or plan.arm[0].name)
    for name in names:
        check_choice("--arm", name, list(others))
    return [first, *(arm for arm in others.values() if not names or arm.name in names)]


def _test_of(fold: Fold, tune: bool) -> pl.DataFrame:
    rows, role = (fold.validation, "validation") if tune else (fold.test, "test")
    if rows[LABEL].drop_nulls().n_unique() < 2:
        raise InputError(
            f"With seed {fold.seed} the study lacks {role} speakers on one side of the cohort, "
            "or on both. Check the cohort, [data] and [split]."
        )
    return rows.drop("hypothesis", "confidence", strict=False)


def _notes(
    arms: list[Arm], runs: list[Run], checks: dict[int, TeacherCheck], tune: bool
) -> Iterator[str]:
    if tune:
        yield "These are the validation speakers, for tuning. They prove nothing about the test."
    if len({run.seed for run in runs}) == 1:
        yield "With one seed, the intervals cannot allow for the luck of training."
    if failed := [str(seed) for seed, check in checks.items() if not check.passed]:
        yield (
            f"The teacher fails its check with seed {', '.join(failed)}: it does not beat the "
            "first arm in both WER and gap. Its labels were used all the same."
        )
    for arm in arms:
        own = [run for run in runs if run.arm == arm.name]
        if short := [str(run.seed) for run in own if not run.details.get("reached", True)]:
            yield (
                f"{arm.name} fell short of its hours with seed {', '.join(short)}: the pool or "
                "the copies ran out."
            )
        if lost := sum(sum(run.left_out.values()) for run in own):
            yield f"{arm.name} could not train on {counted(lost, 'row')}, over all its seeds."
