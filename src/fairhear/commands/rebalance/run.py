"""`fairhear.rebalance`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.commands.convert.run import save_corpus
from fairhear.commands.rebalance.inputs import Inputs
from fairhear.commands.rebalance.mixture import Mixture, Target
from fairhear.commands.rebalance.pool import Pool
from fairhear.commands.rebalance.result import Rebalancing
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.overlap import refuse_test_speakers
from fairhear.corpus.speakers import INDEPENDENT
from fairhear.corpus.write import check_replaceable, format_for
from fairhear.errors import InputError
from fairhear.models.listen import Model
from fairhear.models.source import find_recogniser
from fairhear.options import fraction, listed, whole_number
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.scoring.normalize import Normalize, get_normalizer
from fairhear.training.teacher import Teacher
from fairhear.valuation.stored import read_values

# The paper went from 0.8% to 9%, which takes 12 copies.
_MOST_COPIES = 20


def rebalance(
    corpus: Source,
    *,
    cohort: FilePath | Rule,
    share: str | float | None = None,
    hours: float | None = None,
    max_repeats: int | None = None,
    pool: Source | None = None,
    teacher: FilePath | None = None,
    pool_cohort: FilePath | Rule | Sequence[FilePath | Rule] | None = None,
    anyone: bool = False,
    values: FilePath | None = None,
    min_confidence: float = 0.5,
    restyle: bool = True,
    check: Source | None = None,
    baseline: FilePath | None = None,
    test: Source | None = None,
    normalize: Normalize = "default",
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    scheduler: object = None,
    out: FilePath | None = None,
    to: str | None = None,
    **reading: Unpack[ReadOptions],
) -> Rebalancing:
    """Raise a cohort to a `share` of the hours, or by so many `hours`: from a pool, or by copies.

    The options are those of `fairhear rebalance`. Nothing is written without `out`.
    """
    target, seed = _target(share, hours), whole_number("--seed", seed, 0)
    for_pool = {"teacher": teacher, "pool-cohort": pool_cohort, "values": values}
    _require("--pool", pool, **for_pool, anyone=anyone or None)
    _require("--teacher", teacher, check=check)
    _require("--check", check, baseline=baseline)
    if max_repeats is None:
        max_repeats = _MOST_COPIES if pool is None else 0
    max_repeats = whole_number("--max-repeats", max_repeats, 0)
    least = fraction("--min-confidence", min_confidence) if min_confidence else 0.0
    normalizer, rule = get_normalizer(normalize, language), parse_cohort(cohort)
    pool_rules = [parse_cohort(each) for each in listed(pool_cohort)] or [rule]
    inputs = Inputs.load(corpus, pool, test, check, baseline, reading, language)
    files = [file for each in inputs.all for file in each.files]
    files += cohort_files([cohort, *listed(pool_cohort)])
    ranking = None
    if values is not None:
        stored = read_values(Path(values).expanduser())
        ranking, files = stored.utterances, [*files, *stored.files]
    if out is not None:
        format_for(inputs.corpus.table, Path(out), to)
        for each in inputs.all:
            check_replaceable(Path(out).expanduser(), files, each.table)
    held_out = inputs.test.table if inputs.test else None
    if held_out is not None:
        refuse_test_speakers(inputs.corpus.table, held_out)
    model = None if teacher is None else Model(find_recogniser(str(teacher)), language, device)

    with on_cluster(scheduler):
        mixture = Mixture.of(inputs.corpus.table, rule.label(inputs.corpus.table, device), target)
        source = inputs.pool and Pool.of(
            inputs.pool.table, Teacher(model, least, language), pool_rules, anyone, device
        )
        verdict = inputs.check_teacher(model, rule, normalize, seed) if model else None
        may_go_on = verdict is None or verdict.passed
        if may_go_on and source:
            mixture = mixture.with_pool(source, held_out, ranking, restyle=restyle, seed=seed)
    if may_go_on and not source:
        mixture.require_cohort(rule.name)
    if may_go_on:
        mixture = mixture.with_copies(max_repeats, seed)

    written = None
    if may_go_on and out is not None:
        written = save_corpus(mixture.manifest, out, to, inputs=files)
    notes = [
        *_notes(inputs),
        *(source.notes if source else ()),
        *(written.notes if written else ()),
    ]
    settings: dict[str, Any] = {
        "corpus": list(inputs.corpus.names),
        "where": reading.get("where"),
        "cohort": rule.name,
        "share": target.share,
        "hours": target.hours,
        "max_repeats": max_repeats,
        "pool": inputs.pool and list(inputs.pool.names),
        "teacher": model and model.source.to_dict(),
        "pool_cohort": source and [each.name for each in pool_rules],
        "anyone": anyone,
        "values": None if values is None else str(values),
        "min_confidence": least,
        "restyle": restyle,
        "test": inputs.test and list(inputs.test.names),
        "normalize": normalizer.name,
        "language": normalizer.language,
        "seed": seed,
    }
    return mixture.result(written, verdict, tuple(dict.fromkeys(notes)), settings)


def _target(share: str | float | None, hours: float | None) -> Target:
    if (share is None) == (hours is None):
        raise InputError("Give either --share, such as 9%, or --hours to add.")
    if share is not None:
        return Target(share=fraction("--share", share, most=0.99))
    if not isinstance(hours, int | float) or not 0 <= hours < math.inf:
        raise InputError(f"--hours {hours}: give the number of hours to add.")
    return Target(hours=float(hours))


def _require(needed: str, given: object, **options: object) -> None:
    for name, value in options.items():
        if given is None and value is not None:
            raise InputError(f"--{name} has no use without {needed}. Give both, or neither.")


def _notes(inputs: Inputs) -> Iterator[str]:
    yield from (note for note in inputs.corpus.notes if note != INDEPENDENT)
    if inputs.test is None:
        yield "Nothing was checked against the test speakers. --test does that."
    elif not all(each.has_speakers for each in (inputs.corpus, inputs.pool, inputs.test) if each):
        yield (
            "Not every corpus names its speakers, so some may be in the test set unnoticed: "
            "only its clips could be checked. Use --column speaker=NAME."
        )
