"""Training an RNN-T from nothing."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import torch
from numpy.random import Generator
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import Tensor
from torch.nn.functional import ctc_loss, pad

from fairhear.ledger import Ledger
from fairhear.models.mel import Features, mels_of_rows, stacked
from fairhear.models.recognisers.rnnt import WORD_START
from fairhear.models.transducer import BLANK, PRESETS, Transducer
from fairhear.training.learners.augment import augmented_mels
from fairhear.training.learners.base import Batch, Learner
from fairhear.training.recipe import Recipe
from fairhear.training.transducer_loss import transducer_loss

# A CTC loss on the encoder makes it learn the sounds before the decoder learns to guess.
_CTC_WEIGHT = 0.5


class TransducerLearner(Learner):
    def __init__(self, recipe: Recipe, texts: list[str], device: torch.device) -> None:
        super().__init__()
        assert recipe.preset and recipe.units
        self._recipe, self._pieces = recipe, _word_pieces(texts, recipe.units)
        # A piece that only ever appears inside longer ones needs no output.
        units = sorted({unit for text in set(texts) for unit in self._pieces.encode(text).tokens})
        self._numbers = {unit: number for number, unit in enumerate(units, start=BLANK + 1)}
        cohort = recipe.cohort if recipe.cohort_input else None
        self.network = Transducer(PRESETS[recipe.preset], units, cohort, recipe.dropout)

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        return mels_of_rows(table)

    def tokens(self, text: str) -> list[int]:
        return [self._numbers[unit] for unit in self._pieces.encode(text).tokens]

    def takes_orthogonal_steps(self, weight: str) -> bool:
        return any(part in weight for part in ("entry", "convolutions", "lstms", "from_encoder"))

    def augmented(self, features: Features, random: Generator) -> Features:
        return stacked(augmented_mels(features, self._recipe.warp or 0, self._recipe.mask, random))

    def forward(self, batch: Batch) -> Tensor:
        network = self.network
        encoded = network.encode(batch.features, batch.lengths, batch.cohorts)[-1]
        lengths = network.encoded_lengths(batch.lengths)
        predicted, _ = network.predict(pad(batch.targets, (1, 0), value=BLANK))
        logits = network.joint(network.from_encoder(encoded)[:, :, None], predicted[:, None])
        scores = network.ctc_head(encoded).float().log_softmax(-1).transpose(0, 1)
        targets, counts = batch.targets, batch.target_lengths
        ctc = ctc_loss(scores, targets, lengths, counts, BLANK, "none", zero_infinity=True)
        with torch.autocast(logits.device.type, enabled=False):
            return transducer_loss(logits, targets, lengths, counts, BLANK) + _CTC_WEIGHT * ctc

    def save(self, folder: Path) -> None:
        self.network.save(folder)


def _word_pieces(texts: list[str], most: int) -> Tokenizer:
    """Byte-pair encoding. Every character of the texts is a piece, even beyond `most`."""
    pieces = Tokenizer(models.BPE())
    pieces.pre_tokenizer = pre_tokenizers.Metaspace(WORD_START)
    trainer = trainers.BpeTrainer(vocab_size=most, min_frequency=2, show_progress=False)
    pieces.train_from_iterator(texts, trainer)
    return pieces
