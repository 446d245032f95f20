"""Reading back what `fairhear value` wrote."""

import json
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fairhear.errors import InputError
from fairhear.runtime.results_folder import RESULT

FORMAT_VERSION = 1
UTTERANCES = "utterances.parquet"


class StoredValues(NamedTuple):
    utterances: pl.DataFrame
    cohort: str | None
    """The name of the cohort that they are for."""
    files: tuple[Path, ...]


def read_values(folder: Path) -> StoredValues:
    """The folder may also be named by a file in it."""
    folder = folder.parent if folder.name in (UTTERANCES, RESULT) else folder
    remedy = "Give the folder that `fairhear value --out` wrote."
    try:
        result = json.loads((folder / RESULT).read_bytes())
        if (version := result["format_version"]) != FORMAT_VERSION:
            raise InputError(f"{folder} has values of format {version}. Upgrade fairhear.")
        table = pl.read_parquet((folder / UTTERANCES).read_bytes())
        cohort = result["settings"]["for"]
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"--values: there is no {error.filename}. {remedy}") from None
    except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"--values {folder} cannot be read ({error}). {remedy}") from None
    if absent := {"id", "speaker", "priority", "seconds", "left_out"} - set(table.columns):
        raise InputError(f"{folder / UTTERANCES} has no column {min(absent)}. {remedy}")
    return StoredValues(table, cohort, tuple(folder.iterdir()))
