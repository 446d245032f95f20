"""Hugging Face data sets, in memory or from `save_to_disk`, without importing `datasets`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.formats.tables.parquet import with_class_names
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few
from fairhear.runtime import limits

_BATCH = 10_000


def is_dataset(source: object) -> bool:
    """Or a dictionary of them, by split."""
    if isinstance(source, Mapping):
        return is_dataset(next(iter(source.values()), None))
    return all(hasattr(type(source), name) for name in ("features", "with_format", "iter"))


def own_column(hyp: object, corpus: object) -> object:
    """The name of a column such as `dataset["whisper"]`, if it is the corpus's. Else `hyp`."""
    if not isinstance(hyp, Sequence) or not hasattr(hyp, "column_name"):
        return hyp
    if getattr(hyp, "source", None) is not corpus:
        raise InputError(
            "A column of another data set has no ids, and hypotheses are never matched by "
            "position. Give that data set itself as hyp, or add the column to the corpus."
        )
    return hyp.column_name


def read_dataset(dataset: Any) -> Part:
    if isinstance(dataset, Mapping):
        if len(dataset) > 1:
            raise InputError(f"The data set has the splits {first_few(dataset)}. Give one of them.")
        dataset = next(iter(dataset.values()))
    # As Arrow, the audio is not decoded, and the rows are those left by any filter or shuffle.
    batches = [pl.DataFrame(each) for each in dataset.with_format("arrow").iter(_BATCH)]
    table = pl.concat(batches, how="diagonal_relaxed") if batches else pl.DataFrame()
    features = dataset.features.to_dict() if dataset.features else {}
    described = json.dumps({"info": {"features": features}}, default=str)
    return Part(with_class_names(table.lazy(), described).collect(), "the data set")


def is_saved(folder: Path) -> bool:
    names = ("state.json", "dataset_info.json")
    return (folder / "dataset_dict.json").is_file() or all((folder / n).is_file() for n in names)


def read_saved(folder: Path) -> Part:
    try:
        if (listing := folder / "dataset_dict.json").is_file():
            splits = [Path(name).name for name in json.loads(listing.read_bytes())["splits"]]
            if len(splits) != 1:
                raise InputError(
                    f"{folder} holds the splits {first_few(splits)}. "
                    f"Name one, as in {folder / splits[0]}."
                )
            folder = folder / splits[0]
        shards = json.loads((folder / "state.json").read_bytes())["_data_files"]
        files = [folder / Path(shard["filename"]).name for shard in shards]
    except (json.JSONDecodeError, KeyError, TypeError, IndexError):
        raise InputError(f"{folder} is not as save_to_disk left it. Save it again.") from None
    return read_arrow(files, folder)


def read_arrow(files: Sequence[Path], source: Path) -> Part:
    import pyarrow as pa  # type: ignore[import-untyped]

    tables = []
    try:
        for file in files:
            shard = pa.ipc.open_stream(pa.memory_map(str(file))).read_all()
            described = (shard.schema.metadata or {}).get(b"huggingface")
            tables.append(with_class_names(pl.DataFrame(shard).lazy(), described))
        table = pl.concat(tables, how="diagonal_relaxed").collect() if tables else pl.DataFrame()
    except (pa.ArrowInvalid, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"{source} cannot be read as a data set ({str(error).splitlines()[0]}). Save it again."
        ) from None
    limits.check_shape(source, *table.shape)
    return Part(table, str(source), folders=(files[0].parent,) if files else (), files=tuple(files))
