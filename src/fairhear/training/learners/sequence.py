"""What Whisper and Parakeet share in training: mel features, and text in the model's own style."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from numpy.random import Generator
from transformers import AutoFeatureExtractor, AutoTokenizer

from fairhear.audio.clip_map import ClipTask, Outputs, Work, stream_clips
from fairhear.audio.clips import Clip
from fairhear.audio.signal import Samples
from fairhear.ledger import Ledger
from fairhear.models.backend import load_part, running_models
from fairhear.models.inference import transcribe_rows
from fairhear.models.mel import Features
from fairhear.training.learners.augment import augmented_mels
from fairhear.training.learners.pretrained import FineTuning
from fairhear.training.recipe import Recipe
from fairhear.training.style import Style, in_style_of_model, without_tags

# Raise it whenever a change here would change the features.
_RECIPE = 1


class SequenceLearner(FineTuning):
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        with running_models():
            self.network = self.load(self._on_cpu)
            self._tokenizer = load_part(AutoTokenizer, self._base.source)

    @staticmethod
    def mels(extractor: Any, samples: Samples) -> Features:
        """Frames by energies."""
        raise NotImplementedError

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        source = self._base.source
        recipe = [_RECIPE, source.family_name, source.revision]
        task = ClipTask("Computing features", {"mel": recipe}, self._extracting)
        results, ledger = stream_clips(task, table)
        return (row["mel"]["energies"] for row in results), ledger

    @contextmanager
    def _extracting(self) -> Iterator[Work]:
        with running_models():
            yield partial(self._mels_of_clip, load_part(AutoFeatureExtractor, self._base.source))

    def _mels_of_clip(self, extractor: Any, clip: Clip, _: str) -> Outputs:
        energies = self.mels(extractor, clip.load(extractor.sampling_rate))
        return {"mel": {"energies": np.ascontiguousarray(energies, np.float32)}}

    def texts_of(self, rows: pl.DataFrame) -> pl.Series:
        texts = without_tags(rows["text"])
        if not Style.of(texts).is_plain:
            return texts
        # Only its capitals and punctuation are wanted, which half precision gives sooner.
        base = replace(self._base, precision=self._recipe.precision)
        return in_style_of_model(texts, transcribe_rows(rows, base)[0]["hypothesis"])

    def augmented(self, features: Features, random: Generator) -> Features:
        return augmented_mels(features, self._recipe.warp or 0, self._recipe.mask, random)

    def _save_tokens(self, folder: Path) -> None:
        self._tokenizer.save_pretrained(folder)
