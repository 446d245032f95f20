import json
import re
import zipfile

import polars as pl
import pytest

import fairhear
from fairhear import InputError

TABLE = pl.DataFrame(
    {
        "id": ["007"] * 3 + ["7"] * 3 + ["quiet"] * 3 + ["easy"] * 3,
        "transcriber": list("abc") * 4,
        "text": [
            *("=1+1", "http://example.org", " Two\nlines "),
            *("one", "two", "three"),
            *("", "oh", "ah"),
            *("Yes.", "yes", "no"),
        ],
    }
)


def sheet(path):
    return pl.read_excel(path, infer_schema_length=0, drop_empty_cols=False)


def fill_in(path, **columns):
    cells = [pl.Series(name, values) for name, values in columns.items()]
    sheet(path).with_columns(cells).write_excel(path)


def test_the_list_holds_only_text(tmp_path):
    fairhear.agreement(TABLE, out=tmp_path)
    listed = sheet(tmp_path / "adjudicate.xlsx")
    assert listed.row(0) == ("007", None, None, "=1+1", "http://example.org", " Two\nlines ")
    assert listed["option_1"].to_list() == ["=1+1", "one", "(silence)"]
    with zipfile.ZipFile(tmp_path / "adjudicate.xlsx") as book:
        assert not re.search(rb"<f>|<hyperlink", book.read("xl/worksheets/sheet1.xml"))
        assert b'numFmtId="49"' in book.read("xl/styles.xml")


def test_two_rounds_end_in_a_corpus(tmp_path):
    first, second = tmp_path / "adjudicate.xlsx", tmp_path / "adjudicate-2.xlsx"
    fairhear.agreement(TABLE, out=tmp_path)
    fill_in(first, choice=[3, None, None], text=[None, "Four!", None])
    filled = first.read_bytes()

    result = fairhear.agreement(TABLE, adjudicated=first, out=tmp_path)
    assert result.outcomes == {"majority": 1, "adjudicated": 2, "open": 1}
    assert sheet(second)["id"].to_list() == ["quiet"]
    fill_in(second, choice=[1])

    result = fairhear.agreement(TABLE, adjudicated=[first, second], out=tmp_path)
    final = fairhear.read(tmp_path / "transcripts.parquet")
    assert final["text"].to_list() == [" Two\nlines ", "Four!", "", "Yes."]
    assert result.pdr == fairhear.agreement(TABLE).pdr
    assert first.read_bytes() == filled
    assert json.loads((tmp_path / "result.json").read_text()) == result.to_dict()


def test_a_list_is_never_replaced(tmp_path):
    for _ in range(2):
        fairhear.agreement(TABLE, out=tmp_path)
    (only,) = tmp_path.glob("*.xlsx")
    fill_in(only, choice=[1, None, None])
    filled = only.read_bytes()
    result = fairhear.agreement(TABLE, out=tmp_path)
    assert only.read_bytes() == filled
    assert "name it with --adjudicated" in result.notes[-1]


def test_no_output_replaces_an_input(tmp_path):
    TABLE.write_parquet(tmp_path / "transcripts.parquet")
    with pytest.raises(InputError, match="overwrite the input"):
        fairhear.agreement(tmp_path / "transcripts.parquet", out=tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_plain_table_may_overrule_the_majority(tmp_path):
    (tmp_path / "a.csv").write_text('"id";"text"\n"easy";"no"\n"7";""\n"quiet";"(Silence)"\n')
    result = fairhear.agreement(TABLE, adjudicated=tmp_path / "a.csv", where="id != '007'")
    assert result.transcripts["text"].to_list() == [None, "", "no"]
    assert any("overrules the majority in 1" in note for note in result.notes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,2,,one", "id 7: the choice is not the number of an option"),
        ("7,one,,one", "id 7: the choice is not the number of an option"),
        ("7,1,two,one", "id 7: there is both a choice and a different text"),
        ("7,,#NAME?,one", "spreadsheet's error"),
        ("07,1,,one", "1 id not in the table: 07"),
        (",1,,one", "has no id"),
        ("7,1,,one\n7,,two,one", "differing adjudications for 1 id: 7"),
    ],
)
def test_unclear_decisions_stop_the_run(tmp_path, rows, message):
    (tmp_path / "a.csv").write_text(f"id,choice,text,option_1\n{rows}\n")
    with pytest.raises(InputError, match=message):
        fairhear.agreement(TABLE, adjudicated=tmp_path / "a.csv")
