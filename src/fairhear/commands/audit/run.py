"""`fairhear.audit`."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from fairhear.audio.acoustics import measure_acoustics
from fairhear.cohorts.confidence import check_direction, confidences
from fairhear.cohorts.embeddings import COLUMN
from fairhear.cohorts.evidence import Evidence, gather_evidence
from fairhear.cohorts.rules import Rule, cohort_files, column_of, parse_cohort
from fairhear.cohorts.searches.census import zip_column
from fairhear.cohorts.searches.label_columns import label_columns
from fairhear.cohorts.searches.voice_methods import METHODS
from fairhear.commands.audit.files import FIXED_FILES, audit_files
from fairhear.commands.audit.filters import Filters, apply_filters
from fairhear.commands.audit.result import Audit
from fairhear.commands.audit.search import Search, run_audit
from fairhear.commands.audit.voices import VoiceOptions, search_voices
from fairhear.corpus.census import read_census
from fairhear.corpus.code_pages import usual_encodings
from fairhear.corpus.columns import column_named
from fairhear.corpus.copies import with_original_speakers
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, Hypotheses, ReadOptions, Source, Table
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.listen import Model, transcribe_rows
from fairhear.models.source import find_recogniser
from fairhear.options import check_choice, fraction, listed, whole_number
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.results_folder import ResultsFolder
from fairhear.scoring.normalize import Normalize, get_normalizer
from fairhear.scoring.score import Score, score_table
from fairhear.table import has_values

Names = str | Sequence[str] | None


def audit(
    corpus: Source,
    *,
    hyp: Hypotheses | None = None,
    model: FilePath | None = None,
    by: Names = None,
    cohort: FilePath | Rule | Sequence[FilePath | Rule] | None = None,
    census: FilePath | Table | None = None,
    census_threshold: str | float = 0.75,
    voices: bool = True,
    embedder: FilePath | None = None,
    voice_method: str = "ridge",
    voice_share: str | float = 0.1,
    lead: float | None = None,
    adjust: Names = None,
    drop_lowest: str | float | None = None,
    wake_word: Names = None,
    since: str | date | None = None,
    until: str | date | None = None,
    date_column: str = "date",
    missing: str = "error",
    normalize: Normalize = "default",
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    scheduler: object = None,
    examples: bool = False,
    out: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Audit:
    """Find the cohorts of speakers that a recogniser serves worse than the rest.

    The options are those of `fairhear audit`. Nothing is written without `out`.
    """
    # Options and files are checked first, because a model may run for hours.
    if hyp is not None and model is not None:
        raise InputError("Give hypotheses with --hyp or a model with --model, not both.")
    if not voices and (embedder is not None or lead is not None):
        raise InputError("--embedder and --lead choose voices, so drop them or --no-voices.")
    check_choice("--voice-method", voice_method, METHODS)
    seed, normalizer = whole_number("--seed", seed, 0), get_normalizer(normalize, language)
    threshold = fraction("--census-threshold", census_threshold)
    share = fraction("--voice-share", voice_share, most=0.5)
    lowest = fraction("--drop-lowest", drop_lowest, most=0.5) if drop_lowest else 0.0
    settled = None if model else missing
    loaded = load_corpus(corpus, hyp=hyp, missing=settled, language=language, **reading)
    ledger, notes = loaded.ledger, list(loaded.notes)
    everyone = with_original_speakers(pl.concat([loaded.table, loaded.left_out]))
    table = everyone.head(loaded.table.height)
    dated = column_named(table, date_column) or date_column
    filters = Filters(lowest, listed(wake_word), _day(since), _day(until), dated)
    apply_filters(table, replace(filters, drop_lowest=0, wake_words=()), language)
    columns, adjusting = _named(table, by), _named(table, adjust)
    rules = [parse_cohort(each) for each in listed(cohort)]
    encoding = reading.get("encoding") or usual_encodings(language)
    shares = None if census is None else read_census(census, encoding)
    zips = None if census is None else zip_column(table)
    inputs = [*loaded.files, *cohort_files(listed(cohort))]
    inputs += [Path(census)] if isinstance(census, str | Path) else []
    folder = None if out is None else ResultsFolder.claim(out, "audit", FIXED_FILES, inputs)

    with on_cluster(scheduler):
        given = [(rule, rule.label(everyone, device)) for rule in rules]
        source = None if model is None else find_recogniser(str(model))
        if source:
            everyone, unheard = transcribe_rows(table, Model(source, language, device))
            table, ledger = everyone.drop_nulls("hypothesis"), ledger + unheard
        table, filtered = apply_filters(table, filters, language)
        score, evidence, ledger = _weigh(everyone, table, ledger + filtered, normalize, language)
        if evidence.confidence and not source:
            check_direction(evidence, everyone["confidence"])

        search = None
        if voices:
            options = VoiceOptions(embedder, model, lead, share, language, device, seed)
            search, voiceless, more = search_voices(evidence, options)
            ledger += Ledger(voiceless.rows.join(ledger.rows, on="id", how="anti"))
            notes += more
        has_listened = source or (search and search.embedder.name != COLUMN)
        acoustics = measure_acoustics(everyone) if has_listened else None

    skipped: dict[str, str] = {}
    if not columns:
        columns, skipped = label_columns(everyone.drop(zips or []), evidence.errors)
    settings: dict[str, Any] = {
        "corpus": list(loaded.names),
        "where": reading.get("where"),
        "model": source and source.to_dict(),
        "by": columns,
        "census_threshold": None if census is None else threshold,
        "voices": search and {"method": voice_method, "share": share, **asdict(search.embedder)},
        "filters": asdict(filters),
        "missing": missing,
        "normalize": normalizer.name,
        "language": normalizer.language,
        "seed": seed,
    }
    result = run_audit(
        evidence,
        Search(columns, given, shares, threshold, search, voice_method, acoustics, adjusting, seed),
        score=score,
        ledger=ledger,
        blanks=loaded.blanks,
        skipped_columns=skipped,
        notes=[*notes, *(score.notes if score else ())],
        settings=settings,
    )
    if folder:
        result = replace(result, out=str(folder.path))
        folder.write(audit_files(result, evidence, examples=examples))
    return result


def _named(table: pl.DataFrame, names: Names) -> list[str]:
    found = (column_of(table, column_named(table, name) or name).name for name in listed(names))
    return list(dict.fromkeys(found))


def _day(day: str | date | None) -> str | None:
    return f"{day:%Y-%m-%d}" if isinstance(day, date) else day


def _weigh(
    everyone: pl.DataFrame, kept: pl.DataFrame, ledger: Ledger, normalize: Normalize, language: str
) -> tuple[Score | None, Evidence, Ledger]:
    """Score the kept rows if they have references, and line the results up with all rows."""
    is_kept = pl.col("id").is_in(kept["id"].implode())
    confidence = None
    if has_values(kept, "confidence"):
        confidence = confidences(everyone.select(pl.when(is_kept).then("confidence")))
    score = None
    if has_values(kept, "text") and (has_values(kept, "hypothesis") or confidence is None):
        roles = (
            name for name in ("id", "text", "hypothesis", "alternatives") if name in kept.columns
        )
        score = score_table(kept.select(roles), normalize=normalize, language=language)
        ledger += score.ledger
        if not score.words:
            raise InputError(
                "The references hold no words, so there is no WER. Check --column text."
            )
    elif confidence is None:
        raise InputError(
            "An audit needs references and hypotheses, or confidences. Give --model, or name the "
            "columns with --column text=NAME, hypothesis=NAME or confidence=NAME."
        )
    else:
        unsure = everyone.filter(is_kept & confidence.is_null())
        ledger += Ledger.of(unsure["id"], "no confidence")
    return score, gather_evidence(everyone, confidence, score, ledger), ledger
