"""A penalty on a CTC model's blank. Briefly tuned, one drops the letters that it is unsure of."""

from pathlib import Path

from safetensors.torch import load_file, save_file

from fairhear.models.backend import running_models
from fairhear.models.recognisers.ctc import CtcVocabulary
from fairhear.models.source import WEIGHTS, Model, copy_model_files
from fairhear.training.learners.ctc import write_origin

NATS = 0.5


def write_with_penalty(model: Model, folder: Path) -> None:
    """It goes into the head's bias, so that every decoder applies it."""
    copy_model_files(model.source, folder, without=[WEIGHTS])
    weights = load_file(Path(model.source.name, WEIGHTS))
    with running_models():
        weights["lm_head.bias"][CtcVocabulary(model).blank] -= NATS
    save_file(weights, folder / WEIGHTS, {"format": "pt"})
    if base := model.source.frozen_from:
        write_origin(folder, base)
