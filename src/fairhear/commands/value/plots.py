"""The pictures in a valuation's report."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fairhear.audio.excerpts import RATE
from fairhear.commands.value.review import Example
from fairhear.report.page import BLUE, GREY, RED
from fairhear.valuation.removal_curves import BEST_FIRST, BY_PRIORITY, RANDOM, WORST_FIRST
from fairhear.valuation.shapley.arrays import relative_to_mean

_LINES = {
    RANDOM: ("At random", GREY, 0.8),
    BEST_FIRST: ("Highest values first", RED, 1.6),
    WORST_FIRST: ("Lowest values first", "#c98a00", 1.6),
    BY_PRIORITY: ("Lowest priority first", BLUE, 2),
}
_NAMED_LABELS = 40
_MOST_DOTS = 3000
# Dropping the best frames soon falls so far that it would flatten the other lines.
_SHOWN_FALL = 0.12
_SHOWN_SECONDS = 6


def draw_values(values: pl.Series, counted: str, axes: Axes) -> None:
    relative = relative_to_mean(values.drop_nulls().to_numpy())
    low, high = np.quantile(relative, [0.001, 0.999])
    step = (high - low) / 40 or 1
    edges = list(step * np.arange(np.floor(low / step), np.floor(high / step) + 2))
    relative = np.clip(relative, low, high)
    axes.hist(relative[relative < 0], edges, color=RED, label="Harms")
    axes.hist(relative[relative >= 0], edges, color=BLUE, label="Helps")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel="Value (mean = 1)", ylabel=counted)
    axes.legend()


def draw_accuracy(labels: pl.DataFrame, axes: Axes) -> None:
    axes.bar(labels["label"].to_list(), labels["accuracy"], color=BLUE)
    axes.set(ylabel="Accuracy", ylim=(0, 1), xmargin=0.01)
    axes.tick_params(axis="x", labelsize=8, length=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_cohort_values(utterances: pl.DataFrame, axes: Axes) -> None:
    x, y = (relative_to_mean(utterances[n].to_numpy()) for n in ("rest_value", "cohort_value"))
    inside = utterances["in_cohort"].fill_null(False).to_numpy()
    shown = np.arange(len(x)) % (len(x) // _MOST_DOTS + 1) == 0
    for own, name, colour in ((~inside, "Others' speech", GREY), (inside, "Its own speech", RED)):
        axes.scatter(x[own & shown], y[own & shown], 8, colour, label=name, linewidths=0)
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axes.set(xlabel="Value for everyone else (mean = 1)", ylabel="Value for the cohort (mean = 1)")
    axes.legend()


def draw_map(frames: pl.DataFrame, axes: Axes) -> None:
    groups = sorted(frames.partition_by("label"), key=lambda rows: (-rows.height, rows["label"][0]))
    colours = [*colormaps["tab20"](range(20)), *colormaps["tab20b"](range(20))]
    for place, rows in enumerate(groups):
        is_named = place < _NAMED_LABELS
        axes.scatter(rows["x"], rows["y"], 9, [colours[place] if is_named else GREY], linewidths=0)
        if is_named:
            # Where its frames lie thickest: the mean of two islands is in the sea.
            xy = rows.select("x", "y").to_numpy()
            reach = np.quantile(np.linalg.norm(xy[:, None] - xy, axis=2), 0.25, axis=1)
            x, y = xy[reach.argmin()]
            axes.text(x, y, rows["label"][0], ha="center", va="center", size=8, weight="bold")
    axes.set_axis_off()


def draw_curves(curves: pl.DataFrame, unit: str, axes: Axes) -> None:
    lines = curves.filter(pl.col("unit") == unit)
    for order, (name, colour, width) in _LINES.items():
        for repeat, line in enumerate(lines.filter(order=order).partition_by("repeat")):
            label = None if repeat else name
            axes.plot(line["dropped"], line["accuracy"], color=colour, linewidth=width, label=label)
    others = lines.filter(pl.col("order").is_in([RANDOM, BY_PRIORITY]))["accuracy"].to_numpy()
    lowest = min(others.min(), max(lines["accuracy"].to_numpy().min(), others.max() - _SHOWN_FALL))
    axes.set_ylim(bottom=lowest - 0.005, top=lines["accuracy"].to_numpy().max() + 0.005)
    axes.set(xlabel=f"Share of the frames dropped, as {unit}", ylabel="Accuracy")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(loc="lower left", fontsize=9)


def draw_example(example: Example, axes: Axes) -> None:
    """Values over the spectrogram and the labels, for some seconds about the doubtful span."""
    times, values = example.frames["time"].to_numpy(), example.frames["value"].to_numpy()
    step = times[1] - times[0] if len(times) > 1 else 0.02
    first = max(min(example.row["start"] - _SHOWN_SECONDS / 3, times[-1] - _SHOWN_SECONDS), 0)
    last = min(first + _SHOWN_SECONDS, times[-1] + step)
    if example.samples is not None:
        shown = example.samples[round(first * RATE) : round(last * RATE)]
        power = _spectrogram(shown)
        look = {"cmap": "Greys", "aspect": "auto", "origin": "lower", "vmin": power.max() - 60}
        axes.imshow(power, extent=(first, last, 0, RATE / 2000), alpha=0.6, **look)
    axes.set(xlabel="Seconds", ylabel="kHz", xlim=(first, last), ylim=(0, RATE / 2000))
    axes.axvspan(example.row["start"], example.row["end"], color=RED, alpha=0.12, linewidth=0)

    runs = example.frames.group_by(pl.col("label").rle_id().alias("run"), maintain_order=True).agg(
        pl.first("label"), start=pl.first("time"), end=pl.last("time") + step
    )
    runs = runs.filter(pl.col("start") >= first, pl.col("start") < last)
    top = axes.secondary_xaxis("top")
    top.set_xticks((runs["start"] + runs["end"]) / 2, runs["label"].to_list(), size=7, rotation=90)
    top.set_xticks(runs["start"], minor=True)
    top.tick_params(length=0)
    top.tick_params(which="minor", length=8)

    over, within = axes.twinx(), (times >= first) & (times < last)
    colours = np.where(values[within] < 0, RED, BLUE)
    over.bar(times[within], values[within], 0.8 * step, align="edge", color=colours)
    over.set(ylabel="Value (mean = 1)", xlim=(first, last))
    over.spines["right"].set_visible(True)


def _spectrogram(samples: np.ndarray) -> np.ndarray:
    """In decibels, frequencies by times."""
    from scipy.signal import spectrogram

    power = spectrogram(np.pad(samples, 128), RATE, "hann", 256, 176)[2]
    return np.asarray(10 * np.log10(power + 1e-16))
