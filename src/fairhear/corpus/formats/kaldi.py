"""Kaldi data directories."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fairhear.corpus.formats.json_records import as_cells
from fairhear.corpus.formats.keyed_text import read_pairs, write_pairs
from fairhear.corpus.part import Part
from fairhear.corpus.table import COMMAND, column_or_null, has_values, repeated
from fairhear.corpus.text_file import TextFile, read_text
from fairhear.corpus.writing import Written, require_audio_files
from fairhear.errors import InputError, counted, first_few

_METADATA_FILE = re.compile(r"(utt|spk)2([^.~]+)")
_COLUMN_OF_FILE = {"utt2spk": "speaker", "utt2dur": "duration", "spk2dur": "speaker_duration"}
_SEGMENT = r"^(?<recording_id>\S+)\s+(?<offset>\S+)\s+(?<end>\S+)(?:\s+(?<channel>\d+))?$"
_IN_OWN_FILES = ("id", "speaker", "audio", "offset", "duration", "text", "recording_id", COMMAND)


def is_directory(folder: Path) -> bool:
    return any(_file(folder, name) for name in ("text", "wav.scp", "utt2spk"))


def read(folder: Path, encoding: str | None) -> Part:
    notes: list[str] = []
    files: list[Path] = []

    def load(path: Path) -> TextFile:
        file = read_text(path, encoding)
        notes.extend(file.notes)
        files.append(path)
        return file

    def pairs(name: str, key: str, value: str) -> pl.DataFrame | None:
        return read_pairs(load(path), key, value) if (path := _file(folder, name)) else None

    speakers = pairs("utt2spk", "id", "speaker")
    if speakers is None and (groups := pairs("spk2utt", "speaker", "id")) is not None:
        speakers = groups.with_columns(pl.col("id").str.extract_all(r"\S+")).explode("id")
        speakers = speakers.drop_nulls()
    segments = _file(folder, "segments")
    sounds = pairs("wav.scp", "recording_id" if segments else "id", "audio")
    if segments:
        places = _read_segments(load(segments))
        sounds = places if sounds is None else _join(places, sounds, "recording_id")

    table, *others = (t for t in (pairs("text", "id", "text"), speakers, sounds) if t is not None)
    for other in others:
        table = _join(table, other, "id", keep_all=True)
    for name, key, column in _metadata_files(folder):
        if key not in table.columns:
            raise InputError(f"{folder} has {name} but no utt2spk to tell who speaks. Add one.")
        values = read_pairs(load(_file(folder, name) or folder / name), key, "value")
        if column != "hypothesis":
            values = values.with_columns(pl.col("value").replace("", None))
        found = _join(table[[key]], values, key)["value"]
        if unused := values.height - table[key].filter(found.is_not_null()).n_unique():
            notes.append(f"{name} has {counted(unused, 'line')} with no value or no such id.")
        # What `segments` or an `utt2*` file says comes first.
        table = table.with_columns(
            (table[column].fill_null(found) if column in table.columns else found).alias(column)
        )
    if "audio" in table.columns and table["audio"].str.ends_with("|").any():
        table = table.with_columns(
            pl.when(pl.col("audio").str.ends_with("|")).then(False).alias(COMMAND)
        )
    folders = (folder, folder.resolve().parent)
    return Part(table, str(folder), folders, tuple(files), tuple(notes), fixed_names=True)


def _file(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _metadata_files(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each file's name, the column that it is keyed by, and the column that it fills."""
    names = {path.name.removesuffix(".gz") for path in folder.iterdir() if path.is_file()}
    for name in sorted(names - {"utt2spk", "spk2utt"}, key=lambda name: (name[0] == "s", name)):
        if found := _METADATA_FILE.fullmatch(name):
            column = _COLUMN_OF_FILE.get(name, unquote(found[2]))
            if column in _IN_OWN_FILES and name != "utt2dur":
                column = f"source_{column}"
            yield name, "id" if found[1] == "utt" else "speaker", column


