"""Writing Kaldi data directories that pass utils/validate_data_dir.sh."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import polars as pl

from fairhear.audio.clips import Clip, for_each_clip, require_audio_files
from fairhear.audio.errors import EMPTY, MISSING, AudioError
from fairhear.corpus.columns.recordings import KALDI_RECORDING
from fairhear.corpus.formats.manifests.kaldi import IN_OWN_FILES, MIX, PARTIAL, UNTRANSCRIBED
from fairhear.corpus.formats.tables.json_records import as_cells
from fairhear.corpus.formats.tables.keyed_text import write_pairs
from fairhear.corpus.part import Written
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.table import (
    CLIP_COLUMNS,
    COMMAND,
    column_or_null,
    columns_among,
    has_audio,
    has_values,
    repeated,
)

# Kaldi demands a line for every utterance or speaker in these.
_CHECKED = ("utt2dur", "utt2lang", "utt2uniq", "utt2num_frames", "utt2warp", "spk2warp")
_NOT_IN_TEXT = r"[\s--[ \t\r\n]]|</?s>"
_FILES_PROBED = 40


def write(table: pl.DataFrame, folder: Path) -> Written:
    if has_audio(table):
        require_audio_files(table, "Kaldi")
    table, ledger = _usable_rows(table)
    table, notes = _with_kaldi_ids(table)
    if has_values(table, "uniq"):
        table = table.with_columns(pl.col("uniq").cast(pl.String).fill_null(pl.col("id")))
    if has_audio(table):
        notes += _notes_on_audio(table)
        table = _with_channels(_with_copies_marked(table))
    elif has_values(table, "offset") and has_values(table, "recording_id"):
        text = "The corpus has no audio. Kaldi needs a wav.scp beside segments."
        notes.append(Note("segments-without-audio", text))
    if has_values(table, "text"):
        allowed = table["text"].str.replace_all(_NOT_IN_TEXT, " ").str.replace_all(r"#0\b", "# 0")
        if changed := int((allowed != table["text"]).sum()):
            text = (
                "Kaldi allows no <s>, </s>, #0 or unusual spaces. "
                f"They were replaced in {counted(changed, 'transcript')}."
            )
            notes.append(Note("text-changed-for-kaldi", text))
        table = table.with_columns(allowed)
        if lacking := allowed.null_count():
            # To Kaldi a missing line in `text` is an error, and an empty one is silence.
            _write_directory(table.filter(allowed.is_null()), folder / UNTRANSCRIBED)
            table = table.drop_nulls("text")
            text = (
                f"The subfolder {UNTRANSCRIBED} has {counted(lacking, 'utterance')} without a "
                "transcript. fairhear reads it with the others."
            )
            notes.append(Note("untranscribed-subfolder", text))
    _write_directory(table, folder)
    return Written(tuple(notes), ledger)


def _write_directory(table: pl.DataFrame, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_pairs(table["id"], table["speaker"], folder / "utt2spk")
    groups = table.group_by("speaker").agg(pl.col("id").sort().str.join(" "))
    write_pairs(groups["speaker"], groups["id"], folder / "spk2utt")
    for name, file in (("text", "text"), ("duration", "utt2dur")):
        if has_values(table, name):
            _write_column(table["id"], table[name], folder / file)
    table = _write_recordings(table, folder)
    for values in as_cells(table.drop(*IN_OWN_FILES, KALDI_RECORDING, strict=False)):
        if values.null_count() < len(values):
            _write_metadata(table, values, folder)


def _write_column(keys: pl.Series, values: pl.Series, path: Path) -> None:
    is_partial = path.name in _CHECKED and values.has_nulls()
    write_pairs(keys, values, path.with_name(path.name + PARTIAL) if is_partial else path)


def _usable_rows(table: pl.DataFrame) -> tuple[pl.DataFrame, Ledger]:
    """Kaldi needs audio for all utterances or none, and a later end for every segment."""
    ledger = Ledger()
    if has_values(table, "audio"):
        ledger = Ledger.of(table["id"].filter(table["audio"].is_null()), MISSING)
        table = table.drop_nulls("audio")
        if has_values(table, "offset"):
            table = table.with_columns(column_or_null(table, "duration", pl.Float64))
            if table["duration"].has_nulls() or (table["offset"].has_nulls() and _can_open(table)):
                table, seconds, unread = for_each_clip(table, _length)
                table = table.with_columns(duration=pl.Series(seconds, dtype=pl.Float64).round(9))
                ledger += unread
    if has_values(table, "duration"):
        is_empty = (table["duration"] <= 0).fill_null(False)
        ledger += Ledger.of(table["id"].filter(is_empty), EMPTY)
        table = table.filter(~is_empty)
    if table.is_empty():
        raise InputError("Every utterance lasts 0 seconds, which Kaldi rejects. Check the times.")
    return table, ledger


def _can_open(table: pl.DataFrame) -> bool:
    return COMMAND not in table.columns or table[COMMAND].all()


def _length(clip: Clip) -> float:
    """A whole file's declared duration may be rounded, and as a segment would cut it short."""
    if clip.offset is None and clip.duration is not None:
        with suppress(AudioError):
            header = clip.header()
            clip.check_against(header)
            return header.seconds
    return clip.seconds()


