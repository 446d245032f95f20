"""Audio files as blocks of samples: libsndfile where it can, FFmpeg for the rest."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from fairhear.arrays import Ints64
from fairhear.audio.errors import CORRUPT, AudioError
from fairhear.audio.signal import Samples

_BLOCK_FRAMES = 2**18
# Lossy decoders need some sound before the first sample wanted.
_RUN_UP_SECONDS = 0.5
_BAD_MP3_PACKETS = 3
# These have no index, so FFmpeg reads up to each place that it is asked for.
_BARE_STREAMS = "mp3", "aac"
# Containers only: a playlist would make FFmpeg open other files and addresses.
_CONTAINERS = "mp3,mov,aac,ogg,matroska,wav,w64,flac,nistsphere,aiff,au,caf,asf,amr,ac3,wv,shn"
# A program that writes WAV to a pipe cannot know the length, and states 0 or a huge one.
_UNKNOWN_LENGTH = 0x7FFF0000


class _Libsndfile:
    def __init__(self, file: Any) -> None:
        self._file = file
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.frames: int = file.frames

    def count_frames(self) -> int:
        return self.frames

    def blocks(self, start: int) -> Iterator[Samples]:
        """Frames by channels, from frame `start` to the end."""
        if start >= self._file.frames:
            return
        if start and self._file.seekable():
            self._file.seek(start)
        elif start:
            for done in range(0, start, _BLOCK_FRAMES):
                self._file.read(min(_BLOCK_FRAMES, start - done), dtype="float32")
        # Small at first, so that a short segment of a long file decodes little more than itself.
        size = _BLOCK_FRAMES // 8
        while len(block := self._file.read(size, dtype="float32", always_2d=True)):
            yield block
            size = min(2 * size, _BLOCK_FRAMES)


class Ffmpeg:
    def __init__(self, container: Any, name: str) -> None:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise AudioError(CORRUPT, f"{name} has no sound in it")
        self._container = container
        self._name = name
        self._index: Ints64 | None = None
        self._stream = stream = container.streams.audio[0]
        self.rate: int = stream.rate
        self.channels: int = stream.channels
        if not self.rate or not self.channels:
            raise AudioError(CORRUPT, f"{name} is damaged or not audio")
        self.is_bare: bool = container.format.name in _BARE_STREAMS
        # Without a header, FFmpeg guesses their length from the first bit rate.
        guessed = self.is_bare and not stream.start_time
        self.frames = self._as_frames(stream.duration) if stream.duration and not guessed else None

    def count_frames(self) -> int:
        """The length of a file whose header does not tell."""
        packets = self._container.demux(self._stream)
        return self._as_frames(sum(packet.duration or 0 for packet in packets))

    def _as_frames(self, ticks: int) -> int:
        return round(ticks * float(self._stream.time_base) * self.rate)

    def index(self) -> Ints64:
        """The times and the places in bytes of packets throughout the file, as two rows."""
        self._container.seek(2**60, stream=self._stream)
        entries = [(each.timestamp, each.pos) for each in self._stream.index_entries]
        return np.array(entries, np.int64).reshape(-1, 2).T.copy()

    def use_index(self, index: Ints64, stop: int) -> None:
        """For reading up to frame `stop`. Only FFmpeg's own seek trims the padding at the end."""
        if index.size and stop + self.rate < self._as_frames(int(index[0, -1])):
            self._index = index

    def _seek(self, ticks: int) -> Iterator[Any]:
        """The packets from one at or before this time."""
        if self._index is None:
            self._container.seek(ticks, stream=self._stream)
            yield from self._container.demux(self._stream)
            return
        time, place = self._index[:, np.searchsorted(self._index[0], ticks, "right") - 1].tolist()
        self._container.seek(place, unsupported_byte_offset=True)
        for packet in self._container.demux(self._stream):
            packet.pts, time = time, time + (packet.duration or 0)
            yield packet

    def blocks(self, start: int) -> Iterator[Samples]:
        position: int | None = 0
        origin, packets = 0.0, self._container.demux(self._stream)
        if start / self.rate > 2 * _RUN_UP_SECONDS:
            # Time counts from the first sample decoded, which a codec's delay can shift.
            first = next(self._container.decode(self._stream), None)
            if first is None:
                return
            origin = first.time or 0.0
            seconds = origin + start / self.rate - _RUN_UP_SECONDS
            packets, position = self._seek(int(seconds / self._stream.time_base)), None
        for time, block in self._decoded(packets):
            if position is None:
                position = round((time - origin) * self.rate)
            if position + len(block) > start:
                yield block[max(0, start - position) :]
            position += len(block)
        if position is not None and self.frames and position < self.frames - self.rate:
            raise AudioError(CORRUPT, f"{self._name} is cut off after {position / self.rate:.1f} s")

    def _frames(self, packets: Iterator[Any]) -> Iterator[Any]:
        import av

        # MP3 files often carry padding or tags between frames, which every player passes over.
        allowed = _BAD_MP3_PACKETS if self._container.format.name == "mp3" else 0
        for packet in packets:
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                if (allowed := allowed - 1) < 0:
                    raise

    def _decoded(self, packets: Iterator[Any]) -> Iterator[tuple[float, Samples]]:
        import av

        # Interleaved, because PyAV cannot hand over more than seven separate planes.
        as_floats = av.AudioResampler(format="flt", rate=self.rate)
        for frame in self._frames(packets):
            try:
                converted = as_floats.resample(frame)
            except ValueError:
                raise AudioError(CORRUPT, f"{self._name} changes its format midway") from None
            for block in converted:
                samples = np.asarray(block.to_ndarray(), np.float32)
                yield frame.time or 0.0, samples.reshape(block.samples, -1)


Sound = _Libsndfile | Ffmpeg


@contextmanager
def open_sound(file: IO[bytes], name: str) -> Iterator[Sound]:
    # The decoders are imported on first use, so that work on text does not wait for them.
    import soundfile

    with ExitStack() as stack:
        magic, size = file.read(8), file.seek(0, io.SEEK_END)
        file.seek(0)
        # libsndfile guesses the length of some MP3 files, and stops reading there.
        is_mp3 = magic.startswith((b"ID3", b"\xff"))
        try:
            opened = None if is_mp3 else stack.enter_context(soundfile.SoundFile(file))
        except soundfile.SoundFileError:
            opened = None
        is_wav = magic.startswith(b"RIFF")
        # libsndfile believes a stated length of 0, and reads a cut-off file without complaint.
        if opened is not None and opened.frames < 2**62 and (opened.frames or not is_wav):
            stated = int.from_bytes(magic[4:], "little")
            if is_wav and size + 0.1 * opened.samplerate < stated < _UNKNOWN_LENGTH:
                raise AudioError(CORRUPT, f"{name} is cut off: {size} of {stated} bytes")
            try:
                yield _Libsndfile(opened)
            except soundfile.SoundFileError as error:
                raise AudioError(CORRUPT, f"{name} is damaged: {error}") from None
            return

        import av

        file.seek(0)
        try:
            container = av.open(
                file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
            )
            yield Ffmpeg(stack.enter_context(container), name)
        except av.FFmpegError as error:
            raise AudioError(CORRUPT, f"{name} is damaged or not audio: {error.strerror}") from None
