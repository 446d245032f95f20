"""Reading and checking all that `rebalance` is given, before any model runs."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from fairhear.cohorts.rules import Rule
from fairhear.commands.rebalance.options import RebalanceOptions
from fairhear.commands.rebalance.teacher_check import TeacherCheck, check_teacher
from fairhear.corpus.load import Corpus, load_corpus
from fairhear.corpus.load_several import options_for_each
from fairhear.corpus.options import Source
from fairhear.errors import InputError
from fairhear.models.inference import transcribe_rows
from fairhear.models.source import Model
from fairhear.options import FilePath
from fairhear.scoring.options import Normalize
from fairhear.table import has_values


@dataclass(frozen=True)
class Inputs:
    corpus: Corpus
    pool: Corpus | None
    test: Corpus | None
    check: Corpus | None
    baseline_model: Model | None

    @classmethod
    def load(cls, options: RebalanceOptions) -> "Inputs":
        """`where` selects rows of the corpus alone; the other reading options serve them all."""
        baseline = options.baseline
        is_path = isinstance(baseline, str | PathLike) and options.baseline_server is None
        hyp = str(baseline) if is_path and Path(str(baseline)).expanduser().is_file() else None
        model = None
        if baseline is not None and hyp is None:
            model = options.recogniser(baseline, options.baseline_server, role="baseline")
        given = [(options.corpus,), (options.pool,), (options.test,), (options.check, hyp)]
        choices = iter(options_for_each([each for each in given if each[0] is not None], options))

        def read(
            source: Source | None, hyp: FilePath | None = None, **unset: None
        ) -> Corpus | None:
            if source is None:
                return None
            return load_corpus(source, next(choices).reading(where=None, **unset), hyp=hyp)

        first = load_corpus(options.corpus, next(choices))
        inputs = cls(
            first,
            read(options.pool),
            read(options.test, speakers=None),
            read(options.check, hyp),
            model,
        )
        if not has_values(first.table, "text"):
            raise InputError("The corpus has no transcripts. Name them with --column text=NAME.")
        if inputs.check and not has_values(inputs.check.table, "text"):
            raise InputError("The corpus given as --check has no references to check against.")
        if inputs.check and not inputs.check.has_speakers:
            raise InputError(
                "The corpus given as --check names no speakers, so it cannot show that a teacher "
                "is better. Use --column speaker=NAME, or speaker=id if each row is another person."
            )
        if inputs.check and not (model or hyp or has_values(inputs.check.table, "hypothesis")):
            raise InputError("--check needs --baseline: a model, or a file of its hypotheses.")
        return inputs

    @property
    def all(self) -> list[Corpus]:
        return [each for each in (self.corpus, self.pool, self.test, self.check) if each]

    def check_teacher(
        self, teacher: Model, rule: Rule, normalize: Normalize, seed: int
    ) -> TeacherCheck | None:
        if self.check is None:
            return None
        baseline = table = self.check.table.drop_nulls("text")
        cohort = {rule.name: rule.label(table, teacher.device)}
        if self.baseline_model:
            baseline = transcribe_rows(table, self.baseline_model)[0]
        heard = transcribe_rows(table, teacher)[0]
        return check_teacher(table, baseline, heard, cohort, normalize, teacher.language, seed)
