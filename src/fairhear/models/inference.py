"""Transcripts, voice vectors and frames for a corpus, from shared and cached forward passes."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import polars as pl

from fairhear.audio.clip_map import Batched, ClipTask, Outputs, map_clips, stream_clips
from fairhear.audio.clips import Clip
from fairhear.audio.errors import AudioError
from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.outputs import Reducer, transcript_entry, voice_layers
from fairhear.models.registry import imported
from fairhear.models.routed import Routed
from fairhear.models.router import BaseOutputs
from fairhear.models.source import Model
from fairhear.runtime.cache import Entry, cache_key, read_cache
from fairhear.runtime.cluster.spread import off_cluster
from fairhear.table import UNKNOWN, cohort_numbers, column_or_null

# Raise it whenever a change here would change a cached output.
_RECIPE = 2


def transcribe_rows(
    table: pl.DataFrame, model: Model, in_cohort: pl.Series | None = None
) -> tuple[pl.DataFrame, Ledger]:
    """The table with `hypothesis` and `confidence`, null for the rows in the ledger.

    A function or a server may give no confidence, which is then null too.
    `in_cohort` goes to the model's cohort input, if it has one. Without it every row is unknown.
    """
    source, wanted, cohorts = model.source, ["transcript"], None
    if source.family.is_routed:
        return transcribe_routed(table, Routed.read(model))
    # The voice vector costs nothing more in a whole pass, and saves an audit a second one.
    if source.family.encoder and not source.frozen_from:
        wanted.append("voice")
    if in_cohort is not None and source.cohort is not None:
        cohorts = ["" if each == UNKNOWN else str(each) for each in cohort_numbers(in_cohort)]
    with off_cluster() if source.family.is_remote else nullcontext():
        results, ledger = map_clips(_task("Transcribing", model, wanted), table, cohorts)

    def column(key: str, dtype: type[pl.DataType]) -> pl.Series:
        values = [row["transcript"][key].item() if row else None for row in results]
        return pl.Series(values, dtype=dtype)

    # With an offset, a duration would turn "to the end" into another clip.
    is_whole = column_or_null(table, "offset", pl.Float64).is_null()
    seconds = pl.when(is_whole).then(column("seconds", pl.Float64))
    return table.with_columns(
        hypothesis=column("text", pl.String),
        confidence=column("confidence", pl.Float64).fill_nan(None),
        duration=column_or_null(table, "duration", pl.Float64).fill_null(seconds),
    ), ledger


def transcribe_routed(table: pl.DataFrame, routed: Routed) -> tuple[pl.DataFrame, Ledger]:
    """The base hears every clip, which gives the router its voice vectors too."""
    table, ledger = transcribe_rows(table, routed.base)
    heard = ledger.drop_from(table)
    if heard.is_empty():
        return table, ledger
    base = base_outputs(heard, routed.base)
    is_taken = routed.router.takes(base)
    if not is_taken.any():
        return table, ledger
    again, unread = transcribe_rows(heard.filter(is_taken), routed.tuned)
    outputs = again["hypothesis"].fill_null(""), again["confidence"].to_numpy()
    kept = unread.drop_from(again.filter(routed.router.keeps(base.rows(is_taken), *outputs)))
    table = table.update(kept["id", "hypothesis", "confidence"], on="id", include_nulls=True)
    return table, ledger + unread


def base_outputs(table: pl.DataFrame, base: Model) -> BaseOutputs:
    """What a router judges by, for rows whose audio can be read."""
    results, lost = map_clips(_task("Transcribing", base, ["transcript", "voice"]), table)
    if len(lost):
        raise InputError(f"The audio of {lost.rows['id'][0]} changed during the run.")
    return BaseOutputs.of([*filter(None, results)])


def embed_rows(
    table: pl.DataFrame, model: Model, lead: float | None = None
) -> tuple[pl.Series, Ledger]:
    """A voice vector for each row, from its first `lead` seconds of speech or from all of it."""
    model = replace(model, deepest_layer=voice_layers(model.source)[-1])
    results, ledger = map_clips(_task("Embedding voices", model, ["voice"], lead=lead), table)
    vectors = pl.Series("embedding", np.stack([row["voice"]["vector"] for row in results if row]))
    found = pl.Series([row is not None for row in results])
    places = pl.select(pl.when(found).then(found.cum_sum().cast(pl.Int64) - 1)).to_series()
    return vectors.gather(places), ledger


def frames_of_rows(table: pl.DataFrame, model: Model, layer: int) -> tuple[Iterator[Entry], Ledger]:
    """`states` at a layer and their `times`; from a CTC model also its `emissions`.

    They come in order and a few at a time, for the rows that are not in the ledger.
    """
    # Emissions take the whole pass, of which an audit can then use the rest.
    wanted = ["frames", "transcript", "voice"] if model.source.family.has_emissions else ["frames"]
    task = _task("Encoding", replace(model, deepest_layer=layer), wanted, layer)
    results, ledger = stream_clips(task, table)
    return (row["frames"] for row in results), ledger


def _task(
    label: str, model: Model, wanted: list[str], layer: int | None = None, lead: float | None = None
) -> ClipTask:
    source, recipes = model.source, _recipes(model, layer, lead)

    @contextmanager
    def start() -> Iterator[Batched]:
        with running(model) as turn:
            reducer = Reducer(
                loaded(model, "transcript" in wanted), source, wanted, turn, layer, lead
            )
            if source.frozen_from and wanted == ["transcript"] and source.family.has_emissions:
                frozen = _recipes(Model(source.frozen_from), source.frozen_layers)["frames"]
                yield Batched(partial(_from_cached_states, reducer, frozen), reducer.batching)
            else:
                yield Batched(reducer, reducer.batching)

    return ClipTask(label, {name: recipes[name] for name in wanted}, start, is_batched=True)


def _recipes(model: Model, layer: int | None, lead: float | None = None) -> dict[str, Any]:
    source = model.source
    weights = [_RECIPE, source.revision, model.language if source.has_adapters else None]
    if source.base:
        weights.append(source.base.revision)
    if model.precision != "float32":
        weights.append(model.precision)
    return {
        "transcript": [*weights, model.language if source.family.takes_language else None],
        "voice": [*weights, None if lead is None else float(lead)],
        "frames": [*weights, layer],
    }


@contextmanager
def running(model: Model) -> Iterator[AbstractContextManager[Any]]:
    """Gives what a thread holds while it uses the model."""
    if not model.source.family.uses_torch:
        yield nullcontext()
        return
    from fairhear.models import backend, devices

    with backend.running_models():
        # One thread at a time feeds a GPU, while the others read audio and store results.
        yield nullcontext() if devices.pick_device(model.device).type == "cpu" else Lock()


def loaded(model: Model, transcribing: bool) -> Any:
    family = model.source.family
    return imported(family.recogniser if transcribing else family.encoder)(model)


def _from_cached_states(
    reducer: Reducer, recipe: Any, batch: Sequence[tuple[Clip, str]]
) -> Iterator[Outputs | AudioError]:
    """A fine-tuned model runs only its own layers where the cache has its frozen layers' states."""
    stored = [_stored_frames(recipe, clip) for clip, _ in batch]
    from_audio = reducer([each for each, frames in zip(batch, stored, strict=True) if not frames])
    recogniser: Any = reducer.network
    for (_, cohort), frames in zip(batch, stored, strict=True):
        if not frames:
            yield next(from_audio)
            continue
        with reducer.turn:
            found = recogniser.transcribe_states(frames["states"], int(cohort or UNKNOWN))
        yield {"transcript": transcript_entry([found], frames["seconds"])}


def _stored_frames(recipe: Any, clip: Clip) -> Entry | None:
    try:
        frames = read_cache(cache_key("frames", recipe, clip.fingerprint(), ""))
    except AudioError:
        return None
    return frames if frames and frames["seconds"] <= LONGEST_WINDOW else None
