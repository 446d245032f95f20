"""Running a study's arms for one seed, by composing the other commands."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.cohorts.labelling import IN_COHORT
from fairhear.cohorts.rules import Rule
from fairhear.commands.classify.result import Classification
from fairhear.commands.classify.run import classify
from fairhear.commands.rebalance.amount import hours_of
from fairhear.commands.rebalance.run import rebalance
from fairhear.commands.rebalance.teacher_check import TeacherCheck, check_teacher
from fairhear.commands.score.run import score
from fairhear.commands.select.run import select
from fairhear.commands.study.data import LABEL, Fold
from fairhear.commands.study.plan import Arm, Keywords, Plan
from fairhear.commands.study.result import Run
from fairhear.commands.study.trained_models import Made, fix_once, share_frozen_layers
from fairhear.commands.train.once import Finished, train_once
from fairhear.commands.transcribe.run import transcribe
from fairhear.commands.value.run import value
from fairhear.corpus.durations import SECONDS, first_seconds, with_seconds
from fairhear.corpus.load import Corpus
from fairhear.errors import InputError
from fairhear.options import fraction
from fairhear.runtime.cache import cache_key
from fairhear.valuation.planting import plant_errors
from fairhear.valuation.stored import read_values


@dataclass(frozen=True, eq=False)
class Manifest:
    table: pl.DataFrame
    details: dict[str, float]


@dataclass(eq=False)
class Arms:
    """Each step is done once, when an arm first needs it. `models` keeps them between runs."""

    plan: Plan
    fold: Fold
    rule: Rule
    models: Path
    device: str
    _manifests: dict[str, Manifest] = field(default_factory=dict)
    _finished: dict[str, Finished] = field(default_factory=dict)
    _fixed: dict[str, Made] = field(default_factory=dict)

    def run(self, arm: Arm, test: pl.DataFrame) -> tuple[Run, pl.DataFrame]:
        """Its record, and `test` with the hypotheses."""
        if arm.fix is not None:
            self._fixed[arm.name] = fix_once(self.models, self.fold, test, self._fixing | arm.fix)
        heard = self.transcribed(arm, test)
        run = Run(
            arm=arm.name,
            seed=self.fold.seed,
            bottom_wer=self._wer(heard.filter(LABEL)),
            top_wer=self._wer(heard.filter(~pl.col(LABEL))),
            **vars(self._made(arm)),
        )
        return run, heard

    def _made(self, arm: Arm) -> Made:
        if arm.untrained:
            return Made(str(self.plan.train["model"]), 0, 0.0, 0.0, {}, {})
        if arm.fix is not None:
            return self._fixed[arm.name]
        manifest, trained = self._manifest(arm), self._trained(arm)
        rows, _ = with_seconds(manifest.table, arm.name)
        seconds, inside = rows[SECONDS].to_numpy(), rows[LABEL].fill_null(False).to_numpy()
        share, lost = float(seconds[inside].sum() / seconds.sum()), trained.ledger.counts()
        return Made(str(trained.out), trained.updates, trained.hours, share, lost, manifest.details)

    def check_teacher(self) -> TeacherCheck:
        """Against the first arm, on the pool: neither has trained on it, and it is not the test."""
        plan, rows = self.plan, self.fold.withheld.drop_nulls("text")
        if rows[LABEL].drop_nulls().n_unique() < 2:
            raise InputError("teacher.check needs a pool with references, in the cohort and not.")
        taught = transcribe(rows, model=self._teacher["teacher"], **self._common).table
        heard, cohort = self.transcribed(plan.arm[0], rows), {self.rule.name: rows[LABEL]}
        return check_teacher(
            rows, heard, taught, cohort, plan.normalize, plan.language, self.fold.seed
        )

    def transcribed(self, arm: Arm, rows: pl.DataFrame) -> pl.DataFrame:
        """Speech without the study's labels is of an unknown cohort."""
        model, told = self._model(arm), None
        if arm.cohort_input and arm.told != "unknown" and LABEL in rows.columns:
            told = self.rule if arm.told == "cohort" else self._classifier.rule
        share_frozen_layers(model, rows, **self._common)
        options: Keywords = self._common | {"precision": self.plan.precision}
        return transcribe(rows, model=model, cohort=told, **options).table

    @property
    def _common(self) -> Keywords:
        return {"language": self.plan.language, "device": self.device}

    @property
    def _seeded(self) -> Keywords:
        return self._common | {"seed": self.fold.seed}

    @property
    def _training(self) -> Keywords:
        return self._seeded | {"normalize": self.plan.normalize}

    @property
    def _fixing(self) -> Keywords:
        plan, teacher = self.plan, self._teacher if self.fold.pool.height else {}
        own = {"model": plan.train["model"], "cohort": self.rule, "precision": plan.precision}
        return self._training | own | teacher

    def _named(self, name: str) -> Arm:
        return next(arm for arm in self.plan.arm if arm.name == name)

    def _wer(self, rows: pl.DataFrame) -> float | None:
        if rows.is_empty():
            return None
        return score(rows, normalize=self.plan.normalize, language=self.plan.language).wer

    def _model(self, arm: Arm) -> str:
        if arm.fix is not None and arm.name not in self._fixed:
            raise InputError(f"The arm {arm.name} is needed by another. Name it with --arm too.")
        return str(self._trained(arm).out) if arm.is_trained else self._made(arm).model

    def _trained(self, arm: Arm) -> Finished:
        if arm.name not in self._finished:
            options = self._training | self.plan.train | arm.train
            if arm.cohort_input or options.get("dro"):
                options |= {"cohort": self.rule, "cohort_input": arm.cohort_input}
            corpus = Corpus.of(self._manifest(arm).table)
            self._finished[arm.name] = train_once(self.models, corpus, options)
        return self._finished[arm.name]

    def _manifest(self, arm: Arm) -> Manifest:
        if arm.name not in self._manifests:
            table = self.fold.train
            if arm.corrupt:
                table = plant_errors(table, fraction("corrupt", arm.corrupt), self.fold.seed)
            manifest = self._thinned(arm, table)
            if arm.is_rebalanced:
                manifest = self._rebalanced(arm, manifest)
            self._manifests[arm.name] = manifest
        return self._manifests[arm.name]

    def _thinned(self, arm: Arm, table: pl.DataFrame) -> Manifest:
        details, seed = {}, self.fold.seed
        if arm.drop_suspects:
            count = round(fraction("drop_suspects", arm.drop_suspects, 0.99) * table.height)
            values = read_values(self._valued(arm, table)).utterances
            ranked = values.sort("suspicion", "id", descending=True, nulls_last=True)
            is_suspect = table["id"].is_in(ranked["id"].head(count).implode())
            if arm.corrupt:
                found = is_suspect.filter(table["planted"].is_not_null())
                details["planted_errors_dropped"] = float(found.to_numpy().mean())
            table = table.filter(~is_suspect)
        if arm.select:
            # Otherwise each kind of planted error would be protected as a small cohort.
            rows = table.drop("planted", strict=False)
            table = select(rows, values=self._valued(arm, table), keep=arm.select, seed=seed).table
        if arm.sample:
            rows = with_seconds(table, arm.name)[0].sample(fraction=1, shuffle=True, seed=seed)
            seconds = fraction("sample", arm.sample) * float(rows[SECONDS].sum())
            kept = first_seconds(rows, seconds)
            table = table.join(kept, on="id", how="semi", maintain_order="left")
        return Manifest(table, details)

    def _valued(self, arm: Arm, table: pl.DataFrame, **more: Any) -> Path:
        """The folder that `value` wrote."""
        options = self._seeded | self.plan.value | more
        if arm.valued_by:
            options["model"] = self._model(self._named(arm.valued_by))
        validation = self.fold.validation if self.fold.validation.height else None
        out = self.models / f"values-{cache_key(repr(self.plan), arm.name, self.fold.seed)[:16]}"
        value(table, validation=validation, out=out, **options)
        return out

    def _rebalanced(self, arm: Arm, manifest: Manifest) -> Manifest:
        options: Keywords = self._training | {"cohort": self.rule}
        given = {key: value for key, value in (arm.rebalance or {}).items() if key != "pool"}
        if arm.same_hours_as:
            given["hours"] = self._manifest(self._named(arm.same_hours_as)).details["added_hours"]
        if arm.uses_pool:
            pool = self.fold.anyone if given.get("anyone") else self.fold.pool
            if arm.classified:
                sure = self._classifier.table.filter(IN_COHORT)
                pool = pool.join(sure, on="id", how="semi", maintain_order="left")
            options |= {"pool": pool, **self._teacher}
        if arm.ranked:
            # Values need transcripts, so the teacher labels all that the pool could give.
            hours = hours_of(with_seconds(pool, "the pool")[0])
            whole: Keywords = given | {"share": None, "hours": hours, "max_repeats": 0}
            labelled = rebalance(manifest.table, **(options | whole))
            drawn = labelled.table[labelled.before.utterances :]
            options["values"] = self._valued(arm, drawn, for_cohort=self.rule)
        result = rebalance(manifest.table, **(options | given))
        details = manifest.details | {"added_hours": result.added_hours, "reached": result.reached}
        drawn = result.table[result.before.utterances :].select("id", hypothesis="text")
        known = self.fold.withheld.drop("hypothesis", strict=False).drop_nulls("text")
        if (wer := self._wer(known.join(drawn, on="id"))) is not None:
            details["teacher_wer"] = wer
        return Manifest(result.table, details)

    @cached_property
    def _teacher(self) -> Keywords:
        """Keywords for `rebalance` and `fix`. With `train`, it first learns the labelled data."""
        options = dict(self.plan.teacher or {})
        model, training = options.pop("model", None), options.pop("train", None)
        options.pop("check", None)
        if training is not None:
            training = self._training | {"model": model} | training
            model = str(train_once(self.models, Corpus.of(self.fold.train), training).out)
            share_frozen_layers(model, self.fold.pool, **self._common)
        return {"teacher": model, **options}

    @cached_property
    def _classifier(self) -> Classification:
        """Learnt from every speaker who is not held out. It needs no transcripts."""
        rows = pl.concat([self.fold.train, self.fold.pool], how="diagonal_relaxed")
        return classify(rows, cohort=self.rule, **self._seeded, **self.plan.classify)
