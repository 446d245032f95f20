import csv

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.formats.tables import review_list

FORMULAS = ["=1+1", "@a", "+1", "-ish", " =1", "\t=1", "＝1", "'=1"]
PLAIN = ["'tis", "a=b"]


def test_no_cell_is_a_formula_and_all_read_back(tmp_path):
    texts = FORMULAS + PLAIN
    table = pl.DataFrame(dict.fromkeys([*review_list.COLUMNS, "text"], texts))
    review_list.write(table.with_columns(start=-0.5), tmp_path / "review.csv")
    with (tmp_path / "review.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for name in ("id", "speaker", "word", "text"):
        assert [row[name] for row in rows] == [f"'{text}" for text in FORMULAS] + PLAIN
    assert rows[0]["start"] == "-0.5"
    part = Reader(ColumnChoices(), None).read(tmp_path / "review.csv")
    assert part.table["text"].to_list() == texts
