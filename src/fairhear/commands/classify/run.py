"""`fairhear.classify`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.cohorts.embeddings import COLUMN, Embedder
from fairhear.cohorts.files import cohort_files, dump_rule, load_rule, parse_cohort
from fairhear.cohorts.labelling import IN_COHORT, with_labels
from fairhear.cohorts.rules import ClassifierRule
from fairhear.commands.classify.learn import learn, require_speakers, unit_for
from fairhear.commands.classify.options import ClassifyOptions
from fairhear.commands.classify.result import GIVEN, Classification
from fairhear.corpus.load import load_corpus
from fairhear.corpus.overlap.leakage import with_one_name_each
from fairhear.corpus.save import check_output, check_replaceable, save_corpus
from fairhear.errors import InputError, counted
from fairhear.models.source import DEFAULT_ENCODER
from fairhear.notes import Note
from fairhear.options import command
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.files import atomic_path
from fairhear.table import has_speakers, has_values, null_unless, speaker_is_known

_NO_SPEAKERS = (
    "No speakers are given, so a classifier would be tested on the people that it learnt from. "
    "Name the column with --column speaker=NAME, or give --column speaker=id if every row is "
    "another person."
)


@command(ClassifyOptions)
def classify(options: ClassifyOptions) -> Classification:
    """The result's `rule` serves wherever a cohort does."""
    rule, loaded = parse_cohort(options.cohort), load_corpus(options.corpus, options)
    if not loaded.has_speakers:
        raise InputError(_NO_SPEAKERS)
    table = with_one_name_each(loaded.table)
    inputs = [*loaded.files, *cohort_files(options.cohort)]
    file = None if options.out is None else Path(options.out).expanduser()
    if file:
        _check_cohort_file(file, inputs, table)
    if options.relabel is not None:
        manifest, _ = check_output(table, options.relabel, options.to, inputs)
        if file and file.resolve().is_relative_to(manifest.resolve()):
            raise InputError("--relabel would overwrite --out. Give them places of their own.")
    has_own = has_values(table, "embedding") and options.lead is None
    name = str(options.embedder or (COLUMN if has_own else DEFAULT_ENCODER))
    voices, least = Embedder.named(name, options.lead, options.language), float(options.threshold)

    with on_cluster(options.scheduler):
        given, unused = _of_known_speakers(rule.label(loaded.table, options.device), table)
        require_speakers(table, given, rule.name)
        per = unit_for(table, given) if options.per == "auto" else options.per
        learnt, chances, ledger = learn(table, given, rule.name, voices, replace(options, per=per))
    table = with_labels(table, given, chances, (chances >= least).alias(IN_COHORT))
    notes = [*loaded.notes, *unused]
    if options.relabel is not None:
        relabelled = table.with_columns(loaded.table["speaker"])
        written = save_corpus(relabelled, options.relabel, options.to, inputs=inputs)
        notes, ledger = [*notes, *written.notes], ledger + written.ledger
    if file:
        with atomic_path(file) as fresh:
            fresh.write_text(dump_rule(learnt, sorted(learnt.found_on)), encoding="utf-8")
    return Classification(
        learnt,
        table,
        out=None if options.out is None else str(options.out),
        relabelled=None if options.relabel is None else str(options.relabel),
        ledger=ledger,
        notes=tuple(notes),
        settings=options.settings(corpus=loaded.names, cohort=rule.name, per=per, embedder=voices),
    )


def _of_known_speakers(labels: pl.Series, table: pl.DataFrame) -> tuple[pl.Series, list[Note]]:
    """Rows without a speaker cannot be kept to one side of a fold, so their labels go unused."""
    if not has_speakers(table):
        return labels.alias(GIVEN), []
    given = null_unless(speaker_is_known(table), labels).alias(GIVEN)
    unused = labels.count() - given.count()
    text = f"The labels of {counted(unused, 'row')} without a speaker were not learnt or tested on."
    return given, [Note("labels-without-speaker", text)] if unused else []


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
