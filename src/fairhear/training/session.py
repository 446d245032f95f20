"""From a table of transcripts to a trained learner: the rows that can be used, and the run."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl
import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from filelock import Timeout

from fairhear.audio.clips import clips
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import NO_SPELLING
from fairhear.models.devices import full_float32, pick_device
from fairhear.models.mel import Features
from fairhear.runtime.cache import cache_key
from fairhear.runtime.results_folder import Content
from fairhear.runtime.scratch import locked, scratch_folder
from fairhear.table import AUDIO_BYTES, CLIP_COLUMNS, cohort_numbers, columns_among
from fairhear.training.checkpoint import CHECKPOINT, Checkpoint
from fairhear.training.learners.base import Learner
from fairhear.training.loop import Fit, Loop
from fairhear.training.recipe import Recipe
from fairhear.training.rows import require_most
from fairhear.training.training_set import TrainingSet, open_features, store_features


@dataclass(frozen=True)
class Trained:
    learner: Learner
    recipe: Recipe
    """With its updates and precision settled."""
    rows: pl.DataFrame
    ledger: Ledger
    fit: Fit
    parameters: int
    processes: int
    is_main: bool

    @contextmanager
    def saved_in(self, work: Path) -> Iterator[dict[str, Content]]:
        """The model's files, to be moved into place. Only then does the checkpoint go."""
        work.mkdir(parents=True, exist_ok=True)
        with scratch_folder(work) as scratch:
            self.learner.save(scratch)
            # safetensors lets only the owner read what it writes.
            for weights in scratch.glob("*.safetensors"):
                shutil.copymode(scratch / "config.json", weights)
            yield {path.name: path.replace for path in sorted(scratch.iterdir())}
        (work / CHECKPOINT).unlink(missing_ok=True)
        with suppress(OSError):
            work.rmdir()


def run_training(
    rows: pl.DataFrame, recipe: Recipe, device_name: str, work: Path, checkpoint_seconds: float
) -> Trained:
    """`rows` come from `trainable_rows`. `work` is a folder that all the processes share."""
    device = _device(device_name, recipe)
    # Not an Accelerator, which would take a precision of its own from Accelerate's settings.
    processes = PartialState(cpu=device.type == "cpu")
    if processes.num_processes > 1 and device.type != "cpu":
        device = processes.device
    recipe = replace(recipe, precision=_precision(recipe.precision, device))
    own_random_numbers = torch.random.fork_rng([device] if device.type == "cuda" else [])
    with own_random_numbers, _features_file(work, processes):
        torch.manual_seed(recipe.seed)
        learner: Learner = recipe.method.learner_class(recipe, rows["spoken"].to_list(), device)
        rows, examples, ledger = _training_set(rows, learner, processes, work)
        _require_cohorts(rows, recipe)
        recipe = replace(recipe, updates=_updates(recipe, examples))
        sounds = [clip.fingerprint() for clip in clips(rows)]
        signature = cache_key(recipe.to_dict(), sounds, examples.targets, examples.cohorts.tolist())
        loop = Loop(learner, examples, recipe, processes, device)
        checkpoint = Checkpoint(work / CHECKPOINT, signature)
        with full_float32() if recipe.precision == "float32" else nullcontext():
            fit = loop.run(recipe.updates or 0, checkpoint, checkpoint_seconds)
    parameters = sum(weight.numel() for weight in learner.parameters() if weight.requires_grad)
    count, is_main = processes.num_processes, processes.is_main_process
    return Trained(learner, recipe, rows, ledger, fit, parameters, count, is_main)


def _device(name: str, recipe: Recipe) -> torch.device:
    device = pick_device(name)
    if device.type == "mps" and name == "auto":
        return torch.device("cpu")
    if device.type == "mps" and not recipe.base:
        raise InputError("Apple's GPUs lack the float64 of the RNN-T's loss. Leave out --device.")
    return device


def _precision(wanted: str, device: torch.device) -> str:
    on_cpu = device.type == "cpu"
    # Without it, a CPU has no LSTM in bfloat16, and its products are ten times as slow.
    if wanted == "bfloat16" and on_cpu and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        raise InputError("This processor has no bfloat16. Leave out --precision.")
    if wanted != "auto":
        return wanted
    if device.type == "cuda":
        is_fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_fast = on_cpu and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if is_fast else "float32"


@contextmanager
def _features_file(work: Path, processes: Any) -> Iterator[None]:
    """A restart copies the features from the cache again, so only the checkpoint is left behind."""
    made = [folder for folder in (work, work.parent) if not folder.exists()]
    work.mkdir(parents=True, exist_ok=True)
    features = work / f"features-{processes.process_index}"
    try:
        with ExitStack() as held:
            try:
                held.enter_context(locked(features.with_suffix(".lock"), wait=False))
            except Timeout:
                raise InputError(
                    f"Another run is training in {work.parent}. Wait for it, or change --out."
                ) from None
            held.callback(features.unlink, missing_ok=True)
            yield
            processes.wait_for_everyone()
    finally:
        with suppress(OSError):
            if processes.is_main_process:
                for folder in made:
                    folder.rmdir()


def _training_set(
    rows: pl.DataFrame, learner: Learner, processes: Any, work: Path
) -> tuple[pl.DataFrame, TrainingSet, Ledger]:
    total = rows.height
    targets = pl.Series(map(learner.tokens, learner.texts_of(rows)), dtype=pl.List(pl.Int64))
    unspelt = rows.filter(targets.is_null())
    ledger = Ledger(unspelt.select("id", reason=pl.lit(NO_SPELLING), detail="spoken"))
    require_most(ledger, total)
    rows = rows.with_columns(target=targets).drop_nulls("target")

    features, unread = _features(rows, learner, processes, work)
    rows, ledger = unread.drop_from(rows), ledger + unread

    fits = pl.Series(list(map(learner.fits, features, rows["target"].to_list())))
    ledger += Ledger.of(rows["id"].filter(~fits), "too short for its transcript")
    require_most(ledger, total)
    rows = rows.filter(fits)
    examples = TrainingSet(
        list(compress(features, fits)),
        rows["target"].to_list(),
        rows["seconds"].to_numpy(),
        cohort_numbers(rows["in_cohort"]),
    )
    return rows, examples, ledger


def _features(
    rows: pl.DataFrame, learner: Learner, processes: Any, work: Path
) -> tuple[list[Features], Ledger]:
    """Those of the rows that are not in the ledger. Copies of a clip share theirs."""
    first = pl.col("id").first().over(columns_among(rows, *CLIP_COLUMNS, AUDIO_BYTES))
    owners = rows.select("id", first=first)
    distinct = rows.filter(owners["id"] == owners["first"])
    # Each process computes the features of its own part, and then all read every part.
    size, rank = math.ceil(distinct.height / processes.num_processes), processes.process_index
    own, unread = learner.features_of(distinct.slice(rank * size, size))
    shapes = store_features(own, work / f"features-{rank}")
    features, lost = [], Ledger()
    for part, (its_shapes, entries) in enumerate(gather_object([(shapes, unread.rows.rows())])):
        features += open_features(work / f"features-{part}", its_shapes)
        lost += Ledger.from_entries(entries)
    found = dict(zip(lost.drop_from(distinct)["id"], features, strict=True))
    unfound = owners.join(lost.rows, left_on="first", right_on="id", maintain_order="left")
    return [found[id_] for id_ in owners["first"] if id_ in found], Ledger(unfound.drop("first"))


def _require_cohorts(rows: pl.DataFrame, recipe: Recipe) -> None:
    if (recipe.cohort_input or recipe.dro) and rows["in_cohort"].drop_nulls().n_unique() < 2:
        raise InputError(
            f"Training needs utterances both in the cohort {recipe.cohort} and outside it. "
            "Check --cohort, or add the missing speakers with fairhear rebalance."
        )


def _updates(recipe: Recipe, examples: TrainingSet) -> int:
    if recipe.updates:
        return recipe.updates
    per_epoch = len(examples.epoch(recipe.batch_seconds, recipe.seed, 0))
    if recipe.epochs:
        return math.ceil(recipe.epochs * per_epoch)
    return max(recipe.method.fewest_updates, recipe.method.epochs * per_epoch)
