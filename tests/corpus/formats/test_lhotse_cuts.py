"""Cuts that Lhotse itself made from overlapping speech."""

import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips
from fairhear.corpus.overlap.copies import originals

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


def _noisy(cuts):
    from lhotse import CutSet, MonoCut

    noise = MonoCut("hum", 0, 3, 0, recording=next(iter(cuts)).recording)
    return CutSet.from_cuts(cut.mix(noise, snr=10) for cut in cuts)


CHANGES = {
    "Speed": lambda cuts: cuts.perturb_speed(1.1),
    "Volume": lambda cuts: cuts.perturb_volume(0.5),
    "MixedCut": _noisy,
    "is a MixedCut": lambda cuts: _noisy(cuts).perturb_speed(0.9).pad(duration=9),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_cuts_are_copies_whose_audio_is_refused_by_name(cuts, tmp_path, change):
    plain = cuts.trim_to_supervisions().to_eager()
    (plain + CHANGES[change](plain)).to_file(tmp_path / "cuts.jsonl")
    table = fairhear.read(tmp_path / "cuts.jsonl")
    assert table["text"].value_counts()["count"].to_list() == [2] * len(TURNS)
    assert sorted(originals(table)) == sorted(2 * [f"u{n}" for n in range(len(TURNS))])
    assert table["audio"].null_count() == len(TURNS)
    for name in ("t.csv", "t.parquet", "t.jsonl"):
        with pytest.raises(InputError, match=f"Only Lhotse.*{change}"):
            clips(fairhear.read(fairhear.convert(table, out=tmp_path / name).out))
    assert len(clips(fairhear.read(table, where="needs_lhotse IS NULL"))) == len(TURNS)


@pytest.mark.parametrize("to", ["kaldi", "nemo", "lhotse", "audiofolder"])
def test_no_manifest_is_written_with_the_unchanged_audio(cuts, tmp_path, to):
    cuts.perturb_speed(0.9).to_file(tmp_path / "cuts.jsonl")
    with pytest.raises(InputError, match=r"Only Lhotse.*talk_sp0\.9 has the transform Speed"):
        fairhear.convert(tmp_path / "cuts.jsonl", out=tmp_path / "out", to=to)
    assert not (tmp_path / "out").exists()


def test_a_mix_without_words_is_one_row(cuts, tmp_path):
    cuts.drop_supervisions().pad(duration=8).to_file(tmp_path / "cuts.jsonl")
    assert fairhear.read(tmp_path / "cuts.jsonl")["duration"].to_list() == [8]


def test_an_audit_counts_speed_perturbed_cuts_as_their_originals(tone, tmp_path):
    from lhotse import CutSet, MonoCut, Recording, SupervisionSegment
    from lhotse.utils import fastcopy

    sound, made = Recording.from_file(tone("a.wav")), []
    for n in range(48):
        person = n // 2
        said = SupervisionSegment(f"u{n}", f"r{n}", 0, 1, text="a b c d", speaker=f"s{person}")
        said.gender = "fm"[person % 2]
        said.custom = {"hypothesis": "a b c d"[: 7 - 2 * (person % 2 + (person % 3 == 0))]}
        made.append(MonoCut(f"c{n}", 0, 1, 0, [said], recording=fastcopy(sound, id=f"r{n}")))
    plain = CutSet.from_cuts(made)
    plain.to_file(tmp_path / "plain.jsonl")
    (plain + plain.perturb_speed(0.9) + plain.perturb_speed(1.1)).to_file(tmp_path / "all.jsonl")
    alone = fairhear.read(tmp_path / "plain.jsonl").with_columns(audio=pl.lit(None, pl.String))
    once, thrice = (fairhear.audit(each, by=["gender"]) for each in (alone, tmp_path / "all.jsonl"))
    for key in ("name", "speakers", "verdict", "p_value", "gap_interval"):
        expected = once.to_dict()["cohorts"][0][key]
        assert thrice.to_dict()["cohorts"][0][key] == pytest.approx(expected), key


def test_cuts_in_memory_or_in_shar_shards(cuts, tmp_path):
    apart = WAYS["apart"](cuts).to_eager()
    apart.to_shar(tmp_path, fields={"recording": "wav"}, shard_size=2)
    for source in (apart, tmp_path):
        assert sorted(fairhear.read(source)["text"]) == [f"word{n}" for n in range(len(TURNS))]


def test_output_for_a_whole_cut_is_shared_among_its_supervisions(cuts):
    import lhotse

    whole = next(iter(cuts))
    first, *_, last = sorted(WAYS["apart"](cuts), key=lambda cut: cut.start)
    joined = last.pad(duration=2).append(first)
    for cut, said in ((whole, range(6)), (joined, (5, 0))):
        hyp = {cut.id: " ".join(f"word{n}" for n in said)}
        table = load_corpus(lhotse.CutSet([cut]), hyp=hyp).table
        assert table["hypothesis"].to_list() == [f"word{n}" for n in said]
