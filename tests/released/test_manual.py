"""The code blocks of the released manual run against today's code."""

from pathlib import Path

import pytest
from code_blocks import run_blocks
from released import frozen
from support import SYNTHETIC
from tiny_models import save_model

PAGES = frozen.read("manual.json")
WITHOUT_MODELS = ("agreement", "cache", "compare", "formats", "knn-shapley", "scoring")
# A folder goes before the hub, so these names mean a small untrained model.
MODELS = (
    "facebook/wav2vec2-base-960h",
    "openai/whisper-tiny",
    "openai/whisper-base",
    "openai/whisper-small",
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"), "Wav2Vec2ForCTC", num_hidden_layers=12)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=() if Path(page).stem in WITHOUT_MODELS else pytest.mark.slow)
        for page in PAGES
    ],
)
def test_the_released_examples_run(page, model, tmp_path, monkeypatch):
    frozen.work_in("manual.zip", tmp_path, monkeypatch)
    Path("audio").symlink_to(SYNTHETIC / "audio")
    for name in map(Path, MODELS):
        name.parent.mkdir(exist_ok=True)
        name.symlink_to(model)
    run_blocks(page, PAGES[page])
