"""Decoding, and the faults that end in the ledger."""

import pickle
import shlex
import sys
import tracemalloc

import av
import numpy as np
import polars as pl
import pytest
import soundfile

import fairhear
from fairhear import InputError
from fairhear.audio import clips as audio
from fairhear.audio import errors as audio_errors
from fairhear.audio.clips import Clip, clips
from fairhear.audio.errors import AudioError
from fairhear.runtime import limits
from fairhear.table import COMMAND


def pitch(samples, rate=16000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def encode(path, samples, rate, codec):
    """Frames by channels, through FFmpeg's encoder."""
    layout = "mono" if samples.shape[1] == 1 else "stereo"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        interleaved = samples.astype(np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=layout)
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def reason_of(action):
    with pytest.raises(AudioError) as error:
        action()
    return error.value.reason


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("a.wav", 8000, {"subtype": "ULAW"}),
        ("a.wav", 44100, {}),
        ("a.flac", 48000, {"subtype": "PCM_24"}),
        ("a.mp3", 44100, {}),
        ("a.opus", 48000, {"format": "OGG", "subtype": "OPUS"}),
        ("a.sph", 8000, {"format": "NIST"}),
        ("a.m4a", 44100, None),
    ],
)
def test_every_format_is_decoded_and_resampled(tone, tmp_path, name, rate, options):
    if options is None:
        samples, _ = soundfile.read(tone("source.wav", 2, rate, (440, 1000)))
        path = encode(tmp_path / name, samples, rate, "aac")
    else:
        path = tone(name, 2, rate, (440, 1000), **options)
    left, right, mixed = (Clip(str(path), channel=channel).load() for channel in (0, 1, None))
    assert mixed.dtype == np.float32
    assert mixed.shape == pytest.approx((32000,), abs=800)
    assert (pitch(left), pitch(right)) == pytest.approx((440, 1000), abs=1)
    assert mixed == pytest.approx((left + right) / 2, abs=1e-4)
    assert Clip(str(path)).seconds() == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.flac", "flac"),
        ("a.mp3", "libmp3lame"),
        ("a.m4a", "aac"),
        ("a.opus", "libopus"),
        ("a.webm", "libopus"),
    ],
)
def test_a_segment_is_that_stretch_of_the_whole_file(tmp_path, name, codec):
    times = np.arange(8 * 48000)[:, None] / 48000
    sweep = 0.5 * np.sin(2 * np.pi * 5 * times**2)
    path = str(encode(tmp_path / name, sweep, 48000, codec))
    whole = Clip(path).load(48000)
    for offset in (0.25, 5.125):
        segment = Clip(path, offset, 1.5).load(48000)
        start = round(offset * 48000)
        # WebM counts time in milliseconds.
        tolerance = 0.2 if name == "a.webm" else 0.02
        assert np.abs(segment - whole[start : start + 72000]).max() < tolerance
    assert len(Clip(path, 6.0).load(48000)) == pytest.approx(len(whole) - 6 * 48000, abs=48)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.aac", "aac")])
def test_an_index_finds_the_same_samples_as_reading_from_the_start(
    tmp_path, monkeypatch, name, codec
):
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, (70 * 8000, 1))
    path = str(encode(tmp_path / name, noise, 8000, codec))
    segments = [Clip(path, offset, 2.0) for offset in (60.5, 63.123, 68.1)]
    looked_up = audio._index_of.cache_info().hits
    indexed = [segment.load(8000) for segment in segments]
    assert audio._index_of.cache_info().hits == looked_up + 2
    monkeypatch.setattr(audio, "_NEAR_SECONDS", 100)
    for segment, samples in zip(segments, indexed, strict=True):
        assert samples == pytest.approx(segment.load(8000), abs=1e-4)


def test_a_stream_without_a_header_has_its_true_length(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (5 * 16000, 1))
    path = encode(tmp_path / "a.aac", np.concatenate([0 * noise, noise]), 16000, "aac")
    assert Clip(str(path)).seconds() == pytest.approx(len(Clip(str(path)).load()) / 16000)


