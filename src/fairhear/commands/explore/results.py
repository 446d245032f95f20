"""A folder of results, read back as a row for each utterance, whichever command wrote it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.cohorts.utterances import SYSTEM
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.result import Result
from fairhear.runtime.results_folder import RESULT
from fairhear.scoring.alignment import SCORED_TEXTS
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.result import COUNTS
from fairhear.scoring.terms import KEYWORDS
from fairhear.scoring.terms.entities import CLASSES
from fairhear.table import COMMAND, columns_among, has_values, in_order_of
from fairhear.valuation.stored import UTTERANCES

Record = dict[str, Any]

# A key that only this command's result has.
_COMMANDS = {
    "basis": "audit",
    "gain_shown": "fix",
    "candidates": "compare",
    "shared": "rank",
    "proxy_accuracy": "value",
}
_TERMS = [f"{kind}_{count}" for kind in (KEYWORDS, *CLASSES) for count in ("occurrences", "errors")]
OF_A_SYSTEM = (*COUNTS, "hypothesis", *SCORED_TEXTS, *_TERMS)
_VALUES = ("value", "mean_value", "suspicion", "start", "end", "word", "priority", "ctc_loss")
# What the results of version 0.1.0 lack.
_METADATA = "its audio paths and metadata"
_REMEDY = "Give the folder that audit, compare, rank, fix or value wrote."


@dataclass(frozen=True, eq=False)
class Results:
    folder: Path
    command: str
    record: Record
    """The folder's result.json."""
    rows: pl.DataFrame
    """The corpus's columns, and the figures that are no one system's."""
    systems: dict[str, pl.DataFrame]
    """Each one's output and counts, in the order of `rows`. A baseline or the best is first."""
    members: dict[str, pl.Series]
    """Of the cohorts that were stored as columns."""
    corpus: pl.DataFrame
    """Under its own column names, without any figure."""
    lacks: str | None
    """What `corpus` lacks of the corpus that the command was given."""
    notes: tuple[Note, ...] = ()

    @property
    def has_metadata(self) -> bool:
        return self.lacks != _METADATA

    @property
    def normalizer(self) -> Normalizer:
        """A folder may be anyone's, so a function that it names is never imported."""
        settings = self.record["settings"]
        name = "default" if ":" in settings["normalize"] else settings["normalize"]
        fillers = settings.get("fillers", True)
        return get_normalizer(name, settings.get("language", "en"), fillers=fillers)


def read_results(folder: Path) -> Results:
    """The folder may also be named by a file in it."""
    folder = folder.absolute()
    folder = folder.parent if folder.name in (RESULT, UTTERANCES, "report.html") else folder
    try:
        record = json.loads((folder / RESULT).read_bytes())
        if not (command := next((_COMMANDS[key] for key in _COMMANDS if key in record), None)):
            raise InputError(f"{folder} holds another command's results. {_REMEDY}")
        if record["format_version"] > Result.format_version:
            raise InputError(f"{folder} is from a newer fairhear. Upgrade to explore it.")
        with (folder / UTTERANCES).open("rb") as file:
            # Only a corpus that the user names may run commands.
            table = pl.read_parquet(file).drop(COMMAND, strict=False)
        return _taken_apart(folder, command, record, table)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"There is no {error.filename}. {_REMEDY}") from None
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{folder} cannot be read ({error!r}). {_REMEDY}") from None


def cohort_records(command: str, record: Record) -> list[Record]:
    """Each has at least a `name`."""
    if command == "fix":
        return cohort_records("compare", record["comparison"])
    if command == "compare":
        return [*record["baseline"]["cohorts"], *record["baseline"].get("screened", ())]
    return list(record[{"audit": "cohorts", "rank": "shared"}.get(command, "listed_by_cohort")])


def _taken_apart(folder: Path, command: str, record: Record, table: pl.DataFrame) -> Results:
    figures = columns_among(table, *_figures(command, record))
    if "system" in figures:
        parts = table.partition_by("system", as_dict=True)
        own = columns_among(table, *OF_A_SYSTEM)
        table, names = next(iter(parts.values())), [str(name) for (name,) in parts]
        names = [each["name"] for each in record["systems"]] if command == "rank" else names
        systems = {name: in_order_of(table, parts[name,])[own] for name in names}
        rows = table.drop(figures)
    elif command == "audit":
        own = [name for name in (*figures, "hypothesis") if name in table and name != "left_out"]
        systems, rows = {SYSTEM: table[own]} if own else {}, table.drop(own)
    else:
        own = columns_among(table, "heard", "hypothesis")[:1]
        systems = {SYSTEM: table.select(hypothesis=own[0])} if own else {}
        rows = table.drop(*own, "hypothesis", strict=False)

    cohorts = {each["name"] for each in cohort_records(command, record)}
    stored = [name for name in table.columns if name in cohorts and table[name].dtype == pl.Boolean]
    members = {name: table[name] for name in stored}
    if command == "value" and record["cohort"]:
        members[record["cohort"]["name"]] = table["in_cohort"]
    # A cohort with another kind of name may be one of the corpus's own flags.
    added = [name for name in stored if set(name) & set("<=>")]
    has_own_names = command == "audit" and "input_speaker" in table
    replaced = [*figures, "speaker"] if has_own_names else figures
    corpus = table.drop(*replaced, *added)
    corpus = corpus.rename({f"input_{name}": name for name in replaced}, strict=False)
    lacks = _lacks(command, record, table)
    return Results(folder, command, record, rows.drop(added), systems, members, corpus, lacks)


def _figures(command: str, record: Record) -> tuple[str, ...]:
    """The columns that the command adds to the corpus's."""
    if command == "audit":
        scored = (*COUNTS, *SCORED_TEXTS, *_TERMS) if record["basis"] == "wer" else ()
        return "left_out", "failure", *scored
    if command == "value":
        for_cohort = ("cohort_value", "rest_value", "in_cohort") if record["cohort"] else ()
        suggested = ("suggestion",) if "wrong_transcripts" in record else ()
        return *_VALUES, *suggested, *for_cohort, "seconds", "frames", "left_out", "heard"
    return "system", *OF_A_SYSTEM, "fix_cohort"


def _lacks(command: str, record: Record, table: pl.DataFrame) -> str | None:
    if "note_codes" not in record:
        return _METADATA
    if record["settings"].get("where"):
        return "the rows that --where excluded"
    if command not in ("audit", "value"):
        return "its own hypotheses, and any rows that were not scored"
    has_commands = has_values(table, "audio") and table["audio"].str.ends_with("|").any()
    return "its audio commands, which need --allow-commands" if has_commands else None
