"""What the training loop needs of a kind of model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from numpy.random import Generator
from torch import Tensor, nn

from fairhear.ledger import Ledger
from fairhear.models.mel import Features


@dataclass
class Batch:
    """Padded with zeros. `features` is batch by time by dimensions."""

    features: Tensor
    lengths: Tensor
    targets: Tensor
    target_lengths: Tensor
    cohorts: Tensor


class Learner(nn.Module):
    """Calling it on a batch gives each utterance's loss."""

    def features_of(self, table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
        """Those of the rows that are not in the ledger, in order."""
        raise NotImplementedError

    def spell(self, text: str) -> list[int] | None:
        """None if the model has no tokens for it."""
        raise NotImplementedError

    def fits(self, frames: int, target: list[int]) -> bool:
        return True

    def takes_orthogonal_steps(self, weight: str) -> bool:
        return False

    def augmented(self, features: Features, random: Generator) -> Features:
        """A changed copy, as the network takes it."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError
