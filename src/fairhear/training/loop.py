"""The one training loop, for any learner, in one process or in several."""

import math
import time
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from accelerate.utils import reduce
from torch.nn.parallel import DistributedDataParallel
from torch.nn.utils.rnn import pad_sequence

from fairhear.arrays import Floats, Indices
from fairhear.errors import InputError
from fairhear.runtime.progress import progress
from fairhear.training.checkpoint import Checkpoint
from fairhear.training.group_weights import GroupWeights
from fairhear.training.learners.base import Batch, Learner
from fairhear.training.optimiser import Optimiser
from fairhear.training.recipe import Recipe
from fairhear.training.training_set import TrainingSet

_LARGEST_GRADIENT = 1.0
# oneDNN builds a kernel for each shape, so lengths are rounded up to few values.
_LENGTH_STEP = 8
# The first updates build kernels. Their slowness must not hurry a run that will fit its time.
_GRACE = 0.03


@dataclass(frozen=True)
class Fit:
    losses: list[float]
    """Of each update, per second of audio."""
    resumed_at: int | None
    cohort_weight: float | None
    seconds: float


@dataclass
class Loop:
    """An update's batch and random numbers follow from the seed and its number alone.

    So a resumed run ends with the very weights of an unbroken one. Processes split each batch.
    A run that would outlast the recipe's `minutes` follows the clock instead, to the same end.
    """

    learner: Learner
    examples: TrainingSet
    recipe: Recipe
    processes: Any
    """Accelerate's `PartialState`."""
    device: torch.device

    def run(self, updates: int, checkpoint: Checkpoint, seconds_between: float) -> Fit:
        examples, recipe, processes = self.examples, self.recipe, self.processes
        network: Any = self.learner.to(self.device).train()
        optimiser = Optimiser(
            network, recipe.learning_rate, updates, getattr(torch, recipe.precision)
        )
        groups = GroupWeights(examples.seconds, examples.cohorts) if recipe.dro else None
        losses: list[float] = []
        spent, last_took = 0.0, 0.0
        if saved := checkpoint.load():
            optimiser.load(saved)
            losses, spent = saved["losses"].tolist(), float(saved["seconds"])
            if groups:
                groups.state[:] = saved["groups"].numpy()
        first, last_saved = len(losses), time.monotonic()
        began, allowed = last_saved - spent, 60 * (recipe.minutes or math.inf)
        if processes.num_processes > 1:
            network = DistributedDataParallel(network)

        batches = islice(examples.batches(recipe.batch_seconds, recipe.seed), first, updates)
        with progress("Training", updates - first if processes.is_main_process else 0) as advance:
            for update, rows in enumerate(batches, first):
                if spent + last_took > allowed:
                    break
                weights = groups.of(examples.cohorts[rows]) if groups else np.ones(len(rows))
                each = self._gradients(network, update, rows, weights)
                optimiser.step(max(update / updates, (spent / allowed - _GRACE) / (1 - _GRACE)))
                now = self._agreed(time.monotonic() - began)
                spent, last_took = now, now - spent
                losses.append(float(each.sum() / examples.seconds[rows].sum()))
                if groups:
                    groups.observe(each, examples.seconds[rows], examples.cohorts[rows])
                is_due = time.monotonic() - last_saved >= seconds_between
                if is_due and processes.is_main_process:
                    state = optimiser.state() | {"losses": torch.tensor(np.array(losses))}
                    state["seconds"] = torch.tensor(spent)
                    if groups:
                        state["groups"] = torch.tensor(groups.state)
                    checkpoint.save(state)
                    last_saved = time.monotonic()
                advance(1)
        return Fit(losses, first or None, float(groups.state[0, 1]) if groups else None, spent)

    def _agreed(self, seconds: float) -> float:
        """The same in every process, so that all stop at one update."""
        return float(reduce(torch.tensor(seconds, device=self.device), "mean"))

    def _gradients(
        self, network: torch.nn.Module, update: int, rows: Indices, weights: Floats
    ) -> Floats:
        """Leaves them on the weights. Returns each row's loss, whichever process took it."""
        rank, count = self.processes.process_index, self.processes.num_processes
        seed = np.random.SeedSequence([self.recipe.seed, update, rank]).generate_state(1)
        torch.manual_seed(int(seed[0]))
        # A process left without a row still has to join the exchange of gradients.
        has_rows = rank < len(rows)
        own = np.arange(len(rows))[rank::count] if has_rows else np.zeros(1, np.intp)
        is_half = self.recipe.precision == "bfloat16"
        with torch.autocast(self.device.type, torch.bfloat16, enabled=is_half):
            losses = network(self._batch(rows[own], update))
        if not has_rows:
            losses = 0 * losses
        scale = weights[own] * count / self.recipe.batch_seconds
        (losses * torch.tensor(scale).to(losses)).sum().backward()
        size = torch.nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT, foreach=True)
        if not size.isfinite():
            raise InputError(
                f"Training diverged at update {update + 1}. Lower --learning-rate, "
                "or try --precision float32."
            )
        each = losses.new_zeros(len(rows))
        each[own] = losses.detach()
        return np.asarray(reduce(each, "sum").cpu().numpy(), np.float64)

    def _batch(self, rows: Indices, update: int) -> Batch:
        examples = self.examples
        randoms = {row: np.random.default_rng([self.recipe.seed, update, row, 1]) for row in rows}
        frames = [self.learner.augmented(examples.features[row], randoms[row]) for row in rows]
        longest = math.ceil(max(map(len, frames)) / _LENGTH_STEP) * _LENGTH_STEP
        features = np.zeros((len(rows), longest, frames[0].shape[1]), np.float32)
        for padded, own in zip(features, frames, strict=True):
            padded[: len(own)] = own
        targets = [torch.tensor(examples.targets[row], dtype=torch.long) for row in rows]
        parts = (
            torch.from_numpy(features),
            torch.tensor([len(each) for each in frames]),
            pad_sequence(targets, batch_first=True),
            torch.tensor([len(each) for each in targets]),
            torch.from_numpy(examples.cohorts[rows]),
        )
        return Batch._make(part.to(self.device) for part in parts)
