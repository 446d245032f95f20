import pytest
from hypothesis import settings

# The same examples on every run. For a longer search: --hypothesis-profile thorough
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("thorough", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRHEAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
