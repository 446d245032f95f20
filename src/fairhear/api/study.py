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
from fairhear.api.arguments import check_choice, fraction, listed, whole_number
from fairhear.api.study_arms import Arms
from fairhear.api.study_data import LABEL, Fold, StudyData
from fairhear.api.train_options import settle_recipe
from fairhear.cohorts.rules import Rule, SqlRule
from fairhear.corpus.options import FilePath
from fairhear.errors import InputError, counted
from fairhear.mitigation.comparison import Comparison
from fairhear.mitigation.study_plan import Arm, Keywords, Plan, read_plan
from fairhear.mitigation.study_result import Run, Study
from fairhear.report.terminal import printable
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json

_FILES = (RESULT, "report.html", "hypotheses.parquet")
# The study supplies these itself.
_ITS_OWN = {
    *("out", "to", "seed", "device", "scheduler", "language", "normalize", "cohort"),
    *("cohort_input", "validation", "for_cohort", "pool", "teacher", "values", "test"),
    *("check", "baseline", "hyp"),
}
# Control arms may fall this far short of the hours that they are to match.
_SHORTFALL = 0.05


def study(
    config: FilePath,
    *,
    data: FilePath | None = None,
    seed: int | Sequence[int] | None = None,
    arm: str | Sequence[str] | None = None,
    tune: bool = False,
    device: str = "auto",
    models: FilePath | None = None,
    out: FilePath | None = None,
) -> Study:
    """Train and test each arm of a study file with each seed, and compare them with the first.

    Finished models stay in `models`, or else under `out`, and a second call goes on from them.
    With `tune` the arms are tested on the validation speakers.
    """
    path = Path(config).expanduser()
    plan = read_plan(path)
    _check_keywords(plan)
    seeds = list(dict.fromkeys(whole_number("--seed", each, 0) for each in listed(seed)))
    seeds, arms = seeds or plan.seeds, _chosen(plan, listed(arm))
    folder = None if out is None else ResultsFolder.claim(out, "study", _FILES, [path])
    corpora = StudyData.load(plan, path.parent if data is None else Path(data).expanduser(), device)
    folds = [corpora.fold(each) for each in seeds]
    tests = [_test_of(fold, tune) for fold in folds]

    kept = Path(models).expanduser() if models else folder and folder.path / "models"
    runs, heard = [], []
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
    hypotheses = pl.concat(heard)
    comparison = _compare(plan, corpora.rule, dict(zip(seeds, tests, strict=True)), hypotheses)
    comparison = replace(comparison, ledger=corpora.ledger + comparison.ledger)
    result = Study(
        plan.title or path.stem,
        comparison,
        tuple(runs),
        hypotheses,
        {fold.seed: fold.speakers() for fold in folds},
        (*_notes(arms, runs, tune), *comparison.notes),
        asdict(plan) | {"seeds": seeds, "tested_on": "validation" if tune else "test"},
        None if folder is None else str(folder.path),
    )
    if folder:
        from fairhear.report.compare_page import render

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
    _with_defaults(fairhear.rebalance, teacher, "[teacher]", ("model", "train"))
    _with_defaults(fairhear.value, plan.value, "[value]")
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


def _chosen(plan: Plan, names: list[str]) -> list[Arm]:
    """The baseline, and the arms that were asked for."""
    baseline, *others = plan.arm
    for name in names:
        check_choice("--arm", name, [arm.name for arm in others])
    return [baseline, *(arm for arm in others if not names or arm.name in names)]


def _test_of(fold: Fold, tune: bool) -> pl.DataFrame:
    rows, role = (fold.validation, "validation") if tune else (fold.test, "test")
    if rows[LABEL].drop_nulls().n_unique() < 2:
        raise InputError(
            f"With seed {fold.seed} the study lacks {role} speakers on one side of the cohort, "
            "or on both. Check the cohort, [data] and [split]."
        )
    return rows.drop("hypothesis", "confidence", strict=False)


def _compare(
    plan: Plan, rule: Rule, tests: dict[int, pl.DataFrame], hypotheses: pl.DataFrame
) -> Comparison:
    """Seeds repeat a speaker's utterances under new ids, and never count as more speakers."""
    unique = pl.format("{} (seed {})", "id", "seed").alias("id")
    seeded = pl.concat(test.with_columns(seed=seed) for seed, test in tests.items())
    by_arm = hypotheses.with_columns(unique).partition_by("arm", as_dict=True)
    return fairhear.compare(
        seeded.with_columns(unique),
        hyp={str(name): rows["id", "hypothesis"] for (name,), rows in by_arm.items()},
        cohort=rule,
        missing="skip",
        normalize=plan.normalize,
        language=plan.language,
    )


def _notes(arms: list[Arm], runs: list[Run], tune: bool) -> Iterator[str]:
    if tune:
        yield "These are the validation speakers, for tuning. They prove nothing about the test."
    added = {(run.arm, run.seed): run.details.get("added_hours", 0.0) for run in runs}
    for arm in arms:
        own = [run for run in runs if run.arm == arm.name]
        wanted = sum(added.get((arm.same_hours_as or "", run.seed), 0) for run in own)
        reached = sum(added[arm.name, run.seed] for run in own)
        if reached < (1 - _SHORTFALL) * wanted:
            yield f"{arm.name} added only {reached / wanted:.0%} of {arm.same_hours_as}'s hours."
        if lost := sum(sum(run.left_out.values()) for run in own):
            yield f"{arm.name} could not train on {counted(lost, 'row')}, over all its seeds."
