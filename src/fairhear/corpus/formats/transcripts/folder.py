"""A folder with a file of transcripts for each recording or clip."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fairhear.corpus.formats.text_file import TextFile, read_text, suffix_of
from fairhear.corpus.formats.transcripts import ctm, icefall, nlp, seglst, subtitles, vendors, words
from fairhear.corpus.formats.transcripts.plain_text import spoken_lines
from fairhear.corpus.formats.visible_files import visible_files
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few
from fairhear.notes import Note

# Whisper writes each transcript in several formats. The one that tells the most comes first.
SUFFIXES = (".json", ".nlp", ".ctm", ".vtt", ".srt", ".txt", ".lab")
_ABOUT_THE_FOLDER = re.compile(r"(?i)readme|licen[cs]e|changelog|requirements")
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:')


def read(folder: Path, encoding: str | None, tables: Sequence[Path]) -> Part | None:
    """None unless the transcripts outnumber the `tables` that lie beside them."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for path in visible_files(folder):
        name = words.name_of(path)
        is_other = nlp.is_sidecar(path) or _ABOUT_THE_FOLDER.fullmatch(name)
        if suffix_of(path) in SUFFIXES and not is_other:
            by_name[(path.parent.relative_to(folder) / name).as_posix()].append(path)
    tables = [path for path in tables if not nlp.is_sidecar(path)]
    foreign = sum(words.name_of(path) not in by_name for path in tables)
    beside = sum("/" not in name for name in by_name)
    if any(map(Path.is_dir, tables)) or (foreign and foreign >= beside):
        # A folder of corpora, whose word lists and logs are no transcripts.
        return None
    parts: dict[Path, Part] = {}
    unread: list[Path] = []
    chosen_among_several: set[str] = set()
    for name, paths in by_name.items():
        for path in _best_first(paths):
            if part := read_file(read_text(path, encoding)):
                parts[path] = _named(part, name).with_files(*paths)
                chosen_among_several.update([suffix_of(path)] * (len(paths) > 1))
                break
            unread.append(path)
    read_names = {words.name_of(path) for path in parts}
    others = [p for p in tables if words.name_of(p) not in read_names]
    # Failed jobs may outnumber the others, but a log beside a table is no transcript.
    of_jobs = (part.table["word"] for path, part in parts.items() if suffix_of(path) == ".json")
    if len(parts) <= len(others) and not any((heard != "").any() for heard in of_jobs):
        return None
    whole = words.together(list(parts.values()), str(folder))
    if passed := sorted({*others, *unread}):
        text = f"Passed over {counted(len(passed), 'file')} with no transcript that is known here"
        names = first_few([path.name for path in passed])
        whole = whole.with_table(
            whole.table, Note("files-passed-over", f"{text}: {names}.", text + ".")
        )
    if chosen_among_several:
        suffixes = " or ".join(sorted(chosen_among_several))
        text = f"Of a recording's files in several formats, the {suffixes} was read."
        whole = whole.with_note("one-format-of-several", text)
    return whole


def _best_first(paths: list[Path]) -> list[Path]:
    suffixes = [suffix_of(path) for path in paths]
    if len(set(suffixes)) < len(suffixes):
        raise InputError(f"{first_few(paths)} are for one recording. Keep one in each format.")
    return sorted(paths, key=lambda path: SUFFIXES.index(suffix_of(path)))


def read_file(file: TextFile) -> Part | None:
    """One recording's transcript. None for a file of another kind."""
    suffix = suffix_of(file.path)
    if suffix == ".json" or _JSON.match(file.data):
        part = seglst.read(file) if seglst.looks_like(file) else vendors.read(file, expected=True)
    elif suffix == ".nlp" or nlp.looks_like(file):
        part = nlp.read(file)
    elif suffix in subtitles.SUFFIXES or subtitles.looks_like(file):
        part = subtitles.read(file)
    elif suffix == ".ctm" or ctm.looks_like(file):
        part = ctm.read(file)
    else:
        part = None if icefall.looks_like(file) else _plain_text(file)
    return part and part.with_table(part.table, *file.notes)


def _plain_text(file: TextFile) -> Part:
    # The line may start with the file's name, as in Kaldi's `text`. A word alone is no id.
    name = words.name_of(file.path)
    text = file.data.decode().strip()
    if re.search(r"\d", name) and not name.isdigit():
        text = re.sub(rf"\A{re.escape(name)}(\s|\Z)", "", text)
    lines, notes = spoken_lines(text)
    return words.of_file(file.path, lines, *notes)


def _named(part: Part, name: str) -> Part:
    """The file's name is the recording's, unless its lines name several, or a part of it."""
    inside = part.table["file"]
    if part.id_source is None and (inside.n_unique() > 1 or f"{inside[0]}." in f"{name}"):
        return part
    if part.id_source and inside[0] == name:
        return part
    return part.with_table(part.table.with_columns(file=pl.lit(name)))
