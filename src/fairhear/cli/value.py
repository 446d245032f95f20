"""`fairhear value`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def _game(metavar: str, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, rich_help_panel="Game")


def _frames(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Frames")


def value(
    corpus: options.Corpora,
    validation: Annotated[
        list[Path] | None,
        Option(metavar="CORPUS", help="Value against this. Otherwise against other speakers."),
    ] = None,
    for_cohort: Annotated[
        str | None,
        Option(
            "--for", metavar="CONDITION|FILE", help="Also value for this cohort, and favour it."
        ),
    ] = None,
    by: options.ShownBy = None,
    review: Annotated[
        str, Option(metavar="5%", help="The share of the transcripts to list for checking.")
    ] = "5%",
    examples: Annotated[
        bool, Option("--examples", help="Show the top suspects in the report, with their audio.")
    ] = False,
    figures: Annotated[bool, Option(help="Draw the map of frames and the removal curves.")] = True,
    out: options.Folder = Path("fairhear-value"),
    validation_frames: Annotated[
        int | None, _game("N", "Sample this many. Otherwise all of --validation, or 20,000.")
    ] = None,
    k: Annotated[
        str, _game("auto|N", "Neighbours. auto tunes on held-out speakers.", "--k")
    ] = "auto",
    utility: Annotated[str, _game("votes|soft", "soft gives soft-label values.")] = "votes",
    players: Annotated[
        str, _game("frames|utterances", "What an utterance's value is of.")
    ] = "frames",
    mode: Annotated[
        str, _game("auto|exact|fast", "auto is fast where exact is too slow.")
    ] = "auto",
    model: Annotated[
        str | None, _frames("NAME", "The encoder. Otherwise facebook/wav2vec2-base-960h.")
    ] = None,
    layer: Annotated[int | None, _frames("N", "Its layer. Otherwise two thirds up.")] = None,
    features: Annotated[
        Path | None, _frames("PATH", "Your own: a folder of <id>.npy, or an .npz.")
    ] = None,
    frame_step: Annotated[float | None, _frames("SECONDS", "Between frames of --features.")] = None,
    labels: Annotated[str, _frames("auto|phones|tokens", "auto is phones for English.")] = "auto",
    alignments: Annotated[
        list[Path] | None, _frames("PATH", "Your own: a CTM, a TextGrid, or a folder of them.")
    ] = None,
    lexicon: Annotated[Path | None, _frames("FILE", "More English pronunciations.")] = None,
    teacher: Annotated[str | None, _frames("NAME", "Transcribes the rows without a text.")] = None,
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
    """Find the training data that helps or hurts: Shapley values of frames and utterances."""
    run("value", **locals())
