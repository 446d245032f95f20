import polars as pl
import pytest

import fairhear
from fairhear import InputError
from fairhear.corpus.overlap.leakage import shares_clip, shares_speaker


def rows(**columns):
    return fairhear.read(pl.DataFrame(columns, strict=False))


@pytest.fixture
def clips(tmp_path):
    """Files of one size, of which `a` and `b` differ only in their last byte."""
    folder = tmp_path / "clips"
    folder.mkdir()
    for name, last in (("a", b"1"), ("b", b"2"), ("twin", b"1")):
        (folder / f"{name}.wav").write_bytes(bytes(20_000) + last)
    (folder / "link.wav").symlink_to(folder / "a.wav")
    return folder


@pytest.mark.parametrize("name", ["a", "link", "twin"])
def test_a_test_clip_is_found_under_any_name(clips, name):
    for role, files in (("train", [name, "b"]), ("test", ["a"])):
        (clips.parent / role).mkdir()
        lines = [f"../clips/{file}.wav,{role},hello,2,7\n" for file in files]
        (clips.parent / role / "m.csv").write_text(
            "path,speaker,text,duration,age\n" + "".join(lines)
        )
    train, test = (clips.parent / role / "m.csv" for role in ("train", "test"))
    with pytest.raises(InputError, match=f"share 1 clip: ../clips/{name}.wav"):
        fairhear.rebalance(train, cohort="age=7", hours=0.001, test=test)


def test_bytes_in_a_table_match_a_file_and_absent_files_match_by_path(clips):
    held = rows(id=["x"], audio=[{"path": "x.wav", "bytes": (clips / "a.wav").read_bytes()}])
    ours = rows(audio=[f"{clips}/{name}.wav" for name in ("a", "b", "../gone")])
    assert list(shares_clip(ours, held)) == [True, False, False]
    assert list(shares_clip(ours, rows(audio=[f"{clips.parent}/gone.wav"]))) == [False, False, True]


def test_segments_are_shared_where_they_overlap(clips):
    def segments(*spans):
        offset, duration, channel = zip(*spans, strict=True)
        audio = [str(clips / "a.wav")] * len(spans)
        ids = [f"u{n}" for n in range(len(spans))]
        return rows(id=ids, audio=audio, offset=offset, duration=duration, channel=channel)

    test = segments((10, 10, 0), (11, 1, 0))
    shared = segments((8, 4, 0), (15, 0.1, 0), (0, 60, None), (None, 3, 0), (19, None, 0))
    apart = segments((0, 10.1, 0), (20, 5, 0), (12, 4, 1))
    assert shares_clip(shared, test).all()
    assert not shares_clip(apart, test).any()
    assert shares_clip(test, shared).all()


@pytest.mark.parametrize(
    "copy",
    [
        {"id": ["sp0.9-take"]},
        {"id": ["take_sp1.1"]},
        {"id": ["take-copy2"]},
        {"id": ["other"], "uniq": ["take"]},
        {"id": ["fast/take_sp1.1.wav"]},
    ],
)
def test_a_copy_is_its_original(clips, copy):
    ours = rows(**copy, audio=[str(clips / "b.wav")], text=["Hello."])
    test = rows(id=["take"], audio=[str(clips / "a.wav")], text=["hello"])
    assert shares_clip(ours, test).all()
    assert shares_clip(test, ours).all()


def test_equal_ids_are_not_enough(clips):
    ours = rows(id=["take", "take-copy1"], audio=[str(clips / "b.wav")] * 2)
    assert not shares_clip(ours, rows(id=["take"], audio=[str(clips / "a.wav")])).any()
    assert not shares_clip(rows(text=["yes"]), rows(text=["yes"])).any()
    assert not shares_clip(rows(id=["u"], text=["yes"]), rows(id=["u"], text=["no"])).any()
    assert shares_clip(rows(id=["u"], text=["yes"]), rows(id=["u"], text=["yes"])).all()


def test_speakers_match_however_they_are_spelled():
    ours = rows(speaker=["0001", "2.0", "ANNA", "sp0.9-bo", "10", None], text=["x"] * 6)
    theirs = rows(id=list("abcde"), speaker=["1", "2", "anna", "bo", "6"])
    assert list(shares_speaker(ours, theirs)) == [True] * 4 + [False] * 2


def test_people_named_after_row_numbers_are_not_shared():
    table = fairhear.read(pl.DataFrame({"id": ["1", "a"], "text": "x"}), column={"speaker": "id"})
    assert list(shares_speaker(table, table)) == [False, True]


def test_value_refuses_a_speaker_under_two_spellings():
    ours, theirs = (rows(id=[f"u{who}"], speaker=[who], text=["x"]) for who in ("0001", "1"))
    with pytest.raises(InputError, match="share 1 speaker under other spellings"):
        fairhear.value(ours, validation=theirs)
