"""`fairhear.label`."""

from typing import Unpack

from fairhear.cohorts.files import seen_speakers
from fairhear.cohorts.labelling import IN_COHORT, Labelling, labels_of, with_labels
from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.commands.convert.run import save_corpus
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source


def label(
    corpus: Source,
    *,
    cohort: FilePath | Rule,
    out: FilePath | None = None,
    to: str | None = None,
    device: str = "auto",
    **reading: Unpack[ReadOptions],
) -> Labelling:
    """The corpus with a column `in_cohort`, from a condition or a cohort file."""
    rule = parse_cohort(cohort)
    loaded = load_corpus(corpus, missing=None, **reading)
    table = with_labels(loaded.table, *labels_of(rule, loaded.table, device))
    notes = loaded.notes
    if out is not None:
        written = save_corpus(table, out, to, inputs=[*loaded.files, *cohort_files([cohort])])
        lost = (f"Not written: {n:,} ({why})." for why, n in written.ledger.counts().items())
        notes += (*written.notes, *lost)
    seen = len(seen_speakers(rule, table))
    return Labelling(table, IN_COHORT, rule, seen, notes, None if out is None else str(out))
