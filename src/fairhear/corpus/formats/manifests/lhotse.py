"""Lhotse manifests: cuts, or recordings with supervisions."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.audio.clips import Clip, Header, for_each_clip, require_audio_files
from fairhear.corpus.formats.tables.json_records import (
    Record,
    holding_records,
    present,
    records,
    to_table,
    write_records,
)
from fairhear.corpus.formats.text_file import TextFile, open_output, read_text, suffix_of
from fairhear.corpus.part import Part, Written
from fairhear.errors import InputError
from fairhear.table import COMMAND, ENTITIES, NEEDS_LHOTSE, RESERVED, has_values, repeated

_OWN_FIELDS = ("text", "speaker", "language", "gender")
_PLACE = ("id", "recording_id", "start", "duration")
_SUPERVISION_FIELDS = {*_PLACE, *_OWN_FIELDS, "channel", "custom", "alignment"}
_CUSTOM_ROLES = ("hypothesis", "confidence", "embedding", "alternatives", "original_id")
_NOT_CUSTOM = {*RESERVED} - {*_CUSTOM_ROLES, ENTITIES}
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ROUNDING_SECONDS = 0.001


def manifests_in(folder: Path) -> list[Path]:
    manifests = [
        path for path in sorted(folder.iterdir()) if suffix_of(path) in (".json", ".jsonl")
    ]
    for kind in ("cuts", "supervisions", "recordings"):
        if found := [path for path in manifests if kind in path.name]:
            return found
    return []


def without_paired_recordings(sources: Sequence[object]) -> list[object]:
    """A recordings manifest listed with its supervisions is not a second corpus."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    paired = {_partner(path, "supervisions", "recordings") for path in paths}
    return [s for s in sources if not (isinstance(s, str | os.PathLike) and Path(s) in paired)]


def is_manifest(file: TextFile) -> bool:
    if not re.search(
        rb'"(supervisions|tracks|sources|recording_id|PaddingCut)"', file.data[: 2**16]
    ):
        return False
    return _kind(next(records(file), {})) is not None


def read(file: TextFile, encoding: str | None) -> Part:
    kind = _kind(next(records(file)))
    if kind == "cuts":
        return _part(lambda: _rows_of_cuts(records(file)), str(file.path), [file.path])
    other = "supervisions" if kind == "recordings" else "recordings"
    partner = _partner(file.path, str(kind), other)
    found = {kind: records(file)}
    found[other] = records(read_text(partner, encoding)) if partner else iter(())
    rows = partial(_rows_of_pair, found["recordings"], found["supervisions"])
    return _part(rows, str(file.path), [file.path, *filter(None, [partner])])


def shar_shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("cuts.[0-9]*.jsonl*"))


def read_shar(shards: Sequence[Path], encoding: str | None) -> Part:
    cuts = (cut for shard in shards for cut in records(read_text(shard, encoding)))
    return _part(lambda: _rows_of_cuts(cuts), str(shards[0].parent), shards)


def is_cut_set(source: object) -> bool:
    return any(kind.__name__ == "CutSet" for kind in type(source).__mro__)


def read_cut_set(cuts: Any) -> Part:
    return _part(lambda: _rows_of_cuts(cut.to_dict() for cut in cuts), "the cuts", ())


@holding_records()
def _part(rows: Callable[[], Iterable[Record]], name: str, files: Sequence[Path]) -> Part:
    try:
        listed = list(rows())
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "has a malformed field"
        raise InputError(f"{name}: an entry {problem}. Write the manifest with Lhotse.") from None
    table = _with_unique_ids(to_table(listed, name))
    table = table.drop(n for n in table.columns if not has_values(table, n) and n != "id")
    folders = [folder for f in files[:1] for folder in (f.parent, f.resolve().parent.parent)]
    return Part(table, name, tuple(folders), tuple(files), fixed_names=True)


def _kind(record: Record) -> str | None:
    if str(record.get("type")).endswith("Cut") or {"supervisions", "start"} <= record.keys():
        return "cuts"
    if {"sources", "sampling_rate"} <= record.keys():
        return "recordings"
    return "supervisions" if {*_PLACE} <= record.keys() <= _SUPERVISION_FIELDS else None


def _partner(path: Path, kind: str, other: str) -> Path | None:
    if kind not in path.name:
        return None
    name = path.name.replace(kind, other).removesuffix(".gz")
    paths = (path.with_name(f"{name}.gz"), path.with_name(name))
    return next((path for path in paths if path.is_file()), None)


