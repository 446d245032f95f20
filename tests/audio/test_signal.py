import numpy as np
import pytest

from fairhear.audio.acoustics import TRAITS, traits_of
from fairhear.audio.signal import leading_speech, windows


def syllables(pitch=200, per_second=4, amplitude=0.1, noise=1e-4):
    """Three seconds of a pulsing tone with overtones, between two seconds of quiet."""
    time = np.arange(24000) / 8000
    tone = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in (1, 2, 3))
    samples = np.pad(amplitude * tone * np.abs(np.sin(np.pi * per_second * time)), 8000)
    return (samples + np.random.default_rng(0).normal(0, noise, 40000)).astype(np.float32)


def traits(samples):
    return dict(zip(TRAITS, traits_of(samples), strict=True))


@pytest.mark.parametrize(("pitch", "per_second"), [(95, 3), (210, 4), (390, 6)])
def test_planted_pitch_and_pace_come_back(pitch, per_second):
    measured = traits(syllables(pitch, per_second))
    assert measured["pitch"] == pytest.approx(pitch, rel=0.02)
    assert measured["speaking rate"] == pytest.approx(per_second, rel=0.05)
    assert measured["rhythm"] < 8


def test_planted_loudness_noise_and_pauses_come_back():
    plain, louder = traits(syllables(noise=1e-3)), traits(syllables(amplitude=0.2, noise=2e-4))
    assert louder["loudness"] - plain["loudness"] == pytest.approx(6, abs=0.6)
    assert louder["signal to noise"] - plain["signal to noise"] == pytest.approx(20, abs=1)
    twice = traits(np.tile(syllables(), 2))
    assert (plain["pauses"], twice["pauses"]) == (0, pytest.approx(25, abs=1))
    assert twice["rhythm"] > plain["rhythm"] + 8


@pytest.mark.parametrize("length", [1, 100, 8000])
def test_silence_has_no_pitch(length):
    assert np.isnan(traits(np.zeros(length, np.float32))["pitch"])


def test_windows_cover_a_long_clip_and_are_cut_in_its_pauses():
    samples = np.random.default_rng(0).normal(0, 0.1, 8000 * 70).astype(np.float32)
    for second in (23, 49):
        samples[8000 * second : 8000 * second + 2400] = 0
    pieces = windows(samples, 8000)
    assert [round(piece.stop / 8000 - 0.1) for piece in pieces] == [23, 49, 70]
    assert np.array_equal(np.concatenate([samples[piece] for piece in pieces]), samples)


def test_the_lead_starts_where_speech_does():
    lead = leading_speech(syllables(), 8000, 0.5)
    assert len(lead) == 4000
    assert lead[:800].std() > 0.02
