"""Tables as people really save them."""

import csv
import gzip
import io
import json
import random
import tracemalloc
from datetime import time

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import soundfile
from support import load_corpus
from xlsxwriter import Workbook

import fairhear
from fairhear import InputError
from fairhear.corpus.formats import text_file
from fairhear.runtime import limits
from fairhear.table import metadata_columns

CLEAN = (
    "id,speaker,text,hypothesis,duration,age\n"
    '007,s1,"café, please",café please,1.25,34\n'
    "7,s1,NA,null,2.5,34\n"
    "x,s2,don’t stop,,1234.75,8\n"
)
HEADER, *BODY = CLEAN.splitlines(keepends=True)
CELLS = list(csv.reader(io.StringIO(CLEAN)))
EXPECTED = {
    "id": ["007", "7", "x"],
    "speaker": ["s1", "s1", "s2"],
    "duration": [1.25, 2.5, 1234.75],
    "text": ["café, please", "NA", "don’t stop"],
    "hypothesis": ["café please", "null", ""],
    "age": [34, 34, 8],
}


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def columns(source, **options):
    return fairhear.read(source, **options).to_dict(as_series=False)


def workbook(path, **sheets):
    with Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(number, column, "=-oops", None, cell)
                    else:
                        sheet.write(number, column, cell)
    return path


SEMICOLONS = saved(CELLS, delimiter=";")
SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": saved(CELLS, delimiter="\t"),
    "all quoted": saved(CELLS, quoting=csv.QUOTE_ALL),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.75", '"1,234.75"'),
    "sep line": "sep=;\n" + SEMICOLONS,
    "title": 'Results of the 5" test, final\n\n' + CLEAN,
    "group names": "Reference,,,Prediction,,\n" + CLEAN,
    "empty rows": HEADER + "\n" + BODY[0] + ",,,,,\n  \n" + BODY[1] + BODY[2] + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "".join(BODY).replace("\n", ",\n"),
    "spaces after separators": HEADER.replace(",", ", ") + "".join(BODY).replace(",s", ", s"),
    "header again": HEADER + BODY[0] + HEADER + BODY[1] + BODY[2],
    "totals": CLEAN + "Total,,,,1238.5,76\n",
    "whole numbers with a point": CLEAN.replace(",34", ",34.0"),
    "other names": "Utt ID,client_id,Sentence,PRED_TEXT,Duration ,age\n" + "".join(BODY),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_table_reads_as_the_clean_one_however_it_was_saved(write, how):
    assert columns(write("t.csv", SAVED_AS[how])) == EXPECTED


def test_excels_unicode_text_is_a_table(write):
    assert columns(write("t.txt", saved(CELLS, delimiter="\t"), "utf-16")) == EXPECTED


