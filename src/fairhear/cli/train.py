"""`fairhear train`."""

import os
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fairhear.cli import options
from fairhear.cli.options import MODELS
from fairhear.cli.run import run

_COHORT, _SCHEDULE = "Cohort", "Schedule"


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


def train(
    corpus: options.Corpora,
    out: Annotated[
        Path, Option(metavar="FOLDER", help="Where the model goes. Repeat the command to resume.")
    ],
    validation: Annotated[
        list[Path] | None, Option(metavar="CORPUS", help="Report the WER on these other speakers.")
    ] = None,
    model: Annotated[
        str | None,
        _option(MODELS, "Fine-tune this CTC model. Otherwise train an RNN-T.", metavar="NAME"),
    ] = None,
    trainable_layers: Annotated[
        int | None, _option(MODELS, "How many of its last layers. Otherwise 2.")
    ] = None,
    preset: Annotated[
        str | None, _option(MODELS, "The RNN-T's size. Otherwise small.", metavar="small|paper")
    ] = None,
    units: Annotated[int | None, _option(MODELS, "The most word pieces for the RNN-T.")] = None,
    cohort: Annotated[
        str | None, _option(_COHORT, 'A condition, as in "age <= 8", or a cohort file.')
    ] = None,
    cohort_input: Annotated[
        bool, _option(_COHORT, "With --cohort: tell the model each speaker's side.")
    ] = True,
    dro: Annotated[
        bool, _option(_COHORT, "Give more weight to the side with the higher loss.", "--dro")
    ] = False,
    updates: Annotated[int | None, _option(_SCHEDULE, "Train for this many batches.")] = None,
    epochs: Annotated[float | None, _option(_SCHEDULE, "Or for this many passes.")] = None,
    batch_seconds: Annotated[
        float | None, _option(_SCHEDULE, "Audio in a batch, over all processes.")
    ] = None,
    learning_rate: Annotated[float | None, _option(_SCHEDULE, "At its peak.")] = None,
    dropout: Annotated[float | None, _option(_SCHEDULE, "Share of activations dropped.")] = None,
    mask: Annotated[float | None, _option(_SCHEDULE, "Share of the input masked.")] = None,
    warp: Annotated[
        float | None, _option(_SCHEDULE, "RNN-T: scale frequencies by up to this share.")
    ] = None,
    precision: Annotated[
        str,
        _option(_SCHEDULE, "auto is bfloat16 where it is faster.", metavar="auto|bfloat16|float32"),
    ] = "auto",
    checkpoint_seconds: Annotated[float, _option(_SCHEDULE, "Time between checkpoints.")] = 120,
    normalize: options.Normalize = "default",
    language: options.Language = "en",
    seed: options.Seed = 0,
    device: options.Device = "auto",
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Train an RNN-T, or fine-tune a CTC model, with or without a cohort input."""
    given = dict(locals())
    # Of the processes that Accelerate launches, only the first has the whole result.
    with nullcontext() if os.environ.get("RANK", "0") == "0" else redirect_stdout(StringIO()):
        run("train", **given)
