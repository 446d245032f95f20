"""The HTML report of a valuation. It holds nobody's voice, sentences or id."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairhear.report import value_wording
from fairhear.report.page import BLUE, GREY, RED, plot, render_page, settings_rows
from fairhear.valuation.result import Values

_MOST_LABELS = 45


def render(result: Values) -> str:
    labels = result.labels.drop_nulls("accuracy").top_k(_MOST_LABELS, by="validation_frames")
    return render_page(
        "value.html",
        result=result,
        says=value_wording,
        utterances=plot(partial(_draw_values, result.utterances["value"], "Utterances"), 5, 3.4),
        frames=plot(partial(_draw_values, result.frames["value"], "Frames"), 5, 3.4),
        labels=plot(partial(_draw_accuracy, labels.sort("accuracy", "label")), 10, 3),
        notes=result.notes,
        settings=list(settings_rows(result.settings, private=True)),
    )


def _draw_values(values: pl.Series, counted: str, axes: Axes) -> None:
    known = values.drop_nulls().to_numpy()
    # In units of the mean, which is the same whatever the size of the corpus.
    relative = known / (abs(known.mean()) or 1)
    low, high = np.quantile(relative, [0.001, 0.999])
    step = (high - low) / 40 or 1
    edges = list(step * np.arange(np.floor(low / step), np.floor(high / step) + 2))
    relative = np.clip(relative, low, high)
    axes.hist(relative[relative < 0], edges, color=RED, label="Harms")
    axes.hist(relative[relative >= 0], edges, color=BLUE, label="Helps")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Value, as a multiple of the mean", ylabel=counted)
    axes.legend()


def _draw_accuracy(labels: pl.DataFrame, axes: Axes) -> None:
    axes.bar(labels["label"].to_list(), labels["accuracy"], color=BLUE)
    axes.set(ylabel="Accuracy", ylim=(0, 1), xmargin=0.01)
    axes.tick_params(axis="x", labelsize=8, length=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
