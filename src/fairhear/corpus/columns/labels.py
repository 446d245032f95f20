"""What a cell of metadata says: which spellings are one label, and which cells list several."""

import json
import re
from contextlib import suppress

import polars as pl

from fairhear.corpus.columns.roles import folded
from fairhear.table import null_unless

# With no more different numbers than this, each is a label.
FEW_NUMBERS = 7
TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
# These say nothing in any column. `none` is not among them, since it can be a label.
UNKNOWN = ("na", "n/a", "#n/a", "<na>", "nan", "null", "unknown")
_NO_LABEL = (
    rf"^(|{'|'.join(UNKNOWN)}|unspecified|undisclosed"
    r"|not (specified|stated|given|provided|reported|disclosed)"
    r"|(i )?(do not|don.t|prefers? not|(would )?rather not|declined?)( wish| want)?( to)?"
    r" (say|answer|state|disclose|specify))$"
)
# Common Voice renamed these in release 17, and one corpus can draw on several releases.
RENAMED = {"male_masculine": "male", "female_feminine": "female"}
_COMMON_VOICE_LIST = re.compile(r"(^|_)accents?$|^sentence_domain$")
# Common Voice joins names by a bare comma. Those within a name are bracketed, or precede a space.
_COMMON_VOICE_NAME = re.compile(r"(?:\([^()]*\)|, |[^,])+")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
# A list as a table of text holds it, written by fairhear or by pandas.
_WRITTEN_LIST = rf"^\s*\[\s*(?:(?:{_QUOTED}|null)[,\s]*)*\]\s*$"


def group_keys(values: pl.Series) -> pl.Series:
    """One key for `Female`, `female ` and `female.`; null for a blank or `NA`."""
    text = values.cast(pl.String)
    spellings = text.unique()
    return text.replace_strict(spellings, _known(tidied(spellings)), return_dtype=pl.String)


def tidied(spellings: pl.Series) -> pl.Series:
    text = spellings.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return text.str.strip_chars().str.strip_suffix(".")


def _known(keys: pl.Series) -> pl.Series:
    is_known = ~keys.str.replace_all("[_-]", " ").str.contains(_NO_LABEL)
    return null_unless(is_known, keys.replace(RENAMED))


def is_label_list(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner in TEXT_TYPES


class Labels:
    """The labels in a column. The work is done once for each different cell."""

    def __init__(self, values: pl.Series) -> None:
        if is_label_list(values.dtype):
            record = values.cast(pl.List(pl.String)).to_frame("list").to_struct()
            text = record.struct.json_encode().str.extract(r"(\[.*\])")
        else:
            text = values.cast(pl.String)
        cells = text.drop_nulls().unique()
        self._cell = text.cast(pl.Enum(cells)).to_physical().cast(pl.UInt32).alias(values.name)
        self._whole = tidied(cells)
        self._listed = _listed(cells, values.name)
        self.has_lists = self._listed["cell"].is_duplicated().any()

    def has(self, key: str) -> pl.Series:
        """Whether each row has the label with this key. Null where the row's labels are unknown."""
        known = _known(pl.Series([key])).item()
        if known is None:
            # Asked for by name, `unknown` or `NA` is a value like any other.
            return self._by_row(pl.when(self._whole != "").then(self._whole == key))
        # A whole list is a label too: older cohort files name it so.
        return self.matching(
            (pl.col("key") == known)
            | pl.col("cell").is_in((self._whole == key).arg_true().implode())
        )

    def matching(self, test: pl.Expr) -> pl.Series:
        """Whether each row has a label whose `key` or `spelling` passes the test."""
        cells = pl.int_range(len(self._whole), dtype=pl.UInt32, eager=True)
        passed = cells.is_in(self._listed.filter(test)["cell"].implode())
        return self._by_row(pl.when(cells.is_in(self._listed["cell"].implode())).then(passed))

    def _by_row(self, by_cell: pl.Expr) -> pl.Series:
        return pl.select(by_cell).to_series().gather(self._cell).alias(self._cell.name)

    def occurs(self, key: str) -> bool:
        return bool(key) and self.has(key).any()

    def unknown(self) -> pl.Series:
        return ~self._cell.is_in(self._listed["cell"].implode()).fill_null(False)

    def spellings(self) -> dict[str, str]:
        """Each label's commonest spelling, by its key, in the order of the keys."""
        rows = self._cell.alias("cell").value_counts().join(self._listed, on="cell")
        counts = rows.group_by("key", "spelling").agg(pl.sum("count"))
        commonest = counts.sort("key", "count", "spelling", descending=[False, True, False])
        chosen = commonest.unique("key", keep="first", maintain_order=True)
        return dict(chosen.select("key", "spelling").iter_rows())

    def of(self, speakers: pl.Series) -> pl.DataFrame:
        """Each `speaker` with each `value` that they have: the key of a label."""
        pairs = pl.DataFrame({"speaker": speakers, "cell": self._cell}).unique()
        return pairs.join(self._listed, on="cell").select("speaker", value="key").unique()

    def statements(self, speakers: pl.Series) -> int:
        """How many different sets of labels the speakers have, summed over the speakers."""
        sets = self._listed.group_by("cell").agg(pl.col("key").unique().sort().str.join("\n"))
        pairs = pl.DataFrame({"speaker": speakers, "cell": self._cell}).unique()
        return pairs.join(sets, on="cell").n_unique(["speaker", "key"])


def _listed(cells: pl.Series, column: str) -> pl.DataFrame:
    """A row for each known label of each cell: the `cell`'s number, a `spelling` and its `key`."""
    is_list = cells.str.contains(_WRITTEN_LIST)
    if _COMMON_VOICE_LIST.search(folded(column)):
        is_list |= cells.str.contains("[,|]")
    rows = cells.to_frame("spelling").with_row_index("cell")
    lists = rows.filter(is_list)
    items = pl.Series("spelling", [_items(cell) for cell in lists["spelling"]], pl.List(pl.String))
    rows = pl.concat([rows.filter(~is_list), lists.with_columns(items).explode("spelling")])
    spelling = rows["spelling"].str.replace_all(r"\s+", " ").str.strip_chars()
    return rows.with_columns(
        spelling.replace(RENAMED), key=_known(tidied(rows["spelling"]))
    ).drop_nulls()


def _items(cell: str) -> list[str]:
    if re.match(_WRITTEN_LIST, cell):
        return [_unquoted(item) for item in re.findall(_QUOTED, cell)]
    return cell.split("|") if "|" in cell else _COMMON_VOICE_NAME.findall(cell)


def _unquoted(item: str) -> str:
    with suppress(ValueError):
        return str(json.loads(item))
    return item[1:-1]


def as_numbers(values: pl.Series) -> pl.Series:
    """Null where a cell is no number."""
    cells = values.str.strip_chars() if values.dtype == pl.String else values
    return cells.cast(pl.Float64, strict=False).fill_nan(None)


def holds_numbers(values: pl.Series) -> bool:
    """A few strays, such as `90+` among ages, do not make a column one of labels."""
    if values.dtype != pl.String:
        return values.dtype.is_numeric()
    if not as_numbers(values.drop_nulls().head(100)).count():
        return False
    spellings = group_keys(values.unique()).drop_nulls().unique()
    strays = as_numbers(spellings).null_count()
    return strays > 0 and len(spellings) - strays > max(FEW_NUMBERS, 4 * strays)
