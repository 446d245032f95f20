"""The terminal summary of `fairhear train`."""

from collections.abc import Iterator

from fairhear.commands.train.result import Training
from fairhear.errors import counted
from fairhear.report.terminal import ledger_lines, percent, print_lines

_GROUPS = {"all": "everyone", "bottom": "the cohort", "top": "everyone else"}


def summarise(result: Training) -> None:
    print_lines(_lines(result))


def _lines(result: Training) -> Iterator[str]:
    settings, everyone = result.settings, result.sides["all"]
    what = f"Trained the {settings['preset']} RNN-T"
    if settings["model"]:
        layers = settings["trainable_layers"]
        part = f"{counted(layers, 'layer')} of " if layers else ""
        how = " with LoRA" if settings.get("lora_rank") else ""
        what = f"Fine-tuned {part}{settings['model']['name']}{how}"
    yield (
        f"{what} ({result.parameters:,} parameters) on {everyone['hours']:.2f} hours, "
        f"{counted(everyone['utterances'], 'utterance')}, for {counted(result.updates, 'update')}."
    )
    if result.updates < result.planned_updates:
        yield f"The time allowed no more of the {result.planned_updates:,} that were planned."
    if result.resumed_at:
        yield f"Resumed after update {result.resumed_at:,}."
    yield f"The loss per second went from {result.losses[0]:.3g} to {result.losses[-1]:.3g}."
    if bottom := result.sides.get("bottom"):
        yield (
            f"The cohort {settings['cohort']} had {bottom['hours'] / everyone['hours']:.1%} of the "
            f"hours, from {counted(bottom['speakers'], 'speaker')}, and {bottom['left_out']:,} of "
            f"the {everyone['left_out']:,} rows left out."
        )
    if result.cohort_weight is not None:
        yield f"Its weight ended at {result.cohort_weight:.0%} of the loss."
    for name, found in (
        ("Validation WER", result.validation),
        ("Before fine-tuning", result.base_validation),
    ):
        if found:
            rates = (f"{_GROUPS[group]} {percent(rate)}" for group, rate in found.items())
            yield f"{name}: {', '.join(rates)}."
    if settings["model"] and not result.validation:
        yield "A lower loss need not be a lower WER. Check with --validation, or with compare."
    yield from ledger_lines(result.ledger)
    yield from (f"Validation: {line}" for line in ledger_lines(result.validation_ledger))
    yield from result.notes
    told = " Give transcribe the same --cohort." if settings["cohort_input"] else ""
    yield f"Use it with --model {result.out}.{told}"
