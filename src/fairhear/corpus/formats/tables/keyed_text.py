"""Lines of key, white space, value: each file of a Kaldi directory."""

import re
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

import polars as pl

from fairhear.corpus.columns.audio_paths import AUDIO_EXTENSION
from fairhear.corpus.columns.roles import ColumnChoices, usual_role
from fairhear.corpus.formats.tables.delimited import has_header
from fairhear.corpus.formats.text_file import TextFile, open_output
from fairhear.corpus.part import Part, Written
from fairhear.errors import InputError, first_few, itemised
from fairhear.notes import Note
from fairhear.table import repeated

_ONLY_IN_IDS = r"[\d_/\\]|\p{L}[-.:@]\p{L}"
_DELIMITED = rf'(\d|{AUDIO_EXTENSION})"?[,;|]\D'
_BARRED = re.compile(rf'([^|\t"]+{AUDIO_EXTENSION} *|[^\s|,;"]+)\|')


def read(file: TextFile) -> Part:
    """A `text` file, or a `spk2*` file given as the speaker table."""
    name = file.path.name
    names = ("speaker", name.removeprefix("spk2")) if name.startswith("spk2") else ("id", "text")
    table = read_pairs(file, *names)
    part = Part(table, str(file.path), fixed_names=True)
    if name == "text" or "id" not in table or table.is_empty():
        return part
    _refuse_further_columns(file, table["text"])
    key, words = table.row(0)
    if usual_role(key) == "id" and usual_role(words) in ("text", "hypothesis"):
        note = Note("first-line-is-header", "The first line was read as a header.")
        return part.with_table(table.slice(1), note)
    keys = table["id"].head(1000)
    if 2 * keys.str.contains(_DELIMITED).sum() > len(keys):
        raise InputError(
            f"{file.path} looks like a table without a header: {keys[0]!r} is more than an id. "
            "Add a header row such as id,text, with the file's own separator."
        )
    return replace(part, id_source="first word") if _may_be_words(table["id"], file) else part


def _may_be_words(keys: pl.Series, file: TextFile) -> bool:
    """Whether the lines may be plain transcripts, whose first words only stand where ids would."""
    if any(re.match(r"\S+\t", line) for line in file.head()):
        return False
    keys = keys.head(1000)
    lettered = len(keys) > 1 and "".join(keys.sort()).lower() in ascii_lowercase
    return not lettered and 2 * keys.str.contains(_ONLY_IN_IDS).sum() <= len(keys)


def no_ids(source: str, first_words: pl.Series) -> InputError:
    return InputError(
        f"{source} seems to have no ids: its lines start with the words "
        f"{first_few(first_words, repr)}. Lines are never paired by "
        "position, since one lost line would shift the rest. Start each line with an id such as "
        "u1. If those words are the ids, add a first line that says: id text. If it is all one "
        "recording, name the file after it and give its folder."
    )


def has_bars(file: TextFile, choices: ColumnChoices) -> bool:
    """Lines of `path|text` or `id|text` without a header, as in speech synthesis corpora."""
    lines = [line.strip() for line in file.head() if line.strip()]
    is_header = bool(lines) and bool(choices.roles_among(lines[0].split("|")[:1]))
    barred = sum(bool(_BARRED.match(line)) for line in lines)
    return 2 * barred > len(lines) and not is_header and not has_header(file, choices)


def read_barred(file: TextFile) -> Part:
    lines = file.lines().filter(~pl.col("line").str.contains(r"^(sep=)?[|\s]*$"))
    bars = pl.col("line").str.count_matches("|", literal=True)
    file.reject(lines.filter(bars == 0), "a path or id, a bar, and words")
    if lines["line"].str.contains(r"\|.*\|.*[^|\s]").any():
        raise InputError(
            f"{file.path} has three or more columns between bars, and no header to say which holds "
            "the words. Add a header row such as path|speaker|text."
        )
    key, text = lines["line"].str.splitn("|", 2).struct.unnest()
    name = "audio" if key.str.contains(rf"{AUDIO_EXTENSION}\s*$").any() else "id"
    table = pl.DataFrame({name: key, "text": text.str.strip_chars("| ")})
    return Part(table, str(file.path), fixed_names=True, unclear_blanks=True)


def _refuse_further_columns(file: TextFile, texts: pl.Series) -> None:
    """A confidence or a speaker in a column of its own would be scored as words."""
    tabs = {line.rstrip().count("\t") for line in file.head() if line.strip()}
    if min(tabs, default=0) > 1 and texts.str.contains(" ", literal=True).any():
        raise InputError(
            f"{file.path} has three or more columns between tabs, and no header to say which holds "
            "the words. Add a header row such as id, text, confidence."
        )


def read_pairs(file: TextFile, key: str, value: str) -> pl.DataFrame:
    """A key alone has the empty value."""
    keys = pl.col("line").str.extract(r"^\S+", 0)
    lines = file.lines().with_columns(key=keys)
    if len(twice := repeated(lines["key"])):
        number = lines.filter(~pl.col("key").is_first_distinct())["number"][0]
        raise InputError(
            f"{file.path}, line {number}: each line must start with an id of its own, but the file "
            f"repeats {itemised(twice, 'id')}."
        )
    rest = pl.col("line").str.strip_prefix(pl.col("key")).str.strip_chars_start()
    return lines.select(pl.col("key").alias(key), rest.alias(value))


def write_pairs(keys: pl.Series, values: pl.Series, path: Path) -> None:
    """In byte order of the keys, without null values, each value on one line."""
    pairs = pl.DataFrame({"key": keys, "value": values.cast(pl.String)}).drop_nulls().sort("key")
    value = pl.col("value").str.strip_chars()
    # That pattern is slow, and seldom needed.
    if pairs["value"].str.contains(r"[\r\n]").any():
        value = value.str.replace_all(r"\s*[\r\n]\s*", " ")
    lines = pairs.select(pl.concat_str("key", value, separator=" ").str.strip_chars_end())
    with open_output(path) as output:
        lines.write_csv(output, include_header=False, quote_style="never")


def write(table: pl.DataFrame, path: Path) -> Written:
    """The transcripts alone: the references if there are any, or else the hypotheses."""
    words = next((name for name in ("text", "hypothesis") if name in table.columns), None)
    if words is None:
        raise InputError("There are no transcripts to write. Choose another format with --to.")
    spaced = table["id"].filter(table["id"].str.contains(r"\s"))
    if len(spaced):
        raise InputError(
            f"A Kaldi text file cannot hold ids with spaces: {first_few(spaced)}. "
            "Write a .csv or .jsonl file instead."
        )
    write_pairs(table["id"], table[words], path)
    others = [name for name in table.columns if name not in ("id", words)]
    note = Note("columns-not-written", f"A text file has no place for: {', '.join(others)}.")
    return Written((note,) if others else ())
