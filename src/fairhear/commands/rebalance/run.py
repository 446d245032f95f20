"""`fairhear.rebalance`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fairhear.cohorts.files import cohort_files, parse_cohort, parse_cohorts
from fairhear.commands.rebalance.inputs import Inputs
from fairhear.commands.rebalance.mixture import Mixture
from fairhear.commands.rebalance.options import RebalanceOptions
from fairhear.commands.rebalance.pool import Pool
from fairhear.commands.rebalance.result import Rebalancing
from fairhear.corpus.formats.writer import format_for
from fairhear.corpus.overlap.leakage import refuse_test_speakers
from fairhear.corpus.save import check_replaceable, save_corpus
from fairhear.notes import Note
from fairhear.options import command
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.teacher import Teacher
from fairhear.valuation.stored import read_values

# The paper went from 0.8% to 9%, which takes 12 copies.
_MOST_COPIES = 20


@command(RebalanceOptions)
def rebalance(options: RebalanceOptions) -> Rebalancing:
    """Nothing is written without `out`."""
    precision = options.precision
    options, model = options.with_recogniser(options.teacher)
    language, device, seed, out = options.language, options.device, options.seed, options.out
    max_repeats = options.max_repeats
    if max_repeats is None:
        max_repeats = _MOST_COPIES if options.pool is None else 0
    normalizer, rule = get_normalizer(options.normalize, language), parse_cohort(options.cohort)
    pool_rules = parse_cohorts(options.pool_cohort) or [rule]
    # The baseline settles its own precision.
    inputs = Inputs.load(replace(options, precision=precision))
    files = [file for each in inputs.all for file in each.files]
    files += cohort_files(options.cohort) + cohort_files(options.pool_cohort)
    ranking = None
    if options.values is not None:
        stored = read_values(Path(options.values).expanduser())
        ranking, files = stored.utterances, [*files, *stored.files]
    if out is not None:
        format_for(inputs.corpus.table, Path(out), options.to)
        for each in inputs.all:
            check_replaceable(Path(out).expanduser(), files, each.table)
    held_out = inputs.test.table if inputs.test else None
    if held_out is not None:
        refuse_test_speakers(inputs.corpus.table, held_out)

    with on_cluster(options.scheduler):
        mixture = Mixture.of(inputs.corpus.table, rule.label(inputs.corpus.table, device), options)
        references = inputs.corpus.table.get_column("text", default=None)
        teacher = Teacher(model, float(options.min_confidence), language, references)
        pool = Pool.of(inputs.pool.table, teacher, pool_rules, options) if inputs.pool else None
        verdict = inputs.check_teacher(model, rule, options.normalize, seed) if model else None
        may_go_on = verdict is None or verdict.passed
        if may_go_on and pool:
            mixture = mixture.with_pool(pool, held_out, ranking)
    written = None
    if may_go_on:
        if not pool:
            mixture.require_cohort(rule.name)
        mixture = mixture.with_copies(max_repeats, seed)
        if out is not None:
            written = save_corpus(mixture.manifest, out, options.to, inputs=files)
    notes = [*_notes(inputs), *(pool.notes if pool else ()), *mixture.notes]
    notes += written.notes if written else ()
    settings = options.settings(
        corpus=inputs.corpus.names,
        cohort=rule.name,
        max_repeats=max_repeats,
        pool=inputs.pool.names if inputs.pool else None,
        teacher=model.source if model else None,
        pool_cohort=[each.name for each in pool_rules] if pool else None,
        values=options.values,
        test=inputs.test.names if inputs.test else None,
        **normalizer.settings,
    )
    return mixture.result(written, verdict, tuple(dict.fromkeys(notes)), settings)


def _notes(inputs: Inputs) -> Iterator[Note]:
    yield from inputs.corpus.notes_beside_speakers
    if inputs.test is None:
        yield Note("no-test", "Nothing was checked against the test speakers. --test does that.")
    elif not all(each.has_speakers for each in (inputs.corpus, inputs.pool, inputs.test) if each):
        yield Note(
            "overlap-by-clips-only",
            "Not every corpus names its speakers, so some may be in the test set unnoticed: "
            "only its clips could be checked. Use --column speaker=NAME.",
        )
