"""A folder of results, read back as a row for each utterance, whichever command wrote it."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.cohorts.utterances import SYSTEM
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import Reading
from fairhear.errors import InputError, first_few
from fairhear.notes import Note
from fairhear.result import Result
from fairhear.runtime.results_folder import RESULT
from fairhear.scoring.alignment import SCORED_TEXTS
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.result import COUNTS
from fairhear.scoring.score import score_table
from fairhear.scoring.terms import KEYWORDS
from fairhear.scoring.terms.entities import CLASSES
from fairhear.table import AUDIO_BYTES, CLIP_COLUMNS, COMMAND, columns_among, has_values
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
_OF_A_SYSTEM = (*COUNTS, "hypothesis", *SCORED_TEXTS, *_TERMS)
_VALUES = ("value", "mean_value", "suspicion", "start", "end", "word", "priority", "ctc_loss")
_SOUND = (*CLIP_COLUMNS, AUDIO_BYTES, COMMAND)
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


def read_results(folder: Path, corpus: Corpus | None) -> Results:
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
        results = _taken_apart(folder, command, record, table)
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"There is no {error.filename}. {_REMEDY}") from None
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{folder} cannot be read ({error!r}). {_REMEDY}") from None

    if corpus:
        results = _with_corpus(results, corpus)
    elif "text" not in table.columns and (folder / "review.csv").is_file():
        suspects = load_corpus(folder / "review.csv", Reading()).table
        about = suspects[columns_among(suspects, "id", "text", *CLIP_COLUMNS)]
        results = replace(results, rows=_joined(results.rows, about))
    return _with_scores(results)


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
        own = columns_among(table, *_OF_A_SYSTEM)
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
    replaced = [*figures, *["speaker"] * (command == "audit" and "input_speaker" in table)]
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
        return *_VALUES, *for_cohort, "seconds", "frames", "left_out", "heard"
    return "system", *_OF_A_SYSTEM, "fix_cohort"


def _lacks(command: str, record: Record, table: pl.DataFrame) -> str | None:
    if "note_codes" not in record:
        return _METADATA
    if record["settings"].get("where"):
        return "the rows that --where excluded"
    if command not in ("audit", "value"):
        return "its own hypotheses, and any rows that were not scored"
    has_commands = has_values(table, "audio") and table["audio"].str.ends_with("|").any()
    return "its audio commands, which need --allow-commands" if has_commands else None


def _with_corpus(results: Results, corpus: Corpus) -> Results:
    rows, given = results.rows, corpus.table
    absent = rows["id"].filter(~rows["id"].is_in(given["id"].implode()))
    if 2 * len(absent) > rows.height:
        raise InputError(f"--corpus lacks most of the results' ids: {first_few(absent)}.")
    if has_values(rows, "text") and has_values(given, "text"):
        differs = rows["text"] != in_order_of(rows, given["id", "text"])["text"]
        if 2 * differs.sum() > differs.count():
            raise InputError("--corpus has other transcripts than the results, so it is another.")
    if has_values(given, "audio"):
        rows = rows.drop(_SOUND, strict=False)
    taken = {*rows.columns, *_OF_A_SYSTEM, "failure", "embedding"} - {"id"}
    rows = _joined(rows, given.drop(taken, strict=False))
    notes = [Note("rows-not-in-corpus", f"--corpus lacks {first_few(absent)}.")] * bool(len(absent))
    return replace(results, rows=rows, corpus=given, lacks=None, notes=tuple(notes))


def _with_scores(results: Results) -> Results:
    """`value` scores nothing, and older results lack the words as they were compared."""
    rows, systems, notes = results.rows, dict(results.systems), results.notes
    for name, own in systems.items():
        if SCORED_TEXTS[0] in own or "hypothesis" not in own or not has_values(rows, "text"):
            continue
        texts = rows[columns_among(rows, "id", "text", "alternatives")].hstack(own[["hypothesis"]])
        texts = texts.drop_nulls(["text", "hypothesis"])
        if texts.is_empty():
            continue
        scored = score_table(texts, normalize=results.normalizer).table
        missing = [column for column in (*COUNTS, *SCORED_TEXTS) if column not in own]
        systems[name] = own.hstack(in_order_of(rows, scored)[missing])
        if "errors" in own:
            text = "These results lack their alignments. Those shown are new, and may differ."
            notes = (*results.notes, Note("aligned-again", text))
    return replace(results, systems=systems, notes=notes)


def in_order_of(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return other if rows["id"].equals(other["id"]) else _joined(rows[["id"]], other)


def _joined(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    return rows.join(other, on="id", how="left", maintain_order="left")
