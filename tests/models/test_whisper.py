import json
import shutil

import polars as pl
import pytest
import transformers
from support import SYNTHETIC
from tiny_models import save_whisper

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips

GENERATION = "generation_config.json"
OLDER = dict.fromkeys(("lang_to_id", "task_to_id", "is_multilingual", "no_timestamps_token_id"))
HINDI, TRANSCRIBE, PLAIN = 69, 153, 154
FORCED = {"forced_decoder_ids": [[1, HINDI], [2, TRANSCRIBE], [3, PLAIN]]}


@pytest.fixture(scope="module")
def table():
    return fairhear.read(SYNTHETIC / "synthetic.csv")[:1]


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    return save_whisper(tmp_path_factory.mktemp("whisper"), positions=30)


@pytest.fixture
def changed(stock, tmp_path):
    def change(file, settings):
        folder = shutil.copytree(stock, tmp_path / "changed")
        merged = json.loads((folder / file).read_text()) | settings
        (folder / file).write_text(json.dumps({k: v for k, v in merged.items() if v is not None}))
        return folder

    return change


def text(table, model, **options):
    return fairhear.transcribe(table, model=model, **options).table["hypothesis"][0]


@pytest.mark.parametrize("limit", [{}, {"max_length": 8}, {"max_new_tokens": 5}])
def test_the_text_is_as_long_as_the_decoder_allows(table, changed, limit):
    assert len(text(table, changed(GENERATION, limit)).split()) == 30 - 4


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        (GENERATION, {"language": "hindi"}),
        (GENERATION, {"language": "<|hi|>"}),
        (GENERATION, FORCED),
        (GENERATION, FORCED | OLDER),
        ("config.json", FORCED),
        ("tokenizer_config.json", {"language": "Hindi"}),
    ],
)
def test_a_fine_tune_speaks_its_own_language_unless_told(table, stock, changed, file, settings):
    english, hindi, tuned = (
        text(table, stock),
        text(table, stock, language="hi"),
        changed(file, settings),
    )
    assert english != hindi
    assert text(table, tuned) == hindi
    assert text(table, tuned, language="en") == english


def test_an_audit_runs_and_scores_a_fine_tune_in_its_own_language(table, stock, changed):
    rows = table.with_columns(text=pl.lit("a"))
    audit = fairhear.audit(rows, model=changed(GENERATION, {"language": "hindi"}), voices=False)
    assert audit.table["hypothesis"][0] == text(table, stock, language="hi")
    assert audit.settings["language"] == "hi"


def test_an_older_fine_tune_runs_as_in_the_pipeline(table, stock, changed):
    older = changed(GENERATION, OLDER)
    pipeline = transformers.pipeline("automatic-speech-recognition", str(older), device="cpu")
    options = {"num_beams": 1, "max_new_tokens": 29}
    expected = pipeline(clips(table)[0].load(), generate_kwargs=options)["text"]
    assert text(table, older) == expected.strip()
    assert text(table, older, language="hi-IN") == text(table, stock, language="hi")
    with pytest.raises(InputError, match="does not list the language 'xx'"):
        text(table, older, language="xx")
