"""`fairhear.transcribe`."""

from pathlib import Path

from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.labelling import members_of
from fairhear.commands.transcribe.options import TranscribeOptions
from fairhear.commands.transcribe.result import Transcription
from fairhear.corpus.formats.writer import format_for
from fairhear.corpus.load import load_corpus
from fairhear.corpus.save import check_replaceable, save_corpus
from fairhear.errors import InputError
from fairhear.models.inference import transcribe_rows
from fairhear.options import command
from fairhear.runtime.cluster.spread import on_cluster

_KEEP_CONFIDENCE = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet", "nemo")


@command(TranscribeOptions)
def transcribe(options: TranscribeOptions) -> Transcription:
    """The result's `table` has each row whose audio can be read."""
    options, recogniser = options.with_recogniser(options.model)
    assert recogniser
    rule = None if options.cohort is None else parse_cohort(options.cohort)
    loaded, out = load_corpus(options.corpus, options), options.out
    inputs = [*loaded.files, *cohort_files(options.cohort)]
    if out is not None:
        path = Path(out).expanduser()
        if format_for(loaded.table, path, None) not in _KEEP_CONFIDENCE:
            raise InputError(f"--out {out}: name a table, such as hypotheses.jsonl or .csv.")
        check_replaceable(path, inputs, loaded.table)
    source = recogniser.source
    if rule and source.cohort is None:
        raise InputError(
            f"{source.name} has no cohort input. Leave out --cohort, or train with it."
        )
    with on_cluster(options.scheduler):
        in_cohort = members_of(rule, loaded.table, options.device)
        table, ledger = transcribe_rows(loaded.table, recogniser, in_cohort)
    in_cohort = in_cohort.filter(table["hypothesis"].is_not_null())
    # A blank cell would read back as empty output, so unread rows are in the ledger instead.
    table = table.drop_nulls("hypothesis")
    if out is not None:
        save_corpus(table, out, inputs=inputs)
    cohort = rule.name if rule else None
    return Transcription(
        table,
        None if source.cohort is None else in_cohort,
        None if out is None else str(out),
        ledger=ledger,
        settings=options.settings(corpus=loaded.names, model=source, cohort=cohort),
    )
