"""Value labelled frames by a K-nearest-neighbour proxy, in slices that survive an interruption."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import fairhear
from fairhear.errors import InputError
from fairhear.runtime.cache import cache_key, recall, remember
from fairhear.runtime.progress import progress
from fairhear.valuation.frames import Frames
from fairhear.valuation.shapley import Game, Tally

SAMPLED_FRAMES = 20_000
_SLICE_ROWS = 1920


@dataclass(frozen=True, eq=False)
class ProxyValues:
    """A value for each training frame, and the proxy's `label` and `predicted` for the others."""

    values: NDArray[np.float64]
    checks: pl.DataFrame


def value_frames(
    train: Frames, valid: Frames | None, k: int, most_frames: int | None, seed: int
) -> ProxyValues:
    """No frame is ever a neighbour of a validation frame from its own speaker."""
    if valid is None:
        valid, most_frames = train, most_frames or SAMPLED_FRAMES
    if train.speakers.n_unique() == 1 and train.speakers[0] in valid.speakers:
        raise InputError(
            f"The corpus has one speaker, {train.speakers[0]}, and frames are valued against "
            "other speakers. Give --validation a corpus of other speakers alone."
        )
    chosen = _sample(valid, most_frames, seed)
    speakers = pl.concat([train.speakers, valid.speakers.gather(chosen)])
    groups = np.split(speakers.rank("dense").to_numpy(), [len(train.row)])
    inputs = train.states, train.labels, valid.states[chosen], valid.labels[chosen]
    game = Game(*inputs, k, train_groups=groups[0], valid_groups=groups[1])

    content = _digest(*inputs, *groups)
    starts = range(0, game.total, _SLICE_ROWS)
    spans = [(start, min(start + _SLICE_ROWS, game.total)) for start in starts]
    keys = {span: cache_key("shapley", fairhear.__version__, content, k, span) for span in spans}
    entries = {span: recall(key) for span, key in keys.items()}
    tallies = []
    with progress("Valuing", sum(b - a for a, b in spans if not entries[a, b])) as advance:
        for span, entry in entries.items():
            if entry is None:
                tally = game.tally(*span, advance=advance)
                remember(keys[span], entry := {"sums": tally.sums, "votes": tally.votes})
            tallies.append(Tally(*span, game.total, entry["sums"], entry["votes"]))
    valuation = game.valuation(tallies)
    checks = pl.DataFrame({"label": inputs[3], "predicted": valuation.predictions})
    return ProxyValues(valuation.values, checks)


def _sample(frames: Frames, most: int | None, seed: int) -> NDArray[np.intp]:
    """Drawn in the order of the ids, so that the order of the rows plays no part."""
    by_id = np.argsort(frames.table["id"].rank("ordinal").to_numpy()[frames.row], kind="stable")
    return by_id[np.sort(np.random.default_rng(seed).permutation(len(by_id))[:most])]


def _digest(*arrays: NDArray[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()
