"""What the training loop needs of a kind of model."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
import torch
from numpy.random import Generator
from torch import Tensor, nn

from fairhear.ledger import Ledger
from fairhear.models.mel import Features


class Batch(NamedTuple):
    """Padded with zeros. `features` is batch by time by dimensions."""

    features: Tensor
    lengths: Tensor
    targets: Tensor
    target_lengths: Tensor
    cohorts: Tensor

    @property
    def present(self) -> Tensor:
        """Which frames are not padding."""
        return leading(self.lengths, self.features.shape[1])


def leading(lengths: Tensor, longest: int) -> Tensor:
    """A row for each length, true that far."""
    return torch.arange(longest, device=lengths.device) < lengths[:, None]


class Learner(nn.Module):
    """Made from a recipe, the transcripts and a device. A call gives each row's loss."""

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        """Those of the rows that are not in the ledger, in order."""
        raise NotImplementedError

    def texts_of(self, rows: pl.DataFrame) -> pl.Series:
        """What it is to write for each of the rows."""
        return rows["spoken"]

    def tokens(self, text: str) -> list[int] | None:
        """None if the model has no tokens for it."""
        raise NotImplementedError

    def fits(self, features: Features, target: list[int]) -> bool:
        return True

    def takes_orthogonal_steps(self, weight: str) -> bool:
        return False

    def augmented(self, features: Features, random: Generator) -> Features:
        """A changed copy, as the network takes it."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError
