"""Where each utterance's sound is, and loading it when a step needs samples."""

import hashlib
import io
import os
import re
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import polars as pl

from fairhear.arrays import Ints64
from fairhear.audio import errors as reasons
from fairhear.audio.decode import Ffmpeg, Sound, open_sound
from fairhear.audio.downmix import Downmix
from fairhear.audio.errors import AudioError, Failures
from fairhear.audio.signal import Samples
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.runtime import limits
from fairhear.runtime.progress import progress
from fairhear.table import AUDIO_BYTES, COMMAND, NEEDS_LHOTSE, column_or_null, has_values

# Above what rounding to whole seconds and the padding of lossy codecs can explain.
_TOLERANCE_SECONDS = 1.0
# Reading this far into an MP3 costs little beside decoding a segment.
_NEAR_SECONDS = 60
# In a fingerprint, in place of the channel. A new way of mixing needs a new name.
_MIXED = "mixed in phase"

Stamp = tuple[int, ...]
T = TypeVar("T")


@dataclass(frozen=True)
class Header:
    """Of a whole recording."""

    rate: int
    channels: int
    frames: int

    @property
    def seconds(self) -> float:
        return self.frames / self.rate


@dataclass(frozen=True, slots=True)
class Clip:
    """With an offset, a stretch of a recording. Without, all of it, and `duration` is a claim."""

    audio: str | None
    offset: float | None = None
    duration: float | None = None
    channel: int | None = None
    """Counted from 0. None mixes all channels."""
    id: str = ""
    is_command: bool = False
    embedded: pl.Series | None = field(default=None, compare=False, repr=False)
    """A view of the table's cell with the file's bytes, so that clips copy no audio."""

    def load(self, rate: int = 16000) -> Samples:
        """Mono float32 samples at this rate."""
        samples = self._load(rate, average := Downmix())
        weights = average.better_weights()
        return samples if weights is None else self._load(rate, Downmix(weights))

    def _load(self, rate: int, downmix: Downmix) -> Samples:
        with self._sound() as sound:
            blocks = self._mono_blocks(sound, downmix)
            if sound.rate == rate:
                return np.concatenate(list(blocks))
            import soxr

            stream = soxr.ResampleStream(sound.rate, rate, 1, dtype="float32")
            resampled = [stream.resample_chunk(block) for block in blocks]
        resampled.append(stream.resample_chunk(np.zeros(0, np.float32), last=True))
        samples: Samples = np.concatenate(resampled)
        if not len(samples):
            raise AudioError(reasons.EMPTY, f"{self.audio} has no samples")
        return samples

    def seconds(self) -> float:
        """The declared duration, or else what the header says."""
        if self.duration is not None:
            return self.duration
        return max(0.0, self.header().seconds - (self.offset or 0.0))

    def header(self) -> Header:
        with self._sound() as sound:
            frames = sound.frames or sound.count_frames()
            if not frames:
                raise AudioError(reasons.EMPTY, f"{self.audio} has no samples")
            return Header(sound.rate, sound.channels, frames)

    def fingerprint(self) -> str:
        """Equal for equal sound, wherever the file lies and whatever the row is called."""
        if self.embedded is not None:
            with self.open() as file:
                content = _hash_of(file)
        elif self.is_command:
            content = _hash_of_output(*self._command())
        else:
            content = _hash_of_file(self.audio, _stamp(self._status()))
        # A true claim about a whole file's length changes nothing that is loaded.
        duration = self.duration
        is_claim = duration is not None and self.offset is None
        if is_claim and abs(self.header().seconds - self.seconds()) <= _TOLERANCE_SECONDS:
            duration = None
        times = (None if time is None else float(time) for time in (self.offset, duration))
        channel: int | str | None = self.channel
        # Whatever cannot be decoded fails when it is loaded.
        with suppress(AudioError):
            if not channel and self.channels() == 1:
                channel = None
            elif channel is None:
                channel = _MIXED
        return hashlib.sha256(repr((content, *times, channel)).encode()).hexdigest()

    def channels(self) -> int:
        """Of the whole recording, which is opened once for all its segments."""
        if self.embedded is not None:
            with self._sound() as sound:
                return sound.channels
        return _channels_of(*self._recording())

    def _recording(self) -> tuple[str | None, bool, Stamp]:
        stamp = self._command()[1] if self.is_command else _stamp(self._status())
        return self.audio, self.is_command, stamp

    def check_against(self, header: Header) -> None:
        """Raise what `load` would, as far as the header can tell."""
        self._check_channel(header.channels)
        left = header.seconds - (self.offset or 0.0)
        if self.offset is not None and self.duration is not None:
            left = min(left, self.duration)
        self._check_length(left)

    def open(self) -> IO[bytes]:
        """The whole recording, still encoded."""
        if self.embedded is not None:
            if not (data := self.embedded.item()):
                raise AudioError(reasons.EMPTY, f"{self.audio} has no bytes")
            return io.BytesIO(data)
        if self.is_command:
            return io.BytesIO(_output_of(*self._command()))
        self._status()
        try:
            return Path(str(self.audio)).open("rb")
        except OSError as error:
            raise AudioError(reasons.CORRUPT, f"{self.audio}: {error.strerror}") from None

    def _command(self) -> tuple[str, Stamp]:
        """With the state of the files that it names, so that it runs again when one changes."""
        stamps: Stamp = ()
        for word in re.findall(r"""'[^']*'|"[^"]*"|[^\s'"<|=]+""", str(self.audio)):
            with suppress(OSError, ValueError):
                status = Path(word.strip("'\"")).stat()
                stamps += _stamp(status) if stat.S_ISREG(status.st_mode) else ()
        return str(self.audio), stamps

    def _status(self) -> os.stat_result:
        if self.audio is None:
            raise AudioError(reasons.MISSING, "no audio is given for this utterance")
        try:
            status = Path(self.audio).stat()
        except (OSError, ValueError):
            remedy = " (download it first)" if "://" in self.audio else ""
            raise AudioError(reasons.MISSING, f"there is no file {self.audio}{remedy}") from None
        if not stat.S_ISREG(status.st_mode):
            raise AudioError(reasons.MISSING, f"{self.audio} is not a file")
        if not status.st_size:
            raise AudioError(reasons.EMPTY, f"{self.audio} has no bytes")
        return status

    @contextmanager
    def _sound(self) -> Iterator[Sound]:
        with self.open() as file, open_sound(file, str(self.audio)) as sound:
            yield sound

    def _mono_blocks(self, sound: Sound, downmix: Downmix) -> Iterator[Samples]:
        self._check_channel(sound.channels)
        start = round((self.offset or 0.0) * sound.rate)
        wanted = None
        if self.offset is not None and self.duration is not None:
            wanted = round(self.duration * sound.rate)
            is_far = self.offset > _NEAR_SECONDS and self.embedded is None
            if is_far and isinstance(sound, Ffmpeg) and sound.is_bare:
                sound.use_index(_index_of(*self._recording()), start + wanted)
        if sound.frames is not None:
            left = sound.frames - start
            self._check_limit((left if wanted is None else min(left, wanted)) / sound.rate)
        done = 0
        for whole in sound.blocks(start):
            block = whole if wanted is None else whole[: wanted - done]
            done += len(block)
            self._check_limit(done / sound.rate)
            if self.channel is not None:
                block = block[:, self.channel, None]
            if not np.isfinite(block).all():
                raise AudioError(reasons.NOT_FINITE, f"{self.audio} holds NaN or infinite samples")
            yield np.ascontiguousarray(block[:, 0]) if block.shape[1] == 1 else downmix(block)
            if done == wanted:
                break
        self._check_length(done / sound.rate)

    def _check_channel(self, channels: int) -> None:
        if self.channel is not None and self.channel >= channels:
            raise AudioError(
                reasons.NO_CHANNEL,
                f"{self.audio} has {counted(channels, 'channel')}, counted from 0, "
                f"so no channel {self.channel}",
            )

    def _check_limit(self, seconds: float) -> None:
        if seconds > limits.CLIP_SECONDS:
            raise AudioError(
                reasons.TOO_LONG,
                f"{self.audio} is longer than {limits.CLIP_SECONDS / 3600:g} hours, the limit for "
                "one utterance; split it into rows with an offset and a duration",
            )

    def _check_length(self, found: float) -> None:
        if found <= 0 and self.offset and self.duration != 0:
            detail = f"{self.audio} ends before the offset of {self.offset:g} s"
            raise AudioError(reasons.WRONG_DURATION, detail)
        if found <= 0:
            raise AudioError(reasons.EMPTY, f"{self.audio} has no samples for this utterance")
        if self.duration is not None and abs(found - self.duration) > _TOLERANCE_SECONDS:
            detail = f"{self.audio} has {found:.2f} s where {self.duration:.2f} s are declared"
            raise AudioError(reasons.WRONG_DURATION, detail)


def clips(table: pl.DataFrame) -> list[Clip]:
    """One for each row, in order. No file is opened yet."""
    require_audio(table)
    rows = table.select(
        "audio",
        column_or_null(table, "offset", pl.Float64),
        column_or_null(table, "duration", pl.Float64),
        column_or_null(table, "channel", pl.Int64),
        "id",
        column_or_null(table, COMMAND, pl.Boolean),
        embedded=column_or_null(table, AUDIO_BYTES, pl.Binary).is_not_null(),
    )
    refused = rows.filter(~pl.col(COMMAND))["id"]
    if len(refused):
        raise InputError(
            f"The audio of {counted(len(refused), 'utterance')} comes from shell commands "
            f"({first_few(refused)}). If you trust them, add --allow-commands."
        )
    found = []
    for row, (audio, offset, length, channel, id_, allowed, inside) in enumerate(rows.iter_rows()):
        cell = table[AUDIO_BYTES].slice(row, 1) if inside else None
        found.append(Clip(audio, offset, length, channel, id_, bool(allowed), cell))
    return found


def for_each_clip(
    table: pl.DataFrame, work: Callable[[Clip], T]
) -> tuple[pl.DataFrame, list[T], Ledger]:
    """The rows whose audio could be used, the result for each, and a ledger of the rest."""
    results = []
    failures = Failures(table.height)
    with progress("Reading the audio", table.height) as advance:
        for row, clip in enumerate(clips(table)):
            try:
                results.append(work(clip))
            except AudioError as error:
                failures.add(row, clip.id, error)
            advance(1)
    ledger = failures.ledger()
    return ledger.drop_from(table), results, ledger


