"""From the options of `train` to a recipe."""

from dataclasses import fields, replace
from typing import Any

from fairhear.cohorts.rules import Rule
from fairhear.commands.train.options import TrainOptions
from fairhear.errors import InputError
from fairhear.models.source import find_model
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.recipe import METHODS, Recipe


def settle_recipe(options: TrainOptions, rule: Rule | None) -> Recipe:
    """An option that is not given takes the default of this kind of model."""
    base = None if options.model is None else find_model(str(options.model))
    if base and base.family_name not in METHODS:
        raise InputError(
            f"{base.name} is not a CTC model, and only those are fine-tuned. "
            "Leave out --model to train an RNN-T."
        )
    preset = options.preset or "small"
    recipe: dict[str, Any] = {f.name: getattr(options, f.name, None) for f in fields(Recipe)}
    defaults = METHODS[base.family_name if base else preset].defaults
    recipe |= {name: value for name, value in defaults.items() if recipe[name] is None}
    if base and (layers := options.trainable_layers or 0) > base.layers:
        raise InputError(f"--trainable-layers {layers}: {base.name} has {base.layers}.")
    if base:
        recipe["trainable_layers"] = min(recipe["trainable_layers"], base.layers)
    return replace(
        Recipe(**recipe),
        base=base,
        preset=None if base else preset,
        cohort=rule.name if rule else None,
        cohort_input=rule is not None and bool(options.cohort_input),
        dro=bool(options.dro),
        normalize=get_normalizer(options.normalize, options.language).name,
    )
