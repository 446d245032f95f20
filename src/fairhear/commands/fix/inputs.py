"""Reading and checking all that `fix` is given, before any model runs."""

from dataclasses import dataclass

import polars as pl

from fairhear.audio.clips import require_audio
from fairhear.commands.fix.options import FixOptions
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.load_several import options_for_each
from fairhear.corpus.overlap.leakage import refuse_test_speakers
from fairhear.errors import InputError
from fairhear.table import has_values


@dataclass(frozen=True)
class Inputs:
    corpus: Corpus
    test: Corpus | None
    preserve: Corpus | None
    pool: Corpus | None

    @classmethod
    def load(cls, options: FixOptions) -> "Inputs":
        """`where` selects rows of the corpus alone; the other reading options serve them all."""
        others = {name: getattr(options, name) for name in ("test", "preserve", "pool")}
        given = {name: source for name, source in others.items() if source is not None}
        first, *rest = options_for_each(
            [[each] for each in (options.corpus, *given.values())], options
        )
        loaded: dict[str, Corpus | None] = dict.fromkeys(others)
        for (name, source), reading in zip(given.items(), rest, strict=True):
            # The table of speakers is about the cohort, of which preserved speech knows nothing.
            unset = {"speakers": None} if name == "preserve" else {}
            loaded[name] = load_corpus(source, reading.reading(where=None, **unset))
        inputs = cls(load_corpus(options.corpus, first), **loaded)
        inputs._check(has_teacher=options.teacher is not None)
        return inputs

    @property
    def all(self) -> list[Corpus]:
        return [each for each in (self.corpus, self.test, self.preserve, self.pool) if each]

    def _check(self, has_teacher: bool) -> None:
        for each in self.all:
            require_audio(each.table)
        tested, name = (self.test, "--test") if self.test else (self.corpus, "The corpus")
        if not has_values(tested.table, "text"):
            raise InputError(f"{name} has no transcripts to test on. Use --column text=NAME.")
        if not tested.has_speakers:
            raise InputError(
                f"{name} names no speakers, so nothing could be proved on people whom the model "
                "has not heard. Use --column speaker=NAME."
            )
        if self.test:
            refuse_test_speakers(self.corpus.table, self.test.table)
        if self.pool and not has_teacher and not has_values(self.pool.table, "hypothesis"):
            raise InputError("--pool needs a --teacher to transcribe it.")
        if has_teacher and not self.pool and is_transcribed(self.corpus.table).all():
            raise InputError("--teacher has nothing to transcribe. Give --pool, or leave it out.")


def is_transcribed(table: pl.DataFrame) -> pl.Series:
    if "text" not in table.columns:
        return pl.repeat(False, table.height, eager=True)
    return table["text"].is_not_null()
