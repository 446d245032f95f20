"""Hugging Face data sets, in memory and saved."""

import datasets
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError


@pytest.fixture
def dataset():
    columns = {
        "id": ["a", "b", "c"],
        "sentence": ["go up", "stop", "left"],
        "whisper": ["go op", "stop", "lift"],
        "accent": [1, 0, -1],
    }
    names = datasets.ClassLabel(names=["Irish", "Indian"])
    return datasets.Dataset.from_dict(columns).cast_column("accent", names)


def test_a_data_set_is_its_selected_rows_with_class_names(dataset, tmp_path):
    chosen = dataset.select([2, 0])
    chosen.save_to_disk(tmp_path / "saved", num_shards=2)
    splits = datasets.DatasetDict(test=chosen)
    splits.save_to_disk(tmp_path / "splits")
    others = (chosen.with_format("numpy"), chosen.to_iterable_dataset(), splits)
    for source in (chosen, *others, tmp_path / "saved", tmp_path / "splits"):
        rows = fairhear.read(source).select("id", "text", "accent").rows()
        assert rows == [("c", "left", None), ("a", "go up", "Indian")]


def test_splits_are_never_merged(dataset, tmp_path):
    splits = datasets.DatasetDict(train=dataset, test=dataset)
    splits.save_to_disk(tmp_path / "splits")
    for source in (splits, tmp_path / "splits"):
        with pytest.raises(InputError, match="the splits train, test"):
            fairhear.read(source)


def test_a_column_is_a_system_only_in_its_own_data_set(dataset):
    table = load_corpus(dataset, hyp=dataset["whisper"]).table
    assert table["hypothesis"].to_list() == ["go op", "stop", "lift"]
    with pytest.raises(InputError, match="never matched by position"):
        load_corpus(dataset, hyp=dataset.select([2, 1, 0])["whisper"])


def test_a_damaged_shard_is_named(dataset, tmp_path):
    dataset.save_to_disk(tmp_path / "saved")
    next((tmp_path / "saved").glob("*.arrow")).write_bytes(b"cut off")
    with pytest.raises(InputError, match="cannot be read as a data set"):
        fairhear.read(tmp_path / "saved")
