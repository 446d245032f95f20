"""A study's models. Each folder is named by all that decides it, so none is trained twice."""

from pathlib import Path

import polars as pl

from fairhear.audio.clips import clips
from fairhear.commands.study.data import LABEL
from fairhear.commands.study.plan import Keywords
from fairhear.commands.train.run import train
from fairhear.models.inference import frames_of_rows
from fairhear.models.source import Model, find_model
from fairhear.runtime.cache import cache_key
from fairhear.runtime.results_folder import RESULT
from fairhear.version import VERSION


def train_once(models: Path, table: pl.DataFrame, options: Keywords) -> Path:
    key = cache_key(
        VERSION,
        {key: str(value) for key, value in sorted(options.items()) if key != "device"},
        find_model(options["model"]).revision if "model" in options else None,
        [clip.fingerprint() for clip in clips(table)],
        table["text"].to_list(),
        table[LABEL].to_list() if "cohort" in options else None,
    )
    folder = models / key[:16]
    if not (folder / RESULT).is_file():
        train(table, out=folder, **options)
    return folder


def share_frozen_layers(folder: Path, table: pl.DataFrame, language: str, device: str) -> None:
    """With their states in the cache, every fine-tuned model runs only its own layers."""
    source = find_model(folder)
    if source.frozen_from:
        base = find_model(source.frozen_from.name)
        frames_of_rows(table, Model(base, language, device), source.frozen_layers)
