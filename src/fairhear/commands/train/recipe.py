"""From the options of `fairhear.train` to a checked recipe."""

import math
from numbers import Real
from typing import Any

from fairhear.cohorts.rules import Rule
from fairhear.errors import InputError
from fairhear.models.source import ModelSource, find_model
from fairhear.options import check_choice, whole_number
from fairhear.scoring.normalize import get_normalizer
from fairhear.training.recipe import DEFAULTS, PRECISIONS, PRESET_NAMES, Recipe

_OF_THE_RNNT = ("preset", "units", "warp")


def settle_recipe(given: dict[str, Any], rule: Rule | None) -> Recipe:
    """`given` has the keywords of `train`, with None for the default."""
    base = _base(given)
    if given["updates"] is not None and given["epochs"] is not None:
        raise InputError("Give --updates or --epochs, not both.")
    if given["dro"] and rule is None:
        raise InputError("--dro weights a cohort against the rest. Name it with --cohort.")
    preset = None if base else given["preset"] or PRESET_NAMES[0]
    if preset:
        check_choice("--preset", preset, PRESET_NAMES)
    check_choice("--precision", given["precision"], PRECISIONS)
    normalizer = get_normalizer(given["normalize"], given["language"])
    defaults = DEFAULTS[preset or "ctc"]

    def number(name: str, least: float, most: float = math.inf) -> float:
        value = defaults[name] if given[name] is None else given[name]
        if not isinstance(value, Real) or not least <= float(value) < most:
            limit = f" and below {most:g}" if most < math.inf else ""
            raise InputError(f"{_flag(name)} {value}: give a number, {least:g} or more{limit}.")
        return float(value)

    def count(name: str) -> int:
        return whole_number(_flag(name), defaults[name] if given[name] is None else given[name], 1)

    layers = count("trainable_layers") if base else None
    if base and layers and layers > base.layers:
        if given["trainable_layers"] is not None:
            raise InputError(f"--trainable-layers {layers}: {base.name} has {base.layers}.")
        layers = base.layers
    return Recipe(
        base=base,
        preset=preset,
        trainable_layers=layers,
        units=None if base else count("units"),
        updates=None if given["updates"] is None else count("updates"),
        epochs=None if given["epochs"] is None else number("epochs", 0.001),
        batch_seconds=number("batch_seconds", 1),
        learning_rate=number("learning_rate", 1e-9, 1),
        dropout=number("dropout", 0, 1),
        mask=number("mask", 0, 1),
        warp=None if base else number("warp", 0, 1),
        cohort=rule.name if rule else None,
        cohort_input=rule is not None and bool(given["cohort_input"]),
        dro=bool(given["dro"]),
        precision=given["precision"],
        normalize=normalizer.name,
        language=given["language"],
        seed=whole_number("--seed", given["seed"], 0),
    )


def _base(given: dict[str, Any]) -> ModelSource | None:
    if given["model"] is None:
        if given["trainable_layers"] is not None:
            raise InputError(
                "--trainable-layers is for fine-tuning. Name a CTC model with --model."
            )
        return None
    if misplaced := [name for name in _OF_THE_RNNT if given[name] is not None]:
        raise InputError(f"{_flag(misplaced[0])} is for the RNN-T. Leave out either it or --model.")
    base = find_model(str(given["model"]))
    if base.kind != "ctc":
        raise InputError(
            f"{base.name} is not a CTC model, and only those are fine-tuned. "
            "Leave out --model to train an RNN-T."
        )
    return base


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
