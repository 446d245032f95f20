"""`fairhear.train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.labelling import members_of
from fairhear.commands.train.options import TrainOptions
from fairhear.commands.train.recipe import settle_recipe
from fairhear.commands.train.result import Training
from fairhear.corpus.load import Corpus
from fairhear.corpus.load_several import with_validation
from fairhear.corpus.overlap.leakage import refuse_test_speakers
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models import source
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model
from fairhear.options import command
from fairhear.runtime.extras import require_extra
from fairhear.runtime.results_folder import RESULT, ResultsFolder, as_json
from fairhear.scoring.score import score_table
from fairhear.table import SIDES, has_values
from fairhear.training.recipe import Recipe, find_tunable
from fairhear.training.rows import trainable_rows

UNFINISHED = ".unfinished"
_FILES = (RESULT, "config.json", source.WEIGHTS, source.COHORT_WEIGHTS, source.ORIGIN)
_TOKENIZER_FILES = ("vocab.json", "tokenizer_config.json", "preprocessor_config.json")


@command(TrainOptions)
def train(options: TrainOptions) -> Training:
    require_extra("models", "Training")
    rule = None if options.cohort is None else parse_cohort(options.cohort)
    recipe, device = settle_recipe(_as_begun(options), rule), options.device
    corpora = with_validation(options.corpus, options.validation, options)
    if options.validation is not None:
        _check_validation(*corpora)
    inputs = [*(file for each in corpora for file in each.files), *cohort_files(options.cohort)]
    if recipe.base:
        inputs.append(Path(recipe.base.name, "config.json"))
    names = (*_FILES, *_TOKENIZER_FILES) if recipe.base else _FILES
    folder = ResultsFolder.claim(options.out, "train", names, inputs)
    for each in corpora:
        require_audio(each.table)
    members = [members_of(rule, each.table, device) for each in corpora]
    table = corpora[0].table
    rows, ledger = trainable_rows(table, members[0], recipe)

    from fairhear.training.session import run_training

    work = folder.path / UNFINISHED
    trained = run_training(rows, recipe, device, work, options.checkpoint_seconds)
    ledger += trained.ledger
    left_out = members[0].filter(table["id"].is_in(ledger.rows["id"].implode()))
    stretches = np.array_split(trained.fit.losses, min(100, len(trained.fit.losses)))
    result = Training(
        sides=_sides(trained.rows, left_out),
        updates=len(trained.fit.losses),
        parameters=trained.parameters,
        losses=[float(stretch.mean()) for stretch in stretches],
        cohort_weight=trained.fit.cohort_weight,
        seconds=trained.fit.seconds,
        planned_updates=trained.recipe.updates or 0,
        kind=recipe.base.family_name if recipe.base else "rnnt",
        resumed_at=trained.fit.resumed_at,
        processes=trained.processes,
        ledger=ledger,
        notes=tuple(dict.fromkeys(n for each in corpora for n in each.notes_beside_speakers)),
        settings={"corpus": list(corpora[0].names), "where": options.where}
        | trained.recipe.to_dict(),
        out=str(folder.path),
        is_partial=not trained.is_main,
    )
    if not trained.is_main:
        return result
    # The model is safe in its folder before validation can fail.
    with trained.saved_in(work) as files:
        folder.write(files | {RESULT: as_json(result.to_dict())})
    if options.validation is not None:
        result = _validated(result, corpora[1].table, members[1], recipe, device)
        folder.replace(RESULT, as_json(result.to_dict()))
    return result


def _as_begun(options: TrainOptions) -> TrainOptions:
    """A checkpoint of version 1 is from when a CTC model's last two layers were the default."""
    work = Path(options.out).expanduser() / UNFINISHED
    if options.model is None or options.trainable_layers or not work.exists():
        return options
    from fairhear.training.checkpoint import CHECKPOINT, is_of_version_1

    base = find_tunable(options.model)
    if base.family_name == "ctc" and is_of_version_1(work / CHECKPOINT):
        return replace(options, trainable_layers=min(2, base.layers), lora_rank=None)
    return options


def _check_validation(corpus: Corpus, validation: Corpus) -> None:
    if not has_values(validation.table, "text"):
        raise InputError("--validation has no transcripts. Use --column text=NAME.")
    refuse_test_speakers(corpus.table, validation.table, "--validation")


def _sides(rows: pl.DataFrame, left_out: pl.Series) -> dict[str, dict[str, Any]]:
    """`left_out` says of each row left out whether it is in the cohort."""
    parts = {"all": (rows, len(left_out))}
    if has_values(rows, "in_cohort"):
        for name, side in SIDES.items():
            own = rows.filter(pl.col("in_cohort").eq_missing(side))
            parts[name] = own, int(left_out.eq_missing(side).sum())
    return {
        name: {
            "utterances": own.height,
            "speakers": own["speaker"].n_unique(),
            "hours": float(own["seconds"].to_numpy().sum()) / 3600,
            "left_out": lost,
        }
        for name, (own, lost) in parts.items()
    }


def _validated(
    result: Training, table: pl.DataFrame, members: pl.Series, recipe: Recipe, device: str
) -> Training:
    """A brief fine-tuning can lower the loss and still raise the WER, so the base is scored too."""
    rates, ledger = _rates(source.find_model(result.out), table, members, recipe, device)
    before = _rates(recipe.base, table, members, recipe, device)[0] if recipe.base else None
    return replace(result, validation=rates, base_validation=before, validation_ledger=ledger)


def _rates(
    model: source.ModelSource, table: pl.DataFrame, members: pl.Series, recipe: Recipe, device: str
) -> tuple[dict[str, float | None], Ledger]:
    transcribed, ledger = transcribe_rows(table, Model(model, recipe.language, device), members)
    transcribed = transcribed.with_columns(in_cohort=members).drop_nulls("hypothesis")
    score = score_table(transcribed, normalize=recipe.normalize, language=recipe.language)
    parts = {"all": score.table}
    if recipe.cohort:
        parts |= {name: score.table.filter(in_cohort=SIDES[name]) for name in ("bottom", "top")}
    totals = {name: rows["errors", "words"].sum().row(0) for name, rows in parts.items()}
    rates = {name: errors / words if words else None for name, (errors, words) in totals.items()}
    return rates, ledger + score.ledger
