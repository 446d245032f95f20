"""`fairhear value`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.options import MODELS
from fairhear.cli.run import run


def value(
    corpus: options.Corpora,
    validation: Annotated[
        list[Path] | None,
        Option(metavar="CORPUS", help="Value against this. Otherwise against other speakers."),
    ] = None,
    validation_frames: Annotated[
        int | None,
        Option(metavar="N", help="Sample this many. Otherwise all of --validation, or 20,000."),
    ] = None,
    k: Annotated[int, Option("--k", help="Neighbours in the proxy.")] = 8,
    labels: Annotated[
        str, Option(metavar="auto|phones|tokens", help="auto is phones for English.")
    ] = "auto",
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The encoder: name or folder. Otherwise facebook/wav2vec2-base-960h.",
            rich_help_panel=MODELS,
        ),
    ] = None,
    layer: Annotated[
        int | None,
        Option(help="Its layer. Otherwise two thirds of the way up.", rich_help_panel=MODELS),
    ] = None,
    language: options.Language = "en",
    seed: options.Seed = 0,
    device: options.Device = "auto",
    out: options.Folder = Path("fairhear-value"),
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Find the training data that helps or hurts: Shapley values of frames and utterances."""
    run("value", **locals())