def _rows_of_cuts(cuts: Iterator[Record]) -> list[Record]:
    """A supervision is listed in every cut that it overlaps. It counts in the one that fits best.

    It counts again only in a copy of that cut, which is how a corpus is oversampled.
    """
    rows: dict[object, tuple[float, Record]] = {}
    seen: Counter[object] = Counter()
    known: set[object] = set()
    for outer, cut in _tracks(cuts):
        whole = {"id": cut["id"], "start": 0, "duration": cut["duration"]}
        listed = [{"channel": cut.get("channel"), **s} for s in cut.get("supervisions") or [whole]]
        names = [_identity(supervision, cut, known) for supervision in listed]
        misfits = [abs(s["start"]) + abs(s["duration"] - cut["duration"]) for s in listed]
        span = (cut["start"], cut["duration"], frozenset(names))
        # Each mix that holds the very same cut is another copy of it.
        uses = seen[cut["id"], span]
        copy = uses, seen[span, uses] // _cuts_per_copy(cut, misfits)
        seen.update([(cut["id"], span), (span, uses)])
        for name, misfit, supervision in zip(names, misfits, listed, strict=True):
            if (name, copy) not in rows or misfit < rows[name, copy][0]:
                rows[name, copy] = misfit, _row_in_cut(supervision, cut, outer)
    return [row for _, row in rows.values()]


def _tracks(cuts: Iterable[Record]) -> Iterator[tuple[Record, Record]]:
    """Each cut with itself, or if it is a mix, with each cut in it that has supervisions."""
    for cut in cuts:
        if "tracks" not in cut:
            yield cut, {"start": 0, **cut}
            continue
        tracks = sorted(cut["tracks"], key=lambda track: track.get("offset", 0))
        heard = (track["cut"] for track in tracks if not track.get("mute"))
        spoken = [inner for _, inner in _tracks(heard) if inner.get("supervisions")]
        for inner in spoken or [{"id": cut["id"], "start": 0, "duration": _duration(cut)}]:
            yield cut, inner


def _duration(cut: Record) -> float:
    ends = (track["offset"] + _duration(track["cut"]) for track in cut.get("tracks", ()))
    return float(max(ends, default=cut.get("duration", 0)))


def _identity(supervision: Record, cut: Record, known: set[object]) -> object:
    """Its id and its place in the recording, which each cut rounds to its own samples."""
    recording = supervision.get("recording_id") or (cut.get("recording") or {}).get("id")
    tick = round((cut["start"] + supervision["start"]) / _ROUNDING_SECONDS)
    name = (supervision["id"], recording, str(supervision["channel"]))
    identity = next(filter(known.__contains__, ((name, tick - 1), (name, tick + 1))), (name, tick))
    known.add(identity)
    return identity


def _cuts_per_copy(cut: Record, misfits: list[float]) -> int:
    """Trimming makes a cut for each supervision, and those of simultaneous ones are alike.

    So are those that it widens to the same context. It gives them random ids, unlike copies.
    """
    if _RANDOM_ID.fullmatch(str(cut["id"])):
        return len(misfits)
    return max(1, sum(misfit < _ROUNDING_SECONDS for misfit in misfits))


def _row_in_cut(supervision: Record, cut: Record, outer: Record) -> Record:
    start = max(0, round(cut["start"] + supervision["start"], 9))
    custom = (cut.get("custom") or {}) | (supervision.get("custom") or {})
    supervision = supervision | {"start": start, "custom": custom}
    if outer.get("type", "Cut") in ("MonoCut", "MultiCut", "Cut"):
        row = _row(supervision, cut.get("recording"))
    else:
        row = _row(supervision, None) | {NEEDS_LHOTSE: f"{outer['id']} is a {outer['type']}"}
    return row | {"cut_id": outer["id"] if outer["id"] != row["id"] else None}


def _rows_of_pair(recordings: Iterable[Record], supervisions: Iterable[Record]) -> list[Record]:
    recordings = list(recordings)
    by_id = {recording["id"]: recording for recording in recordings}
    rows = [_row({"channel": 0, **each}, by_id.get(each["recording_id"])) for each in supervisions]
    return rows or [
        _row({"id": each["id"], "start": None, "duration": each["duration"]}, each)
        for each in recordings
    ]


def _row(supervision: Record, recording: Record | None) -> Record:
    custom = supervision.get("custom") or {}
    row = {(f"source_{key}" if key in _NOT_CUSTOM else key): custom[key] for key in custom}
    row |= present({name: supervision.get(name) for name in _OWN_FIELDS})
    row |= {
        "id": supervision["id"],
        "recording_id": supervision.get("recording_id"),
        "offset": supervision["start"],
        "duration": supervision["duration"],
    }
    if recording:
        row |= _sound(recording, supervision.get("channel"))
    return row


