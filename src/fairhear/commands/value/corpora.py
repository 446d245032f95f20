"""What `fairhear.value` checks and notes of a corpus beside its validation corpus."""

import polars as pl

from fairhear.cohorts.labelling import members_of
from fairhear.cohorts.rules import Rule
from fairhear.corpus.load import Corpus
from fairhear.corpus.overlap.leakage import shares_clip, shares_speaker
from fairhear.errors import InputError, counted, first_few
from fairhear.notes import Note
from fairhear.valuation.frames.labelled import IN_COHORT

NAMES = "the corpus", "the validation corpus"


def refuse_twins(corpus: Corpus, validation: Corpus, by_id: bool) -> None:
    """The same frames under another speaker would be their own nearest neighbours."""
    ours, theirs = corpus.table, validation.table
    others = ours.join(theirs, on=["id", "speaker"], how="anti", maintain_order="left")
    if by_id and len(twins := others["id"].filter(others["id"].is_in(theirs["id"].implode()))):
        raise InputError(
            f"The corpus and the validation corpus use the same ids for different speakers: "
            f"{first_few(twins)}. Features and alignments go by id, so rename one side."
        )
    is_spelled_alike = others["speaker"].is_in(theirs["speaker"].implode())
    is_shared = shares_speaker(ours, theirs).filter(ours["id"].is_in(others["id"].implode()))
    if len(renamed := others["speaker"].filter(is_shared & ~is_spelled_alike).unique().sort()):
        raise InputError(
            f"The corpus and the validation corpus share {counted(len(renamed), 'speaker')} under "
            f"other spellings, or as copies: {first_few(renamed)}. Take them out of "
            "one, or spell them alike in both."
        )
    others = others.filter(~is_shared)
    if len(twins := others["id"].filter(shares_clip(others, theirs))):
        raise InputError(
            f"The validation corpus has the audio of {first_few(twins)} under other "
            "speakers. Take it out of one, or give both the same speakers."
        )


def with_members(rule: Rule, tables: list[pl.DataFrame], device: str) -> list[pl.DataFrame]:
    """Adds IN_COHORT, which must be known where values are measured, though not in a pool."""
    measured = rule.label(tables[-1], device)
    if not measured.any():
        raise InputError(
            f"Nobody in {NAMES[len(tables) - 1]} is in the cohort {rule.name}, so nothing can be "
            "valued for it. Give --validation a corpus with its speech."
        )
    members = [measured]
    if len(tables) == 2:
        is_known = set(rule.columns) & set(tables[1].columns) <= set(tables[0].columns)
        members.insert(0, members_of(rule if is_known else None, tables[0], device))
    return [t.with_columns(m.alias(IN_COHORT)) for t, m in zip(tables, members, strict=True)]


def shared_speakers(corpora: list[Corpus]) -> tuple[str, ...]:
    ours, *theirs = (each.table for each in corpora)
    shared = ours["speaker"].filter(shares_speaker(ours, theirs[0])) if theirs else ()
    return tuple(sorted(set(shared)))


def speaker_notes(corpora: list[Corpus]) -> list[Note]:
    notes = []
    if not all(each.has_speakers for each in corpora):
        text = (
            "Without speakers, a frame's neighbours may come from the same person, "
            "which flatters the proxy's accuracy."
        )
        notes.append(Note("neighbours-of-unknown-speakers", text))
    unit, count = "speaker", len(shared_speakers(corpora))
    if not count and len(corpora) > 1:
        unit, count = "clip", int(shares_clip(corpora[0].table, corpora[1].table).sum())
    if count:
        text = (
            f"The corpus and the validation corpus share {counted(count, unit)}. "
            f"No frame was valued against its own {unit}."
        )
        notes.append(Note(f"shared-{unit}s", text))
    return notes
