"""A study's models. Each folder is named by all that decides it, so none is made twice."""

from dataclasses import dataclass
from json import loads
from pathlib import Path

import polars as pl

from fairhear.commands.fix.run import MODEL, fix
from fairhear.commands.study.data import Fold
from fairhear.commands.study.plan import Keywords
from fairhear.commands.train.once import folder_for
from fairhear.corpus.load import Corpus
from fairhear.models.inference import frames_of_rows
from fairhear.models.source import Model, find_model
from fairhear.runtime.results_folder import RESULT


@dataclass(frozen=True)
class Made:
    """The fields of a `Run` that tell of its model."""

    model: str
    updates: int
    hours: float
    share: float
    left_out: dict[str, int]
    details: dict[str, float]


def fix_once(models: Path, fold: Fold, test: pl.DataFrame, options: Keywords) -> Made:
    corpora = {"corpus": Corpus.of(fold.train), "test": Corpus.of(test)}
    if fold.pool.height:
        corpora["pool"] = Corpus.of(fold.pool)
    folder = folder_for(models, options, *corpora.values())
    if not (folder / RESULT).is_file():
        keywords: Keywords = options | corpora
        fix(out=folder, **keywords)
    record = loads((folder / RESULT).read_bytes())
    ours, theirs = (record["speech"][side]["hours"] for side in ("cohort", "others"))
    details = {f"routed_{side}": share for side, share in record["routed"].items()}
    details |= {"passed": record["passed"], "training_seconds": record["training"]["seconds"]}
    updates, hours = record["training"]["updates"], ours + theirs
    return Made(str(folder / MODEL), updates, hours, ours / hours, record["left_out"], details)


def share_frozen_layers(model: str, table: pl.DataFrame, language: str, device: str) -> None:
    """With their states in the cache, every fine-tuned model runs only its own layers."""
    source = find_model(model)
    if source.frozen_from:
        base = find_model(source.frozen_from.name)
        frames_of_rows(table, Model(base, language, device), source.frozen_layers)
