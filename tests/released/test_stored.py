"""Files that the release wrote open whole, and give the answers that they gave it."""

import json
from pathlib import Path

import polars as pl
import pytest
from released import calls, frozen

ANSWERS = frozen.read("answers.json")


@pytest.fixture(autouse=True)
def _among_the_stored_files(tmp_path, monkeypatch):
    frozen.work_in("stored.zip", tmp_path, monkeypatch)


def read_json(path):
    return json.loads(Path(path).read_bytes())


def test_there_is_a_cohort_file_of_each_kind():
    kinds = {read_json(file)["kind"] for file in ANSWERS["labels"]}
    assert kinds == {"sql", "label", "zip", "voices", "classifier"}


@pytest.mark.parametrize("file", ANSWERS["labels"])
def test_a_cohort_file_labels_the_same_rows(file):
    assert {"0", "1"} <= set(ANSWERS["labels"][file])
    assert calls.labels(file) == ANSWERS["labels"][file]


def test_a_cohort_file_still_knows_the_speakers_it_was_found_on():
    assert calls.held_out() == ANSWERS["held_out"]


def test_a_values_folder_selects_the_same_rows():
    assert calls.selected() == ANSWERS["selected"]


@pytest.mark.parametrize("model", ["tuned", "rnnt"])
def test_a_trained_model_transcribes_with_its_cohort_input(model):
    # The young swap two letters, so the sound alone cannot give these.
    assert ANSWERS["transcripts"][model] == pl.read_csv("tones.csv")["text"].to_list()
    assert calls.transcripts(model) == ANSWERS["transcripts"][model]


def test_a_checkpoint_resumes_from_its_update():
    result, stored = calls.CALLS["train"]("unfinished").to_dict(), ANSWERS["checkpoint"]
    at = stored["at"]
    assert result["resumed_at"] == at
    assert result["losses"][:at] == stored["losses"][:at]
    # Loosely, since processors round differently. Without the stored weights they are far off.
    assert result["losses"][at:] == pytest.approx(stored["losses"][at:], rel=0.05)
    assert not Path("unfinished/.unfinished").exists()


def test_a_study_file_trains_its_arms_on_the_same_data():
    found = calls.training_data(calls.CALLS["study"]("study"))
    assert found == {arm: pytest.approx(data) for arm, data in ANSWERS["study"].items()}


@pytest.mark.parametrize(
    ("command", "folder"), [("audit", "audit"), ("value", "values"), ("train", "tuned")]
)
def test_new_results_replace_those_of_the_release(command, folder):
    before = read_json(f"{folder}/result.json")
    result = calls.CALLS[command](folder)
    assert before != read_json(f"{folder}/result.json") == json.loads(json.dumps(result.to_dict()))
