import numpy as np
import pytest
import soundfile


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file under the test's folder, and return its path."""

    def write_file(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file


@pytest.fixture
def tone(tmp_path):
    """Write a sine wave for each pitch, a channel each, and return the file's path."""

    def write_tone(name, seconds=1.0, rate=16000, pitches=(440,), **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        times = np.arange(round(seconds * rate))[:, None] / rate
        soundfile.write(path, 0.5 * np.sin(2 * np.pi * times * pitches), rate, **options)
        return path

    return write_tone