def test_short_files_keep_their_letters_in_each_usual_encoding(write):
    rng = random.Random(0)
    words = "café naïve Straße “x” don’t € é ñ a the à œuf É".split()  # noqa: SIM905
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252"] * 40:
        texts = [" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(2)]
        path = write("t.csv", saved([["id", "text"], *enumerate(texts)]), encoding)
        assert columns(path)["text"] == texts, encoding


def test_another_encoding_must_be_named(write):
    path = write("t.csv", "id,text\n1,привет мир как дела сегодня утром\n", "cp1251")
    with pytest.raises(InputError, match="--encoding"):
        fairhear.read(path)
    assert columns(path, encoding="cp1251")["text"] == ["привет мир как дела сегодня утром"]
    with pytest.raises(InputError, match="klingon is unknown"):
        fairhear.read(path, encoding="klingon")


@pytest.mark.parametrize("header", ["client_id\tpath\tsentence", "speaker\tid\ttext"])
def test_quotes_in_an_unquoted_tsv_are_text(write, header):
    sentences = ['"go north', "turn left", 'stop" now', '"go', 'on"']
    rows = "".join(f"s\t{n}.mp3\t{sentence}\n" for n, sentence in enumerate(sentences))
    assert columns(write("t.tsv", f"{header}\n{rows}"))["text"] == sentences
    rows = "".join(f"s\t{n}.mp3\t{sentence}\n" for n, sentence in enumerate(sentences[3:]))
    assert columns(write("t.tsv", f"{header}\n{rows}"))["text"] == sentences[3:]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_quoted_line_break_stays_in_its_row(write, separator):
    path = write("t.csv", saved([["id", "text"], ["a", "one\ntwo"]], delimiter=separator))
    assert columns(path)["text"] == ["one\ntwo"]


def test_any_csv_reads_as_the_standard_library_reads_it_or_is_refused(write):
    rng = random.Random(1)
    pieces = ["a", "b c", '"', '""', ",", "\n", '5"', " "]
    for _ in range(400):
        cells = ["".join(rng.choices(pieces, [6, 6, 1, 1, 1, 1, 2, 1], k=2)) for _ in range(8)]
        text = "id,text,note\n" + "".join(
            f"u{n},x{cells[n]},{cells[n + 4]}\n" for n in range(rng.randint(1, 4))
        )
        try:
            table = fairhear.read(write("t.csv", text))
        except InputError:
            continue
        rows = [row for row in csv.reader(io.StringIO(text)) if "".join(row).strip()][1:]
        assert table["text"].to_list() == [row[1] for row in rows], text
        assert table["note"].fill_null("").to_list() == [row[2] for row in rows], text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,text\na,x\nb,well, yes\n", "line 3: 3 fields"),
        ("t.csv", "id,text,hyp\na,x,x\n\nb,cut off", "line 4: 2 fields"),
        ("t.csv", 'id,text\na,"go north\nb,x\n', "line 2: a field opens with a double quote"),
        ("t.csv", "id,text,sentence\na,x,y\n", "'text' and 'sentence'.*--column text="),
        ("t.csv", "id,text,text\na,x,y\n", "two columns named 'text'"),
        ("t.csv", "id,text\na,x\na,y\n", "repeats 1 id: a"),
        ("t.csv", "id,text\na,x\n,y\n", "row 2 has no id"),
        ("t.csv", "id,text,duration\na,x,1\nb,y,about 2\n", "id b: the duration 'about 2'"),
        ("t.csv", 'id,text,duration\na,x,"1,234"\n', "'1,234' is not a plain number"),
        ("t.csv", "id,text,offset\na,x,-1\n", "negative"),
        ("t.csv", "id,text\na,#NAME?\n", "spreadsheet's error"),
        ("t.csv", "id,text\n", "has no rows"),
        ("t.csv", "\n", "is empty"),
        ("t.tsv", "a1\topen the door\na2\tgo\n", "header row"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut-off gzip"),
        ("t.jsonl", '{"id": "a", "text": "x"}\n{"id": "b", "te', "line 2: not valid JSON"),
        ("t.jsonl", '{"id": "a", "text": "x"}\n5\n', "line 2: expected an object"),
        ("t.jsonl", '{"id": "a", "text": ["x", "y"]}\n', "holds lists"),
        ("t.csv", "u1,open the door,x\nu2,text,y\nu3,go,z\n", "header row"),
        ("t.json", "[]", "has no rows"),
        ("t.json", '{"a": "x", "a": "y"}', "key 'a' twice"),
        ("t.json", '["open the door"]', "not a table"),
        ("t.parquet", "version https://git-lfs", "cannot be read as Parquet"),
        ("t.xlsx", CLEAN, "not a workbook"),
        ("t.zip", "PK", "Unpack"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        fairhear.read(write(name, content))
    assert name in str(error.value)


def test_a_blank_reference_is_silence_and_counted_but_a_blank_column_is_untranscribed(write):
    corpus = load_corpus(write("t.csv", "id,text,hyp\na,,bye now\nb,go,\n"))
    assert corpus.table.select("text", "hypothesis").rows() == [("", "bye now"), ("go", "")]
    assert any("1 blank reference" in note for note in corpus.notes)
    assert columns(write("t.csv", "id,text\na,\nb, \n"))["text"] == [None, None]


def test_columns_can_be_named_and_what_they_displace_is_kept(write):
    path = write("t.csv", "path,text,Gold,who\na.wav,raw,clean,s\n")
    for column in (["text=gold", "speaker=who"], {"text": "Gold", "speaker": "who"}):
        table = fairhear.read(path, column=column)
        assert table.drop("audio").to_dicts() == [
            {"id": "a.wav", "speaker": "s", "text": "clean", "source_text": "raw"}
        ]
    with pytest.raises(InputError, match=r"text=silver.*path, text, Gold, who"):
        fairhear.read(path, column=["text=silver"])
    with pytest.raises(InputError, match="ROLE is one of"):
        fairhear.read(path, column=["words=Gold"])


def test_labels_under_a_roles_name_are_metadata(write):
    path = write("t.csv", "id,text,channel,confidence\na,x,phone,high\nb,y,web,low\n")
    table = fairhear.read(path, where="channel = 'web'")
    assert table[metadata_columns(table)].to_dicts() == [
        {"source_channel": "web", "source_confidence": "low"}
    ]


def test_metadata_is_numeric_only_when_all_of_it_is_numbers(write):
    table = columns(
        write(
            "t.csv",
            "id,text,age,snr,book_id,session,gender,answers,months\n"
            'a,x,08,1.5,12,007,Female,"1,2",3\n'
            "b,x,NA,,13,7,female ,3,about 4\n",
        )
    )
    assert (table["age"], table["snr"]) == ([8, None], [1.5, None])
    assert (table["book_id"], table["session"]) == (["12", "13"], ["007", "7"])
    assert (table["answers"], table["months"]) == (["1,2", "3"], ["3", "about 4"])
    assert table["gender"] == ["Female", "female "]


def test_odd_column_names_and_shapes_are_kept(write, tmp_path):
    table = columns(write("t.csv", "id,text,*,audio_bytes,\na,x,1,2,3\n"))
    assert (table["[*]"], table["source_audio_bytes"], table["column_5"]) == ([1], [2], [3])
    path = write("t.jsonl", '{"text": "x", "audio": {"path": "a.wav"}, "m": {"n": {}}}\n')
    table = columns(fairhear.convert(path, out=tmp_path / "t.parquet").out)
    assert (table["audio"], table["m"]) == ([str(tmp_path / "a.wav")], ['{"n": {}}'])


def test_zip_codes_get_five_digits(write):
    codes = ["02139", "2139", "2139.0", "02139-4307", "021394307", "NA", "SW1A"]
    path = write("t.csv", saved([["id", "text", "ZIP Code"], *((c, "x", c) for c in codes)]))
    assert columns(path)["ZIP Code"] == ["02139"] * 5 + [None, "SW1A"]
    table = pl.DataFrame({"text": ["x", "y"], "home": [2139.0, None]})
    assert columns(table, column=["zip=home"])["zip"] == ["02139", None]


def test_start_and_end_place_rows_that_share_a_file(write):
    table = columns(write("t.csv", "file,start,end,text\na.wav,0,1.5,x\na.wav,1.6,2.3,y\n"))
    assert (table["offset"], table["duration"]) == ([0, 1.6], [1.5, 0.7])
    assert table["id"] == ["a.wav", "a.wav@1.6"]


def test_a_workbook_reads_as_the_clean_table(tmp_path):
    rows = [CELLS[0], *([*row[:4], float(row[4]), int(row[5])] for row in CELLS[1:])]
    sheet = [["Results"], [], *([None, *row] for row in rows)]
    assert columns(workbook(tmp_path / "t.xlsx", notes=[["Read me"]], data=sheet)) == EXPECTED


def test_a_workbook_is_refused_where_words_or_rows_would_be_lost(tmp_path):
    rows = [[], [None, "id", "text"], [None, "a", "x"], [None, "b", "#NAME?"]]
    with pytest.raises(InputError, match=r"id b: the text '#NAME\?'"):
        fairhear.read(workbook(tmp_path / "t.xlsx", data=rows))
    with pytest.raises(InputError, match="several sheets: train, test"):
        fairhear.read(workbook(tmp_path / "t.xlsx", train=CELLS, test=CELLS))


def test_a_time_in_a_workbook_gains_no_date(tmp_path):
    times = {"id": ["a", "b"], "text": [time(3, 30), time(14, 5, 9)]}
    pl.DataFrame(times).write_excel(tmp_path / "t.xlsx")
    assert fairhear.read(tmp_path / "t.xlsx")["text"].to_list() == ["03:30", "14:05:09"]


RECORDS = [{"id": "007", "text": "NA"}, {"id": 7, "text": ""}]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"version": 1, "data": RECORDS}, indent=2),
        json.dumps({"007": "NA", "7": ""}),
        json.dumps({"007": {"text": "NA"}, "7": {"text": ""}}),
        json.dumps({"id": ["007", 7], "text": ["NA", ""]}),
        pd.DataFrame(RECORDS).to_json(),
    ],
)
def test_json_layouts(write, content):
    assert fairhear.read(write("t.json", content)).select("id", "text").rows() == [
        ("007", "NA"),
        ("7", ""),
    ]


