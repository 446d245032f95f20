"""What fine-tuning any Hugging Face recogniser takes: choosing the weights, LoRA, and saving."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized
from transformers import AutoConfig, AutoFeatureExtractor

from fairhear.models.backend import load_part, running_models
from fairhear.models.cohort_input import CohortInput
from fairhear.models.source import COHORT_WEIGHTS, FORMAT_VERSION, Model
from fairhear.training.learners.base import Learner
from fairhear.training.recipe import Recipe


class FineTuning(Learner):
    """A subclass loads its network, and names the parts to train with `_tune`."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__()
        assert recipe.base
        self._recipe, self._base = recipe, Model(recipe.base, recipe.language, str(device))
        self._on_cpu = Model(recipe.base, recipe.language, "cpu")

    @staticmethod
    def load(model: Model) -> Any:
        """The network as transformers has it."""
        raise NotImplementedError

    def _tune(self, network: Any, parts: Iterable[nn.Module], width: int) -> None:
        """`width` is that of the states to which the cohort input is added."""
        recipe, chosen = self._recipe, {module for part in parts for module in part.modules()}
        network.requires_grad_(False)
        whole = network
        if recipe.lora_rank:
            whole = _with_lora(network, chosen, recipe.lora_rank)
        else:
            for module in chosen:
                module.requires_grad_(True)
        # In a tuple, so that only what a subclass holds goes to the device.
        self._whole = (whole,)
        is_half = recipe.precision == "bfloat16"
        self._exact = _halve_frozen_weights(network) if is_half else {}
        # On a CPU, the gradient of fused attention in bfloat16 takes three times as long.
        if is_half and self._base.device == "cpu":
            network.set_attn_implementation("eager")
        self.cohort_input = CohortInput(width) if recipe.cohort_input else None

    def train(self, mode: bool = True) -> Self:
        """A Conformer keeps its batch statistics: a few padded clips would estimate worse ones."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.eval()
        return self

    def save(self, folder: Path) -> None:
        """A folder that transformers loads too, as the model for an unknown cohort."""
        self.cpu()
        for module, weight in self._exact.items():
            module.weight = weight
        (network,), base = self._whole, self._base.source
        if self._recipe.lora_rank:
            network = network.merge_and_unload()
        with running_models():
            # The base's own, without what was changed for training.
            config = load_part(AutoConfig, base, vocab_size=network.config.vocab_size)
            config.fairhear = {
                "format_version": FORMAT_VERSION,
                "cohort": self._recipe.cohort if self.cohort_input else None,
                **self._record(),
            }
            network.save_pretrained(folder, max_shard_size=2**50)
            config.save_pretrained(folder)
            load_part(AutoFeatureExtractor, base).save_pretrained(folder)
            self._save_tokens(folder)
        if self.cohort_input:
            save_file(self.cohort_input.state_dict(), folder / COHORT_WEIGHTS)

    def _record(self) -> dict[str, Any]:
        """What else its recogniser must know of the training."""
        return {}

    def _save_tokens(self, folder: Path) -> None:
        raise NotImplementedError


def _with_lora(network: Any, chosen: set[nn.Module], rank: int) -> Any:
    """Changes the network in place. The wrapper that is returned can merge the change."""
    from peft import LoraConfig, get_peft_model

    # WavLM's attention reads its projections' weights without calling them.
    skipped = {
        part
        for module in chosen
        if type(module).__name__ == "WavLMAttention"
        for part in module.modules()
    }
    linear = {module for module in chosen - skipped if isinstance(module, nn.Linear)}
    names = [name for name, module in network.named_modules() if module in linear]
    return get_peft_model(network, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names))


def _halve_frozen_weights(network: nn.Module) -> dict[nn.Module, Tensor]:
    """Once, where autocast would at every update. Returns the weights as they were."""
    exact: dict[nn.Module, Tensor] = {}
    for module in network.modules():
        is_product = isinstance(module, nn.Linear | nn.Conv1d) and not is_parametrized(module)
        if is_product and isinstance(weight := module.weight, Tensor) and not weight.requires_grad:
            exact[module] = weight
            module.weight = nn.Parameter(weight.bfloat16(), requires_grad=False)
    return exact
