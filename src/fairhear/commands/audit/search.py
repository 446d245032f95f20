"""The audit: gather candidate cohorts every way there is, measure them, describe the worst."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.files import file_names
from fairhear.cohorts.gaps.adjustment import Conditions
from fairhear.cohorts.gaps.candidates import Candidate, label_candidates, seen_before
from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.gaps.describe import Describer, rank_correlation
from fairhear.cohorts.gaps.measure import measure_cohorts, totals_of
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.census import census_cohorts
from fairhear.cohorts.searches.slices import search_slices
from fairhear.cohorts.searches.voice_methods import METHODS
from fairhear.cohorts.searches.voices import VoiceSearch
from fairhear.cohorts.utterances import with_corpus
from fairhear.cohorts.verdicts import BETTER, WORSE
from fairhear.commands.audit.confirm import clips_to_transcribe
from fairhear.commands.audit.options import AuditOptions
from fairhear.commands.audit.result import Audit, Method
from fairhear.runtime.workers import single_threaded
from fairhear.scoring.alignment import SCORED_TEXTS
from fairhear.scoring.result import COUNTS, Score
from fairhear.stats.ratio import point_gap
from fairhear.stats.summary import gini

_MOST_DESCRIBED = 6
_METHOD_NAMES = {
    "label": "labels",
    "slice": "label search",
    "census": "census",
    "given": "given cohorts",
    "ridge": "voices, ridge",
    "kmeans": "voices, the paper's K-means",
}


@dataclass(frozen=True, eq=False)
class Search:
    """Where to look for cohorts, and what to hold equal."""

    options: AuditOptions
    columns: Sequence[str]
    skipped_columns: dict[str, str]
    given: Sequence[tuple[Rule, pl.Series]]
    census: pl.DataFrame | None
    voices: VoiceSearch | None
    acoustics: pl.DataFrame | None
    adjust: Sequence[str]


def run_audit(
    evidence: Evidence, search: Search, score: Score | None, blanks: pl.DataFrame
) -> Audit:
    conditions = Conditions(evidence, search.acoustics, search.adjust)
    describer = Describer(evidence, search.acoustics, search.options.language)
    with single_threaded():
        candidates = _candidates(evidence, search)
        cohorts = measure_cohorts(evidence, candidates, conditions, blanks, search.options.seed)
        cohorts = _explained(evidence, cohorts, conditions, describer, search)
        methods = _methods(evidence, cohorts, search)
        voices = next((cohort for cohort in cohorts if cohort.source == "voices"), None)
        voice_map = search.voices.map(voices.member) if search.voices and voices else None
    rates = evidence.errors.speaker_rates if evidence.errors else np.zeros(0)
    table = evidence.table.select(
        "id", "speaker", left_out=evidence.reasons, failure=describer.failure_of_rows
    )
    if evidence.scored is not None:
        table = table.hstack(evidence.scored.select(*COUNTS, *SCORED_TEXTS))
    return Audit(
        basis=evidence.basis,
        overall=score,
        totals=totals_of(evidence, evidence.outcome.known),
        cohorts=tuple(cohorts),
        methods=methods,
        gini=gini(rates[np.isfinite(rates)]),
        confidence_wer_correlation=rank_correlation(evidence, evidence.outcome.side()),
        adjusted_for=tuple(conditions.names),
        skipped_columns=search.skipped_columns,
        notes=tuple(seen_before([rule for rule, _ in search.given], evidence.table)),
        failures=describer.failed,
        table=with_corpus(table, evidence.table),
        speaker_table=_speaker_table(evidence),
        voice_map=voice_map,
    )


def _candidates(evidence: Evidence, search: Search) -> list[Candidate]:
    table = evidence.table
    candidates = label_candidates(table, search.columns)
    slices, unseen = search_slices(evidence, search.columns, search.options.seed)
    candidates += [Candidate("slice", "slices", rule, rule.label(table), unseen) for rule in slices]
    candidates += [Candidate.given(rule, member, table) for rule, member in search.given]
    if search.census is not None:
        threshold = float(search.options.census_threshold)
        for rule, detail in census_cohorts(evidence, search.census, threshold):
            candidates.append(Candidate("census", "census", rule, rule.label(table), census=detail))
    if voices := search.voices:
        method = search.options.voice_method
        member = voices.held_out(method)
        test = partial(voices.test, method, member)
        candidates.append(Candidate("voices", "voices", voices.rule(method), member, test=test))
    return candidates


def _explained(
    evidence: Evidence,
    cohorts: list[Cohort],
    conditions: Conditions,
    describer: Describer,
    search: Search,
) -> list[Cohort]:
    """Describe the cohorts found worse and the voices; without references, say what to check."""
    judged = [cohort for cohort in cohorts if cohort.p_value is not None]
    worse = [cohort for cohort in judged if cohort.verdict == WORSE][:_MOST_DESCRIBED]
    chosen = [cohort for cohort in judged if cohort in worse or cohort.source == "voices"]
    additions: dict[Cohort, dict[str, Any]] = {
        cohort: {"conditions": conditions.side_by_side(cohort.member)} for cohort in judged
    }
    for cohort in chosen:
        own = set(cohort.rule.columns)
        labels = {
            other.name: other.member
            for other in judged
            if other.source in ("label", "census")
            and other is not cohort
            and own.isdisjoint(other.rule.columns)
        }
        additions[cohort]["description"] = describer.describe(cohort.member, labels)
    if evidence.basis == "confidence":
        suspects = [c for c in judged if c.verdict != BETTER and (c.confidence_gap.value or 0) < 0]
        suspects = [c for place, c in enumerate(suspects) if c.verdict == WORSE or place < 3]
        members = [cohort.member for cohort in suspects]
        clips = clips_to_transcribe(evidence, members, search.options.seed)
        for cohort, ids in zip(suspects, clips, strict=True):
            additions[cohort]["transcribe_next"] = ids
    files = file_names(cohort.name for cohort in cohorts)
    return [
        replace(
            cohort,
            file=file,
            failures=describer.failures(cohort.member),
            **additions.get(cohort, {}),
        )
        for cohort, file in zip(cohorts, files, strict=True)
    ]


def _methods(evidence: Evidence, cohorts: list[Cohort], search: Search) -> tuple[Method, ...]:
    worst: dict[str, Method] = {}
    for cohort in cohorts:
        if cohort.p_value is not None:
            way = search.options.voice_method if cohort.source == "voices" else cohort.source
            name, gap = _METHOD_NAMES[way], cohort.judged_gap.value
            on = "held-out speakers" if cohort.held_out else "all speakers"
            worst.setdefault(name, Method(name, cohort.name, gap, cohort.share, on))
    methods = list(worst.values())
    if voices := search.voices:

        def row(method: str, member: pl.Series, on: str) -> Method:
            cohort, rest = evidence.outcome.sides(member)
            gap = point_gap(cohort, rest)
            share = cohort.speakers / evidence.outcome.side().speakers
            return Method(_METHOD_NAMES[method], voices.name(method), gap, share, on)

        for method in METHODS:
            if _METHOD_NAMES[method] not in worst:
                methods.append(row(method, voices.held_out(method), "held-out speakers"))
        flattered = "the speakers that chose it, which flatters it"
        methods.append(row("kmeans", voices.same_speakers("kmeans"), flattered))
    return tuple(methods)


def _speaker_table(evidence: Evidence) -> pl.DataFrame:
    names = evidence.table["speaker"].filter(evidence.outcome.units.has_speaker).unique().sort()
    columns: dict[str, Any] = {}
    if evidence.errors:
        everyone = evidence.errors.side()
        columns |= {"words": everyone.exposure.astype(int), "errors": everyone.events.astype(int)}
        columns["wer"] = evidence.errors.speaker_rates
    if evidence.confidence:
        columns["confidence"] = evidence.confidence.speaker_rates
    return pl.DataFrame(columns).head(len(names)).insert_column(0, names).fill_nan(None)
