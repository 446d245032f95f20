"""From the prepared speech to the model that is to be tested."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from fairhear.commands.fix.cohort import IS_MEMBER
from fairhear.commands.fix.data import Data
from fairhear.commands.fix.judge import Errors
from fairhear.commands.fix.merging import merge
from fairhear.commands.fix.options import FixOptions
from fairhear.commands.fix.preserved import Preserved
from fairhear.commands.fix.routing import learn_router
from fairhear.commands.train.once import Finished, train_once
from fairhear.corpus.load import Corpus
from fairhear.models.routed import Routed
from fairhear.models.source import Model, find_model

_BLANK_PENALTIES = (0.0, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Tuning:
    model: Model
    """In the folder `work`, like all that a repeated command need not make again."""
    training: Finished
    tuned_share: float | None
    """Set if the model is merged."""
    blank_penalty: float


def tune(
    data: Data,
    preserved: Preserved | None,
    base: Model,
    cohort: str,
    work: Path,
    options: FixOptions,
) -> Tuning:
    kept = preserved.training if preserved else None
    shared = ("model", "minutes", "normalize", "language", "device", "seed")
    keywords = {name: getattr(options, name) for name in shared}
    training = train_once(
        work,
        Corpus.of(data.manifest(kept, base, options.seed)),
        keywords | {"epochs": 1, "cut_windows": base.source.family_name == "whisper"},
    )
    tuned, folder = replace(base, source=find_model(training.out)), work / "model"
    tuned, penalty = _with_best_penalty(tuned, data, work / "penalised", options)
    shutil.rmtree(folder, ignore_errors=True)
    share = None
    if preserved:
        share = merge(base, tuned, data.validation, preserved.validation, folder, options)
    if share is None:
        shutil.rmtree(folder, ignore_errors=True)
        Routed(base, tuned, learn_router(data, kept, base, tuned, options)).write(folder, cohort)
    return Tuning(replace(base, source=find_model(folder)), training, share, penalty)


def _with_best_penalty(
    tuned: Model, data: Data, folder: Path, options: FixOptions
) -> tuple[Model, float]:
    """A CTC model with the blank penalty that suits the cohort's validation speakers."""
    rows = data.validation.filter(IS_MEMBER)
    if not tuned.source.family.has_emissions or rows.is_empty():
        return tuned, 0.0
    from fairhear.training.blank_penalty import heard_with_penalties, write_with_penalty

    outputs = heard_with_penalties(rows, tuned, _BLANK_PENALTIES)
    errors = [Errors.of(rows, each, options).after.events.sum() for each in outputs]
    if not (penalty := _BLANK_PENALTIES[errors.index(min(errors))]):
        return tuned, penalty
    write_with_penalty(tuned, penalty, folder)
    return replace(tuned, source=find_model(folder)), penalty