def _sound(recording: Record, channel: int | list[int] | None) -> Record:
    # Resampling changes neither the times nor the sound, and loading resamples anyway.
    for step in recording.get("transforms") or ():
        if (name := step["name"]) != "Resample":
            return {NEEDS_LHOTSE: f"the recording {recording['id']} has the transform {name}"}
    stored = recording["sources"]
    if channel is None:
        channel = [number for file in stored for number in file["channels"]]
    wanted = channel if isinstance(channel, list) else [channel]
    for file in stored:
        if len(wanted) == 1 and wanted[0] in file["channels"]:
            index = file["channels"].index(wanted[0])
        elif sorted(wanted) == sorted(file["channels"]):
            index = None
        else:
            continue
        if file["type"] == "command":
            return {"audio": f"{file['source'].strip()} |", "channel": index, COMMAND: False}
        if file["type"] not in ("file", "url"):
            return {NEEDS_LHOTSE: f"the recording {recording['id']} is stored as {file['type']}"}
        return {"audio": file["source"], "channel": index}
    return {NEEDS_LHOTSE: f"no one file of {recording['id']} has just the channels {wanted}"}


def _with_unique_ids(table: pl.DataFrame) -> pl.DataFrame:
    """Copies of a cut share their supervision's id."""
    if "cut_id" not in table.columns or not len(repeated(table["id"])):
        return table
    own = pl.format("{}-{}", pl.col("cut_id").fill_null(pl.col("id")), "id")
    if "uniq" not in table.columns:
        # Some recipes number the supervisions of each cut afresh, and those are no copies.
        are_copies = pl.struct("recording_id", "offset").n_unique().over("id") == 1
        table = table.with_columns(uniq=pl.when(are_copies).then("id"))
    return table.with_columns(id=pl.when(pl.col("id").is_unique()).then("id").otherwise(own))


def write(table: pl.DataFrame, out: Path) -> Written:
    """Cuts if `out` names a JSON file; otherwise a folder of cuts, recordings and supervisions."""
    require_audio_files(table, "Lhotse")
    headers: dict[str | None, Header] = {}

    def describe(clip: Clip) -> Header:
        if clip.audio not in headers:
            headers[clip.audio] = clip.header()
        clip.check_against(headers[clip.audio])
        return headers[clip.audio]

    table, described, ledger = for_each_clip(table, describe)
    recordings: dict[str, Record] = {}
    names: set[str] = set()
    cuts = []
    for row, header in zip(table.iter_rows(named=True), described, strict=True):
        if row["audio"] not in recordings:
            name = row.get("recording_id") or row["id"]
            while name in names:
                name = f"{name}-{len(names)}"
            names.add(name)
            recordings[row["audio"]] = _recording(name, row, header)
        cuts.append(_cut(row, recordings[row["audio"]]))
    if suffix_of(out) == ".json":
        with open_output(out) as output:
            output.write(json.dumps(cuts, ensure_ascii=False, default=str).encode())
    elif suffix_of(out) == ".jsonl":
        write_records(cuts, out)
    else:
        out.mkdir(parents=True, exist_ok=True)
        write_records(cuts, out / "cuts.jsonl.gz")
        write_records(recordings.values(), out / "recordings.jsonl.gz")
        supervisions = (cut["supervisions"][0] | {"start": cut["start"]} for cut in cuts)
        write_records(supervisions, out / "supervisions.jsonl.gz")
    return Written(ledger=ledger)


def _recording(name: str, row: Record, header: Header) -> Record:
    channels = list(range(header.channels))
    source = {"type": "file", "channels": channels, "source": row["audio"]}
    if row.get(COMMAND) is not None:
        source |= {"type": "command", "source": row["audio"].removesuffix("|").strip()}
    return {
        "id": name,
        "sources": [source],
        "sampling_rate": header.rate,
        "num_samples": header.frames,
        "duration": header.seconds,
        "channel_ids": channels,
    }


def _cut(row: Record, recording: Record) -> Record:
    start = row.get("offset") or 0.0
    # Lhotse allows nothing past the end of a recording, not even a rounding error.
    duration = round(recording["duration"] - start, 9)
    if row.get("offset") is not None and row.get("duration") is not None:
        duration = min(duration, row["duration"])
    channel: Any = row.get("channel")
    if channel is None:
        channel = recording["channel_ids"] if len(recording["channel_ids"]) > 1 else 0
    own = {name: row[name] for name in _OWN_FIELDS if isinstance(row.get(name), str)}
    custom = {name: row[name] for name in row if name not in _NOT_CUSTOM and name not in own}
    place = {"id": row["id"], "start": start, "duration": duration, "channel": channel}
    supervision = place | {"recording_id": recording["id"], "start": 0.0} | own
    return place | {
        "supervisions": [present(supervision | {"custom": present(custom) or None})],
        "recording": recording,
        "type": "MultiCut" if isinstance(channel, list) else "MonoCut",
    }
