"""What an audit takes from the audio: voice vectors and acoustic traits."""

from dataclasses import replace

import polars as pl

from fairhear.cohorts.embeddings import COLUMN, Embedder
from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.searches.voices import FEWEST_RECORDINGS, FEWEST_VOICES, VoiceSearch
from fairhear.commands.audit.options import AuditOptions
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.source import DEFAULT_ENCODER, Model
from fairhear.notes import Note
from fairhear.table import has_audio, has_values

_SKIPPED = "Voices were not searched."


def search_voices(
    evidence: Evidence, options: AuditOptions, model: Model | None
) -> tuple[VoiceSearch | None, Ledger, list[Note]]:
    """The search, the rows without a voice vector, and a note if there can be no search."""
    table = evidence.table
    asked = options.embedder is not None or options.lead is not None
    has_own = has_values(table, "embedding") and options.lead is None
    if not (asked or has_own or has_audio(table)):
        return None, Ledger(), []
    name, precision = options.embedder or (COLUMN if has_own else DEFAULT_ENCODER), "float32"
    if model and model.source.family.encoder and not (options.embedder or has_own):
        # Its vectors are in the cache, from the pass that gave the transcripts.
        name, precision = str(options.model), model.precision
    try:
        _require_speakers(int((evidence.confidence or evidence.outcome).side().speakers))
        embedder = Embedder.named(str(name), options.lead, options.language)
        embedder = replace(embedder, precision=precision)
        embeddings, unheard = embedder.embed(table, options.device)
        search = VoiceSearch.prepare(
            evidence, embeddings, embedder, float(options.voice_share), options.seed
        )
        _require_speakers(len(search.included))
        if (recordings := int(search.blocks.max()) + 1) < FEWEST_RECORDINGS:
            raise InputError(
                f"A search by voice holds out whole recordings. It needs {FEWEST_RECORDINGS}, "
                f"and these speakers are in {recordings}."
            )
    except InputError as error:
        if asked:
            raise
        # Transcripts alone still make an audit, and its summary says what is missing.
        return None, Ledger(), [Note("voices-skipped", f"{_SKIPPED} {error}", _SKIPPED)]
    rows = unheard.rows.with_columns(reason=pl.format("no voice vector ({})", "reason"))
    return search, Ledger(rows), []


def _require_speakers(speakers: int) -> None:
    if speakers < FEWEST_VOICES:
        raise InputError(
            f"A search by voice needs {FEWEST_VOICES} speakers with a voice vector and a result, "
            f"and there are {speakers}."
        )
