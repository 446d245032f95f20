"""The audit: gather candidate cohorts every way there is, measure them, describe the worst."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.files import file_names, seen_speakers
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.census import census_cohorts
from fairhear.cohorts.searches.labels import groups_of
from fairhear.cohorts.searches.slices import search_slices
from fairhear.cohorts.searches.voice_methods import METHODS
from fairhear.cohorts.searches.voices import VoiceSearch
from fairhear.cohorts.verdicts import BETTER, WORSE
from fairhear.commands.audit.adjustment import Conditions
from fairhear.commands.audit.confirm import clips_to_transcribe
from fairhear.commands.audit.describe import Describer, rank_correlation
from fairhear.commands.audit.measure import Candidate, measure_cohorts, totals_of
from fairhear.commands.audit.options import AuditOptions
from fairhear.commands.audit.result import Audit, Cohort, Method
from fairhear.notes import Note
from fairhear.runtime.workers import single_threaded
from fairhear.scoring.result import COUNTS, Score
from fairhear.stats.ratio import point_gap
from fairhear.stats.summary import gini
from fairhear.table import CLIP_COLUMNS, columns_among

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
    with single_threaded():
        candidates = _candidates(evidence, search)
        cohorts = measure_cohorts(evidence, candidates, conditions, blanks, search.options.seed)
        cohorts = _explained(evidence, cohorts, conditions, search)
        methods = _methods(evidence, cohorts, search)
        voices = next((cohort for cohort in cohorts if cohort.source == "voices"), None)
        voice_map = search.voices.map(voices.member) if search.voices and voices else None
    rates = evidence.errors.speaker_rates if evidence.errors else np.zeros(0)
    table = evidence.table.select("id", "speaker").with_columns(left_out=evidence.reasons)
    carried = columns_among(evidence.table, *CLIP_COLUMNS, "text", "hypothesis", "confidence")
    table = table.hstack(evidence.table.select(carried))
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
        notes=tuple(_overlaps(evidence, search)),
        table=table if evidence.scored is None else table.hstack(evidence.scored.select(COUNTS)),
        speaker_table=_speaker_table(evidence),
        voice_map=voice_map,
    )


def _candidates(evidence: Evidence, search: Search) -> list[Candidate]:
    table = evidence.table
    candidates = [
        Candidate("label", f"column {column}", rule, member)
        for column in search.columns
        for rule, member in groups_of(table, column).items()
    ]
    slices, unseen = search_slices(evidence, search.columns, search.options.seed)
    candidates += [Candidate("slice", "slices", rule, rule.label(table), unseen) for rule in slices]
    for rule, member in search.given:
        candidates.append(Candidate("given", "given", rule, member, _new_to(rule, evidence)))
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


def _new_to(rule: Rule, evidence: Evidence) -> Mask | None:
    """The rows of speakers that a saved rule was not found on, if it was found on any here."""
    seen = seen_speakers(rule, evidence.table)
    return ~evidence.table["speaker"].is_in(seen.implode()).to_numpy() if len(seen) else None


def _overlaps(evidence: Evidence, search: Search) -> Iterator[Note]:
    for rule, _ in search.given:
        if seen := len(seen_speakers(rule, evidence.table)):
            yield Note(
                "cohort-seen-before",
                f"The cohort {rule.name} was found on {seen:,} of these speakers. They would "
                "overstate its gap, so it is measured on the others alone.",
            )


def _explained(
    evidence: Evidence, cohorts: list[Cohort], conditions: Conditions, search: Search
) -> list[Cohort]:
    """Describe the cohorts found worse and the voices; without references, say what to check."""
    judged = [cohort for cohort in cohorts if cohort.p_value is not None]
    worse = [cohort for cohort in judged if cohort.verdict == WORSE][:_MOST_DESCRIBED]
    chosen = [cohort for cohort in judged if cohort in worse or cohort.source == "voices"]
    additions: dict[Cohort, dict[str, Any]] = {
        cohort: {"conditions": conditions.side_by_side(cohort.member)} for cohort in judged
    }
    if chosen:
        describer = Describer(evidence, search.acoustics, search.options.language)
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
        replace(cohort, file=file, **additions.get(cohort, {}))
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
