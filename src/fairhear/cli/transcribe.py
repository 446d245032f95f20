"""`fairhear transcribe`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def transcribe(
    corpus: options.Corpora,
    model: Annotated[
        str, Option(metavar="NAME", help="CTC, Whisper or from train: name or folder.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="A table, such as hypotheses.jsonl.")],
    cohort: Annotated[
        str | None,
        Option(
            help="For a model with a cohort input: a condition, or a cohort or classifier file."
        ),
    ] = None,
    language: options.Language = "en",
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Run a recogniser: a hypothesis and a confidence for each utterance."""
    run("transcribe", **locals())
