"""From the options of `train` to a recipe."""

from dataclasses import fields, replace
from typing import Any

from fairhear.cohorts.rules import Rule
from fairhear.commands.train.options import TrainOptions
from fairhear.errors import InputError
from fairhear.models.source import ModelSource
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.recipe import (
    LORA_RANK,
    LORA_RATE,
    METHODS,
    MOST_LAYERS_TUNED_WHOLE,
    Recipe,
    find_tunable,
    method_name,
)

_ONLY_FOR = {"trainable_layers": ("ctc", "a CTC model"), "cut_windows": ("whisper", "Whisper")}


def settle_recipe(options: TrainOptions, rule: Rule | None) -> Recipe:
    """An option that is not given takes the default of this kind of model."""
    base = None if options.model is None else find_tunable(options.model)
    preset = None if base else options.preset or "small"
    recipe: dict[str, Any] = {f.name: getattr(options, f.name, None) for f in fields(Recipe)}
    defaults = METHODS[method_name(base, preset, options.trainable_layers)].defaults
    if base:
        _check_fit(options, base)
        if options.lora_rank is None and not options.trainable_layers:
            recipe["lora_rank"] = LORA_RANK if base.layers > MOST_LAYERS_TUNED_WHOLE else None
        if recipe["lora_rank"]:
            defaults = defaults | {"learning_rate": LORA_RATE}
    recipe |= {name: value for name, value in defaults.items() if recipe[name] is None}
    return replace(
        Recipe(**recipe),
        base=base,
        preset=preset,
        cohort=rule.name if rule else None,
        cohort_input=rule is not None and bool(options.cohort_input),
        dro=bool(options.dro),
        normalize=get_normalizer(options.normalize, options.language).name,
    )


def _check_fit(options: TrainOptions, base: ModelSource) -> None:
    for name, (family, described) in _ONLY_FOR.items():
        if getattr(options, name) and base.family_name != family:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} is for {described}, and {base.name} is not. Leave it out.")
    if options.warp is not None and base.family_name == "ctc":
        raise InputError("--warp is for the RNN-T, Whisper and Parakeet. Leave it out.")
    if (layers := options.trainable_layers or 0) > base.layers:
        raise InputError(f"--trainable-layers {layers}: {base.name} has {base.layers}.")
