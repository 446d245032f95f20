"""From the options of `train` to a recipe."""

from dataclasses import fields
from typing import Any

from fairhear.cohorts.rules import Rule
from fairhear.commands.train.options import TrainOptions
from fairhear.errors import InputError
from fairhear.models.source import find_model
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.recipe import DEFAULTS, Recipe


def settle_recipe(options: TrainOptions, rule: Rule | None) -> Recipe:
    """An option that is not given takes the default of this kind of model."""
    base = None if options.model is None else find_model(str(options.model))
    if base and base.kind != "ctc":
        raise InputError(
            f"{base.name} is not a CTC model, and only those are fine-tuned. "
            "Leave out --model to train an RNN-T."
        )
    preset = None if base else options.preset or "small"
    given: dict[str, Any] = {
        each.name: getattr(options, each.name, None) for each in fields(Recipe)
    }
    for name, default in DEFAULTS[preset or "ctc"].items():
        # Without epochs, the loop also sees to enough updates for a small corpus.
        if given[name] is None and name != "epochs":
            given[name] = default if name in ("units", "trainable_layers") else float(default)
    if base and (options.trainable_layers or 0) > base.layers:
        layers = options.trainable_layers
        raise InputError(f"--trainable-layers {layers}: {base.name} has {base.layers}.")
    settled: dict[str, Any] = {
        "base": base,
        "preset": preset,
        "trainable_layers": base and min(given["trainable_layers"] or 0, base.layers),
        "cohort": rule and rule.name,
        "cohort_input": rule is not None and bool(options.cohort_input),
        "dro": bool(options.dro),
        "normalize": get_normalizer(options.normalize, options.language).name,
    }
    return Recipe(**given | settled)