def _notes_on_audio(table: pl.DataFrame) -> list[Note]:
    notes = []
    channel = column_or_null(table, "channel", pl.Int64)
    as_they_are = table.filter(channel.fill_null(0) == 0)["audio"]
    if not as_they_are.str.contains(r"(?i)(\.wav|\|)$").all():
        text = "wav.scp names files other than WAV, which Kaldi's own tools cannot read."
        notes.append(Note("audio-not-wav", text))
    mixed = table.filter(channel.is_null())["audio"].unique(maintain_order=True)
    for path in mixed.gather_every(max(1, len(mixed) // _FILES_PROBED)):
        with suppress(AudioError):
            if Clip(path).channels() > 1:
                text = (
                    f"Kaldi's own tools take the first channel of files such as {path}. fairhear "
                    "still mixes them, as utt2channel says."
                )
                notes.append(Note("channels-mixed", text, text.replace(f" such as {path}", "")))
                break
    return notes


def _without_spaces(names: pl.Series) -> pl.Series:
    return names.str.replace_all(r"[\s\p{Cc}]", "_")


def _with_kaldi_ids(table: pl.DataFrame) -> tuple[pl.DataFrame, list[Note]]:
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
        text = "Ids were changed to suit Kaldi. utt2original_id has the old ones."
        notes.append(Note("ids-changed", text))
    if not names.equals(speakers) and "speaker" in table.columns:
        table = table.with_columns(source_speaker=speakers)
        text = "Spaces in speaker ids became _. spk2source_speaker has the old ones."
        notes.append(Note("speakers-renamed", text))
    return table.with_columns(id=candidate, speaker=names), notes


def _with_copies_marked(table: pl.DataFrame) -> pl.DataFrame:
    """`utt2uniq` keeps the copies of an utterance on one side of a validation split."""
    first = pl.col("id").min().over(columns_among(table, *CLIP_COLUMNS))
    marked = table.with_columns(
        column_or_null(table, "uniq", pl.String).fill_null(first).alias("uniq")
    )
    return marked if "uniq" in table.columns or len(repeated(marked["uniq"])) else table


def _with_channels(table: pl.DataFrame) -> pl.DataFrame:
    """Kaldi's tools take the first channel, so any other needs a command that picks it."""

    def picking(audio: str, channel: int | None) -> str:
        if not channel:
            return audio
        source = f"{audio} sox -" if audio.endswith("|") else f"sox {shlex.quote(audio)}"
        return f"{source} -t wav - remix {channel + 1} |"

    table = table.with_columns(column_or_null(table, "channel", pl.Int64))
    if (table["channel"] > 0).any():
        audio = [picking(*row) for row in table.select("audio", "channel").iter_rows()]
        table = table.with_columns(audio=pl.Series(audio, dtype=pl.String))
    return table.with_columns(channel=pl.when(pl.col("channel").is_null()).then(pl.lit(MIX)))


def _write_recordings(table: pl.DataFrame, folder: Path) -> pl.DataFrame:
    """wav.scp, segments and reco2file_and_channel. Gives back what they have no place for."""
    has_recordings = has_audio(table) or has_values(table, "recording_id")
    has_segments = has_recordings and has_values(table, "offset")
    places = table.select(
        "id",
        *(column_or_null(table, name, pl.String) for name in ("audio", KALDI_RECORDING)),
        file=column_or_null(table, "recording_id", pl.String),
        side=column_or_null(table, "recording_side", pl.String),
    )
    broken = places.filter(pl.col("audio").str.contains(r"[\r\n]"))["id"]
    if len(broken):
        raise InputError(
            f"The audio path of {first_few(broken)} holds a line break, which "
            "wav.scp cannot. Rename the file."
        )
    has_sides = not places["file"].has_nulls() and set(places["side"].unique()) <= {"A", "B", "1"}
    names = _recording_names(places, has_sides) if has_segments else table["id"]
    recordings = places.with_columns(name=names).unique("name")
    if has_audio(table):
        write_pairs(recordings["name"], recordings["audio"], folder / "wav.scp")
    if has_segments:
        _write_segments(table, names, folder)
    if not has_sides:
        return table
    sides = _without_spaces(recordings["file"]) + " " + recordings["side"]
    write_pairs(recordings["name"], sides, folder / "reco2file_and_channel")
    return table.drop("recording_side")


def _recording_names(places: pl.DataFrame, has_sides: bool) -> pl.Series:
    """Of each row's recording: one name for each file, or for each of its sides."""
    stem = pl.col("audio").str.extract(r"([^/\\]+?)(\.\w+)?$")
    name = pl.coalesce("file", stem, "id")
    if has_sides:
        name = pl.coalesce(KALDI_RECORDING, pl.format("{}-{}", "file", "side"))
    rows = places.select("audio", name=name)
    sounds = rows.unique(maintain_order=True)
    names = _without_spaces(sounds["name"])
    if len(repeated(names)):
        names = names + "-" + pl.int_range(len(names), eager=True).cast(pl.String)
    keyed = sounds.with_columns(key=names)
    return rows.join(keyed, on=rows.columns, nulls_equal=True, maintain_order="left")["key"]


def _write_segments(table: pl.DataFrame, recordings: pl.Series, folder: Path) -> None:
    start = pl.col("offset").fill_null(0)
    end = (start + column_or_null(table, "duration", pl.Float64)).round(9)
    # Only a corpus without audio can still lack an end.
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
        _write_column(by_speaker["speaker"], by_speaker["value"], folder / f"spk2{name}")
    else:
        _write_column(table["id"], values, folder / f"utt2{name}")
