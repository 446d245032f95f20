"""Fine-tuning the upper layers of a Hugging Face CTC model, on cached states of the rest."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import polars as pl
import torch
from numpy.random import Generator
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import ctc_loss
from transformers import AutoConfig, AutoFeatureExtractor

from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models import source as files
from fairhear.models.backend import load_part, running_models
from fairhear.models.cohort_input import CohortInput
from fairhear.models.inference import frames_of_rows
from fairhear.models.mel import Features
from fairhear.models.model_files import digests
from fairhear.models.recognisers.ctc import CtcVocabulary, load_ctc
from fairhear.models.recognisers.upper_layers import ARCHITECTURES, UpperLayers
from fairhear.models.source import Model
from fairhear.training.learners.augment import mask_spans
from fairhear.training.learners.base import Batch, Learner
from fairhear.training.recipe import Recipe

_WIDEST_MASK = 3


class CtcLearner(Learner):
    def __init__(self, recipe: Recipe, texts: list[str], device: torch.device) -> None:
        super().__init__()
        assert recipe.base and recipe.trainable_layers
        self._recipe, self._base = recipe, Model(recipe.base, recipe.language, str(device))
        self._frozen = recipe.base.layers - recipe.trainable_layers
        with running_models():
            config = load_part(AutoConfig, recipe.base)
            if config.model_type not in ARCHITECTURES or getattr(config, "add_adapter", False):
                raise InputError(
                    f"{recipe.base.name} cannot be fine-tuned here. Give a CTC model without "
                    f"add_adapter, of one of these types: {', '.join(ARCHITECTURES)}."
                )
            # Dropout inside attention and between the wide layers costs a CPU too much.
            config.update({"layerdrop": 0, "attention_dropout": 0.0, "activation_dropout": 0.0})
            config.update({"hidden_dropout": recipe.dropout})
            self._vocabulary = CtcVocabulary(self._base)
            network = load_ctc(replace(self._base, device="cpu"), self._vocabulary, config=config)
        # In a tuple, so that the frozen layers stay off the device and out of checkpoints.
        self._whole = (network.requires_grad_(False),)
        self.upper = UpperLayers(network, self._frozen)
        for part in (self.upper.encoder.layers, self.upper.head):
            part.requires_grad_(True)
        self.cohort_input = CohortInput(config.hidden_size) if recipe.cohort_input else None

    def train(self, mode: bool = True) -> Self:
        """A Conformer keeps its batch statistics: a few padded clips would estimate worse ones."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.eval()
        return self

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        entries, ledger = frames_of_rows(table, self._base, self._frozen)
        return (entry["states"] for entry in entries), ledger

    def tokens(self, text: str) -> list[int] | None:
        return self._vocabulary.encode(text)

    def fits(self, features: Features, target: list[int]) -> bool:
        return len(target) + sum(a == b for a, b in pairwise(target)) <= len(features)

    def augmented(self, features: Features, random: Generator) -> Features:
        states = features.copy()
        mask_spans(states, self._recipe.mask, _WIDEST_MASK, random)
        return states

    def forward(self, batch: Batch) -> Tensor:
        states, lengths, targets, target_lengths, cohorts = batch
        if self.cohort_input:
            states = self.cohort_input(states, cohorts)
        present = torch.arange(states.shape[1], device=states.device) < lengths[:, None]
        scores = self.upper(states, present).float().log_softmax(-1).transpose(0, 1)
        return ctc_loss(scores, targets, lengths, target_lengths, self._vocabulary.blank, "none")

    def save(self, folder: Path) -> None:
        """A folder that transformers loads too, as the model for an unknown cohort."""
        network, base = self._whole[0], self._base.source
        self.cpu()
        with running_models():
            config = load_part(AutoConfig, base, vocab_size=network.config.vocab_size)
            config.fairhear = {
                "format_version": files.FORMAT_VERSION,
                "cohort": self._recipe.cohort if self.cohort_input else None,
                "frozen_layers": self._frozen,
            }
            network.save_pretrained(folder, max_shard_size=2**50)
            config.save_pretrained(folder)
            load_part(AutoFeatureExtractor, base).save_pretrained(folder)
            self._vocabulary.save(folder)
        if self.cohort_input:
            save_file(self.cohort_input.state_dict(), folder / files.COHORT_WEIGHTS)
        if not base.has_adapters and not base.is_adapted:
            deciding = (files.WEIGHTS, "config.json", "preprocessor_config.json")
            origin = base.to_dict() | {"files": digests([folder / f for f in deciding])}
            (folder / files.ORIGIN).write_text(json.dumps(origin, indent=2) + "\n")
