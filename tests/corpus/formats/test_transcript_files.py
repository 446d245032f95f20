"""Code pages, subtitles, lines without ids, and ctm words for rows without times."""

import polars as pl
import pytest
from support import load_corpus

import fairhear
from fairhear import InputError


def texts(path, **options):
    return fairhear.read(path, **options)["text"].to_list()


@pytest.mark.parametrize(
    ("language", "page", "words"),
    [
        ("tr", "cp1254", "ışık ağaç şu küçüğü"),
        ("ru-RU", "cp1251", "я здравствуйте"),
        ("sr-Latn", "cp1250", "đak čaša"),
        ("lit", "cp1257", "ačiū"),
        ("el", "cp1253", "η θάλασσα"),
        ("th", "cp874", "สวัสดี"),
        ("ja", "cp932", "今日は"),
        ("zh", "gbk", "你好"),
        ("zh_TW", "cp950", "臺灣"),
        ("ko", "cp949", "안녕"),
    ],
)
def test_the_language_chooses_the_code_page(write, language, page, words):
    for encoding in (page, "utf-8", "utf-16"):
        path = write("t.csv", f"id,text\nu1,{words}\n", encoding)
        assert fairhear.score(path, hyp={"u1": words}, language=language).errors == 0


@pytest.mark.parametrize("words", ["é你Ж", "aÉ😀ßÑ", "ÀÉÎÕÜ", "µ²½", "ıİ"])
def test_short_mixed_utf8_is_utf8(write, words):
    assert texts(write("t.txt", f"u1 {words}\n")) == [words]


def test_utf16_without_a_mark_is_refused(write):
    with pytest.raises(InputError, match="--encoding"):
        fairhear.read(write("t.csv", "id,text\nu1,go\n", "utf-16-le"))


SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>Please</i> dial
911

2
00:00:02,000 --> 00:00:03,000

3
00:00:03,000 --> 00:00:04,000
<font color="red">now</font>
"""
VTT = """WEBVTT

NOTE checked twice

opening
00:01.000 --> 00:01.500 align:start
<v.loud Ana>Please

00:01.500 --> 00:04.000
dial 911 &amp; wait
"""


@pytest.mark.parametrize("name", ["a.srt", "a.txt"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_subtitles_are_their_words(write, name, line_end):
    assert texts(write(name, SRT.replace("\n", line_end))) == ["Please dial 911 now"]
    assert texts(write("b.vtt", VTT.replace("\n", line_end))) == ["Please dial 911 & wait"]


def test_two_subtitle_files_pair_however_they_are_named_and_cut(write):
    result = fairhear.score(write("a.srt", SRT), hyp=write("b.vtt", VTT), normalize="none")
    assert (result.errors, result.words) == (2, 4)
    assert fairhear.score(write("a.srt", SRT), hyp=write("silent.srt", "")).wer == 1


def test_folders_of_subtitles_join_by_name(write):
    reference, hypothesis = write("r/a.srt", SRT).parent, write("h/b.srt", SRT).parent
    with pytest.raises(InputError, match="No id in"):
        fairhear.score(reference, hyp=hypothesis)
    write("h/a.vtt", VTT)
    assert fairhear.score(reference, hyp=hypothesis, normalize="none").errors == 2


def test_scrolling_captions_count_once(write):
    cues = [
        " \nno<00:00:00.500><c> more</c>",
        "no more\n ",
        "no more\ntea<00:00:02.500><c> now</c>",
    ]
    body = "".join(f"\n00:0{n}.000 --> 00:0{n + 1}.000\n{cue}\n" for n, cue in enumerate(cues))
    assert texts(write("a.vtt", "WEBVTT\n" + body)) == ["no more tea now"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.vtt", VTT.replace("Please\n", "Please\n\nsir\n")),
        ("a.srt", SRT.replace("00:00:03,000 --> 00:00:04,000", "3 --> 4")),
        ("a.srt", "only words\n"),
    ],
)
def test_a_broken_cue_is_refused(write, name, content):
    with pytest.raises(InputError, match="is not valid"):
        fairhear.read(write(name, content))


@pytest.mark.parametrize(
    "lines", ["Don't go\n“Stay here”\n", "I agree\n", "12 eggs\nno milk\n", "你好，世界\n再见\n"]
)
def test_lines_without_ids_are_refused(write, lines):
    with pytest.raises(InputError, match="no ids"):
        fairhear.score(write("r.txt", lines), hyp=write("h.txt", lines))


def test_words_can_be_ids_where_something_shows_it(write):
    lines = "ann go up\nbob stop\n"
    assert fairhear.score(write("r.txt", lines), hyp={"ann": "go up", "bob": "x"}).words == 3
    for shown in ("id text\n" + lines, "ann\tgo up\nbob\tstop\n", "a go up\nb stop\n"):
        assert texts(write("r.txt", shown)) == ["go up", "stop"]


@pytest.mark.parametrize("name", ["list.txt", "metadata.csv", "train.list"])
@pytest.mark.parametrize("last", ["yes, please", "text", 'say "go'])
def test_lines_with_a_bar(write, name, last):
    table = fairhear.read(write(name, f"my clips/a.wav|go up\nb.wav|{last}\n"))
    assert table.select("id", "text").rows() == [("my clips/a.wav", "go up"), ("b.wav", last)]
    assert texts(write(name, f"path|text\nb.wav|{last[:4]}\n")) == [last[:4]]
    with pytest.raises(InputError, match="header row"):
        fairhear.read(write(name, "a.wav|7|go up\nb.wav|8|yes, please\n"))


def ctm(*timed):
    return "".join(f"talk A {start} 0.2 {word}\n" for start, word in timed)


def heard(write, words, **columns):
    corpus = pl.DataFrame({"id": ["x", "y"], "recording_id": "talk", **columns})
    return load_corpus(corpus, hyp=write("h.ctm", words)).table["hypothesis"].to_list()


def test_rows_without_times_get_the_words_that_fit(write):
    words = ctm((0, "gate"), (0.3, "forty"), (0.6, "seven"), (2, "is"), (2.3, "shut"))
    expected = ["gate forty seven", "is shut"]
    for columns in ({}, {"duration": [1.0, 1.0]}):
        assert heard(write, words, text=["Gate 47", "Is shut."], **columns) == expected
    for times in ({"offset": [0.0, 1.5]}, {"start": [0, 2], "end": [1, 3]}):
        assert heard(write, words, text=["a", "b"], **times) == expected
    with pytest.raises(InputError, match="no times"):
        heard(write, words, text=["gate", None])


@pytest.mark.parametrize("line", ["u{},go up", "{}.wav;go up", '"{}.wav"|"go up"'])
def test_a_table_without_a_header_does_not_lose_its_first_words(write, line):
    with pytest.raises(InputError, match="header row"):
        fairhear.read(write("a.txt", f"{line.format(1)}\n{line.format(2)}\n"))


def test_spare_bars_are_not_words(write):
    assert texts(write("a.txt", "sep=|\na.wav|go up|\n|\nb.wav|stop|\n")) == ["go up", "stop"]
