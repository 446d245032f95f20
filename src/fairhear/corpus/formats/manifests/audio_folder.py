"""Folders of audio: plain, or with Hugging Face's metadata file."""

import io
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import polars as pl

from fairhear.audio.clips import Clip, for_each_clip
from fairhear.corpus.columns.audio_paths import is_audio, without_extension
from fairhear.corpus.columns.roles import unused_name
from fairhear.corpus.formats.tables import json_records
from fairhear.corpus.formats.tables.keyed_text import read_pairs
from fairhear.corpus.formats.text_file import read_text
from fairhear.corpus.formats.transcripts.plain_text import spoken_lines
from fairhear.corpus.formats.visible_files import visible_files
from fairhear.corpus.part import Part, Written
from fairhear.errors import InputError, first_few
from fairhear.notes import Note
from fairhear.table import AUDIO_BYTES, COMMAND, has_values, repeated

_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_OUTSIDE = r"^([/\\]|[A-Za-z]:[/\\])|://|(^|[/\\])\.\.([/\\]|$)"
_SIDECARS = (".txt", ".lab")
_COPIED = (".wav", ".flac", ".mp3", ".opus", ".ogg")
_SPLITS = ("train", "test", "validation", "valid", "dev", "eval")


def metadata_files(folder: Path) -> list[Path]:
    """The folder's own, or else those of its splits."""
    for places in ([folder], [folder / top / split for top in ("", "data") for split in _SPLITS]):
        paths = (place / name for place in places for name in _METADATA)
        if found := [path for path in paths if path.is_file()]:
            return found
    return []


def checked_inside(part: Part, path: Path) -> Part:
    """An audio folder may name only its own files. Any other table passes unchanged."""
    if path.name not in _METADATA or part.table.schema.get("file_name") != pl.String:
        return part
    names = part.table["file_name"].str.strip_chars()
    outside = names.filter(names.str.contains(_OUTSIDE))
    if len(outside):
        raise InputError(
            f"{path}: file_name must stay inside the folder: {first_few(outside)}. "
            "Move the audio in, or call the column audio to read the file as a plain table."
        )
    inside = names.str.replace_all(r"\\", "/")
    return replace(part, table=part.table.with_columns(inside), folders=(path.parent,))


def read_plain(source: Path, encoding: str | None) -> Part:
    """Every audio file, with the transcript in a `.txt`, `.lab` or `*.trans.txt` beside it."""
    if source.is_dir():
        root, files = source, visible_files(source)
    else:
        root, files = source.parent, [source, *filter(Path.is_file, _sidecars(source))]
    sounds = [path for path in files if is_audio(path)]
    if not sounds:
        raise InputError(
            f"{source} is not a corpus: it has no text or wav.scp, manifest, or audio. "
            "Name the corpus's own folder or file."
        )
    present = set(files)
    listed: dict[Path, str] = {}
    for path in files:
        if path.name.endswith(".trans.txt"):
            pairs = read_pairs(read_text(path, encoding), "id", "text")
            listed |= {path.parent / name: text for name, text in pairs.iter_rows()}

    notes: set[Note] = set()

    def transcript(sound: Path) -> str | None:
        own = next((path for path in _sidecars(sound) if path in present), None)
        if own is None:
            return listed.get(sound.with_suffix(""))
        lines, found = spoken_lines(read_text(own, encoding).data.decode())
        notes.update(found)
        return " ".join(line.word for line in lines)

    names = pl.Series([path.relative_to(root).as_posix() for path in sounds])
    stems = without_extension(names)
    table = pl.DataFrame(
        {
            "id": names if len(repeated(stems)) else stems,
            "audio": names,
            "text": pl.Series([transcript(path) for path in sounds], dtype=pl.String),
            "folder": names.str.extract(r"^([^/]+)/"),
        }
    )
    table = table.drop(name for name in ("text", "folder") if not has_values(table, name))
    transcripts = tuple(path for path in files if path.suffix in _SIDECARS)
    part = Part(table, str(source), (root,), transcripts, fixed_names=True)
    return part.with_table(table, *sorted(notes))


def _sidecars(sound: Path) -> list[Path]:
    return [sound.with_suffix(suffix) for suffix in _SIDECARS]


def write(table: pl.DataFrame, folder: Path) -> Written:
    """An audio folder has no offsets or channels, so such clips become files of their own."""
    numbers = count(1)

    def store(clip: Clip) -> str:
        # Numbered, because `datasets` reads words such as `test` in a file's name as its split.
        number = next(numbers)
        stem = folder / "audio" / f"{number // 10_000:03d}" / f"{number:07d}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        return _store(clip, stem).relative_to(folder).as_posix()

    table, names, ledger = for_each_clip(table, store)
    table = table.drop("audio", "offset", "channel", AUDIO_BYTES, COMMAND, strict=False)
    if "recording_id" in table.columns:
        # Without offsets, the rows are no longer places in those recordings.
        table = table.rename({"recording_id": unused_name("recording_id", table)})
    table = table.insert_column(0, pl.Series("file_name", names))
    json_records.write_lines(table, folder / "metadata.jsonl")
    return Written(ledger=ledger)


def _store(clip: Clip, stem: Path) -> Path:
    import soundfile

    header = clip.header()
    clip.check_against(header)
    suffix = Path(str(clip.audio)).suffix.lower()
    all_of_it = clip.offset is None or (clip.offset == 0 and clip.seconds() >= header.seconds)
    if all_of_it and (clip.channel is None or header.channels == 1) and suffix in _COPIED:
        with clip.open() as source, stem.with_suffix(suffix).open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return stem.with_suffix(suffix)
    samples = clip.load(header.rate).clip(-1, 1)
    # Given the file, libsndfile can miss a failure to write the last of it.
    soundfile.write(encoded := io.BytesIO(), samples, header.rate, "PCM_24", format="FLAC")
    stem.with_suffix(".flac").write_bytes(encoded.getbuffer())
    return stem.with_suffix(".flac")
