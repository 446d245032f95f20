"""Where voice vectors come from, and their mean for each speaker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices, Mask
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.source import find_encoder
from fairhear.table import has_values

COLUMN = "column"


@dataclass(frozen=True)
class Embedder:
    """A model at a fixed revision, or COLUMN for the corpus's own `embedding`."""

    name: str
    revision: str | None = None
    lead: float | None = None
    language: str = "en"
    precision: str = "float32"
    """That of the run whose vectors are in the cache. A file has none, and serves any machine."""

    def to_dict(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "precision"}

    @classmethod
    def named(cls, name: str, lead: float | None, language: str) -> "Embedder":
        if name != COLUMN:
            source = find_encoder(name)
            return cls(source.name, source.revision, lead, language)
        if lead is not None:
            raise InputError("--lead needs a model as --embedder: a column cannot be shortened.")
        return cls(COLUMN)

    def embed(self, table: pl.DataFrame, device: str) -> tuple[pl.Series, Ledger]:
        if self.name == COLUMN:
            if not has_values(table, "embedding"):
                raise InputError("The corpus has no embeddings. Use --column embedding=NAME.")
            return table["embedding"], Ledger()

        from fairhear.models.inference import embed_rows
        from fairhear.models.source import Model

        is_local = self.name == "ge2e" or Path(self.name).exists()
        source = find_encoder(self.name if is_local else f"{self.name}@{self.revision}")
        if source.revision != self.revision:
            raise InputError(f"{self.name} has changed since this cohort was found. Audit again.")
        model = Model(source, self.language, device, precision=self.precision)
        return embed_rows(table, model, self.lead)


def speaker_vectors(embeddings: pl.Series, speaker: Indices) -> tuple[Floats, Mask]:
    """Each speaker's mean vector, and whether they have one. Null and NaN rows play no part."""
    from scipy.sparse import csr_array

    rows = embeddings.to_numpy()
    with np.errstate(invalid="ignore"):
        usable = np.flatnonzero(np.isfinite(rows.sum(axis=1)) & embeddings.is_not_null().to_numpy())
    counts = np.bincount(speaker[usable], minlength=speaker.max() + 1)
    owners = csr_array(
        (np.ones(len(usable), rows.dtype), (speaker[usable], usable)), (len(counts), len(rows))
    )
    return (owners @ rows) / np.maximum(counts, 1)[:, None], counts > 0
