"""`fairhear.label`."""

from dataclasses import replace

from fairhear.cohorts.files import cohort_files, parse_cohort, seen_speakers
from fairhear.cohorts.labelling import IN_COHORT, labels_of, with_labels
from fairhear.commands.label.options import LabelOptions
from fairhear.commands.label.result import Labelling
from fairhear.corpus.load import load_corpus
from fairhear.corpus.save import save_corpus
from fairhear.options import command


@command(LabelOptions)
def label(options: LabelOptions) -> Labelling:
    """The result's `table` is the corpus with a column `in_cohort`."""
    rule, loaded = parse_cohort(options.cohort), load_corpus(options.corpus, options)
    table = with_labels(loaded.table, *labels_of(rule, loaded.table, options.device))
    settings = options.settings(corpus=loaded.names, cohort=rule.name)
    seen = len(seen_speakers(rule, table))
    result = Labelling(table, IN_COHORT, rule, seen, None, notes=loaded.notes, settings=settings)
    if options.out is None:
        return result
    inputs = [*loaded.files, *cohort_files(options.cohort)]
    written = save_corpus(table, options.out, options.to, inputs=inputs)
    notes = (*loaded.notes, *written.notes)
    return replace(result, out=str(options.out), ledger=written.ledger, notes=notes)
