"""Scoring several systems on exactly the same utterances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.terms.errors import TermErrors, count_term_errors
from fairhear.cohorts.units import Units
from fairhear.errors import InputError, counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.scoring.alignment import SCORED_TEXTS
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.options import Normalize
from fairhear.scoring.result import COUNTS
from fairhear.scoring.score import normalized_references, score_table


@dataclass(frozen=True, eq=False)
class Paired:
    """`errors` has, for each system, a measure over the rows of the corpus."""

    errors: dict[str, Measure]
    table: pl.DataFrame
    unit: str
    ledger: Ledger
    notes: tuple[Note, ...]
    terms: dict[str, TermErrors]


def score_paired(
    corpus: pl.DataFrame,
    systems: Mapping[str, pl.DataFrame],
    normalize: Normalize | Normalizer,
    language: str,
    keywords: Sequence[str] = (),
) -> Paired:
    """Each system has `id` and `hypothesis`. A row that one lacks is left out for all."""
    shared = corpus
    for given in systems.values():
        shared = shared.join(given, on="id", how="semi", maintain_order="left")
    if shared.is_empty():
        raise InputError("No utterance has a hypothesis from every system. Check the files.")
    references = shared.select(c for c in ("id", "speaker", "text", "alternatives") if c in shared)
    normalizer = get_normalizer(normalize, language)
    normalized = normalized_references(references, normalizer)
    scores = {
        name: score_table(
            references.join(given["id", "hypothesis"], on="id", maintain_order="left"),
            normalize=normalizer,
            references=normalized,
        )
        for name, given in systems.items()
    }
    first = next(iter(scores.values()))
    if not first.words:
        raise InputError("The references hold no words, so there is no WER. Check --column text.")
    units, errors = Units.of(corpus), {}
    for name, score in scores.items():
        counts = corpus[["id"]].join(score.table, on="id", how="left", maintain_order="left")
        errors[name] = Measure.of(units, counts["errors"], counts["words"])
    missed = count_term_errors(list(scores.values()), corpus, keywords, normalizer, units)
    terms = dict(zip(scores, missed, strict=True))
    table = pl.concat(
        score.table.select(
            pl.lit(name).alias("system"), "id", "speaker", *COUNTS, "hypothesis", *SCORED_TEXTS
        ).with_columns(counts.filter(errors[name].known) for counts in terms[name].columns)
        for name, score in scores.items()
    )
    notes = notes_by_system({name: score.notes for name, score in scores.items()})
    notes += missed[0].notes
    varying = table.group_by("id").agg(pl.n_unique("words")).filter(pl.col("words") > 1).height
    if varying:
        text = (
            f"The length of {counted(varying, 'reference')} differs between the systems, which "
            "read a number or a choice of words differently. Each WER is the one that score gives."
        )
        notes.append(Note("reference-lengths-differ", text))
    return Paired(errors, table, first.unit, first.ledger, tuple(notes), terms)


def notes_by_system(notes: Mapping[str, Sequence[Note]]) -> list[Note]:
    """Those that all systems have once, and the others under their system's name."""
    found = (
        note if all(note in others for others in notes.values()) else note.about(name)
        for name, own in notes.items()
        for note in own
    )
    return list(dict.fromkeys(found))