def test_json_lines_keep_a_late_key_and_take_pythons_nan(write):
    rows = [{"id": n, "text": "x", "snr": float("nan") if n else 1.5} for n in range(300)]
    rows.append({"id": "last", "text": None, "accent": "Irish", "extra": {"a": 1}})
    table = fairhear.read(write("t.jsonl", "\n".join(map(json.dumps, rows))))
    assert table.select("text", "accent", "extra").row(-1) == (None, "Irish", {"a": 1})
    assert table["snr"].drop_nulls().to_list() == [1.5]


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_tables_in_memory(make):
    assert columns(make(EXPECTED)) == EXPECTED


def test_pandas_index_mixed_ids_and_gaps():
    frame = pd.DataFrame({"id": ["a", 2], "speaker": [1, None], "text": ["x", None]})
    assert fairhear.read(frame.set_index("id")).rows() == [("a", "1", "x"), ("2", "2", None)]


def test_embeddings_become_float_arrays_of_one_length():
    table = fairhear.read(pl.DataFrame({"id": ["a", "b"], "embedding": ["[1, 2.5]", None]}))
    assert table["embedding"].dtype == pl.Array(pl.Float32, 2)
    assert table["embedding"].to_list() == [[1, 2.5], None]
    with pytest.raises(InputError, match="one length"):
        fairhear.read(pl.DataFrame({"id": ["a", "b"], "embedding": [[1.0], [1.0, 2.0]]}))


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("TEXT_BYTES", 100, "t.csv", CLEAN),
        ("TEXT_BYTES", 1000, "t.csv.gz", gzip.compress(b" " * 5000, mtime=0)),
        ("WORKBOOK_BYTES", 100, "t.xlsx", CLEAN),
        ("ROWS", 2, "t.csv", CLEAN),
        ("ROWS", 2, "text", "a x\nb y\nc z\n"),
        ("COLUMNS", 5, "t.csv", CLEAN),
    ],
)
def test_sizes_past_a_limit_are_refused(write, monkeypatch, limit, value, name, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="the limit"):
        fairhear.read(write(name, content))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["331", "03431", "33101"], [None, "03431", "33101"]),
        (["331", "33101"], [None, "33101"]),
        (["901", "3431", "33101"], ["00901", "03431", "33101"]),
        (["331", "034"], ["331", "034"]),
    ],
)
def test_three_digits_are_a_zip_code_only_where_zeros_were_dropped(written, read):
    corpus = load_corpus(pl.DataFrame({"text": "x", "zip": written}))
    assert corpus.table["zip"].to_list() == read
    assert any("three digits" in note for note in corpus.notes) == (None in read)


