"""Channels that cancel when they are averaged."""

import hashlib

import numpy as np
import pytest
import soundfile

from fairhear.audio.clips import Clip

ONE, OTHER, HISS = np.random.default_rng(0).normal(0, 0.1, (3, 64000)).astype(np.float32)
EARLY = np.arange(64000) < 32000


@pytest.fixture
def mixed(tmp_path):
    def mix(*channels):
        soundfile.write(tmp_path / "a.wav", np.stack(channels, 1), 16000, "FLOAT")
        return Clip(str(tmp_path / "a.wav")).load()

    return mix


def gain(samples, source):
    return abs(samples @ source / (source @ source))


@pytest.mark.parametrize(
    "channels",
    [
        (ONE, -ONE),
        (ONE, -0.9 * ONE),
        (-0.5 * ONE, ONE),
        (ONE + 0.3, 0.3 - ONE),
        (ONE + 0.3 * HISS, 0.3 * HISS - ONE),
        (ONE, np.where(EARLY, ONE, -ONE)),
        (ONE, -ONE, ONE, -ONE),
    ],
)
def test_the_sound_survives_an_inverted_channel(mixed, channels):
    samples = mixed(*channels)
    assert gain(samples, ONE) > 0.7
    assert abs(np.corrcoef(samples, ONE)[0, 1]) > 0.9


def test_a_second_speaker_survives_with_the_first(mixed):
    first, second = ONE * EARLY, OTHER * ~EARLY
    samples = mixed(first, 0.5 * second - 0.6 * first)
    assert (gain(samples, first), gain(samples, second)) == pytest.approx((0.8, 0.25), abs=0.01)


@pytest.mark.parametrize("right", [ONE, OTHER, 0 * ONE, OTHER - 0.1 * ONE])
def test_other_channels_are_averaged(mixed, right):
    np.testing.assert_allclose(mixed(ONE, right), (ONE + right) / 2, atol=1e-6)


def test_results_of_plain_averaging_are_not_found_but_those_of_mono_files_are(tone):
    def as_averaged(path):
        content = hashlib.sha256(path.read_bytes()).hexdigest()
        return hashlib.sha256(repr((content, None, None, None)).encode()).hexdigest()

    mono, stereo = tone("mono.wav"), tone("stereo.wav", pitches=(440, -440))
    assert Clip(str(stereo)).fingerprint() != as_averaged(stereo)
    assert {Clip(str(mono), channel=c).fingerprint() for c in (None, 0)} == {as_averaged(mono)}
