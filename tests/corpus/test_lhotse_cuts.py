"""Cuts that Lhotse itself made from overlapping speech."""

import pytest

import fairhear

# Partly overlapping, nested, simultaneous, and alone.
TURNS = [(0.1003, 2.0), (1.5001, 2.0), (2.5, 0.5), (4.0, 0.7), (4.0, 0.7), (5.0, 0.9)]
WAYS = {
    "trimmed": lambda cuts: cuts.trim_to_supervisions(),
    "apart": lambda cuts: cuts.trim_to_supervisions(keep_overlapping=False),
    "with context": lambda cuts: cuts.trim_to_supervisions(min_duration=3),
    "with all context": lambda cuts: cuts.trim_to_supervisions(min_duration=30),
    "windows": lambda cuts: cuts.cut_into_windows(2, hop=1),
    "whole": lambda cuts: cuts,
}


@pytest.fixture
def cuts(tone):
    import lhotse

    recording = lhotse.Recording.from_file(tone("talk.wav", 6))
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(f"u{n}", "talk", *turn, text=f"word{n}", speaker=f"s{n % 2}")
        for n, turn in enumerate(TURNS)
    )
    return lhotse.CutSet.from_manifests(lhotse.RecordingSet([recording]), supervisions)


@pytest.mark.parametrize("way", WAYS)
def test_each_supervision_counts_once_in_any_order(cuts, tmp_path, way):
    made = WAYS[way](cuts).to_eager()
    for order in (list, reversed):
        type(cuts).from_cuts(order(list(made))).to_file(tmp_path / "cuts.jsonl")
        table = fairhear.read(tmp_path / "cuts.jsonl").drop_nulls("text").sort("id")
        assert table["id"].to_list() == [f"u{n}" for n in range(len(TURNS))]
        for found, turn in zip(table.select("offset", "duration").rows(), TURNS, strict=True):
            assert found == pytest.approx(turn, abs=1e-3)


@pytest.mark.parametrize("way", ["trimmed", "apart", "whole"])
def test_repeated_cuts_count_again(cuts, tmp_path, way):
    WAYS[way](cuts).to_eager().repeat(3).to_file(tmp_path / "cuts.jsonl")
    counts = fairhear.read(tmp_path / "cuts.jsonl")["text"].value_counts()
    assert counts["count"].to_list() == [3] * len(TURNS)


def test_a_supervision_keeps_the_id_of_its_own_cut(cuts, tmp_path):
    made = cuts.trim_to_supervisions().to_eager()
    made.to_file(tmp_path / "cuts.jsonl")
    table = fairhear.read(tmp_path / "cuts.jsonl").sort("id")
    assert table["cut_id"].to_list()[:3] == [cut.id for cut in made][:3]
