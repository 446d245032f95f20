"""`fairhear.study`."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl

from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.commands.study.arms import Arms
from fairhear.commands.study.comparison import compare_arms
from fairhear.commands.study.data import LABEL, Fold, StudyData
from fairhear.commands.study.keywords import check_keywords
from fairhear.commands.study.options import StudyOptions
from fairhear.commands.study.plan import Arm, Plan, read_plan
from fairhear.commands.study.result import Run, Study
from fairhear.errors import InputError, counted, printable
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import check_choice, command, listed
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json

_FILES = (RESULT, "report.html", "hypotheses.parquet")


@command(StudyOptions)
def study(options: StudyOptions) -> Study:
    path, tune, device = Path(options.config).expanduser(), options.tune, options.device
    plan = read_plan(path)
    check_keywords(plan)
    seeds = listed(options.seed) or list(plan.seeds)
    arms = _chosen(plan, listed(options.arm), options.baseline)
    folder = ResultsFolder.claim(options.out, "study", _FILES, [path]) if options.out else None
    corpora = StudyData.load(plan, Path(options.data or path.parent).expanduser(), device)
    folds = [corpora.fold(each) for each in seeds]
    tested_on = "validation" if tune else "test"
    tests = [_held_out(fold, tested_on) for fold in folds]

    models = folder.path / "models" if folder else None
    if options.models:
        models = Path(options.models).expanduser()
    runs: list[Run] = []
    heard, heard_elsewhere, checks = [], [], {}
    with nullcontext(models) if models else TemporaryDirectory() as place:
        for fold, test in zip(folds, tests, strict=True):
            runner = Arms(plan, fold, corpora.rule, Path(place), device)
            for each in arms:
                done = f"Run {len(runs) + 1} of {len(seeds) * len(arms)}"
                print(printable(f"{done}: {each.name}, seed {fold.seed}"), file=sys.stderr)
                run, rows = runner.run(each, test)
                runs.append(run)
                marks = {"arm": pl.lit(each.name), "seed": pl.lit(fold.seed)}
                kept = "id", "speaker", LABEL, "text", "hypothesis", "confidence"
                heard.append(rows.select(kept, **marks))
                if corpora.elsewhere is not None:
                    rows = runner.transcribed(each, corpora.elsewhere)
                    heard_elsewhere.append(rows.select("id", "hypothesis", **marks))
            if (plan.teacher or {}).get("check") and any(each.uses_pool for each in arms):
                checks[fold.seed] = runner.check_teacher()
    hypotheses = pl.concat(heard)
    tested = dict(zip(seeds, tests, strict=True))
    comparison, capped = compare_arms(plan, corpora.rule, tested, hypotheses)
    ledger, elsewhere = corpora.ledger + comparison.ledger, None
    if corpora.elsewhere is not None:
        rows = corpora.elsewhere.drop("hypothesis", "confidence", strict=False)
        everywhere = dict.fromkeys(seeds, rows)
        elsewhere, _ = compare_arms(plan, None, everywhere, pl.concat(heard_elsewhere))
        lost = elsewhere.ledger.rows.with_columns(reason=pl.format("{}, elsewhere", "reason"))
        ledger += Ledger(lost)
    comparison = replace(comparison, ledger=ledger)
    result = Study(
        plan.title or path.stem,
        comparison,
        capped,
        elsewhere,
        tuple(runs),
        hypotheses,
        {fold.seed: fold.speakers() for fold in folds},
        checks,
        None if folder is None else str(folder.path),
        ledger=ledger,
        notes=(*_notes(arms, runs, checks, tune), *comparison.notes),
        settings=msgspec.to_builtins(plan) | {"seeds": seeds, "tested_on": tested_on},
    )
    if folder:
        from fairhear.commands.compare.page import render

        page = render(replace(comparison, notes=result.notes))
        contents = as_json(result.to_dict()), page, hypotheses.write_parquet
        folder.write(dict(zip(_FILES, contents, strict=True)))
    return result


def _chosen(plan: Plan, names: list[str], baseline: str | None) -> list[Arm]:
    """The baseline, and then the arms that were asked for."""
    others = {arm.name: arm for arm in plan.arm}
    if baseline is not None:
        check_choice("--baseline", baseline, list(others))
    first = others.pop(baseline or plan.arm[0].name)
    for name in names:
        check_choice("--arm", name, list(others))
    return [first, *(arm for arm in others.values() if not names or arm.name in names)]


def _held_out(fold: Fold, role: str) -> pl.DataFrame:
    rows: pl.DataFrame = getattr(fold, role)
    if rows[LABEL].drop_nulls().n_unique() < 2:
        raise InputError(
            f"With seed {fold.seed} the study lacks {role} speakers in the cohort, or outside "
            "it. Check the cohort, [data] and [split]."
        )
    return rows.drop("hypothesis", "confidence", strict=False)


def _notes(
    arms: list[Arm], runs: list[Run], checks: dict[int, TeacherCheck], tune: bool
) -> Iterator[Note]:
    if tune:
        text = "These are the validation speakers, for tuning. They prove nothing about the test."
        yield Note("tuning", text)
    if len({run.seed for run in runs}) == 1:
        yield Note("one-seed", "With one seed, the intervals cannot allow for luck in training.")
    if failed := ", ".join(str(seed) for seed, check in checks.items() if not check.passed):
        yield Note(
            "teacher-failed",
            f"The teacher fails its check with seed {failed}: it does not beat the first arm in "
            "both WER and gap. Its labels were used all the same.",
        )
    for arm in arms:
        own = [run for run in runs if run.arm == arm.name]
        if short := ", ".join(str(run.seed) for run in own if not run.details.get("reached", True)):
            text = f"fell short of its hours with seed {short}: the pool or the copies ran out."
            yield Note("arm-fell-short", f"{arm.name} {text}")
        if lost := sum(sum(run.left_out.values()) for run in own):
            text = f"could not train on {counted(lost, 'row')}, over all its seeds."
            yield Note("rows-not-trained-on", f"{arm.name} {text}")
