"""The findings of a valuation in plain words, the same in the terminal and in the report."""

from collections.abc import Iterator

from fairhear.errors import counted
from fairhear.report.wording import rate
from fairhear.valuation.result import Values


def headline(result: Values) -> str:
    return (
        f"Of {counted(result.valued, 'utterance')}, {result.harmful:,} "
        f"{'does' if result.harmful == 1 else 'do'} the proxy model more harm than good."
    )


def findings(result: Values) -> Iterator[str]:
    kind = result.settings["labels"].removesuffix("s")
    yield (
        f"The proxy gives the right {kind} to {rate(result.proxy_accuracy)} of "
        f"{counted(result.checks.height, 'frame')} from speakers it has not heard "
        f"({rate(result.speech_accuracy)} without silence)."
    )
    yield (
        f"It learnt from {counted(result.frames.height, 'frame')}, "
        f"{60 * result.hours:,.1f} minutes of audio."
    )
