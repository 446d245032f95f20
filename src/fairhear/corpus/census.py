"""A census table as shares of each ZIP area's population."""

import re
from collections.abc import Sequence

import polars as pl

from fairhear.corpus.columns.cells import as_name, as_number, typed
from fairhear.corpus.columns.roles import ColumnChoices, folded
from fairhear.corpus.columns.zip_codes import AREA_NAMES
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.options import Table
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few, itemised
from fairhear.options import FilePath
from fairhear.table import null_unless, repeated

# These make the reader take the Bureau's row of codes as the header: its labels can repeat.
_HEADER = (("id", "geo_id"), ("zip", "geo_id2"), *(("zip", name) for name in AREA_NAMES))
_AREA = r"^(?:\w{7}US\d*|ZCTA5 \d{5})$"
_ZIP_AREA = r"^(?:860\w{4}US|ZCTA5 )(\d{5})$"
_CODE = re.compile(r"[A-Z]+\d\w*_\d{3,4}(?P<kind>[A-Z]+)")
_ABOUT_AREA = re.compile(r"id2?|geo_.*|geography|geographic_area_name|name|state|ucgid")
_NOT_A_FIGURE = re.compile(r"margin of error|annotation|errata|^moe\b", re.IGNORECASE)
_ANNOTATION = r"(?i)^(-|n|\(x\)|\*+|n/?a|nan|null|none|#n/a|-([235689])[235689]{8}(\.0+)?)$"
_TOTAL = re.compile(r"(total_?)?(pop|population|people|persons|residents)(_total)?|total")
_PERCENT = re.compile(r"%|(?<![a-z])(pct|percent|percentage)(?![a-z])", re.IGNORECASE)
_SAYS_NOTHING = ("estimate", "count", "number", "percent", "percent_estimate")


def read_census(source: FilePath | Table, encoding: str | None = None) -> pl.DataFrame:
    """`zip`, and each category's share from 0 to 1: null where unknown or nobody lives."""
    part = Reader(ColumnChoices(_HEADER), encoding).read(source)
    part, labels = _without_label_row(part)
    part, key = _zip_areas(part)
    labels = {
        name: label
        for name, label in labels.items()
        if name != key
        and folded(label) not in AREA_NAMES
        and not _ABOUT_AREA.fullmatch(folded(label))
        and not _NOT_A_FIGURE.search(label)
    }
    if any(_CODE.fullmatch(name) or len(_path(label)) > 1 for name, label in labels.items()):
        shares = _bureau_shares(part, labels)
    else:
        shares = _plain_shares(part, labels)
    if not shares:
        raise InputError(
            f"{part.name} has no categories of people, at most a total. Use a table with a column "
            "for each, such as the Census Bureau's B02001 (race) or B03002 (origin and race)."
        )
    for share in shares:
        _reject(part, (share > 1) | (share < 0), share.name, "is not a part of the population")
    table = pl.DataFrame([part.table["zip"], *shares]).unique(maintain_order=True)
    if len(twice := repeated(table["zip"])):
        raise InputError(
            f"{part.name} has differing rows for {itemised(twice, 'ZIP code')}. "
            "Keep one row for each, from one year."
        )
    return table


def _without_label_row(part: Part) -> tuple[Part, dict[str, str]]:
    """The data rows, and each column's label: the Bureau's second header row, or its own name."""
    table = part.table
    labels = {name: name for name in table.columns}
    if table.height and "Geography" in (first := table.row(0, named=True)).values():
        labels = {name: str(label or name).strip() for name, label in first.items()}
        table = table.slice(1)
    if table.is_empty():
        raise InputError(f"{part.name} has no rows.")
    return part.with_table(table), labels


