"""What is written is read back, other programs' files are read, and damage is only bad input."""

import csv
import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import load_corpus

import fairhear
from fairhear import InputError
from fairhear.audio.clips import clips

some = settings(
    max_examples=settings.default.max_examples // 5, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    *"\"',;|\t\n\r\\ #=%(){}<>/\x00\x0b\x1c\x85\xa0\u2028\ufeff\u0301é粤😀",
    *("\r\n", '""', "007", "1,5", "1e3", "NA", "null", "true", "id", "text", "Total", "_x0041_"),
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=4).map("".join)
words = st.text("abcé粤'-", min_size=1, max_size=4).map(lambda word: f"w{word}")
sentences = st.lists(words, max_size=4).map(" ".join)
# Names lose the white space around them, and labels that are all numbers become numbers.
names = texts.map(lambda text: f"x{text}x") | st.sampled_from(["007", "7", "1e3", "NA", "é"])
speakers = names.filter(lambda name: name != "NA")  # That one is unknown.
labels = texts.map(lambda text: f"x{text}x")
milliseconds = st.integers(1, 900).map(lambda number: number / 1000)


@st.composite
def tables(draw, **cells):
    ids = draw(st.lists(cells.pop("id", names), min_size=1, max_size=5, unique=True))
    same_length = {"min_size": len(ids), "max_size": len(ids)}
    columns = {name: draw(st.lists(each, **same_length)) for name, each in cells.items()}
    return pl.DataFrame({"id": ids, **columns})


