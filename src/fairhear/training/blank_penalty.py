"""A penalty on a CTC model's blank. Briefly tuned, one drops the letters that it is unsure of."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.torch import load_file, save_file

from fairhear.models.backend import running_models
from fairhear.models.inference import frames_of_rows
from fairhear.models.recognisers.ctc import CtcVocabulary
from fairhear.models.source import WEIGHTS, Model, copy_model_files
from fairhear.training.learners.ctc import write_origin


def heard_with_penalties(
    rows: pl.DataFrame, model: Model, penalties: Sequence[float]
) -> list[pl.DataFrame]:
    """For each penalty, in nats, the `id` and `hypothesis` of the rows that can be read."""
    with running_models():
        vocabulary = CtcVocabulary(model)
    entries, unread = frames_of_rows(rows, model, model.source.layers)
    texts: list[list[str]] = [[] for _ in penalties]
    for entry in entries:
        is_blank = np.arange(entry["emissions"].shape[1]) == vocabulary.blank
        for found, penalty in zip(texts, penalties, strict=True):
            path = (entry["emissions"] - penalty * is_blank).argmax(axis=1)
            found.append(vocabulary.decode(path.tolist()))
    ids = unread.drop_from(rows)["id"]
    return [pl.DataFrame({"id": ids, "hypothesis": each}) for each in texts]


def write_with_penalty(model: Model, penalty: float, folder: Path) -> None:
    """It goes into the head's bias, so that every decoder applies it."""
    copy_model_files(model.source, folder, without=[WEIGHTS])
    weights = load_file(Path(model.source.name, WEIGHTS))
    with running_models():
        weights["lm_head.bias"][CtcVocabulary(model).blank] -= penalty
    save_file(weights, folder / WEIGHTS, {"format": "pt"})
    if base := model.source.frozen_from:
        write_origin(folder, base)
