import os

import pytest
from hypothesis import settings

# Idle threads of OpenMP (torch, Numba) and OpenBLAS spin by default, and so starve the other test
# process. Here they sleep. Their number stays, so that parallel work is still tested as such.
# These are read when the libraries load, which is after this file.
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
