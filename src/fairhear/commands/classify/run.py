"""`fairhear.classify`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Unpack

import polars as pl

from fairhear.cohorts.embeddings import COLUMN, Embedder
from fairhear.cohorts.files import dump_rule, load_rule
from fairhear.cohorts.labelling import IN_COHORT, with_labels
from fairhear.cohorts.rules import ClassifierRule, Rule, cohort_files, parse_cohort
from fairhear.commands.classify.result import (
    GIVEN,
    Classification,
    learn,
    require_speakers,
    unit_for,
)
from fairhear.commands.convert.run import save_corpus
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.overlap import with_one_name_each
from fairhear.corpus.write import check_replaceable, format_for
from fairhear.errors import InputError, counted
from fairhear.models.source import DEFAULT_ENCODER
from fairhear.options import check_choice, fraction, whole_number
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.files import atomic_path
from fairhear.table import has_speakers, has_values, speaker_is_known

_NO_SPEAKERS = (
    "No speakers are given, so a classifier would be tested on the people that it learnt from. "
    "Name the column with --column speaker=NAME, or give --column speaker=id if every row is "
    "another person."
)


def classify(
    corpus: Source,
    *,
    cohort: FilePath | Rule,
    threshold: str | float = 0.75,
    noisy: bool = False,
    per: str = "auto",
    embedder: FilePath | None = None,
    lead: float | None = None,
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    scheduler: object = None,
    out: FilePath | None = None,
    relabel: FilePath | None = None,
    to: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Classification:
    """Learn to tell a cohort by its voices. The result's `rule` serves wherever a cohort does.

    `out` is a cohort file to write. `relabel` is a manifest, in which each speaker is labelled by
    a model that did not see their label.
    """
    check_choice("--per", per, ("auto", "speaker", "utterance"))
    least, seed = fraction("--threshold", threshold, most=0.99), whole_number("--seed", seed, 0)
    rule = parse_cohort(cohort)
    loaded = load_corpus(corpus, missing=None, language=language, **reading)
    if not loaded.has_speakers:
        raise InputError(_NO_SPEAKERS)
    table, inputs = with_one_name_each(loaded.table), [*loaded.files, *cohort_files([cohort])]
    file = None if out is None else Path(out).expanduser()
    if file:
        _check_cohort_file(file, inputs, table)
    if relabel is not None:
        _check_manifest(Path(relabel).expanduser(), to, file, inputs, table)
    has_own = has_values(table, "embedding") and lead is None
    voices = Embedder.named(
        str(embedder or (COLUMN if has_own else DEFAULT_ENCODER)), lead, language
    )

    with on_cluster(scheduler):
        given, notes = _of_known_speakers(rule.label(loaded.table, device), table)
        require_speakers(table, given, rule.name)
        per = unit_for(table, given) if per == "auto" else per
        learnt, chances, ledger = learn(
            table,
            given,
            rule.name,
            voices,
            threshold=least,
            per=per,
            noisy=noisy,
            seed=seed,
            device=device,
        )
    table = with_labels(table, given, chances, (chances >= least).alias(IN_COHORT))
    notes = [*loaded.notes, *notes]
    if relabel is not None:
        written = save_corpus(
            table.with_columns(loaded.table["speaker"]), relabel, to, inputs=inputs
        )
        notes, ledger = [*notes, *written.notes], ledger + written.ledger
    if file:
        with atomic_path(file) as fresh:
            fresh.write_text(dump_rule(learnt, sorted(learnt.found_on)), encoding="utf-8")
    settings = {
        "corpus": list(loaded.names),
        "where": reading.get("where"),
        "cohort": rule.name,
        "threshold": least,
        "noisy": noisy,
        "per": per,
        "embedder": asdict(voices),
        "seed": seed,
    }
    paths = (None if path is None else str(path) for path in (out, relabel))
    return Classification(learnt, table, ledger, tuple(notes), settings, *paths)


def _of_known_speakers(labels: pl.Series, table: pl.DataFrame) -> tuple[pl.Series, list[str]]:
    """Rows without a speaker cannot be kept to one side of a fold, so their labels go unused."""
    if not has_speakers(table):
        return labels.alias(GIVEN), []
    given = pl.select(pl.when(speaker_is_known(table)).then(labels).alias(GIVEN)).to_series()
    unused = labels.count() - given.count()
    note = f"The labels of {counted(unused, 'row')} without a speaker were not learnt or tested on."
    return given, [note] if unused else []


def _check_cohort_file(file: Path, inputs: Sequence[Path], table: pl.DataFrame) -> None:
    if file.suffix.lower() != ".json":
        raise InputError(
            f"--out {file}: a cohort file's name ends in .json. For a manifest, use --relabel."
        )
    check_replaceable(file, inputs, table)
    try:
        is_ours = not file.exists() or isinstance(load_rule(file), ClassifierRule)
    except InputError:
        is_ours = False
    if not is_ours:
        raise InputError(f"{file} exists, and is not a classifier. Choose another name.")


def _check_manifest(
    path: Path, to: str | None, file: Path | None, inputs: Sequence[Path], table: pl.DataFrame
) -> None:
    format_for(table, path, to)
    check_replaceable(path, inputs, table)
    if file and file.resolve().is_relative_to(path.resolve()):
        raise InputError("--relabel would overwrite --out. Give them places of their own.")
