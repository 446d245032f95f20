"""Naming and loading several systems, and metadata by recording."""

import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.cohorts.units import RECORDING, Units
from fairhear.corpus.options import Reading
from fairhear.corpus.systems import load_systems
from fairhear.scoring.normalize import get_normalizer
from fairhear.scoring.turns import TurnCutter

WIDE = pl.DataFrame(
    {
        "id": ["a", "b"],
        "text": ["open the door", "call the bank"],
        "text_normalized": ["open the door", "call the bank"],
        "accent": ["the north", "the north"],
        "comment": ["noisy street outside", "speaks very fast"],
        "whisper": ["open a door", "call the bank"],
        "Vendor B": ["open the drawer", "fall the bank"],
    }
)
HEARD = {name: WIDE[name].to_list() for name in ("whisper", "Vendor B")}


def systems(corpus, hyp, **reading):
    cut = TurnCutter(get_normalizer("default", "en"))
    return load_systems(corpus, Reading(**reading), hyp, missing="error", cut=cut)


def heard(*arguments, **reading):
    loaded = systems(*arguments, **reading)
    return {name: each.table["hypothesis"].to_list() for name, each in loaded.items()}


def test_names_come_from_the_user_or_the_path(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for folder in ("old", "lr=0.1"):
        write(f"{folder}/a.txt", folder)
    found = heard(WIDE[:1], ["old", "lr=0.1", "new=lr=0.1", "own=whisper"])
    assert found == {
        "old": ["old"],
        "lr=0.1": ["lr=0.1"],
        "new": ["lr=0.1"],
        "own": ["open a door"],
    }
    assert load_corpus(WIDE[:1], hyp="new=old").table["hypothesis"].to_list() == ["old"]
    with pytest.raises(InputError, match="Two systems are named x"):
        systems(WIDE, ["x=old", "x=lr=0.1"])
    with pytest.raises(InputError, match="nowhere: there is no such file"):
        systems(WIDE[:1], ["old", "x=nowhere"])


def test_a_column_for_each_system(write):
    assert heard(WIDE, None) == HEARD
    assert heard(WIDE.drop("id"), ["whisper", "Vendor B"]) == HEARD
    assert heard(WIDE["id", "text"], WIDE.reverse()) == HEARD
    assert heard(WIDE["id", "text"], [write("h.csv", WIDE.drop("text").write_csv())]) == HEARD
    chosen = ["hypothesis=whisper", "hypothesis=comment"]
    assert list(heard(WIDE, None, column=chosen)) == ["whisper", "comment"]
    assert list(heard(WIDE["id", "text"], [WIDE], column=chosen)) == ["whisper", "comment"]


def test_one_systems_column_and_confidence_are_not_anothers():
    corpus = WIDE.rename({"whisper": "hyp"}).with_columns(confidence=0.5)
    loaded = systems(corpus, ["hyp", "Vendor B", {"a": "x", "b": "y"}])
    shared = ["text_normalized", "accent", "comment"]
    assert [each.table.columns[4:] for each in loaded.values()] == [
        ["confidence", *shared],
        shared,
        shared,
    ]


def test_the_reference_is_read_once(write):
    file = write("r.csv", WIDE.write_csv())
    loaded = systems(file, [{"a": "x", "b": "y"}, "whisper", "Vendor B"], column="text=text")
    assert loaded["whisper"].files.count(file) == load_corpus(file).files.count(file)


@pytest.fixture
def calls(write):
    for call in range(1, 7):
        lines = "".join(f"word|{speaker}\n" for speaker in (0, 1, 2, 0))
        folder = write(f"r/10{call}.nlp", "token|speaker\n" + lines).parent
    return folder


SECTORS = "{},sector\n" + "".join(f"10{n},{'energy' if n < 4 else 'retail'}\n" for n in range(1, 7))


@pytest.mark.parametrize("key", ["file_id", "recording", "id", "filename"])
def test_a_label_joined_by_recording_is_counted_by_recordings(write, calls, key):
    table = fairhear.read(calls, speakers=write("calls.csv", SECTORS.format(key)))
    assert table["sector"].to_list() == ["energy"] * 12 + ["retail"] * 12
    energy = (table["sector"] == "energy").to_numpy()
    units = Units.of(table).between(energy, ~energy)
    assert [(unit.kind, unit.count) for unit in units] == [("speaker", 18), (RECORDING, 6)]


def test_numbered_speakers_are_described_by_recording_and_number(write, calls):
    people = write(
        "people.csv", "file_id,speaker_id,role\n101,0,host\n101,1,guest\n102,0,analyst\n"
    )
    corpus = load_corpus(calls, speakers=[write("calls.csv", SECTORS.format("file_id")), people])
    assert corpus.table["role"].head(6).to_list() == [
        "host",
        "guest",
        None,
        "host",
        "analyst",
        None,
    ]
    assert "sector" in corpus.table.columns
    assert any("lacks 15 of 18 speakers" in note for note in corpus.notes)
    with pytest.raises(InputError, match="No speaker in"):
        fairhear.read(calls, speakers=write("s.csv", "speaker,role\n0,host\n"))


def test_recordings_that_the_table_lacks_or_repeats(write, calls):
    corpus = load_corpus(calls, speakers=write("c.csv", "call_id,sector\n101,energy\n"))
    assert any("lacks 5 of 6 recordings" in note for note in corpus.notes)
    with pytest.raises(InputError, match="differing rows for 1 recording: 101"):
        fairhear.read(calls, speakers=write("c.csv", "call_id,sector\n101,a\n101,b\n"))
    with pytest.raises(InputError, match="none that names the corpus's recordings"):
        fairhear.read(calls, speakers=write("c.csv", "call_id,sector\n999,a\n"))
