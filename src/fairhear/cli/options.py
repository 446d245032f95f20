"""Options that several commands share. Each is a keyword of the same name in Python."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

READING = "Reading"
SCORING = "Scoring"
MODELS = "Models"

Corpora = Annotated[
    list[Path],
    Argument(metavar="CORPUS...", help="One or more corpora: folders, manifests or tables."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Seed = Annotated[int, Option(min=0, help="Seed of every random choice.")]
Folder = Annotated[Path, Option(metavar="FOLDER", help="Where the results and the report go.")]
Manifest = Annotated[Path, Option(metavar="PATH", help="The manifest to write.")]
ManifestFormat = Annotated[str | None, Option(metavar="FORMAT", help="If the name does not say.")]
ShownBy = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A column whose groups are cohorts. Otherwise all that suit."),
]

Column = Annotated[
    list[str] | None,
    Option(metavar="ROLE=NAME", help="Name the column for a role.", rich_help_panel=READING),
]
Where = Annotated[
    str | None,
    Option(metavar="CONDITION", help='Keep matching rows: "age <= 8".', rich_help_panel=READING),
]
Speakers = Annotated[
    Path | None,
    Option(metavar="TABLE", help="A table of speaker metadata.", rich_help_panel=READING),
]
Encoding = Annotated[
    str | None,
    Option(
        help="For text not in UTF-8, UTF-16 or the language's code page.", rich_help_panel=READING
    ),
]
Blank = Annotated[
    str | None,
    Option(
        metavar="silence|missing",
        help="What a blank transcript in a spreadsheet means.",
        rich_help_panel=READING,
    ),
]
AllowCommands = Annotated[
    bool,
    Option("--allow-commands", help="Run the commands in a wav.scp.", rich_help_panel=READING),
]


def _one_system(files: list[Path] | None) -> list[Path] | None:
    if files and len(files) > 1:
        raise BadParameter("give it only once. For several systems, use fairhear compare.")
    return files


Hyp = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE",
        help="Hypotheses, joined by id.",
        callback=_one_system,
        rich_help_panel=SCORING,
    ),
]
Missing = Annotated[
    str,
    Option(
        metavar="error|empty|skip",
        help="What an utterance without a hypothesis means.",
        rich_help_panel=SCORING,
    ),
]
Normalize = Annotated[
    str,
    Option(
        metavar="NAME",
        help="default, whisper, lower, none, or module:function for your own.",
        rich_help_panel=SCORING,
    ),
]
Language = Annotated[str, Option(help="Language of the speech, as a code such as en or hi.")]

Device = Annotated[
    str,
    Option(help="cpu, cuda, cuda:1; auto takes a GPU if there is one.", rich_help_panel=MODELS),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Send the work to this Dask cluster.", rich_help_panel=MODELS),
]