corpora = tables(
    speaker=speakers,
    offset=milliseconds,
    duration=milliseconds,
    channel=st.integers(0, 1),
    text=texts.map(lambda text: text and f"{text}x{text}") | st.none(),
    hypothesis=texts,
    confidence=st.floats(0, 1),
    accent=labels | st.none(),
    age=st.integers(-(10**14), 10**14) | st.none(),
)
# Each writer: the name to write, and the columns that it rewrites by design.
WRITERS = {
    "csv": ("a.csv", ()),
    "tsv": ("a.tsv.gz", ()),
    "json": ("a.json", ()),
    "jsonl": ("a.jsonl", ()),
    "parquet": ("a.parquet", ()),
    "xlsx": ("a.xlsx", ()),
    "nemo": ("a.json", ()),
    "lhotse": ("cuts.jsonl.gz", ()),
    "audiofolder": ("a", ("audio", "offset", "channel")),
    "kaldi": ("a", ("id", "speaker", "audio", "channel")),
    "text": ("text", ()),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "two channels.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (16000, 2)), 8000)
    return str(path)


@pytest.fixture
def folder(tmp_path_factory):
    """Call it for an empty folder, since one test has many examples."""
    return lambda: tmp_path_factory.mktemp("example")


def column(table, name):
    return table[name].to_list() if name in table.columns else [None] * table.height


def as_words(cells):
    return [cell and " ".join(cell.split()) for cell in cells]


@pytest.mark.parametrize("to", WRITERS)
@some
@given(corpora)
def test_what_is_written_is_read_back(to, sound, folder, table):
    name, rewritten = WRITERS[to]
    table = table.with_columns(audio=pl.lit(sound))
    if to == "xlsx":  # Its blank cannot be null, and its numbers keep nine places.
        said = pl.col("text", "hypothesis").fill_null("") + "x"
        table = table.with_columns(said, pl.col("confidence").round(9))
    if to == "text":
        table = table.select(pl.col("id").str.replace_all(r"\s", "_"), pl.col("text").fill_null(""))
    table = fairhear.read(table.unique("id", maintain_order=True))
    fairhear.convert(table, out=(out := folder() / name), to=to)
    back = fairhear.read(out)
    if to in ("kaldi", "text"):
        key = "original_id" if "original_id" in back.columns else "id"
        table = table[np.argsort(as_words(table["id"]))]
        back = back[np.argsort(as_words(back[key]))]
        assert as_words(back[key]) == as_words(table["id"])
        assert to == "text" or back["speaker"].n_unique() == table["speaker"].n_unique()
    for each in set(table.columns) - set(rewritten):
        found, wanted = column(back, each), column(table, each)
        if to in ("kaldi", "text") and table[each].dtype == pl.String:  # A value is one line.
            found, wanted = as_words(found), as_words(wanted)
        assert found == wanted, each
    if to == "audiofolder":
        for old, new in zip(clips(table), clips(back), strict=True):
            np.testing.assert_allclose(new.load(8000), old.load(8000), atol=1e-6)


results = tables(speaker=speakers, text=labels, hypothesis=labels)


def read_back(source, table, **options):
    found = fairhear.read(source, **options)
    assert found.select(table.columns).rows() == table.rows()


@some
@given(
    results,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_pythons_csv_is_read(folder, table, separator, quoting, encoding):
    with (path := folder() / "a.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows(
            [table.columns, *table.rows()]
        )
    read_back(path, table)


@some
@given(results, st.booleans(), st.sampled_from([None, 2]))
def test_each_json_layout_is_read(folder, table, ensure_ascii, indent):
    rows, path = table.to_dicts(), folder() / "a.json"
    by_id = {row["id"]: {name: row[name] for name in table.columns[1:]} for row in rows}
    by_column = {values.name: dict(enumerate(values)) for values in table}
    for document in (rows, {"data": rows}, by_id, by_column, table.to_dict(as_series=False)):
        path.write_text(json.dumps(document, ensure_ascii=ensure_ascii, indent=indent), "utf-8")
        read_back(path, table)


@some
@given(results)
def test_tables_in_memory_are_read(table):
    for source in (table.lazy(), table.to_arrow(), table.to_pandas().set_index("id")):
        read_back(source, table)
    read_back(dict(table.select("id", "text").rows()), table.select("id", "text"))


one_line = labels.map(lambda text: " ".join(text.split()))


@some
@given(tables(id=words, speaker=words, text=one_line.map(lambda text: f'"{text}')))
def test_a_common_voice_release_is_read_without_quoting(folder, table):
    lines = [f"{speaker}\t{id_}.mp3\t{text}\t2\n" for id_, speaker, text in table.rows()]
    release = folder()
    header = "client_id\tpath\tsentence\tup_votes\n"
    (release / "validated.tsv").write_text("".join([header, *lines]), "utf-8")
    read_back(release, table.with_columns(pl.col("id") + ".mp3"))


@some
@given(tables(id=words, text=sentences), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_trn_and_plain_folders_are_read(folder, table, line_end):
    lines = (f"{text} ({id_}){line_end}" for id_, text in table.rows())
    (path := folder() / "a.trn").write_text("".join(lines), "utf-8", newline="")
    read_back(path, table)
    plain = folder()
    for id_, text in table.rows():
        (plain / f"{id_}.wav").touch()
        (plain / f"{id_}.lab").write_text(text + line_end, "utf-8", newline="")
    assert sorted(fairhear.read(plain).select("id", "text").rows()) == sorted(table.rows())


@some
@given(
    st.lists(st.tuples(st.sampled_from("fg"), st.sampled_from("AB"), sentences), min_size=1),
    st.randoms(),
)
def test_ctm_words_return_to_their_stm_segments(folder, segments, random):
    stm, ctm = [], []
    for number, (file, side, text) in enumerate(segments):
        stm.append(f"{file} {side} speaker {5 * number}.0 {5 * number + 4}.5 {text}\n")
        for place, word in enumerate(text.split()):
            ctm.append(f"{file} {side} {5 * number + place}.1 0.3 {word}\n")
    if not ctm:
        return
    random.shuffle(stm)
    random.shuffle(ctm)
    here = folder()
    (here / "a.stm").write_text("".join(stm), "utf-8")
    (here / "a.ctm").write_text("".join(ctm), "utf-8")
    table = load_corpus(here / "a.stm", hyp=here / "a.ctm", missing="empty").table.sort("offset")
    assert table.select("text", "hypothesis").rows() == [(text, text) for *_, text in segments]


OTHER_FILES = {
    "a.trn": "a { b / c } (s1-1)\nd (s2-1)\n",
    "a.stm": ";; note\nf A s1 0.0 1.5 <o,f0> a b\nf B s2 1.0 2.0 c\n",
    "a.ctm": "f A 0.1 0.2 a 0.9\nf A * * <ALT_BEGIN>\nf A 0.4 0.2 b 0.5\nf A * * <ALT_END>\n",
    "validated.tsv": 'client_id\tpath\tsentence\tgender\ns1\ta.mp3\t"a\tmale\ns2\tb.mp3\tb\t\n',
    "plain.csv": 'Title\nid;text;duration\na;"b;c";1,5\nd;e;2\n',
}
edits = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.sampled_from([0, 1, 1, 3, 20, 10**6]),
        st.binary(max_size=2)
        | st.sampled_from([*AWKWARD, "[]", "{}", "-", "9e999"]).map(str.encode),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("kind", [*WRITERS, *OTHER_FILES])
@some
@given(edits, st.integers(0, 20))
def test_a_damaged_file_is_read_or_refused_as_bad_input(kind, sound, folder, edits, which):
    if kind in WRITERS:
        rows = {"id": ["a", "b"], "speaker": ["s", "t"], "text": ["c d", "e"], "age": [7, 8]}
        table = pl.DataFrame(rows).with_columns(audio=pl.lit(sound), offset=0.5, duration=0.1)
        out = folder() / WRITERS[kind][0].removesuffix(".gz")
        fairhear.convert(table, out=out, to=kind)
    else:
        (out := folder() / kind).write_text(OTHER_FILES[kind])
    files = [out] if out.is_file() else sorted(filter(lambda p: p.is_file(), out.glob("[!.]*")))
    data = bytearray((path := files[which % len(files)]).read_bytes())
    for place, length, new in edits:
        data[(at := int(place * len(data))) : at + length] = new
    path.write_bytes(data)
    with suppress(InputError):
        ids = fairhear.read(out)["id"]
        assert ids.dtype == pl.String and ids.n_unique() == ids.count() == len(ids) > 0
