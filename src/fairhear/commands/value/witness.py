"""The second recogniser of `value`, and where it disputes the transcripts."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.commands.value.options import ValueOptions
from fairhear.errors import InputError
from fairhear.languages import subtags
from fairhear.models.aligners.phones import pronounced
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import DEFAULT_ENCODER, Model
from fairhear.table import column_or_null, has_values
from fairhear.valuation.frames.extraction import FrameExtractor
from fairhear.valuation.frames.labelled import Frames
from fairhear.valuation.suspects.disputes import find_disputes

DEFAULT_WITNESS = "nvidia/parakeet-tdt-0.6b-v3"
AUTO, NONE, OWN = "auto", "none", "hypothesis"


@dataclass(frozen=True, eq=False)
class Testimony:
    heard: pl.DataFrame | None
    """The `id` of rows, and what was `heard` by the witness, or else by a CTC encoder."""
    disputes: pl.DataFrame
    is_calibrated: bool
    """The models are those on which the evidence was fitted, so its likelihood ratios hold."""


def with_recognisers(options: ValueOptions) -> tuple[ValueOptions, Model | None, Model | None]:
    """The teacher and the witness. A server is the teacher's, if there is one."""
    named = None if options.witness in (AUTO, NONE, OWN) else options.witness
    if named is not None and options.teacher is None:
        options, witness = options.with_recogniser(named)
        return options, None, witness
    settled, teacher = options.with_recogniser(options.teacher)
    # Whoever brings a model or features may be offline, or at work in another language.
    is_usual = options.model in (None, DEFAULT_ENCODER) and options.features is None
    if options.witness == AUTO and is_usual and subtags(settled.language)[0] == "en":
        named = DEFAULT_WITNESS
    witness = None if named is None else settled.recogniser(named, role="witness")
    return settled, teacher, witness


def require_hypotheses(table: pl.DataFrame, options: ValueOptions) -> None:
    if options.witness == OWN and not has_values(table, "hypothesis"):
        raise InputError(
            "--witness hypothesis needs a recogniser's output in the corpus. Name its column with "
            "--column hypothesis=NAME."
        )


def hear(
    frames: Frames, extractor: FrameExtractor, witness: Model | None, options: ValueOptions
) -> Testimony:
    encoder = extractor.model
    ctc = encoder if encoder and encoder.source.family.has_emissions else None
    rows = frames.table.with_row_index("#row").filter(np.isfinite(frames.seconds))
    has_witness = witness is not None or options.witness == OWN
    # A CTC encoder's text is in the cache from the pass for its frames, and is only written out.
    recogniser = witness or (None if has_witness or options.out is None else ctc)
    if recogniser:
        rows = transcribe_rows(rows, recogniser)[0]
    heard = rows.select("id", heard="hypothesis") if has_witness or recogniser else None
    rows = rows.with_columns(column_or_null(rows, "hypothesis", pl.String), row="#row")
    sounds = pronounced if extractor.labels == "phones" else _letters
    disputed = rows if has_witness else rows.clear()
    disputes = find_disputes(disputed, options.language, sounds, ctc, extractor.layer)
    names = [model.source.name for model in (ctc, witness) if model]
    is_calibrated = names == [DEFAULT_ENCODER, DEFAULT_WITNESS] and extractor.labels == "phones"
    return Testimony(heard, disputes, is_calibrated)


def _letters(text: str) -> str:
    return " ".join(text.replace(" ", ""))
