import os
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

# Idle threads of OpenMP (torch, Numba) and OpenBLAS spin by default, and so starve the other test
# process. Here they sleep. Their number stays, so that parallel work is still tested as such.
# The libraries read these as they load, and the two processes inherit them from their parent.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# The same examples on every run. For a longer search: --hypothesis-profile thorough
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRHEAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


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

    import soundfile

    def write_tone(name, seconds=1.0, rate=16000, pitches=(440,), **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        times = np.arange(round(seconds * rate))[:, None] / rate
        soundfile.write(path, 0.5 * np.sin(2 * np.pi * times * pitches), rate, **options)
        return path

    return write_tone


@pytest.fixture(params=["oneDNN", "as on a GPU"])
def products(request, monkeypatch):
    """Without oneDNN, models take the padded and masked paths that a GPU takes."""
    if request.param != "oneDNN":
        monkeypatch.setattr("fairhear.models.dense.platform", SimpleNamespace(machine=str))
    return request.param
