"""`fairhear.value`."""

from functools import partial

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.cohorts.utterances import with_corpus, word_times_file
from fairhear.commands.value.corpora import (
    NAMES,
    refuse_twins,
    shared_speakers,
    speaker_notes,
    with_members,
)
from fairhear.commands.value.frames import extractor_for, with_encoder, with_teacher_labels
from fairhear.commands.value.options import ValueOptions
from fairhear.commands.value.pipeline import Pipeline
from fairhear.commands.value.result import Values
from fairhear.commands.value.review import Example, cohort_listings, examples_of, review_list
from fairhear.commands.value.witness import OWN, hear, require_hypotheses, with_recognisers
from fairhear.corpus.formats.tables.review_list import write as write_review
from fairhear.corpus.load_several import with_validation
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import command, listed
from fairhear.runtime.cache import working_folder
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.valuation.frames.labelled import IN_COHORT
from fairhear.valuation.stored import UTTERANCES
from fairhear.valuation.suspects.prevalence import estimate_prevalence

_FILES = (RESULT, "report.html", UTTERANCES, "frames.parquet", "review.csv")


@command(ValueOptions)
def value(options: ValueOptions) -> Values:
    """Nothing is written without `out`."""
    options, teacher, witness = with_recognisers(options)
    device, alignments = options.device, listed(options.alignments)
    rule = None if options.for_cohort is None else parse_cohort(options.for_cohort)
    corpora = with_validation(options.corpus, options.validation, options)
    if options.validation is not None:
        refuse_twins(corpora[0], corpora[1], by_id=options.features is not None or bool(alignments))
    require_hypotheses(corpora[0].table, options)
    if witness:
        require_audio(corpora[0].table)
    if options.features is None or not alignments:
        for each in corpora:
            require_audio(each.table)
    options, notes = with_encoder(options)
    extractor = extractor_for(options)
    inputs = [file for each in corpora for file in each.files] + cohort_files(options.for_cohort)
    folder = None
    if options.out is not None:
        folder = ResultsFolder.claim(options.out, "value", _FILES, inputs)

    tables, unfit = [each.table for each in corpora], Ledger()
    notes += [note for each in corpora for note in each.notes_beside_speakers]
    notes += speaker_notes(corpora)
    with on_cluster(options.scheduler), working_folder() as scratch:
        cohorts = named_cohorts(tables[0], listed(options.by), [], device)
        if rule:
            tables = with_members(rule, tables, device)
            if tables[0][IN_COHORT].any():
                cohorts = {rule: tables[0][IN_COHORT].fill_null(False)} | cohorts
        if teacher:
            tables[0], unfit, count = with_teacher_labels(tables[0], teacher)
            text = f"The teacher made {counted(count, 'transcript')}: they are model-labelled."
            notes.append(Note("model-labelled", text))
        train = extractor.frames(tables[0], NAMES[0], scratch / "train")
        valid = extractor.frames(tables[1], NAMES[1], scratch / "valid") if tables[1:] else None
        pipeline = Pipeline(train, valid, extractor.label_numbers, options)
        testimony = hear(train, extractor, witness, options)
        suspects = pipeline.suspects(testimony.disputes)
        utterances = pipeline.utterances(suspects.drop("log_ratio"))
        curves = pipeline.curves() if folder and options.figures else None
        frame_map = pipeline.map() if folder and options.figures else None

    ledger = pipeline.ledger(unfit)
    reasons = ledger.rows.select("id", left_out="reason")
    utterances = tables[0].select("id").join(utterances, on="id", maintain_order="left")
    utterances = utterances.join(reasons, on="id", how="left", maintain_order="left")
    if rule and (lacking := utterances["value"].count() - utterances["cohort_value"].count()) > 0:
        text = (
            f"The cohort's validation frames are of one speaker, whose {lacking:,} utterances "
            "therefore have no cohort_value."
        )
        notes.append(Note("one-cohort-speaker", text))
    ratios = suspects["log_ratio"].drop_nulls().to_numpy()
    to_check = review_list(utterances, tables[0], float(options.review))
    settings = options.settings(
        corpus=corpora[0].names,
        validation=corpora[1].names if valid else None,
        model=extractor.model.source if extractor.model else None,
        layer=extractor.layer if extractor.model else None,
        features=extractor.features.files if extractor.features else None,
        frame_step=train.step,
        labels=extractor.labels,
        alignments=alignments,
        lexicon=options.lexicon,
        teacher=teacher.source if teacher else None,
        witness=witness.source if witness else OWN if options.witness == OWN else None,
        normalize="default",
    ) | {"for": rule.name if rule else None}
    result = Values(
        utterances=utterances,
        frames=pipeline.frames(),
        checks=pipeline.checks(),
        k=pipeline.k,
        tuning=pipeline.tuning,
        mode=pipeline.valuation.mode,
        agreement=pipeline.valuation.agreement,
        curves=curves,
        map=frame_map,
        review=to_check,
        wrong=estimate_prevalence(ratios) if testimony.is_calibrated and not teacher else None,
        burdens=cohort_listings(utterances, to_check, cohorts),
        cohort=rule,
        shared_speakers=shared_speakers(corpora),
        ledger=ledger,
        validation_ledger=valid.ledger if valid else Ledger(),
        notes=tuple(dict.fromkeys(notes)),
        settings=settings,
        out=None if folder is None else str(folder.path),
    )
    if folder:
        shown = examples_of(to_check, result.frames, tables[0]) if options.examples else None
        if (heard := testimony.heard) is not None:
            utterances = utterances.join(heard, on="id", how="left", maintain_order="left")
        table = with_corpus(utterances, tables[0].drop(IN_COHORT, strict=False))
        words = train.words.with_columns(train.table["id"].gather(train.words["row"]))
        folder.write(_contents(result, table, shown) | word_times_file({None: words}))
    return result


def _contents(
    result: Values, utterances: pl.DataFrame, examples: tuple[Example, ...] | None
) -> dict[str, Content]:
    from fairhear.commands.value.page import render

    pages = as_json(result.to_dict()), render(result, examples)
    tables = utterances.write_parquet, result.frames.write_parquet
    return dict(zip(_FILES, (*pages, *tables, partial(write_review, result.review)), strict=True))
