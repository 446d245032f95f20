"""`fairhear.value`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.files import cohort_files, parse_cohort
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.commands.value.corpora import (
    NAMES,
    cohort_members,
    refuse_twins,
    shared_speakers,
    speaker_notes,
)
from fairhear.commands.value.frames import framing_for, with_teacher_labels
from fairhear.commands.value.options import ValueOptions
from fairhear.commands.value.result import Values
from fairhear.commands.value.review import Example, burdens, examples_of, review_list
from fairhear.corpus.formats.tables.review_list import write as write_review
from fairhear.corpus.load_several import with_validation
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.options import command, listed
from fairhear.runtime.cache import working_folder
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.valuation.frames.extraction import FrameExtractor
from fairhear.valuation.pipeline import Labelled, Settings, value_frames
from fairhear.valuation.stored import UTTERANCES

_FILES = (RESULT, "report.html", UTTERANCES, "frames.parquet", "review.csv")


@command(ValueOptions)
def value(options: ValueOptions) -> Values:
    """Nothing is written without `out`."""
    options, labeller = options.with_recogniser(options.teacher)
    device, alignments = options.device, listed(options.alignments)
    rule = None if options.for_cohort is None else parse_cohort(options.for_cohort)
    corpora = with_validation(options.corpus, options.validation, options)
    if options.validation is not None:
        refuse_twins(corpora[0], corpora[1], by_id=options.features is not None or bool(alignments))
    if options.features is None or not alignments:
        for each in corpora:
            require_audio(each.table)
    framing, game = framing_for(options), _game(options)
    inputs = [file for each in corpora for file in each.files] + cohort_files([options.for_cohort])
    folder = (
        None if options.out is None else ResultsFolder.claim(options.out, "value", _FILES, inputs)
    )

    tables, notes, unfit = [each.table for each in corpora], speaker_notes(corpora), Ledger()
    with on_cluster(options.scheduler), working_folder() as scratch:
        members = cohort_members(rule, tables, device)
        cohorts = named_cohorts(tables[0], listed(options.by), [], device)
        if rule and members[0] is not None and members[0].any():
            cohorts = {rule: members[0].fill_null(False)} | cohorts
        if labeller:
            tables[0], unfit, count = with_teacher_labels(tables[0], labeller)
            notes.append(
                f"The teacher made {counted(count, 'transcript')}: they are model-labelled."
            )
        train, *valid = (
            _labelled(framing, table, member, name, scratch)
            for table, member, name in zip(tables, members, NAMES, strict=False)
        )
        train = replace(train, frames=train.frames.explained_by(unfit))
        found = value_frames(train, valid[0] if valid else None, framing.label_numbers, game)

    utterances = tables[0].select("id").join(found.utterances, on="id", maintain_order="left")
    if rule and (lacking := utterances["value"].count() - utterances["cohort_value"].count()) > 0:
        notes.append(
            f"The cohort's validation frames are of one speaker, whose {lacking:,} utterances "
            "therefore have no cohort_value."
        )
    to_check = review_list(utterances, tables[0], float(options.review))
    settings = options.settings(
        corpus=corpora[0].names,
        validation=corpora[1].names if valid else None,
        model=framing.model and framing.model.source.to_dict(),
        layer=framing.layer if framing.model else None,
        features=framing.features and [str(file) for file in framing.features.files],
        frame_step=train.frames.step,
        labels=framing.labels,
        alignments=[str(path) for path in alignments],
        lexicon=None if options.lexicon is None else str(options.lexicon),
        teacher=labeller and labeller.source.to_dict(),
        normalize="default",
    ) | {"for": rule and rule.name}
    result = Values(
        **vars(replace(found, utterances=utterances)),
        review=to_check,
        burdens=burdens(utterances, to_check, cohorts),
        cohort=rule,
        shared_speakers=shared_speakers(corpora),
        validation_ledger=valid[0].frames.ledger if valid else Ledger(),
        notes=tuple(dict.fromkeys(notes)),
        settings=settings,
        out=None if folder is None else str(folder.path),
    )
    if folder:
        shown = examples_of(to_check, result.frames, tables[0]) if options.examples else None
        folder.write(_contents(result, shown))
    return result


def _game(options: ValueOptions) -> Settings:
    return Settings(
        None if options.k == "auto" else int(options.k),
        options.utility,
        options.players,
        options.mode,
        options.validation_frames,
        options.figures and options.out is not None,
        options.seed,
        options.device,
    )


def _labelled(
    framing: FrameExtractor, table: pl.DataFrame, member: pl.Series | None, name: str, scratch: Path
) -> Labelled:
    by_id = None if member is None else member.gather(table["id"].arg_sort())
    return Labelled(framing.frames(table, name, scratch / name), by_id)


def _contents(result: Values, examples: tuple[Example, ...] | None) -> dict[str, Content]:
    from fairhear.commands.value.page import render

    pages = as_json(result.to_dict()), render(result, examples)
    tables = result.utterances.write_parquet, result.frames.write_parquet
    return dict(zip(_FILES, (*pages, *tables, partial(write_review, result.review)), strict=True))