def _zip_areas(part: Part) -> tuple[Part, str]:
    """The rows that are ZIP areas, with a `zip` column, and the column that it came from."""
    table = part.table
    for cells in table.select(pl.col(pl.String)):
        if cells.head(1).str.contains(_AREA).any():
            codes = cells.str.extract(_ZIP_AREA)
            if codes.is_null().all():
                raise InputError(
                    f"{part.name} is a table of places, not ZIP areas: its first row is "
                    f"{', '.join(map(str, table.row(0)[:2]))}. On data.census.gov, choose the "
                    'geography "ZIP Code Tabulation Area" and download the table again.'
                )
            # An export may add a row for the state or the nation, where no speaker's ZIP leads.
            return part.with_table(table.with_columns(zip=codes).drop_nulls("zip")), cells.name
    keys = [name for name in table.columns if folded(name) in AREA_NAMES]
    if len(keys) != 1:
        raise InputError(
            f"{part.name} needs one column of ZIP codes, named zip. It has {part.listed_columns}."
        )
    # A table of ZIP areas holds no prefixes, so three digits have lost their zeros.
    written = as_name(table[keys[0]], part).str.replace(r"^\d{3}(\.0+)?$", "00${0}")
    codes = typed(part.with_table(written.to_frame("zip")))["zip"]
    if len(odd := codes.filter(~codes.str.contains(r"^\d{5}$").fill_null(False))):
        raise InputError(
            f"{part.name} has {counted(len(odd), 'row')} without a ZIP code: "
            f"{first_few(odd.fill_null(''), repr)}. Correct or delete them."
        )
    return part.with_table(table.with_columns(codes)), keys[0]


def _path(label: str) -> list[str]:
    """`Estimate!!Total:!!White alone`, or `Estimate; Total: - White alone`, step by step."""
    if "!!" in label:
        steps = label.split("!!")
    elif re.match(r"(Estimate|Percent|Number|Total); ", label) or ": - " in label:
        steps = re.split("; | - ", label)
    else:
        steps = [label]
    return [step.strip().rstrip(":") for step in steps]


def _bureau_shares(part: Part, labels: dict[str, str]) -> list[pl.Series]:
    paths = {name: _path(label) for name, label in labels.items() if not _is_margin(name)}
    percents = [name for name, path in paths.items() if _is_percent(name, path)]
    shares: dict[str, pl.Series] = {}
    total = None
    # A profile mixes universes, medians and ratios. Only its percents are parts of a whole.
    for name in percents or paths:
        steps = [step for step in paths[name] if step and folded(step) not in _SAYS_NOTHING]
        figures = _figures(part, name, labels[name])
        if percents:
            # The row of a universe repeats its count in the column of percents.
            twin = name.removesuffix("PE") + "E"
            is_count = twin in paths and part.table[twin].equals(part.table[name])
            if (is_count and (figures > 0).any()) or (figures > 100).any() or not figures.count():
                continue
            share = figures / 100
        elif _is_total(name, steps):
            total = figures
            continue
        elif total is None:
            raise InputError(
                f"{part.name} has no total before {labels[name]!r} to take shares of. "
                "Use a table of counts of people, with its Total column."
            )
        else:
            share = _share_of(figures, total)
        title = ": ".join(step for step in steps if not _is_everyone(step)) or name
        title = f"{title} ({name})" if title in shares else title
        shares[title] = share.alias(title)
    return list(shares.values())


def _is_margin(name: str) -> bool:
    return (code := _CODE.fullmatch(name)) is not None and code["kind"][-1] in "MA"


def _is_percent(name: str, path: Sequence[str]) -> bool:
    coded = (code := _CODE.fullmatch(name)) is not None and code["kind"].startswith("P")
    return coded or any(step in ("Percent", "Percent Estimate") for step in path[:2])


def _is_total(name: str, steps: Sequence[str]) -> bool:
    if list(steps) == [name] and _CODE.fullmatch(name):
        return re.search(r"_0*1[A-Z]$", name) is not None
    return all(_TOTAL.fullmatch(folded(step)) for step in steps)


def _is_everyone(step: str) -> bool:
    """A step that adds nothing to a category's name: `White alone` already says one race."""
    return step == "Population of one race" or _TOTAL.fullmatch(folded(step)) is not None