def _join(
    table: pl.DataFrame, other: pl.DataFrame, key: str, *, keep_all: bool = False
) -> pl.DataFrame:
    if table[key].equals(other[key]):
        return table.hstack(other.drop(key))
    if keep_all:
        return table.join(other, on=key, how="full", coalesce=True, maintain_order="left_right")
    return table.join(other, on=key, how="left", maintain_order="left")


def _read_segments(file: TextFile) -> pl.DataFrame:
    rows = read_pairs(file, "id", "fields")
    rows = rows.select("id", pl.col("fields").str.extract_groups(_SEGMENT).struct.unnest())
    rows = rows.with_columns(pl.col("offset", "end").cast(pl.Float64, strict=False))
    start, end = pl.col("offset"), pl.col("end")
    fine = rows.select((start >= 0) & ((end >= start) | (end == -1))).to_series().fill_null(False)
    if not fine.all():
        file.reject(file.lines().filter(~fine), "id, recording, start, and a later end or -1")
    rows = rows.with_columns(duration=pl.when(end != -1).then((end - start).round(9))).drop("end")
    return rows if has_values(rows, "channel") else rows.drop("channel")


def write(table: pl.DataFrame, folder: Path) -> Written:
    table, notes = _with_kaldi_ids(table)
    folder.mkdir(parents=True, exist_ok=True)
    write_pairs(table["id"], table["speaker"], folder / "utt2spk")
    groups = table.group_by("speaker").agg(pl.col("id").sort().str.join(" "))
    write_pairs(groups["speaker"], groups["id"], folder / "spk2utt")
    for name, file in (("text", "text"), ("duration", "utt2dur")):
        if has_values(table, name):
            write_pairs(table["id"], table[name], folder / file)
    if has_values(table, "audio"):
        require_audio_files(table, "Kaldi")
        table = _with_copies_marked(table)
        table = _with_channel_commands(table)
        _write_recordings(table, folder)
        if not table["audio"].str.contains(r"(?i)(\.wav|\|)$").all():
            notes.append("wav.scp names files other than WAV, which Kaldi's own tools cannot read.")
    elif has_values(table, "offset") and has_values(table, "recording_id"):
        _write_segments(table, _without_spaces(table["recording_id"]), folder)
    for values in as_cells(table.drop(_IN_OWN_FILES, strict=False)):
        if values.null_count() < len(values):
            _write_metadata(table, values, folder)
    return Written(tuple(notes))


def _without_spaces(names: pl.Series) -> pl.Series:
    return names.str.replace_all(r"[\s\p{Cc}]", "_")


