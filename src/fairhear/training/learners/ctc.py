"""Fine-tuning a Hugging Face CTC model's layers, on cached states of what lies below them."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import ctc_loss
from transformers import AutoConfig

from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.backend import load_part, running_models
from fairhear.models.inference import frames_of_rows
from fairhear.models.mel import Features
from fairhear.models.model_files import digests
from fairhear.models.recognisers.ctc import CtcVocabulary, load_ctc
from fairhear.models.recognisers.upper_layers import ARCHITECTURES, UpperLayers
from fairhear.models.source import ORIGIN, WEIGHTS, Model, ModelSource
from fairhear.training.learners.augment import mask_spans
from fairhear.training.learners.base import Batch
from fairhear.training.learners.pretrained import FineTuning
from fairhear.training.recipe import Recipe


class CtcLearner(FineTuning):
    """All layers under a frozen head, or the last `trainable_layers` with the head."""

    def __init__(self, recipe: Recipe, texts: list[str], device: torch.device) -> None:
        super().__init__(recipe, device)
        base = self._base.source
        self._frozen = base.layers - (recipe.trainable_layers or base.layers)
        self._widest_mask = 3 if recipe.trainable_layers else 9
        with running_models():
            config = load_part(AutoConfig, base)
            if config.model_type not in ARCHITECTURES or getattr(config, "add_adapter", False):
                raise InputError(
                    f"{base.name} cannot be fine-tuned here. Give a CTC model without "
                    f"add_adapter, of one of these types: {', '.join(ARCHITECTURES)}."
                )
            # Dropout inside attention and between the wide layers costs a CPU too much.
            config.update({"layerdrop": 0, "attention_dropout": 0.0, "activation_dropout": 0.0})
            config.update({"hidden_dropout": recipe.dropout})
            self._vocabulary = CtcVocabulary(self._base)
            network = load_ctc(self._on_cpu, self._vocabulary, config=config)
        self.upper = UpperLayers(network, self._frozen)
        head = [self.upper.head] if recipe.trainable_layers else []
        self._tune(network, [self.upper.encoder.layers, *head], config.hidden_size)

    @staticmethod
    def load(model: Model) -> Any:
        return load_ctc(model, CtcVocabulary(model))

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        entries, ledger = frames_of_rows(table, self._base, self._frozen)
        return (entry["states"] for entry in entries), ledger

    def tokens(self, text: str) -> list[int] | None:
        return self._vocabulary.encode(text)

    def fits(self, features: Features, target: list[int]) -> bool:
        return len(target) + sum(a == b for a, b in pairwise(target)) <= len(features)

    def augmented(self, features: Features, random: Generator) -> Features:
        states = features.copy()
        mask_spans(states, self._recipe.mask, self._widest_mask, random)
        return states

    def forward(self, batch: Batch) -> Tensor:
        states, lengths, targets, target_lengths, cohorts = batch
        if self.cohort_input:
            states = self.cohort_input(states, cohorts)
        scores = self.upper(states, batch.present).float().log_softmax(-1).transpose(0, 1)
        return ctc_loss(scores, targets, lengths, target_lengths, self._vocabulary.blank, "none")

    def save(self, folder: Path) -> None:
        super().save(folder)
        base = self._base.source
        if not base.has_adapters and not base.is_adapted:
            write_origin(folder, base)

    def _record(self) -> dict[str, Any]:
        return {"frozen_layers": self._frozen}

    def _save_tokens(self, folder: Path) -> None:
        self._vocabulary.save(folder)


def write_origin(folder: Path, base: ModelSource) -> None:
    """While these files are unchanged, the base's cached states serve the model in the folder."""
    deciding = (WEIGHTS, "config.json", "preprocessor_config.json")
    origin = base.to_dict() | {"files": digests([folder / name for name in deciding])}
    (folder / ORIGIN).write_text(json.dumps(origin, indent=2) + "\n")
