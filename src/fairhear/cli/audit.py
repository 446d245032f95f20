"""`fairhear audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fairhear.cli import options
from fairhear.cli.run import run


def _in(panel: str, metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=panel)


COHORTS, VOICES, FILTERS = "Cohorts", "Voices", "Filters"
Texts = list[str] | None


def audit(
    corpus: options.Corpora,
    hyp: options.Hyp = None,
    model: Annotated[
        str | None, _in(options.MODELS, "NAME", "A CTC model or Whisper to run: name or folder.")
    ] = None,
    by: Annotated[
        Texts, _in(COHORTS, "COLUMN", "A column to split by. Otherwise all that suit.")
    ] = None,
    cohort: Annotated[Texts, _in(COHORTS, "CONDITION|FILE", "Also measure this cohort.")] = None,
    census: Annotated[
        Path | None, _in(COHORTS, "FILE", "A census table by ZIP area. Needs a zip column.")
    ] = None,
    census_threshold: Annotated[
        str, _in(COHORTS, "SHARE", "A category's least share of an area.")
    ] = "75%",
    adjust: Annotated[
        Texts, _in(COHORTS, "COLUMN", "Hold this equal too in the adjusted gap.")
    ] = None,
    voices: Annotated[
        bool, Option(help="Search for a cohort by voice.", rich_help_panel=VOICES)
    ] = True,
    embedder: Annotated[
        str | None, _in(VOICES, "NAME", "An encoder or x-vector model, ge2e, or column.")
    ] = None,
    voice_method: Annotated[str, _in(VOICES, "ridge|kmeans", "kmeans is the paper's.")] = "ridge",
    voice_share: Annotated[str, _in(VOICES, "SHARE", "The size to aim for.")] = "10%",
    lead: Annotated[
        float | None, _in(VOICES, "SECONDS", "Embed only the start of the speech.")
    ] = None,
    drop_lowest: Annotated[
        str | None, _in(FILTERS, "SHARE", "Leave out the least confident utterances.")
    ] = None,
    wake_word: Annotated[
        Texts, _in(FILTERS, "WORDS", "Leave out utterances that say only this.")
    ] = None,
    since: Annotated[str | None, _in(FILTERS, "DATE", "The first day to keep.")] = None,
    until: Annotated[str | None, _in(FILTERS, "DATE", "The last day to keep.")] = None,
    date_column: Annotated[str, _in(FILTERS, "COLUMN", "Where the dates are.")] = "date",
    missing: options.Missing = "error",
    normalize: options.Normalize = "default",
    language: options.Language = "en",
    seed: options.Seed = 0,
    device: options.Device = "auto",
    scheduler: options.Scheduler = None,
    examples: Annotated[
        bool, Option("--examples", help="Put ids, sentences and clips in the report.")
    ] = False,
    out: options.Folder = Path("fairhear-audit"),
    column: options.Column = None,
    where: options.Where = None,
    speakers: options.Speakers = None,
    encoding: options.Encoding = None,
    blank: options.Blank = None,
    allow_commands: options.AllowCommands = False,
    json: options.Json = False,
) -> None:
    """Find the speakers that a recogniser fails."""
    run("audit", **locals())
