"""Transcripts that plainly belong to other audio. Hard speech must not be mistaken for them."""

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Mask
from fairhear.commands.fix.cohort import MEMBER
from fairhear.ledger import Ledger
from fairhear.scoring.edits.distance import count_character_edits
from fairhear.scoring.edits.tokens import as_bytes
from fairhear.scoring.normalize import normalize_texts
from fairhear.scoring.options import Normalize
from fairhear.table import speaker_is_known

WRONG = "plainly not what was said"
_FEWEST_ROWS = 20
# A word or two, misheard, look just like a wrong transcript.
_FEWEST_LETTERS = 12
_MOSTLY = 0.6
# Of the distances to other rows' transcripts, this share counts as better than chance.
_CHANCE = 0.1


def plainly_wrong(rows: pl.DataFrame, normalize: Normalize, language: str) -> Ledger:
    """The model is sure of what it heard, and that is no nearer to the transcript than by chance.

    Sure means more than on most of the clips that it does get roughly right. It must also get most
    of that speaker's other clips roughly right, since a model can fail a voice with confidence.
    """
    if rows.height < _FEWEST_ROWS:
        return Ledger()
    said, heard = (normalize_texts(rows[c], normalize, language) for c in ("text", "hypothesis"))
    distance = _distances(said, heard)
    others = said.gather(np.random.default_rng(0).permutation(rows.height))
    by_chance = _distances(others, heard)[(others != said).to_numpy()]
    if not len(by_chance) or not (is_near := distance < np.quantile(by_chance, _CHANCE)).any():
        return Ledger()
    confidence = rows["confidence"].to_numpy()
    is_wrong = ~is_near & (confidence > np.quantile(confidence[is_near], 0.5))
    is_wrong &= (said.str.len_chars() >= _FEWEST_LETTERS).to_numpy() & _is_understood(rows, is_near)
    return Ledger(rows.filter(is_wrong).select("id", reason=pl.lit(WRONG), detail="hypothesis"))


def _is_understood(rows: pl.DataFrame, is_near: Mask) -> Mask:
    """Rows without a speaker are judged by the others of their side of the cohort."""
    speaker = pl.when(speaker_is_known(rows)).then("speaker")
    voices = rows.select(speaker, MEMBER, near=pl.Series(is_near))
    is_most = pl.sum("near") > _MOSTLY * (pl.len() - 1)
    return voices.select(is_most.over("speaker", MEMBER)).to_series().to_numpy()


def _distances(first: pl.Series, second: pl.Series) -> Floats:
    """Edits of letters, as a share of the longer text."""
    edits = count_character_edits(as_bytes(first), as_bytes(second))[1]
    longer = np.maximum(first.str.len_chars().to_numpy(), second.str.len_chars().to_numpy())
    return np.asarray(edits / np.maximum(longer, 1))
