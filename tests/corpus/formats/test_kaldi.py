"""Kaldi's channels, and directories that its validator accepts."""

import re

import numpy as np
import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.audio.clips import Clip, clips


def validated(folder):
    """Each file's fields by key, after the checks of utils/validate_data_dir.sh."""
    files = {}
    for path in filter(lambda path: path.is_file(), folder.glob("[!.]*")):
        rows = [line.split(" ") for line in path.read_text().removesuffix("\n").split("\n")]
        assert [row[0] for row in rows] == sorted({row[0] for row in rows}), path.name
        files[path.name] = {key: fields for key, *fields in rows}
    utterances = list(files["utt2spk"])
    assert utterances == [id_ for ids in files["spk2utt"].values() for id_ in ids]
    for name in ("text", "segments", "utt2dur", "utt2lang", "utt2uniq", "utt2num_frames"):
        assert list(files.get(name, utterances)) == utterances, name
    assert all(float(seconds) > 0 for (seconds,) in files.get("utt2dur", {}).values())
    segments = files.get("segments", {}).values()
    assert all(float(end) > float(start) for _, start, end in segments)
    recordings = sorted({fields[0] for fields in segments}) or utterances
    assert list(files["wav.scp"]) == list(files.get("reco2file_and_channel", recordings))
    assert list(files["wav.scp"]) == recordings
    for words in files.get("text", {}).values():
        assert not re.search(r"\s|</?s>|#0\b", ",".join(words))
    return files


def test_whole_files_and_segments_make_one_valid_directory(tone, tmp_path):
    talk, short = str(tone("talk.wav", 3)), str(tone("short.wav", 1.5))
    rows = [
        ("part", talk, 0.5, 1.0, "one\u00a0two", "en"),
        ("rest", talk, 2.0, None, "<s> three </s>", None),
        ("whole", short, None, None, "", None),
        ("rounded", short, None, 1.0, "four", None),
        ("unheard", short, None, None, None, "en"),
        ("lost", str(tmp_path / "lost.wav"), None, None, "five", None),
        ("instant", talk, 1.0, 0.0, "six", None),
        ("no-audio", None, None, 1.0, "seven", None),
    ]
    table = pl.DataFrame(rows, ["id", "audio", "offset", "duration", "text", "lang"], orient="row")
    result = fairhear.convert(table, out=tmp_path / "d")
    files = validated(result.out)
    ends = {id_: float(fields[2]) for id_, fields in files["segments"].items()}
    assert ends == {"part": 1.5, "rest": 3, "whole": 1.5, "rounded": 1.5}
    assert "text" not in validated(result.out / "untranscribed")
    assert sorted(result.ledger.rows["id"]) == ["instant", "lost", "no-audio"]
    assert fairhear.read(result.out).select("id", "text", "lang").rows() == [
        ("part", "one two", "en"),
        ("rest", "three", None),
        ("rounded", "four", None),
        ("whole", "", None),
        ("unheard", None, "en"),
    ]


def test_durations_of_some_whole_files_are_kept_out_of_utt2dur(tone, tmp_path):
    table = pl.DataFrame({"id": ["a", "b"], "audio": str(tone("a.wav")), "duration": [1.0, None]})
    folder = fairhear.convert(table, out=tmp_path / "d").out
    assert "utt2dur" not in validated(folder)
    assert fairhear.read(folder)["duration"].to_list() == [1, None]


@pytest.mark.parametrize("extra", [{}, {"segments": "a a 0 1\n"}, {"utt2channel": "a phone\n"}])
def test_stereo_in_wav_scp_is_its_first_channel_in_any_later_format(write, tone, tmp_path, extra):
    path = tone("a.wav", pitches=(200, 700))
    for name, content in (extra | {"wav.scp": f"a {path}\n"}).items():
        folder = write(f"d/{name}", content).parent
    copies = [fairhear.convert(folder, out=tmp_path / name).out for name in ("e", "m.json")]
    for corpus in (folder, *copies):
        (clip,) = clips(fairhear.read(corpus))
        assert np.array_equal(clip.load(), Clip(str(path), channel=0).load())


def test_a_mix_of_channels_stays_a_mix(tone, tmp_path):
    table = pl.DataFrame({"id": ["a"], "audio": str(tone("a.wav", pitches=(200, 700)))})
    result = fairhear.convert(table, out=tmp_path / "d")
    assert "take the first channel" in result.notes[-1]
    assert np.array_equal(clips(fairhear.read(result.out))[0].load(), clips(table)[0].load())


def test_reco2file_and_channel_joins_a_ctm_and_is_written_back(write, tone, tmp_path):
    write("d/wav.scp", f"near {tone('near.wav', 4)}\nfar {tone('far.wav', 4)}\n")
    write("d/segments", "u1 near 0 2\nu2 far 1 3\nu3 near 2 4\n")
    write("d/text", "u1 x\nu2 y\nu3 z\n")
    folder = write("d/reco2file_and_channel", "far call B\nnear call A\n").parent
    words = write("h.ctm", "call A 1 .2 x\ncall B 1.5 .2 y\ncall A 3 .2 z\n")
    copy = fairhear.convert(folder, out=tmp_path / "e").out
    assert validated(copy)["reco2file_and_channel"] == {"far": ["call", "B"], "near": ["call", "A"]}
    for corpus in (folder, copy):
        table = load_corpus(corpus, hyp=words).table
        assert table["hypothesis"].to_list() == ["x", "y", "z"]
        assert [len(clip.load()) for clip in clips(table)] == [32000] * 3
    write("d/reco2file_and_channel", "far call B\nnear call\n")
    with pytest.raises(InputError, match="reco2file_and_channel, line 2"):
        fairhear.read(folder)


def test_reco2file_and_channel_without_segments_goes_by_utterance(write):
    write("d/text", "u1 x\nu2 y\n")
    folder = write("d/reco2file_and_channel", "u1 call A\nu2 call B\n").parent
    table = load_corpus(folder, hyp=write("h.ctm", "call B 0 1 y\ncall A 0 1 x\n")).table
    assert table["hypothesis"].to_list() == ["x", "y"]