def _plain_shares(part: Part, labels: dict[str, str]) -> list[pl.Series]:
    names = [name for name in labels if _holds_figures(part, name)]
    totals = [name for name in names if _TOTAL.fullmatch(folded(labels[name]))]
    if len(totals) > 1:
        raise InputError(f"{part.name} has several totals: {', '.join(totals)}. Keep one.")
    for name in totals:
        grouped = _cells(part, name).str.contains(r"^[1-9]\d{0,2}\.\d{3}$")
        _reject(part, grouped, name, "has a point that may mark thousands")
    total = _figures(part, totals[0], totals[0]) if totals else None
    columns = {name: _figures(part, name, labels[name]) for name in names if name not in totals}
    if not columns:
        return []
    signed = [name for name in columns if _cells(part, name).str.ends_with("%").any()]
    named = [name for name in columns if _PERCENT.search(labels[name]) and name not in signed]
    if named and _at_most(table := pl.DataFrame([columns[name] for name in named]), 1):
        if not _rows_add_to(table, 1):
            raise InputError(
                f"{part.name}: {labels[named[0]]!r} says percent, but no value is above 1. "
                "Rename the column if 0.5 means half, or write % after each value."
            )
        named = []
    shares = {name: columns[name] / 100 for name in (*signed, *named)}
    if rest := [name for name in columns if name not in shares]:
        unmarked = pl.DataFrame([columns[name] for name in rest])
        shares |= dict(zip(rest, _unmarked_shares(part, unmarked, total), strict=True))
    if total is not None:
        shares = {
            name: share.set((total == 0).fill_null(False), None) for name, share in shares.items()
        }
    return [shares[name] for name in columns]


def _unmarked_shares(part: Part, table: pl.DataFrame, total: pl.Series | None) -> list[pl.Series]:
    """Shares, percents or counts: the figures themselves have to tell which."""
    fractions = [figures for figures in table if (figures != figures.round()).any()]
    whole = not fractions
    if _at_most(table, 1) and (total is None or not whole or _rows_add_to(table, 1)):
        return table.get_columns()
    if _at_most(table, 100) and (not whole or _rows_add_to(table, 100)):
        return [figures / 100 for figures in table]
    # Small fractions among counts are shares or averages of something.
    unclear = any((figures <= 100).all() for figures in fractions)
    if total is None:
        total = table.sum_horizontal(ignore_nulls=False)
        hidden_total = any((2 * figures == total).all() for figures in table)
        unclear = table.width == 1 or hidden_total or not whole or _at_most(table, 100)
    if unclear:
        raise InputError(
            f"{part.name}: it is not clear what {first_few(table.columns)} are "
            "parts of. Beside counts, name the whole population total; put % in the name of "
            "a column of percents; delete columns that are neither."
        )
    return [_share_of(figures, total) for figures in table]


def _at_most(table: pl.DataFrame, limit: float) -> bool:
    return all((figures <= limit).all() for figures in table)


def _rows_add_to(table: pl.DataFrame, whole: float) -> bool:
    sums = table.sum_horizontal()
    return bool(((sums.filter(sums > 0) / whole - 1).abs() <= 0.03).all())


def _share_of(counts: pl.Series, total: pl.Series) -> pl.Series:
    return null_unless(total > 0, counts / total).alias(counts.name)


def _cells(part: Part, name: str) -> pl.Series:
    """Text, null where the Bureau put a symbol in place of a figure."""
    cells = as_name(part.table[name], part).str.replace(r"\s*\(r\d+\)$", "")
    return cells.set(cells.str.contains(_ANNOTATION).fill_null(False), None)


def _holds_figures(part: Part, name: str) -> bool:
    """False for a column of words, such as the town."""
    cells = _cells(part, name).drop_nulls()
    return 2 * cells.str.contains(r"^[-+<>\d.,%\s]+([eE][-+]?\d+)?$").sum() > len(cells)


def _figures(part: Part, name: str, label: str) -> pl.Series:
    cells = _cells(part, name)
    if part.separator == "," and cells.str.contains(r"^\d+$|^[1-9]\d{0,2}(,\d{3})+$").all():
        cells = cells.str.replace_all(",", "")
    figures = as_number(cells.str.strip_suffix("%"), part.separator or "")
    usable = (figures.is_finite() & (figures >= 0)).fill_null(False)
    _reject(part, cells.is_not_null() & ~usable, label, "is not a plain number such as 1234.5")
    return figures.alias(label)


def _reject(part: Part, bad: pl.Series, label: str, problem: str) -> None:
    if bad.any():
        raise InputError(
            f"{part.name}, ZIP {part.table['zip'].filter(bad)[0]}: the value of {label!r} "
            f"{problem}. Correct it, or delete the column."
        )
