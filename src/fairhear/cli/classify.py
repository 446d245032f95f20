"""`fairhear classify`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fairhear.cli import options
from fairhear.cli.options import MODELS
from fairhear.cli.run import run


def classify(
    corpus: options.Corpora,
    cohort: Annotated[str, Option(metavar="CONDITION|FILE", help="The labels to learn from.")],
    out: Annotated[
        Path | None, Option(metavar="FILE.json", help="Save the classifier, for any --cohort.")
    ] = None,
    relabel: Annotated[
        Path | None, Option(metavar="PATH", help="Write the corpus with held-out labels.")
    ] = None,
    to: Annotated[str | None, Option(metavar="FORMAT", help="If that name does not say.")] = None,
    threshold: Annotated[
        str, Option(metavar="0.75", help="The probability that puts a voice in the cohort.")
    ] = "0.75",
    noisy: Annotated[
        bool, Option("--noisy", help="The labels are a proxy: estimate how often they are wrong.")
    ] = False,
    per: Annotated[
        str,
        Option(metavar="auto|speaker|utterance", help="What to judge. The paper took utterances."),
    ] = "auto",
    embedder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="An encoder or x-vector model, ge2e, or column.",
            rich_help_panel=MODELS,
        ),
    ] = None,
    lead: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Embed only the start of speech.", rich_help_panel=MODELS),
    ] = None,
    language: options.Language = "en",
    seed: options.Seed = 0,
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
    """Learn to tell a cohort by its voices: to label new audio, or to mend noisy labels."""
    run("classify", **locals())
