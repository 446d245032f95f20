import numpy as np
import polars as pl
import pytest
from support import CORPORA, needs_corpora
from toy_frames import textgrid

from fairhear import InputError
from fairhear.models.aligners.alignment import NO_ALIGNMENT
from fairhear.models.aligners.files import AlignmentFiles
from fairhear.valuation.frames.lexicon import read_lexicon


def aligned(paths, **columns):
    table = pl.DataFrame({"speaker": columns["id"], **columns})
    return list(AlignmentFiles(paths, None).align(table))


def test_a_kaldi_ctm_loses_its_word_positions_and_gaps_are_silence(tmp_path):
    lines = "a 1 0.10 0.10 K_B", "a 1 0.20 0.10 AE_E", "a 1 0.50 0.10 sp", "a 1 0.60 0.10 T_S"
    (tmp_path / "phones.ctm").write_text("\r\n".join(lines), encoding="utf-8-sig")
    found, absent = aligned([tmp_path / "phones.ctm"], id=["a", "b"])
    labels = found.labels_at(np.arange(0.05, 0.8, 0.1))
    assert labels.tolist() == ["SIL", "K", "AE", "SIL", "SIL", "SIL", "T", "SIL"]
    assert absent.failure == NO_ALIGNMENT


def test_a_recordings_textgrid_is_cut_to_each_row_and_its_speaker(tmp_path):
    tiers = {"x - phones": "ABCD", "y - phones": "EFGH", "y - words": ["ef", "", "g", "h"]}
    (tmp_path / "talk.TextGrid").write_text(textgrid(tiers, 1.0), encoding="utf-16")
    rows = {"id": ["1", "2"], "speaker": ["x", "y"], "audio": ["talk.wav"] * 2}
    first, second = aligned([tmp_path], offset=[0.0, 2.0], duration=[2.0, 2.0], **rows)
    middles = np.array([0.5, 1.5])
    assert [*first.labels_at(middles), *second.labels_at(middles)] == ["A", "B", "G", "H"]
    assert (second.words.tolist(), second.word_spans.tolist()) == (["g", "h"], [[0, 1], [1, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [("hello", "not a TextGrid"), (textgrid({"words": ["a"]}, 1), "one interval tier named")],
)
def test_a_textgrid_without_phones_is_refused(tmp_path, text, message):
    (tmp_path / "a.TextGrid").write_text(text)
    with pytest.raises(InputError, match=message):
        aligned([tmp_path], id=["a"])


@needs_corpora
def test_real_textgrids_are_read_or_refused_by_name():
    read = 0
    for path in (CORPORA / "formats" / "textgrid").rglob("*.TextGrid"):
        try:
            read += len(aligned([path], id=[path.stem])[0].labels) > 2
        except InputError as error:
            assert path.name in str(error)
    assert read


def test_a_lexicon_may_have_variants_probabilities_and_comments(tmp_path):
    lines = (
        ";;; note",
        "TOMATO  T AH0 M EY1 T OW",
        "TOMATO(2)  T AH0 M AA1 T OW",
        "zork\t1.0\tZ AO K",
    )
    (tmp_path / "words.dict").write_text("\n".join(lines))
    lexicon = read_lexicon(tmp_path / "words.dict", "en", None)
    assert (len(lexicon["tomato"]), lexicon["zork"]) == (2, [["Z", "AO", "K"]])
    (tmp_path / "words.dict").write_text("alone\n")
    with pytest.raises(InputError, match="a word and its phones"):
        read_lexicon(tmp_path / "words.dict", "en", None)


def test_a_file_name_that_speakers_share_never_gives_one_anothers_labels(tmp_path):
    (tmp_path / "x").mkdir()
    (tmp_path / "x" / "u1.TextGrid").write_text(textgrid({"phones": "AB"}, 1.0))
    own, other = aligned([tmp_path], id=["a", "b"], audio=["x/u1.wav", "y/u1.wav"])
    assert (own.labels[0], other.failure) == ("A", NO_ALIGNMENT)


LONG_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = -0
xmax = 1.5E+0
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "TextTier"
        name = "clicks"
        xmin = 0
        xmax = 1.5
        points: size = 1
        points [1]:
            number = 1e-3 ! 2 were heard
            mark = "say ""3""!"
    item [2]:
        class = "IntervalTier"
        name = "phones"
        xmin = 0
        xmax = 1.5
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 5e-05
            text = ""
        intervals [2]:
            xmin = 5e-05
            xmax = 1.5
            text = "AH0"
"""


def test_a_textgrids_times_may_have_exponents(tmp_path):
    (tmp_path / "a.TextGrid").write_text(LONG_TEXTGRID)
    (found,) = aligned([tmp_path], id=["a"])
    assert found.labels_at(np.array([0.01, 1.4, 1.6])).tolist() == ["AH0", "AH0", "SIL"]
    (tmp_path / "a.TextGrid").write_text(LONG_TEXTGRID.partition("intervals [2]")[0])
    with pytest.raises(InputError, match="cut off"):
        aligned([tmp_path], id=["a"])
