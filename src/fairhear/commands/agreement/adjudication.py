"""The list on which a person settles disputed utterances, and reading the decisions back."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.cells import as_name, typed
from fairhear.corpus.columns.roles import ColumnChoices, folded
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.formats.tables.excel import CELL_CHARACTERS, new_workbook
from fairhear.corpus.options import Table
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few, itemised
from fairhear.options import FilePath
from fairhear.runtime.files import atomic_path
from fairhear.table import has_values, repeated

# A blank cell means "not decided yet", so silence needs a spelling.
SILENCE = "(silence)"
_TEXT_FORMAT = 49  # Excel's number for "Text".


def list_disputes(transcripts: pl.DataFrame, disputed: pl.DataFrame) -> pl.DataFrame:
    """A row per disputed utterance: blank `choice` and `text`, then each version as an option."""
    spelt = pl.when(pl.col("text").str.contains(r"\S")).then("text").otherwise(pl.lit(SILENCE))
    options = (
        transcripts.join(disputed, on="id", how="semi", maintain_order="left")
        .unique("version", keep="first", maintain_order=True)
        .group_by("id", maintain_order=True)
        .agg(spelt.alias("options"))
    )
    most = int(options.select(pl.col("options").list.len().max()).item() or 0)
    place = [name for name in ("audio", "offset", "duration") if has_values(disputed, name)]
    blank = pl.lit(None, pl.String)
    return disputed.join(options, on="id", how="left", maintain_order="left").select(
        "id",
        *place,
        blank.alias("choice"),
        blank.alias("text"),
        *(
            pl.col("options").list.get(number, null_on_oob=True).alias(f"option_{number + 1}")
            for number in range(most)
        ),
    )


def write_lists(disputes: pl.DataFrame, folder: Path) -> list[Path]:
    """A spreadsheet, and JSON for a text editor where a transcript is too long for a cell."""
    is_long = pl.any_horizontal(pl.col(pl.String).str.len_chars() > CELL_CHARACTERS)
    is_long = is_long.fill_null(False)
    lists = {".xlsx": disputes.filter(~is_long), ".json": disputes.filter(is_long)}
    return [_write_list(rows, folder, suffix) for suffix, rows in lists.items() if rows.height]


def _write_list(disputes: pl.DataFrame, folder: Path, suffix: str) -> Path:
    """Never over an earlier list, which may hold someone's work. An identical one is reused."""
    for number in count(1):
        path = folder / f"adjudicate{f'-{number}' * (number > 1)}{suffix}"
        if not path.exists():
            with atomic_path(path) as fresh:
                if suffix == ".json":
                    fresh.write_bytes(_as_json(disputes))
                else:
                    _write_sheet(disputes, fresh)
            break
        if _holds(path, disputes):
            break
    return path


def _as_json(disputes: pl.DataFrame) -> bytes:
    return json.dumps(disputes.to_dicts(), indent=2, ensure_ascii=False).encode()


def _write_sheet(disputes: pl.DataFrame, path: Path) -> None:
    with new_workbook(path) as book:
        sheet = book.add_worksheet("adjudicate")
        # Cells formatted as text keep what is typed: no formulas, dates or dropped zeros.
        style = {"num_format": _TEXT_FORMAT, "text_wrap": True, "valign": "top"}
        given, wanted = book.add_format(style), book.add_format(style | {"bg_color": "#FFF8DC"})
        sheet.freeze_panes(1, 1)
        sheet.write_row(0, 0, disputes.columns, book.add_format({"bold": True}))
        for column, cells in enumerate(disputes.cast(pl.String)):
            look = wanted if cells.name in ("choice", "text") else given
            wide = cells.name.startswith(("text", "option"))
            sheet.set_column(
                column, column, 45 if wide else 10 if cells.name == "choice" else 20, look
            )
            for row, cell in enumerate(cells, 1):
                if cell is not None and sheet.write_string(row, column, cell, look):
                    raise InputError("The list is too large for a sheet. Split it with --where.")


def _holds(path: Path, disputes: pl.DataFrame) -> bool:
    if path.suffix == ".json":
        return path.read_bytes() == _as_json(disputes)
    try:
        return Reader(ColumnChoices(), None).read(path).table.equals(disputes.cast(pl.String))
    except InputError:
        return False


def read_decisions(sources: Sequence[FilePath | Table], reader: Reader) -> pl.DataFrame:
    """`id` and `text` of each row listed. The text is null where nobody has decided yet."""
    rows = pl.concat(
        [
            pl.DataFrame(schema={"id": pl.String, "text": pl.String}),
            *(_decisions(reader.read(source), reader.choices) for source in sources),
        ]
    )
    decided = rows.drop_nulls("text").unique(maintain_order=True)
    if len(twice := repeated(decided["id"])):
        raise InputError(
            f"There are differing adjudications for {itemised(twice, 'id')}. Keep one for each."
        )
    return rows[["id"]].unique(maintain_order=True).join(decided, on="id", how="left")


def _decisions(part: Part, choices: ColumnChoices) -> pl.DataFrame:
    table = part.table
    cells = {folded(column.name): column for column in table}
    key, text = choices.find("id", part), choices.find("text", part)
    if key is None or (text is None and "choice" not in cells):
        raise InputError(
            f"{part.name} needs the columns id, and choice or text. It has {part.listed_columns}."
        )
    blank = pl.Series([None] * table.height, dtype=pl.String)
    ids = as_name(table[key], part)
    choice = as_name(cells.get("choice", blank), part)

    def words(column: pl.Series) -> pl.Series:
        texts = typed(part.with_table(pl.DataFrame({"id": ids, "text": column})))["text"]
        return texts.set(~texts.str.contains(r"\S").fill_null(True), None)

    def reject(bad: pl.Series, problem: str) -> None:
        if len(which := ids.fill_null("(blank)").filter(bad)):
            raise InputError(f"{part.name}, id {first_few(which)}: {problem}.")

    typed_in = words(table[text]) if text else blank
    wanted = "option_" + choice.str.replace(r"(?i)^option[ _]?", "")
    chosen = blank
    for name in set(wanted.drop_nulls()) & set(cells):
        chosen = words(cells[name]).zip_with((wanted == name).fill_null(False), chosen)
    reject(ids.is_null(), "a row has no id. Restore it, or delete the row")
    reject(
        choice.is_not_null() & chosen.is_null(),
        "the choice is not the number of an option in its row. Put other words under text",
    )
    reject(chosen != typed_in, "there is both a choice and a different text. Clear one")
    final = typed_in.fill_null(chosen)
    silent = (final.str.strip_chars().str.to_lowercase() == SILENCE).fill_null(False)
    return pl.DataFrame({"id": ids, "text": final.set(silent, "")})
