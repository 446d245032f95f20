"""A fine-tune's weights moved back towards its base's, as in WiSE-FT (arXiv 2109.01903)."""

import shutil
from dataclasses import replace
from pathlib import Path

import torch
from transformers import AutoConfig

from fairhear.models.backend import load_part, running_models
from fairhear.models.source import ORIGIN, WEIGHTS, Model, copy_model_files
from fairhear.training.recipe import METHODS


@torch.no_grad()
def blend(base: Model, tuned: Model, share: float, folder: Path) -> None:
    """Write a plain transformers model, in which the tuned weights have this share."""
    load = METHODS[base.source.family_name].learner_class.load
    folder.mkdir(parents=True, exist_ok=True)
    with running_models():
        old, new = (load(replace(m, device="cpu", precision="float32")) for m in (base, tuned))
        for weight, before in zip(new.parameters(), old.parameters(), strict=True):
            weight.lerp_(before, 1 - share)
        new.save_pretrained(folder, max_shard_size=2**50)
        copy_model_files(tuned.source, folder, without=(WEIGHTS, ORIGIN))
        # Without our record it is run as transformers runs it, which is what must be judged.
        config = load_part(AutoConfig, tuned.source)
        del config.fairhear
        config.save_pretrained(folder)
    shutil.copymode(folder / "config.json", folder / WEIGHTS)
