"""`fairhear.value`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.cohorts.rules import Rule, cohort_files, parse_cohort
from fairhear.cohorts.searches.labels import named_cohorts
from fairhear.commands.value.corpora import (
    NAMES,
    cohort_members,
    refuse_twins,
    shared_speakers,
    speaker_notes,
)
from fairhear.commands.value.frames import framing_for, with_teacher_labels
from fairhear.commands.value.result import Values
from fairhear.commands.value.review import Example, burdens, examples_of, review_list
from fairhear.corpus.formats.review_list import write as write_review
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.several import with_validation
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.models.listen import Model
from fairhear.models.source import find_recogniser
from fairhear.options import check_choice, fraction, listed, whole_number
from fairhear.runtime.cache import working_folder
from fairhear.runtime.cluster.spread import on_cluster
from fairhear.runtime.results_folder import RESULT, Content, ResultsFolder, as_json
from fairhear.valuation.engine import MODES
from fairhear.valuation.feature_files import Features
from fairhear.valuation.framing import Framing
from fairhear.valuation.rules import UTILITIES
from fairhear.valuation.stored import UTTERANCES
from fairhear.valuation.valuing import Labelled, Settings, value_frames

_FILES = (RESULT, "report.html", UTTERANCES, "frames.parquet", "review.csv")


def value(
    corpus: Source,
    *,
    validation: Source | None = None,
    validation_frames: int | None = None,
    for_cohort: FilePath | Rule | None = None,
    by: str | Sequence[str] | None = None,
    review: str | float = "5%",
    examples: bool = False,
    figures: bool = True,
    k: int | str = "auto",
    utility: str = "votes",
    players: str = "frames",
    mode: str = "auto",
    model: FilePath | None = None,
    layer: int | None = None,
    features: Features | None = None,
    frame_step: float | None = None,
    labels: str = "auto",
    alignments: FilePath | Sequence[FilePath] | None = None,
    lexicon: FilePath | None = None,
    teacher: FilePath | None = None,
    language: str = "en",
    seed: int = 0,
    device: str = "auto",
    scheduler: object = None,
    out: FilePath | None = None,
    **reading: Unpack[ReadOptions],
) -> Values:
    """The KNN-Shapley value of each frame and utterance, and how doubtful each transcript is.

    The options are those of `fairhear value`, where `for_cohort` is `--for`. `where` selects rows
    of the corpus alone; the other reading options serve `validation` too.
    """
    drawn = figures and out is not None
    game = _game(k, utility, players, mode, validation_frames, drawn, seed, device)
    review = fraction("--review", review)
    rule = None if for_cohort is None else parse_cohort(for_cohort)
    corpora = with_validation(corpus, validation, reading, language)
    if validation is not None:
        refuse_twins(corpora[0], corpora[1], by_id=features is not None or bool(listed(alignments)))
    if features is None or not listed(alignments):
        for each in corpora:
            require_audio(each.table)
    framing = framing_for(
        model=model,
        layer=layer,
        features=features,
        frame_step=frame_step,
        labels=labels,
        alignments=alignments,
        lexicon=lexicon,
        language=language,
        device=device,
        encoding=reading.get("encoding"),
    )
    inputs = [file for each in corpora for file in each.files] + cohort_files([for_cohort])
    folder = None if out is None else ResultsFolder.claim(out, "value", _FILES, inputs)
    labeller = None if teacher is None else Model(find_recogniser(str(teacher)), language, device)

    tables, notes, unfit = [each.table for each in corpora], speaker_notes(corpora), Ledger()
    with on_cluster(scheduler), working_folder() as scratch:
        members = cohort_members(rule, tables, device)
        cohorts = named_cohorts(tables[0], listed(by), [], device)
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
    to_check = review_list(utterances, tables[0], review)
    settings: dict[str, Any] = {
        "corpus": list(corpora[0].names),
        "validation": list(corpora[1].names) if valid else None,
        "where": reading.get("where"),
        "for": rule and rule.name,
        "model": framing.model and framing.model.source.to_dict(),
        "layer": framing.layer if framing.model else None,
        "features": framing.features and [str(file) for file in framing.features.files],
        "frame_step": train.frames.step,
        "labels": framing.labels,
        "alignments": [str(path) for path in listed(alignments)],
        "lexicon": None if lexicon is None else str(lexicon),
        "teacher": labeller and labeller.source.to_dict(),
        "k": game.k or "auto",
        "utility": utility,
        "players": players,
        "mode": mode,
        "validation_frames": game.validation_frames,
        "review": review,
        "normalize": "default",
        "language": language,
        "seed": game.seed,
    }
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
        shown = examples_of(to_check, result.frames, tables[0]) if examples else None
        folder.write(_contents(result, shown))
    return result


def _game(
    k: int | str,
    utility: str,
    players: str,
    mode: str,
    validation_frames: int | None,
    figures: bool,
    seed: int,
    device: str,
) -> Settings:
    check_choice("--utility", utility, UTILITIES)
    check_choice("--players", players, ("frames", "utterances"))
    check_choice("--mode", mode, MODES)
    if validation_frames is not None:
        validation_frames = whole_number("--validation-frames", validation_frames, 1)
    number = int(k) if isinstance(k, str) and k.isdecimal() else k
    fixed = None if k == "auto" else whole_number("--k", number, 1)
    seed = whole_number("--seed", seed, 0)
    return Settings(fixed, utility, players, mode, validation_frames, figures, seed, device)


def _labelled(
    framing: Framing, table: pl.DataFrame, member: pl.Series | None, name: str, scratch: Path
) -> Labelled:
    by_id = None if member is None else member.gather(table["id"].arg_sort())
    return Labelled(framing.frames(table, name, scratch / name), by_id)


def _contents(result: Values, examples: tuple[Example, ...] | None) -> dict[str, Content]:
    from fairhear.commands.value.page import render

    pages = as_json(result.to_dict()), render(result, examples)
    tables = result.utterances.write_parquet, result.frames.write_parquet
    return dict(zip(_FILES, (*pages, *tables, partial(write_review, result.review)), strict=True))