def test_a_padded_mp3_is_fine_and_a_cut_off_one_is_not(write, tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (5 * 16000, 1))
    data = encode(tmp_path / "a.mp3", noise, 16000, "libmp3lame").read_bytes()
    assert len(Clip(str(write("b.mp3", data + bytes(700)))).load()) == pytest.approx(
        80000, abs=1200
    )
    assert reason_of(Clip(str(write("c.mp3", data[: len(data) // 2]))).load) == audio_errors.CORRUPT


def test_a_long_file_is_never_held_at_its_own_rate(tmp_path):
    path = tmp_path / "long.wav"
    soundfile.write(path, np.zeros((120 * 48000, 2), np.int16), 48000)
    as_floats = 120 * 48000 * 2 * 4
    for clip, share in ((Clip(str(path)), 0.5), (Clip(str(path), 100.0, 1.0), 0.05)):
        tracemalloc.start()
        clip.load()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < share * as_floats


def test_unusable_files_have_a_reason_and_are_named(write, tone, tmp_path):
    soundfile.write(tmp_path / "nan.wav", [0.0, np.nan], 16000, subtype="FLOAT")
    wav, flac = (tone(name, 4).read_bytes() for name in ("a.wav", "a.flac"))
    faults = {
        tmp_path / "absent.wav": audio_errors.MISSING,
        tmp_path: audio_errors.MISSING,
        write("nothing.wav", b""): audio_errors.EMPTY,
        tone("header.wav", 0): audio_errors.EMPTY,
        write("page.mp3", "<html>Not found</html>"): audio_errors.CORRUPT,
        write("list.wav", "ffconcat version 1.0\nfile a.wav\n"): audio_errors.CORRUPT,
        write("cut.wav", wav[: len(wav) // 2]): audio_errors.CORRUPT,
        write("cut.flac", flac[: len(flac) // 2]): audio_errors.CORRUPT,
        tmp_path / "nan.wav": audio_errors.NOT_FINITE,
    }
    for path, reason in faults.items():
        with pytest.raises(AudioError, match=path.name) as error:
            Clip(str(path)).load()
        assert pickle.loads(pickle.dumps(error.value)).reason == reason, path.name
    assert reason_of(Clip(None).load) == audio_errors.MISSING
    assert reason_of(Clip(str(tmp_path / "absent.wav")).fingerprint) == audio_errors.MISSING
    assert reason_of(Clip(str(tmp_path / "a.wav"), channel=1).load) == audio_errors.NO_CHANNEL


def test_a_declared_duration_may_be_a_little_off_but_not_seconds(tone):
    path = str(tone("a.wav", 4))
    for duration in (3.98, 4.02):
        assert len(Clip(path, duration=duration).load()) == 64000
    assert len(Clip(path, 3.0, 1.02).load()) == 16000
    for offset, duration in ((None, 1.0), (None, 7.0), (3.0, 4.0), (5.0, 0.5), (5.0, None)):
        assert reason_of(Clip(path, offset, duration).load) == audio_errors.WRONG_DURATION


def test_an_overlong_clip_is_refused_but_its_segments_are_not(tone, monkeypatch):
    monkeypatch.setattr(limits, "CLIP_SECONDS", 2)
    path = str(tone("a.wav", 3))
    assert reason_of(Clip(path).load) == audio_errors.TOO_LONG
    assert len(Clip(path, 1.0, 1.0).load()) == 16000


def test_a_fingerprint_follows_the_sound_and_not_the_name(tone):
    one, copy = (str(tone(name, pitches=(440, 550))) for name in ("a.wav", "b.wav"))
    first = Clip(one, id="x").fingerprint()
    assert first == Clip(copy, id="y").fingerprint()
    hashed = audio._hash_of_file.cache_info().misses
    others = [Clip(one, 0.0, 0.5), Clip(one, 0.5, 0.5), Clip(one, channel=0)]
    assert len({first, *(clip.fingerprint() for clip in others)}) == 4
    assert audio._hash_of_file.cache_info().misses == hashed
    tone("a.wav", 2)
    assert Clip(one).fingerprint() != first


@pytest.fixture
def command(tone, tmp_path):
    """Prints a WAV file, and leaves the file `ran` behind."""
    code = f"import sys; sys.stdout.buffer.write(open({str(tone('a.wav'))!r}, 'rb').read())"
    code += f"; open({str(tmp_path / 'ran')!r}, 'w')"
    return shlex.join([sys.executable, "-c", code]) + " |"


def test_a_wav_scp_command_runs_only_when_allowed_and_needed(write, command, tmp_path):
    folder = write("d/wav.scp", f"a {command}\nb exit 3 |\n").parent
    allowed = clips(fairhear.read(folder, allow_commands=True))
    with pytest.raises(InputError, match="--allow-commands"):
        clips(fairhear.read(folder))
    assert not (tmp_path / "ran").exists()
    assert pitch(allowed[0].load()) == 440
    assert reason_of(allowed[1].load) == audio_errors.COMMAND_FAILED


def test_a_table_cannot_bring_a_command(write, command, tmp_path):
    table = pl.DataFrame({"id": ["a"], "audio": command, COMMAND: True})
    table.write_parquet(tmp_path / "t.parquet")
    table.write_ndjson(tmp_path / "t.jsonl")
    for source in (table, tmp_path / "t.parquet", tmp_path / "t.jsonl"):
        with pytest.raises(InputError, match="never run"):
            clips(fairhear.read(source, allow_commands=True))
        with pytest.raises(InputError, match="never run"):
            fairhear.convert(source, out=tmp_path / "d", allow_commands=True)
    write("d/wav.scp", f"a {command}\n")
    write(f"d/utt2{COMMAND}", "a true\n")
    with pytest.raises(InputError, match="--allow-commands"):
        clips(fairhear.read(tmp_path / "d"))
    assert not (tmp_path / "ran").exists()


def test_clips_need_an_audio_column():
    with pytest.raises(InputError, match="no audio"):
        clips(fairhear.read(pl.DataFrame({"text": ["x"]})))


@pytest.mark.parametrize("riff", [0, 36, 0xFFFFFFFF])
@pytest.mark.parametrize("data", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_file_written_to_a_pipe_is_read_to_its_end(write, tone, riff, data):
    path = tone("a.wav", 3, pitches=(333,))
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = (size.to_bytes(4, "little") for size in (riff, data))
    streamed = str(write("b.wav", bytes(content)))
    assert Clip(streamed).seconds() == 3
    for times in ((), (2.0, 0.5)):
        assert np.array_equal(Clip(streamed, *times).load(), Clip(str(path), *times).load())


@pytest.mark.parametrize("subtype", ["ULAW", "FLOAT", "PCM_24"])
def test_a_cut_off_wav_file_of_any_encoding_is_refused(write, tone, subtype):
    content = tone("a.wav", 2, subtype=subtype).read_bytes()
    assert reason_of(Clip(str(write("b.wav", content[:9000]))).load) == audio_errors.CORRUPT
