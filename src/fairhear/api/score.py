"""`fairhear.score`."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.options import FilePath, Hypotheses, ReadOptions, Source
from fairhear.corpus.text_file import suffix_of
from fairhear.errors import InputError, counted
from fairhear.runtime.files import atomic_path
from fairhear.scoring.normalize import Normalize
from fairhear.scoring.score import Score, score_table

Transcripts = Sequence[str | None] | pl.Series
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


class BareTextError(InputError, TypeError):
    """A transcript was given where a path or a list of transcripts belongs."""


def score(
    corpus: Source | Transcripts,
    *,
    hyp: Hypotheses | Transcripts | None = None,
    missing: str = "error",
    normalize: Normalize = "default",
    language: str = "en",
    costs: str = "levenshtein",
    unit: str = "auto",
    alignments: bool = False,
    confusions: int = 0,
    out: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Score:
    """Word and character error rates, with counts for each utterance in the result's `table`.

    Hypotheses are joined by id. Two lists of transcripts have no ids, and pair by position.
    """
    source: Any = corpus
    hypotheses: Any = hyp
    if (paired := _pair_lists(corpus, hyp)) is not None:
        source, hypotheses = paired, None
    loaded = load_corpus(source, hyp=hypotheses, missing=missing, **reading)
    files = _files_to_write(Path(out).expanduser(), loaded) if out is not None else []
    result = score_table(
        loaded.table,
        normalize=normalize,
        language=language,
        costs=costs,
        unit=unit,
        alignments=alignments,
        confusions=confusions,
    )
    result = replace(
        result, ledger=loaded.ledger + result.ledger, notes=loaded.notes + result.notes
    )
    for file in files:
        _write(result, file)
    return result


def _pair_lists(corpus: object, hyp: object) -> pl.DataFrame | None:
    """A table, if the arguments are transcripts rather than corpora."""
    references, hypotheses = _as_transcripts(corpus), _as_transcripts(hyp)
    if references is not None and hypotheses is not None:
        if len(references) != len(hypotheses):
            raise InputError(
                f"There are {counted(len(references), 'reference')} but {len(hypotheses):,} in "
                "hyp. Lists pair by position; to join by id, give tables or dictionaries."
            )
        return pl.DataFrame({"text": references, "hypothesis": hypotheses})
    if hypotheses is not None and not _names_files(hypotheses, any) and not _is_text(corpus):
        raise InputError(
            "hyp is a list of transcripts, or of files that do not exist. A corpus is joined by "
            "id, never by position: give hyp as a file, a table or a dictionary from id to text."
        )
    for side in (corpus, hyp):
        if _is_text(side):
            raise BareTextError(
                f"{str(side)[:200]!r}: there is no such file or folder. To score transcripts "
                "themselves, give two lists: score([reference], hyp=[hypothesis])."
            )
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not _exists(value)


def _as_transcripts(value: object) -> pl.Series | None:
    """The strings in a list, array or series, unless they all name files."""
    is_table = hasattr(value, "columns") or hasattr(value, "schema")
    if (
        is_table
        or isinstance(value, str | bytes | Mapping | set)
        or not isinstance(value, Iterable)
    ):
        return None
    if isinstance(value, list | tuple) and not all(isinstance(x, str | None) for x in value[:1]):
        return None
    try:
        texts = pl.Series(value).cast(pl.String)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        if isinstance(value, list | tuple) and any(isinstance(x, os.PathLike) for x in value):
            return None
        raise InputError("Each transcript must be a string, or None if there is none.") from None
    return None if _names_files(texts, all) else texts


def _names_files(texts: pl.Series, how_many: Any) -> bool:
    return bool(how_many(text is not None and _exists(text) for text in texts.head(100)))


def _exists(name: str) -> bool:
    # Unlike pathlib, this is False for an empty name and for one that is too long.
    return os.path.exists(os.path.expanduser(name))  # noqa: PTH110, PTH111


def _files_to_write(out: Path, corpus: Corpus) -> list[Path]:
    from fairhear.corpus.write import check_replaceable

    is_file = suffix_of(out) in _TABLE_SUFFIXES or out.suffix == ".json"
    if not is_file and out.exists() and not out.is_dir():
        raise InputError(
            f"{out} is a file of no known format. For --out, name a folder, or a file that "
            f"ends in .json, {', '.join(_TABLE_SUFFIXES)}."
        )
    files = [out] if is_file else [out / "result.json", out / "utterances.parquet"]
    for file in files:
        check_replaceable(file, corpus.files, corpus.table)
    return files


def _write(result: Score, file: Path) -> None:
    from fairhear.corpus.write import write_corpus

    with atomic_path(file) as fresh:
        if file.suffix == ".json":
            text = json.dumps(result.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)
            fresh.write_text(text + "\n", encoding="utf-8")
        else:
            table = result.table.with_columns(result.character_counts)
            write_corpus(table, fresh, suffix_of(file)[1:])
