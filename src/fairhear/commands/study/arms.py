"""Running a study's arms for one seed, by composing the other commands."""

from dataclasses import dataclass, field
from functools import cached_property
from json import loads
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.audio.clips import clips
from fairhear.cohorts.labelling import IN_COHORT
from fairhear.cohorts.rules import Rule
from fairhear.commands.classify.run import classify
from fairhear.commands.rebalance.run import rebalance
from fairhear.commands.rebalance.teacher_check import TeacherCheck, check_teacher
from fairhear.commands.score.run import score
from fairhear.commands.select.run import select
from fairhear.commands.study.data import LABEL, Fold
from fairhear.commands.study.plan import Arm, Keywords, Plan
from fairhear.commands.study.result import Run
from fairhear.commands.train.run import train
from fairhear.commands.transcribe.run import transcribe
from fairhear.commands.value.run import value
from fairhear.corpus.durations import SECONDS, first_seconds, with_seconds
from fairhear.errors import InputError
from fairhear.models.inference import frames_of_rows
from fairhear.models.source import Model, find_model
from fairhear.options import fraction
from fairhear.runtime.cache import cache_key
from fairhear.runtime.results_folder import RESULT
from fairhear.valuation.planting import plant_errors
from fairhear.version import VERSION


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

    def run(self, arm: Arm, test: pl.DataFrame) -> tuple[Run, pl.DataFrame]:
        """Its record, and `test` with the hypotheses."""
        manifest, folder, heard = self._manifest(arm), self._model(arm), self._heard(arm, test)
        trained = loads((folder / RESULT).read_bytes())
        rows, _ = with_seconds(manifest.table, arm.name)
        seconds, inside = rows[SECONDS].to_numpy(), rows[LABEL].fill_null(False).to_numpy()
        share = float(seconds[inside].sum() / seconds.sum())
        rates = (self._wer(heard.filter(pl.col(LABEL) == side)) for side in (True, False))
        facts = trained["updates"], trained["hours"], share, trained["left_out"]
        return Run(arm.name, self.fold.seed, str(folder), *facts, *rates, manifest.details), heard  # type: ignore[call-arg, arg-type]

    def check_teacher(self) -> TeacherCheck:
        """Against the first arm, on the pool: neither has trained on it, and it is not the test."""
        plan, rows = self.plan, self.fold.withheld.drop_nulls("text")
        if rows[LABEL].drop_nulls().n_unique() < 2:
            raise InputError("teacher.check needs a pool with references, in the cohort and not.")
        taught = transcribe(rows, model=self._teacher["teacher"], **self._common).table
        heard, cohort = self._heard(plan.arm[0], rows), {self.rule.name: rows[LABEL]}
        return check_teacher(
            rows, heard, taught, cohort, plan.normalize, plan.language, self.fold.seed
        )

    def _heard(self, arm: Arm, rows: pl.DataFrame) -> pl.DataFrame:
        folder, told = self._model(arm), None
        if arm.cohort_input and arm.told != "unknown":
            told = self.rule if arm.told == "cohort" else self._classifier.rule
        self._share_frozen_layers(folder, rows)
        return transcribe(rows, model=folder, cohort=told, **self._common).table

    @property
    def _common(self) -> dict[str, Any]:
        return {"language": self.plan.language, "device": self.device}

    @property
    def _seeded(self) -> dict[str, Any]:
        return self._common | {"seed": self.fold.seed}

    def _named(self, name: str) -> Arm:
        return next(arm for arm in self.plan.arm if arm.name == name)

    def _wer(self, rows: pl.DataFrame) -> float | None:
        if rows.is_empty():
            return None
        return score(rows, normalize=self.plan.normalize, language=self.plan.language).wer

    def _model(self, arm: Arm) -> Path:
        options = self.plan.train | arm.train
        if arm.cohort_input or options.get("dro"):
            options |= {"cohort": self.rule, "cohort_input": arm.cohort_input}
        return self._trained(self._manifest(arm).table, options)

    def _trained(self, table: pl.DataFrame, options: Keywords) -> Path:
        """Its folder is named by all that decides the model, so that none is trained twice."""
        options = {"normalize": self.plan.normalize, **self._seeded, **options}
        deciding = {key: str(value) for key, value in sorted(options.items()) if key != "device"}
        key = cache_key(
            VERSION,
            deciding,
            find_model(options["model"]).revision if "model" in options else None,
            [clip.fingerprint() for clip in clips(table)],
            table["text"].to_list(),
            table[LABEL].to_list() if "cohort" in options else None,
        )
        folder = self.models / key[:16]
        if not (folder / RESULT).is_file():
            train(table, out=folder, **options)
        return folder

    def _share_frozen_layers(self, folder: Path, table: pl.DataFrame) -> None:
        """With their states in the cache, every fine-tuned model runs only its own layers."""
        source = find_model(folder)
        if source.frozen_from:
            base = find_model(source.frozen_from.name)
            frames_of_rows(table, Model(base, **self._common), source.frozen_layers)

    def _manifest(self, arm: Arm) -> Manifest:
        if arm.name not in self._manifests:
            manifest = self._thinned(arm, self._corrupted(arm))
            self._manifests[arm.name] = (
                self._rebalanced(arm, manifest) if arm.is_rebalanced else manifest
            )
        return self._manifests[arm.name]

    def _corrupted(self, arm: Arm) -> pl.DataFrame:
        if not arm.corrupt:
            return self.fold.train
        return plant_errors(self.fold.train, fraction("corrupt", arm.corrupt), self.fold.seed)

    def _thinned(self, arm: Arm, table: pl.DataFrame) -> Manifest:
        details, seed = {}, self.fold.seed
        if arm.drop_suspects:
            count = round(fraction("drop_suspects", arm.drop_suspects, 0.99) * table.height)
            ranked = self._values(arm, table).sort(
                "suspicion", "id", descending=True, nulls_last=True
            )
            is_suspect = table["id"].is_in(ranked["id"].head(count).implode())
            if arm.corrupt:
                found = is_suspect.filter(table["planted"].is_not_null())
                details["planted_errors_dropped"] = float(found.to_numpy().mean())
            table = table.filter(~is_suspect)
        if arm.select:
            self._values(arm, table)
            values = self._values_folder(arm)
            # Otherwise each kind of planted error would be protected as a small cohort.
            rows = table.drop("planted", strict=False)
            table = select(rows, values=values, keep=arm.select, seed=seed).table
        if arm.sample:
            rows = with_seconds(table, arm.name)[0].sample(fraction=1, shuffle=True, seed=seed)
            seconds = fraction("sample", arm.sample) * float(rows[SECONDS].sum())
            kept = first_seconds(rows, seconds)
            table = table.join(kept, on="id", how="semi", maintain_order="left")
        return Manifest(table, details)

    def _values_folder(self, arm: Arm) -> Path:
        return self.models / f"values-{cache_key(repr(self.plan), arm.name, self.fold.seed)[:16]}"

    def _values(self, arm: Arm, table: pl.DataFrame, **more: Any) -> pl.DataFrame:
        options = self._seeded | self.plan.value | more
        if arm.valued_by:
            options["model"] = self._model(self._named(arm.valued_by))
        validation = self.fold.validation if self.fold.validation.height else None
        out = self._values_folder(arm)
        return value(table, validation=validation, out=out, **options).utterances

    def _rebalanced(self, arm: Arm, manifest: Manifest) -> Manifest:
        options = {"cohort": self.rule, "normalize": self.plan.normalize, **self._seeded}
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
            whole = {key: value for key, value in given.items() if key != "share"}
            whole |= {"hours": 1e9, "max_repeats": 0}
            labelled = rebalance(manifest.table, **(options | whole))
            drawn = labelled.table[labelled.before.utterances :]
            self._values(arm, drawn, for_cohort=self.rule)
            options["values"] = self._values_folder(arm)
        result = rebalance(manifest.table, **(options | given))
        details = manifest.details | {"added_hours": result.added_hours, "reached": result.reached}
        drawn = result.table[result.before.utterances :].select("id", hypothesis="text")
        known = self.fold.withheld.drop("hypothesis", strict=False).drop_nulls("text")
        if (wer := self._wer(known.join(drawn, on="id"))) is not None:
            details["teacher_wer"] = wer
        return Manifest(result.table, details)

    @cached_property
    def _teacher(self) -> Keywords:
        """Keywords for `rebalance`. Given its own `train`, it first learns the labelled data."""
        options = dict(self.plan.teacher or {})
        model, training = options.pop("model", None), options.pop("train", None)
        options.pop("check", None)
        if training is not None:
            model = self._trained(self.fold.train, {"model": model, **training})
            self._share_frozen_layers(model, self.fold.pool)
        return {"teacher": model, **options}

    @cached_property
    def _classifier(self) -> Any:
        """Learnt from every speaker who is not held out. It needs no transcripts."""
        rows = pl.concat([self.fold.train, self.fold.pool], how="diagonal_relaxed")
        return classify(rows, cohort=self.rule, **self._seeded, **self.plan.classify)