def _with_kaldi_ids(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Kaldi needs ids without spaces, which sort by utterance and by speaker at once."""
    given = table["id"]
    speakers = table["speaker"] if "speaker" in table.columns else given
    ids, names = _without_spaces(given), _without_spaces(speakers)
    # No visible character sorts before `!`, so it parts speakers such as `1` and `1-a`.
    for candidate in (ids, names + "-" + ids, names + "!" + ids):
        in_order = names.gather(candidate.arg_sort()).is_sorted()
        if in_order and not len(repeated(candidate)) and names.n_unique() == speakers.n_unique():
            break
    else:
        raise InputError(
            "Kaldi ids cannot be made for this corpus: some ids or speakers differ only in spaces "
            "or punctuation. Rename those, or choose another format with --to."
        )
    notes = []
    if not candidate.equals(given):
        original = column_or_null(table, "original_id", pl.String).fill_null(given)
        table = table.with_columns(original)
        notes.append("Ids were changed to suit Kaldi. utt2original_id has the old ones.")
    if not names.equals(speakers) and "speaker" in table.columns:
        table = table.with_columns(source_speaker=speakers)
        notes.append("Spaces in speaker ids became _. spk2source_speaker has the old ones.")
    return table.with_columns(id=candidate, speaker=names), notes


def _with_copies_marked(table: pl.DataFrame) -> pl.DataFrame:
    """`utt2uniq` keeps the copies of an utterance on one side of a validation split."""
    place = [name for name in ("audio", "offset", "duration", "channel") if name in table.columns]
    first = pl.when(pl.col("audio").is_null()).then("id").otherwise(pl.col("id").min().over(place))
    marked = table.with_columns(
        column_or_null(table, "uniq", pl.String).fill_null(first).alias("uniq")
    )
    return marked if "uniq" in table.columns or len(repeated(marked["uniq"])) else table


def _with_channel_commands(table: pl.DataFrame) -> pl.DataFrame:
    """Kaldi's tools take the first channel, so any other needs a command that picks it."""
    if not has_values(table, "channel") or not (table["channel"] > 0).any():
        return table

    def picking(audio: str | None, channel: int | None) -> str | None:
        if not channel or audio is None:
            return audio
        source = f"{audio} sox -" if audio.endswith("|") else f"sox {shlex.quote(audio)}"
        return f"{source} -t wav - remix {channel + 1} |"

    audio = [picking(*row) for row in table.select("audio", "channel").iter_rows()]
    channel = pl.when(pl.col("channel") == 0).then("channel")
    return table.with_columns(channel, audio=pl.Series(audio, dtype=pl.String))


def _write_recordings(table: pl.DataFrame, folder: Path) -> None:
    broken = table.filter(pl.col("audio").str.contains(r"[\r\n]"))["id"]
    if len(broken):
        raise InputError(
            f"The audio path of {first_few(broken, len(broken))} holds a line break, which "
            "wav.scp cannot. Rename the file."
        )
    if not has_values(table, "offset"):
        write_pairs(table["id"], table["audio"], folder / "wav.scp")
        return
    known = column_or_null(table, "recording_id", pl.String)
    stem = pl.col("audio").str.extract(r"([^/\\]+?)(\.\w+)?$")
    rows = table.select(
        "audio", name=pl.when(pl.col("audio").is_not_null()).then(known.fill_null(stem))
    )
    sounds = rows.drop_nulls().unique(maintain_order=True)
    names = _without_spaces(sounds["name"])
    if len(repeated(names)):
        names = names + "-" + pl.int_range(len(names), eager=True).cast(pl.String)
    write_pairs(names, sounds["audio"], folder / "wav.scp")
    rows = rows.join(
        sounds.with_columns(key=names), on=rows.columns, how="left", maintain_order="left"
    )
    _write_segments(table, rows["key"], folder)


def _write_segments(table: pl.DataFrame, recordings: pl.Series, folder: Path) -> None:
    start = pl.col("offset").fill_null(0)
    end = (start + column_or_null(table, "duration", pl.Float64)).round(9)
    fields = pl.concat_str(recordings, start, end.cast(pl.String).fill_null("-1"), separator=" ")
    write_pairs(table["id"], table.select(fields).to_series(), folder / "segments")


def _write_metadata(table: pl.DataFrame, values: pl.Series, folder: Path) -> None:
    # Percent-encoded, so that any column name makes a file name and can be read back.
    name = re.sub(
        r"[^\w-]|^(?=(?:spk|utt|dur)$).",
        lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()),
        values.name,
    )
    by_speaker = pl.DataFrame({"speaker": table["speaker"], "value": values}).unique()
    per_speaker = (
        by_speaker.height == table["speaker"].n_unique()
        and name not in ("hypothesis", "confidence", "channel", "uniq", "original_id")
        # Kaldi's checks allow only m and f in spk2gender, for every speaker.
        and (name != "gender" or set(by_speaker["value"]) <= {"m", "f"})
    )
    if per_speaker:
        write_pairs(by_speaker["speaker"], by_speaker["value"], folder / f"spk2{name}")
    else:
        write_pairs(table["id"], values, folder / f"utt2{name}")
