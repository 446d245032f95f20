"""The columns that an audit looks at, and a gate screens, without being asked."""

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.searches.labels import suitable_columns
from fairhear.cohorts.units import place_columns
from fairhear.table import metadata_columns


def label_columns(table: pl.DataFrame, errors: Measure | None) -> tuple[list[str], dict[str, str]]:
    """Them, and why each other one is passed over."""
    own = metadata_columns(table)
    places = {name: f"names {kind}s" for name, kind in place_columns(table).items() if name in own}
    columns, skipped = suitable_columns(table.drop(places), errors)
    return columns, skipped | places
