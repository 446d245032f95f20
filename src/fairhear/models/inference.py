"""Transcripts, voice vectors and frames for a corpus, from shared and cached passes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from fairhear.audio.clip_map import ClipTask, Outputs, Work, map_clips, stream_clips
from fairhear.audio.clips import Clip
from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.ledger import Ledger
from fairhear.models.outputs import Reducer, transcript, voice_layers
from fairhear.models.protocols import BOTTOM, TOP, UNKNOWN, Listener, Told
from fairhear.models.source import ModelSource
from fairhear.runtime.cache import Entry, cache_key, read_cache
from fairhear.table import column_or_null

# Raise it whenever a change here would change a cached product.
_RECIPE = 2


@dataclass(frozen=True)
class Model:
    source: ModelSource
    language: str = "en"
    device: str = "auto"


def transcribe_rows(
    table: pl.DataFrame, model: Model, in_cohort: pl.Series | None = None
) -> tuple[pl.DataFrame, Ledger]:
    """The table with `hypothesis` and `confidence`, null for the rows in the ledger.

    `in_cohort` goes to the model's cohort input, if it has one. Without it every row is unknown.
    """
    # The voice vector costs nothing more in a whole pass, and saves an audit a second one.
    wanted = ["transcript"] if model.source.frozen_from else ["transcript", "voice"]
    told = None
    if in_cohort is not None and model.source.cohort is not None:
        told = [{True: str(BOTTOM), False: str(TOP), None: ""}[side] for side in in_cohort]
    results, ledger = map_clips(_listening("Transcribing", model, wanted), table, told)

    def column(key: str, dtype: type[pl.DataType]) -> pl.Series:
        return pl.Series([row and row["transcript"][key].item() for row in results], dtype=dtype)

    # With an offset, a duration would turn "to the end" into another clip.
    is_whole = column_or_null(table, "offset", pl.Float64).is_null()
    seconds = pl.when(is_whole).then(column("seconds", pl.Float64))
    return table.with_columns(
        hypothesis=column("text", pl.String),
        confidence=column("confidence", pl.Float64),
        duration=column_or_null(table, "duration", pl.Float64).fill_null(seconds),
    ), ledger


def embed_rows(
    table: pl.DataFrame, model: Model, lead: float | None = None
) -> tuple[pl.Series, Ledger]:
    """A voice vector for each row, from its first `lead` seconds of speech or from all of it."""
    results, ledger = map_clips(_listening("Embedding voices", model, ["voice"], lead=lead), table)
    vectors = pl.Series("embedding", np.stack([row["voice"]["vector"] for row in results if row]))
    found = pl.Series([row is not None for row in results])
    places = pl.select(pl.when(found).then(found.cum_sum().cast(pl.Int64) - 1)).to_series()
    return vectors.gather(places), ledger


def frames_of_rows(table: pl.DataFrame, model: Model, layer: int) -> tuple[Iterator[Entry], Ledger]:
    """`states` at a layer and their `times`; from a CTC model also its `emissions`.

    They come in order and a few at a time, for the rows that are not in the ledger.
    """
    shared = ["transcript", "voice"] if model.source.kind == "ctc" else []
    task = _listening("Encoding", model, ["frames", *shared], layer=layer)
    results, ledger = stream_clips(task, table)
    return (row["frames"] for row in results), ledger


def _listening(
    description: str,
    model: Model,
    wanted: list[str],
    *,
    layer: int | None = None,
    lead: float | None = None,
) -> ClipTask:
    recipes = _recipes(model, layer, lead)

    @contextmanager
    def start() -> Iterator[Work]:
        from fairhear.models.backend import pick_device, running_models

        with running_models():
            listener = _load(model, "transcript" in wanted, layer)
            # One thread at a time feeds a GPU, while the others read audio and store results.
            turn = nullcontext() if pick_device(model.device).type == "cpu" else Lock()
            reducer = Reducer(listener, model.source, wanted, layer, lead, turn)
            yield partial(_listen, reducer, model) if model.source.is_trained_here else reducer

    return ClipTask(description, {name: recipes[name] for name in wanted}, start)


def _recipes(model: Model, layer: int | None, lead: float | None = None) -> dict[str, Any]:
    source = model.source
    weights = [_RECIPE, source.revision, model.language if source.has_adapters else None]
    if source.base:
        weights.append(source.base.revision)
    return {
        "transcript": [*weights, model.language if source.kind == "whisper" else None],
        "voice": [*weights, lead and float(lead)],
        "frames": [*weights, layer],
    }


def _listen(reducer: Reducer, model: Model, clip: Clip, told: str) -> Outputs:
    """For a model from `fairhear train`, which may have a cohort input and cached lower layers."""
    source, cohort = model.source, int(told or UNKNOWN)
    listener: Any = reducer.listener
    if source.frozen_from and list(reducer.wanted) == ["transcript"]:
        recipe = _recipes(Model(source.frozen_from), source.frozen_layers)["frames"]
        frames = read_cache(cache_key("frames", recipe, clip.fingerprint(), ""))
        if frames and frames["seconds"] <= LONGEST_WINDOW:
            with reducer.turn:
                heard = listener.hear_states(frames["states"], cohort)
            sure = heard.token_probabilities
            return {"transcript": transcript([heard.text], sure, frames["seconds"])}
    return (replace(reducer, listener=Told(listener, cohort)) if told else reducer)(clip, "")


def _load(model: Model, transcribing: bool, layer: int | None) -> Listener:
    from fairhear.models import backend
    from fairhear.models.recognisers import rnnt as rnnt_listener

    source, device = model.source, backend.pick_device(model.device)
    if source.kind == "rnnt":
        return rnnt_listener.TransducerRecogniser(source, device)
    # These take seconds to import.
    from fairhear.models.encoders import ge2e
    from fairhear.models.encoders import pretrained as encoders
    from fairhear.models.recognisers import ctc, tuned_ctc, whisper

    if source.kind == "ctc" and source.is_trained_here:
        return tuned_ctc.TunedRecogniser(source, device, model.language)
    if source.kind == "ge2e":
        return ge2e.Ge2e(device)
    if source.kind == "xvector":
        return encoders.XVector(source, device)
    if source.kind == "whisper" and transcribing:
        return whisper.WhisperRecogniser(source, device, model.language)
    if source.kind == "whisper":
        return whisper.WhisperEncoder(source, device)
    if source.kind == "ctc" and (transcribing or not source.can_stop_early):
        return ctc.CtcRecogniser(source, device, model.language)
    return encoders.Encoder(source, device, voice_layers(source)[-1] if layer is None else layer)
