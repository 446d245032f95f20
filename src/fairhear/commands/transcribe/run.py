"""`fairhear.transcribe`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.commands.convert.run import save_corpus
from fairhear.commands.transcribe.result import Transcription
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.write import check_replaceable, format_for
from fairhear.errors import InputError
from fairhear.models.listen import Model, transcribe_rows
from fairhear.models.source import find_recogniser
from fairhear.runtime.cluster.spread import on_cluster

_KEEP_CONFIDENCE = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "nemo")


@dataclass(frozen=True, eq=False)
class ToldTranscription(Transcription):
    """From a model with a cohort input. `in_cohort` is what it was told of each row."""

    cohort: str | None
    in_cohort: pl.Series

    def to_dict(self) -> dict[str, Any]:
        result = super().to_dict()
        result["settings"]["cohort"] = self.cohort
        sides = {"bottom": True, "top": False, "unknown": None}
        told = {name: int(self.in_cohort.eq_missing(side).sum()) for name, side in sides.items()}
        return result | {"told": told}


def transcribe(
    corpus: Source,
    *,
    model: FilePath,
    out: FilePath | None = None,
    cohort: FilePath | Rule | None = None,
    language: str | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Transcription:
    """The corpus with a `hypothesis` and a `confidence` in each row whose audio can be read.

    `cohort` supplies the cohort input of a model that was trained with one. Without `language`,
    a model is told the one that its own settings name, or else English.
    """
    rule = None if cohort is None else parse_cohort(cohort)
    loaded = load_corpus(corpus, missing=None, language=language or "en", **reading)
    inputs = [*loaded.files, *cohort_files([cohort])]
    if out is not None:
        path = Path(out).expanduser()
        if format_for(loaded.table, path, None) not in _KEEP_CONFIDENCE:
            raise InputError(f"--out {out}: name a table, such as hypotheses.jsonl or .csv.")
        check_replaceable(path, inputs, loaded.table)
    source = find_recogniser(str(model))
    recogniser = Model(source, language or source.language, device)
    if rule and recogniser.source.cohort is None:
        raise InputError(f"{model} has no cohort input. Leave out --cohort, or train with it.")
    in_cohort = pl.repeat(None, loaded.table.height, dtype=pl.Boolean, eager=True)
    with on_cluster(scheduler):
        if rule:
            in_cohort = rule.label(loaded.table, device)
        table, ledger = transcribe_rows(loaded.table, recogniser, in_cohort)
    in_cohort = in_cohort.filter(table["hypothesis"].is_not_null())
    # A blank cell would read back as empty output, so unread rows are in the ledger instead.
    table = table.drop_nulls("hypothesis")
    if out is not None:
        save_corpus(table, out, inputs=inputs)
    common = table, ledger, recogniser, None if out is None else str(out)
    if recogniser.source.cohort is None:
        return Transcription(*common)
    return ToldTranscription(*common, rule.name if rule else None, in_cohort)