def require_audio(table: pl.DataFrame) -> None:
    """Every row names its audio as a path, or as a command that a Kaldi or Lhotse file gave."""
    if has_values(table, NEEDS_LHOTSE):
        rows = table.drop_nulls(NEEDS_LHOTSE)
        raise InputError(
            f"Only Lhotse can render the audio of {first_few(rows['id'])}: "
            f"{rows[NEEDS_LHOTSE][0]}. Save the audio with CutSet.save_audios, and use the cuts "
            "that it returns."
        )
    if not has_values(table, "audio"):
        raise InputError(
            "The corpus has no audio. Give it a wav.scp or a column of paths, "
            "or name that column with --column audio=NAME."
        )
    is_command = pl.col("audio").str.contains(r"\|\s*$")
    in_cells = table.filter(is_command & column_or_null(table, COMMAND, pl.Boolean).is_null())["id"]
    if len(in_cells):
        raise InputError(
            f"The audio of {first_few(in_cells)} is a command in a table, and those "
            "are never run. Use the Kaldi directory itself, with --allow-commands."
        )


def require_audio_files(table: pl.DataFrame, format_name: str) -> None:
    require_audio(table)
    if has_values(table, AUDIO_BYTES):
        raise InputError(
            f"{format_name} points to audio files, and this corpus holds its audio inside. "
            "Convert it --to audiofolder first."
        )


def _stamp(status: os.stat_result) -> Stamp:
    """An argument of the functions below, so that they forget a file that has changed."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


# Segments of one recording come one after another, so one output is enough to keep.
@lru_cache(maxsize=1)
def _output_of(command: str, stamp: Stamp) -> bytes:
    done = subprocess.run(
        command.rstrip().removesuffix("|"),
        shell=True,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode or not done.stdout:
        complaint = done.stderr.decode(errors="replace").strip()[-200:] or "no output"
        raise AudioError(reasons.COMMAND_FAILED, f"`{command}`: {complaint}")
    return done.stdout


@lru_cache(maxsize=2**16)
def _hash_of_output(command: str, stamp: Stamp) -> str:
    return _hash_of(io.BytesIO(_output_of(command, stamp)))


@lru_cache(maxsize=2**16)
def _hash_of_file(path: str, stamp: Stamp) -> str:
    with Clip(path).open() as file:
        return _hash_of(file)


@lru_cache(maxsize=2**16)
def _channels_of(audio: str | None, is_command: bool, stamp: Stamp) -> int:
    with Clip(audio, is_command=is_command).open() as file, open_sound(file, str(audio)) as sound:
        return sound.channels


# An index takes up to 0.7 MB.
@lru_cache(maxsize=256)
def _index_of(audio: str | None, is_command: bool, stamp: Stamp) -> Ints64:
    with Clip(audio, is_command=is_command)._sound() as sound:
        assert isinstance(sound, Ffmpeg)
        return sound.index()


def _hash_of(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()
