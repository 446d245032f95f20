"""`fairhear.audit`."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.audio.acoustics import measure_acoustics
from fairhear.cohorts.confidence import check_direction, confidences
from fairhear.cohorts.embeddings import COLUMN
from fairhear.cohorts.evidence import Evidence, gather_evidence
from fairhear.cohorts.files import cohort_files, parse_cohorts
from fairhear.cohorts.gaps.candidates import named_columns
from fairhear.cohorts.searches.census import zip_column
from fairhear.cohorts.searches.labels import label_columns
from fairhear.cohorts.terms.errors import TermErrors, count_term_errors
from fairhear.cohorts.units import with_people
from fairhear.cohorts.utterances import SYSTEM, voice_map_file, word_times_file
from fairhear.commands.audit.files import FIXED_FILES, audit_files
from fairhear.commands.audit.filters import Filters, apply_filters
from fairhear.commands.audit.next_step import next_step
from fairhear.commands.audit.options import AuditOptions
from fairhear.commands.audit.result import Audit
from fairhear.commands.audit.search import Search, run_audit
from fairhear.commands.audit.voices import search_voices
from fairhear.corpus.census import read_census
from fairhear.corpus.formats.code_pages import usual_encodings
from fairhear.corpus.load import load_corpus
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.inference import transcribe_rows
from fairhear.options import command
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.results_folder import ResultsFolder
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.result import Score
from fairhear.scoring.score import score_table
from fairhear.scoring.terms.keywords import keyword_files, read_keywords
from fairhear.scoring.turns import TurnCutter
from fairhear.table import columns_among, has_values


@command(AuditOptions)
def audit(options: AuditOptions) -> Audit:
    """Nothing is written without `out`."""
    as_given, (options, model) = options, options.with_recogniser(options.model)
    # Files are checked first, because a model may run for hours.
    normalizer = get_normalizer(options.normalize, options.language, fillers=options.fillers)
    keywords = read_keywords(options.keywords, options)
    missing = None if model else options.missing
    loaded = load_corpus(
        options.corpus, options, hyp=options.hyp, missing=missing, cut=TurnCutter(normalizer)
    )
    as_read = pl.concat([loaded.table, loaded.left_out])
    everyone, notes = with_people(as_read)
    ledger, notes = loaded.ledger, [*loaded.notes, *notes]
    table = everyone.head(loaded.table.height)
    filters = Filters.of(options, table)
    apply_filters(table, replace(filters, drop_lowest=0, wake_words=()), options.language)
    columns, adjusting = named_columns(table, options.by), named_columns(table, options.adjust)
    rules = parse_cohorts(options.cohort)
    if keywords and not has_values(table, "text"):
        raise InputError("--keywords are sought in the references, and the corpus has none.")
    shares = None
    if options.census is not None:
        shares = read_census(options.census, options.encoding or usual_encodings(options.language))
        zip_column(table)
    inputs = [*loaded.files, *cohort_files(options.cohort), *keyword_files(options.keywords)]
    inputs += [Path(options.census)] if isinstance(options.census, str | Path) else []
    folder = ResultsFolder.claim(options.out, "audit", FIXED_FILES, inputs) if options.out else None

    with on_cluster(options.scheduler):
        given = [(rule, rule.label(everyone, options.device)) for rule in rules]
        if model:
            everyone, unheard = transcribe_rows(table, model)
            table, ledger = everyone.drop_nulls("hypothesis"), ledger + unheard
        table, filtered = apply_filters(table, filters, options.language)
        score, evidence, ledger = _weigh(everyone, table, ledger + filtered, normalizer)
        if evidence.confidence and not model:
            check_direction(evidence, everyone["confidence"])

        voices = None
        if options.voices:
            voices, voiceless, more = search_voices(evidence, options, model)
            ledger += Ledger(ledger.drop_from(voiceless.rows))
            notes += more
        has_listened = model or (voices and voices.embedder.name != COLUMN)
        acoustics = measure_acoustics(everyone) if has_listened else None

    skipped: dict[str, str] = {}
    if not columns:
        columns, skipped = label_columns(everyone, evidence.errors)
    search = Search(options, columns, skipped, given, shares, voices, acoustics, adjusting)
    result = run_audit(evidence, search, score, loaded.blanks)
    if score:
        units = evidence.outcome.units
        (terms,) = count_term_errors([score], everyone, keywords, normalizer, units)
        result = _with_terms(result, terms, options.seed)
    settings = options.settings(
        keywords=len(keywords) or None,
        corpus=loaded.names,
        model=model and model.source,
        by=columns,
        census_threshold=None if shares is None else options.census_threshold,
        voices=voices
        and {"method": options.voice_method, "share": voices.share, **voices.embedder.to_dict()},
        filters=filters,
        **normalizer.settings,
    )
    notes += [*(score.notes if score else ()), *result.notes]
    result = replace(result, ledger=ledger, notes=tuple(notes), settings=settings)
    if folder:
        result = replace(result, out=str(folder.path))
        files = audit_files(result, evidence, as_read["speaker"], examples=options.examples)
        files |= {} if model else word_times_file({SYSTEM: loaded.word_times})
        heard = everyone.with_columns(embedding=voices.embeddings) if voices else everyone
        folder.write(files | voice_map_file(heard))
    return replace(result, next_step=next_step(result, as_given, model))


def _with_terms(result: Audit, terms: TermErrors, seed: int) -> Audit:
    cohorts = (
        replace(cohort, terms=terms.against_rest(cohort.member, cohort.rule.columns, seed))
        for cohort in result.cohorts
    )
    return replace(
        result,
        terms=terms.overall(),
        cohorts=tuple(cohorts),
        table=result.table.with_columns(terms.columns),
        notes=(*result.notes, *terms.notes),
    )


def _weigh(
    everyone: pl.DataFrame, kept: pl.DataFrame, ledger: Ledger, normalizer: Normalizer
) -> tuple[Score | None, Evidence, Ledger]:
    """Score the kept rows if they have references, and line the results up with all rows."""
    is_kept = pl.col("id").is_in(kept["id"].implode())
    confidence = None
    if has_values(kept, "confidence"):
        confidence = confidences(everyone.select(pl.when(is_kept).then("confidence")))
    score = None
    if has_values(kept, "text") and (has_values(kept, "hypothesis") or confidence is None):
        texts = kept[columns_among(kept, "id", "text", "hypothesis", "alternatives")]
        score = score_table(texts, normalize=normalizer)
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
