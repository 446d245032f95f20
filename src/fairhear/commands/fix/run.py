"""`fairhear.fix`."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.cohorts.evidence import split
from fairhear.cohorts.files import cohort_files
from fairhear.cohorts.gate.gate import Group
from fairhear.cohorts.utterances import voice_map_file
from fairhear.commands.compare.result import Comparison
from fairhear.commands.compare.run import compare
from fairhear.commands.fix.caveats import not_checked, to_try
from fairhear.commands.fix.cohort import IS_MEMBER, MEMBER, Target, find_target
from fairhear.commands.fix.data import COPY, Data, heard_by, most_seconds, seconds_of
from fairhear.commands.fix.inputs import Inputs, is_transcribed
from fairhear.commands.fix.judge import AFTER, BEFORE, Errors
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.fix.preserved import Preserved, preservation
from fairhear.commands.fix.result import Amount, Fix
from fairhear.commands.fix.teaching import TAUGHT, with_taught_speech
from fairhear.commands.fix.tuning import tune
from fairhear.ledger import Ledger
from fairhear.models.inference import base_outputs, transcribe_rows
from fairhear.models.routed import Routed
from fairhear.models.router import BaseOutputs
from fairhear.models.source import Model
from fairhear.options import command
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.extras import require_extra
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.recipe import find_tunable

MODEL = "model"
_UNFINISHED = ".unfinished-fix"
_FILES = (RESULT, "report.html", "utterances.parquet")
_MODEL_FILES = (f"{MODEL}/config.json", f"{MODEL}/model.safetensors")


@command(FixOptions)
def fix(options: FixOptions) -> Fix:
    """The new model is written whether or not it passes."""
    require_extra("models", "Fixing a model")
    source = find_tunable(options.model)
    options, base, teacher = _with_models(options)
    normalizer = get_normalizer(options.normalize, options.language)
    inputs = Inputs.load(options)
    files = [file for each in inputs.all for file in each.files] + cohort_files(options.cohort)
    files.append(Path(source.name, "config.json"))
    folder = ResultsFolder.claim(options.out, "fix", (*_FILES, *_MODEL_FILES), files)
    work = folder.path / _UNFINISHED

    with on_cluster(options.scheduler):
        _step("Choosing the speakers")
        target = find_target(inputs, options)
        _step("Preparing the speech")
        speech = with_taught_speech(inputs, target, teacher, most_seconds(options), options)
        data, preserved = Data.of(speech.table, target.rule.name, base, options), None
        if inputs.preserve:
            preserved = Preserved.of(inputs.preserve.table, target.test, base, options)
        _step("Tuning, and guarding everyone else")
        tuning = tune(data, preserved, base, target.rule.name, work, options)
        _step("Testing")
        model, is_scored = tuning.model, is_transcribed(target.test)
        before, unread = heard_by(base, target.test.filter(is_scored))
        after = transcribe_rows(before, model)[0]
        comparison = _compared(before, after, target, options)
        capped = Errors.of(before, after, options).capped()
        kept = preservation(preserved.test, model, options) if preserved else None
        is_routed = tuning.tuned_share is None
        outputs = base_outputs(before, base)
        routed = _shares_routed(model, outputs, before[MEMBER], preserved) if is_routed else None
        voices = before.with_columns(embedding=pl.Series(outputs.vectors))

    ledgers = [target.ledger, speech.ledger, data.ledger, comparison.ledger]
    ledgers.append(Ledger(tuning.training.ledger.rows.filter(~pl.col("id").str.contains(COPY))))
    ledgers += [preserved.ledger] if preserved else []
    unscored = Ledger.of(target.test["id"].filter(~is_scored), "not transcribed")
    notes = [note for each in inputs.all for note in each.notes_beside_speakers]
    result = Fix(
        comparison=comparison,
        capped=capped.outcome(Group(target.rule.name, before[MEMBER])),
        preserved=kept,
        tuned_share=tuning.tuned_share,
        blank_penalty=tuning.blank_penalty,
        routed=routed,
        speech=_amounts(data, preserved),
        training=tuning.training,
        model=str(folder.path / MODEL),
        out=str(folder.path),
        ledger=sum(ledgers, unscored + unread),
        notes=tuple(dict.fromkeys([*target.notes, *speech.notes, *comparison.notes, *notes])),
        settings=options.settings(
            corpus=inputs.corpus.names,
            model=base.source,
            cohort=target.rule.name,
            teacher=teacher and teacher.source,
            **{
                name: each.names
                for name in ("test", "preserve", "pool")
                if (each := getattr(inputs, name))
            },
            **normalizer.settings,
        ),
    )
    unchecked = not_checked(result, data.training["text"], before["text"])
    result = replace(result, not_checked=tuple(unchecked), to_try=tuple(to_try(result)))
    _write(result, Path(model.source.name), voices, folder)
    shutil.rmtree(work)
    return result


def _step(name: str) -> None:
    print(f"{name}.", file=sys.stderr)


def _with_models(options: FixOptions) -> tuple[FixOptions, Model, Model | None]:
    """A server is the teacher's, which is told the language that the base is to write."""
    settled, base = replace(options, server=None, model_version=None).with_recogniser(options.model)
    assert base
    teacher = replace(options, language=settled.language).with_recogniser(options.teacher)[1]
    return settled, base, teacher


def _compared(
    before: pl.DataFrame, after: pl.DataFrame, target: Target, options: FixOptions
) -> Comparison:
    shared = ("margin", "normalize", "language", "seed")
    hyp = {BEFORE: before["id", "hypothesis"], AFTER: after["id", "hypothesis"]}
    return compare(
        before.drop("hypothesis", "confidence"),
        hyp=hyp,
        cohort=target.labelled,
        blank="silence",
        missing="skip",
        **{name: getattr(options, name) for name in shared},
    )


def _shares_routed(
    model: Model, test: BaseOutputs, member: pl.Series, preserved: Preserved | None
) -> dict[str, float]:
    routed, (inside, outside) = Routed.read(model), split(member)
    parts = {"bottom": test.rows(inside), "top": test.rows(outside)}
    if preserved:
        parts["preserved"] = base_outputs(preserved.test, routed.base)
    return {name: float(routed.router.takes(each).mean()) for name, each in parts.items()}


def _amounts(data: Data, preserved: Preserved | None) -> dict[str, Amount]:
    parts = {
        "cohort": data.training.filter(IS_MEMBER),
        "taught": data.training.filter(TAUGHT),
        "others": data.training.filter(~IS_MEMBER),
        "preserved": preserved.training if preserved else data.training.clear(),
        "validation": data.validation,
    }
    return {
        name: Amount(rows["speaker"].n_unique(), rows.height, seconds_of(rows) / 3600)
        for name, rows in parts.items()
    }


def _write(result: Fix, model: Path, voices: pl.DataFrame, folder: ResultsFolder) -> None:
    from fairhear.commands.fix.page import render

    files: dict[str, Content] = {
        f"{MODEL}/{path.relative_to(model).as_posix()}": path.replace
        for path in sorted(model.rglob("*"))
        if path.is_file()
    }
    contents = as_json(result.to_dict()), render(result), result.comparison.table.write_parquet
    folder.write(files | voice_map_file(voices) | dict(zip(_FILES, contents, strict=True)))