def test_class_labels_get_their_names(tmp_path):
    import pyarrow.parquet as pq

    label = {"_type": "ClassLabel", "names": ["north", "south"]}
    features = {"region": label, "all": {"_type": "List", "feature": label}}
    table = pl.DataFrame({"text": "x", "region": [1, -1, 0], "all": [[0, 1], [], [1]], "age": 1})
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    arrow = table.to_arrow().replace_schema_metadata(described)
    pq.write_table(arrow, tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", arrow):
        found = columns(source)
        assert found["region"] == ["south", None, "north"]
        assert (found["all"][0], found["age"]) == (["north", "south"], [1, 1, 1])


def test_an_audio_struct_needs_no_bytes():
    named = pl.DataFrame({"audio": [{"path": "/a.wav"}, {"path": "/b.wav"}]})
    assert columns(named)["audio"] == ["/a.wav", "/b.wav"]
    decoded = pl.DataFrame({"audio": [{"array": [0.0, 0.5], "sampling_rate": 8000}] * 2})
    samples, rate = soundfile.read(io.BytesIO(columns(decoded)["audio_bytes"][1]))
    assert (samples.tolist(), rate) == ([0.0, 0.5], 8000)


def test_a_gzip_file_is_measured_before_it_is_held(write, monkeypatch):
    monkeypatch.setattr(text_file, "_SURELY_FITS", 10)
    assert columns(write("t.csv.gz", gzip.compress(CLEAN.encode()))) == EXPECTED
    monkeypatch.setattr(limits, "TEXT_BYTES", 2**24)
    path = write("t.csv.gz", gzip.compress(b" " * 2**20) * 17)
    tracemalloc.start()
    with pytest.raises(InputError, match="the limit"):
        fairhear.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22
