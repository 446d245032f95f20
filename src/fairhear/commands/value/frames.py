"""The options of `fairhear.value` that say where states, labels and transcripts come from."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.commands.value.options import ValueOptions
from fairhear.corpus.durations import with_seconds
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.files import AlignmentFiles
from fairhear.models.external.source import is_function
from fairhear.models.source import DEFAULT_ENCODER, Model, ModelSource, find_model
from fairhear.notes import Note
from fairhear.options import listed
from fairhear.runtime.extras import require_extra
from fairhear.scoring.normalize import get_normalizer
from fairhear.table import column_or_null, has_values
from fairhear.training.teacher import BY_MODEL, TEXT_SOURCE, Teacher
from fairhear.valuation.frames.extraction import FrameExtractor
from fairhear.valuation.frames.feature_files import FeatureFiles, Features
from fairhear.valuation.frames.lexicon import read_lexicon


def with_encoder(options: ValueOptions) -> tuple[ValueOptions, list[Note]]:
    """A `model` that has no states gives way to the default encoder."""
    model = options.model
    if model is None or options.features is not None:
        return options, []
    if not is_function(model) and find_model(str(model)).family.encoder:
        return options, []
    text = f"The model has no states to take frames from, so they are {DEFAULT_ENCODER}'s."
    return replace(options, model=None), [Note("default-encoder", text)]


def extractor_for(options: ValueOptions) -> FrameExtractor:
    model, layer, features, labels = options.model, options.layer, options.features, options.labels
    language, lexicon, encoding = options.language, options.lexicon, options.encoding
    is_english = get_normalizer("default", language).language == "en"
    paths = [Path(path).expanduser() for path in listed(options.alignments)]
    if paths and labels != "auto":
        raise InputError("--alignments gives the labels. Leave out --labels.")
    if paths:
        labels = "given"
    elif labels == "auto":
        labels = "phones" if is_english else "tokens"
    if labels == "phones" and not is_english:
        raise InputError("Phone labels are for English only. Use --labels tokens or --alignments.")
    if labels == "phones":
        require_extra("models", "Aligning phones")
    elif lexicon is not None:
        raise InputError("--lexicon serves the English phone aligner, which is not in use here.")
    words = {} if lexicon is None else read_lexicon(Path(lexicon).expanduser(), language, encoding)
    aligned = AlignmentFiles(paths, encoding) if paths else None

    if features is not None or options.frame_step is not None:
        if model is not None or layer is not None or labels == "tokens":
            raise InputError(
                "--features takes the place of --model and --layer. Labels then come from "
                "--alignments, or from the English phone aligner."
            )
        own = _feature_files(features, options.frame_step)
        return FrameExtractor(labels, language, features=own, alignments=aligned, lexicon=words)
    if model is None and not is_english:
        raise InputError(f"The default model is English. Give --model a CTC model for {language}.")
    source = find_model(DEFAULT_ENCODER if model is None else str(model))
    layer = _settle_layer(source, layer)
    if labels == "tokens" and not source.family.has_emissions:
        raise InputError(f"Token labels need a CTC model, and {source.name} is not one.")
    encoder = Model(source, language, options.device)
    return FrameExtractor(labels, language, encoder, layer, alignments=aligned, lexicon=words)


def _feature_files(features: Features | None, step: float | None) -> FeatureFiles:
    if features is None or not isinstance(step, int | float) or not 0.001 <= step <= 1:
        raise InputError(
            "Give both --features and --frame-step, the seconds from one frame to the next, "
            "such as 0.02."
        )
    return FeatureFiles(features, float(step))


def _settle_layer(source: ModelSource, layer: int | None) -> int:
    if source.family.describes_speakers:
        raise InputError(f"{source.name} describes speakers, not frames. Give a speech encoder.")
    if layer is None:
        return round(2 * source.layers / 3)
    if layer > source.layers:
        raise InputError(f"--layer {layer}: {source.name} has layers 0 to {source.layers}.")
    return int(layer)


def with_teacher_labels(table: pl.DataFrame, teacher: Model) -> tuple[pl.DataFrame, Ledger, int]:
    """Fills the missing transcripts as `rebalance` would. Also gives how many it filled."""
    table = table.with_columns(column_or_null(table, "text", pl.String))
    if not table["text"].has_nulls():
        raise InputError("--teacher labels the rows without a transcript, and every row has one.")
    pool, unread = with_seconds(table.filter(pl.col("text").is_null()), "the pool")
    # Unsure labels stay: their values say whether they help.
    draw = Teacher(teacher, 0.0, teacher.language, table["text"]).judge(pool)
    if draw.kept.is_empty() and not has_values(table, "text"):
        reasons = ", ".join(
            f"{reason} ({count:,})" for reason, count in draw.ledger.counts().items()
        )
        raise InputError(f"None of the teacher's transcripts is fit to use: {reasons}.")
    texts = draw.kept.select("id", text="hypothesis")
    source = column_or_null(table, TEXT_SOURCE, pl.String).cast(pl.String)
    is_taught = pl.col("id").is_in(texts["id"].implode())
    marks = pl.when(is_taught).then(pl.lit(BY_MODEL)).otherwise(source).alias(TEXT_SOURCE)
    return table.update(texts, on="id").with_columns(marks), unread + draw.ledger, texts.height
