"""`fairhear.study`."""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from inspect import Parameter, signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import fairhear
from fairhear.cohorts.rules import SqlRule
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.commands.study.arms import Arms
from fairhear.commands.study.comparison import compare_arms
from fairhear.commands.study.data import LABEL, Fold, StudyData
from fairhear.commands.study.plan import Arm, Keywords, Plan, read_plan
from fairhear.commands.study.result import Run, Study
from fairhear.commands.train.recipe import settle_recipe
from fairhear.corpus.options import FilePath
from fairhear.errors import InputError, counted
from fairhear.options import check_choice, fraction, listed, whole_number
from fairhear.report.terminal import printable
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json

_FILES = (RESULT, "report.html", "hypotheses.parquet")
# The study supplies these itself.
_ITS_OWN = {
    *("out", "to", "seed", "device", "scheduler", "language", "normalize", "cohort"),
    *("cohort_input", "validation", "for_cohort", "pool", "teacher", "values", "test"),
    *("check", "baseline", "hyp", "relabel"),
}


def study(
    config: FilePath,
    *,
    data: FilePath | None = None,
    seed: int | Sequence[int] | None = None,
    arm: str | Sequence[str] | None = None,
    baseline: str | None = None,
    tune: bool = False,
    device: str = "auto",
    models: FilePath | None = None,
    out: FilePath | None = None,
) -> Study:
    """Train and test each arm of a study file with each seed, against the first or `baseline`.

    Finished models stay in `models`, or else under `out`, and a second call goes on from them.
    With `tune` the arms are tested on the validation speakers.
    """
    path = Path(config).expanduser()
    plan = read_plan(path)
    _check_keywords(plan)
    seeds = list(dict.fromkeys(whole_number("--seed", each, 0) for each in listed(seed)))
    seeds, arms = seeds or plan.seeds, _chosen(plan, listed(arm), baseline)
    folder = None if out is None else ResultsFolder.claim(out, "study", _FILES, [path])
    corpora = StudyData.load(plan, path.parent if data is None else Path(data).expanduser(), device)
    folds = [corpora.fold(each) for each in seeds]
    tests = [_test_of(fold, tune) for fold in folds]

    kept = Path(models).expanduser() if models else folder and folder.path / "models"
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
        (*_notes(arms, runs, checks, tune), *comparison.notes),
        asdict(plan) | {"seeds": seeds, "tested_on": "validation" if tune else "test"},
        None if folder is None else str(folder.path),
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
        settle_recipe(_with_defaults(fairhear.train, given, place), SqlRule("true"))
    _with_defaults(fairhear.rebalance, teacher, "[teacher]", ("model", "train", "check"))
    _with_defaults(fairhear.value, plan.value, "[value]")
    _with_defaults(fairhear.classify, plan.classify, "[classify]")
    _with_defaults(fairhear.audit, plan.discover or {}, "[discover]")
    for arm in plan.arm:
        given = arm.rebalance or {}
        _with_defaults(fairhear.rebalance, given, f"rebalance, in arm {arm.name},", ("pool",))
        shares = {
            key: getattr(arm, key) for key in ("corrupt", "drop_suspects", "select", "sample")
        }
        for key, share in (shares | {"rebalance.share": given.get("share")}).items():
            if share is not None:
                fraction(f"In arm {arm.name}, {key} =", share)


def _with_defaults(
    function: Callable[..., Any], given: Keywords, place: str, more: Collection[str] = ()
) -> Keywords:
    parameters = signature(function).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind is Parameter.KEYWORD_ONLY}
    allowed = [*more, *(name for name in defaults if name not in _ITS_OWN)]
    for key in given.keys() - allowed:
        raise InputError(f"{place} has no key {key!r}. Its keys are: {', '.join(allowed)}.")
    return defaults | given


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
