"""What the HTML reports share. A page is one file, with no script and nothing to fetch."""

import io
import math
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, filterwarnings

import matplotlib as mpl
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairhear.report import figures
from fairhear.result import Result
from fairhear.version import VERSION

if TYPE_CHECKING:
    from fairhear.cohorts.rules import Rule
    from fairhear.stats.ratio import Estimate

RED, BLUE, GREY = "#b3261e", "#1b6394", "#7a828c"
_TICKS = (-0.9, -0.75, -0.5, -0.25, -0.1, -0.05, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 9)
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairhear",
    # Labels are users' text, in which a dollar sign is not mathematics.
    "text.parse_math": False,
}


def render_page(
    template: str, result: Result, rules: Iterable["Rule"], *, private: bool, **values: Any
) -> str:
    """A `private` page shows a cohort that is defined by ids, paths or sentences by its number."""
    hidden = {
        rule.name: f"cohort {number} in result.json"
        for number, rule in enumerate(rules, 1)
        if private and rule.is_personal
    }
    pattern = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))

    def disguise(value: object) -> object:
        if hidden and type(value) is str:
            return pattern.sub(lambda found: hidden[found[0]], value)
        return value

    loaders = [PackageLoader("fairhear.report"), PackageLoader("fairhear", "commands")]
    pages = Environment(loader=ChoiceLoader(loaders), finalize=disguise)
    set_up(pages)
    settings = _settings_rows(result.settings, private)
    page = pages.get_template(template)
    return page.render(result=result, settings=settings, **values)


def set_up(pages: Environment) -> None:
    """What every template counts on."""
    pages.autoescape, pages.undefined = True, StrictUndefined
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.globals["figures"] = figures
    pages.filters["thousands"] = "{:,}".format
    pages.filters["base64"] = lambda data: b64encode(data).decode()


def plot(draw: Callable[[Axes], None], width: float, height: float) -> bytes:
    """An SVG picture."""
    picture = io.BytesIO()
    with mpl.rc_context(_STYLE), catch_warnings():
        # The browser sets the text in its own fonts, so Matplotlib's need not have every script.
        filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        draw(figure.subplots())
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()


def _settings_rows(settings: Mapping[str, Any], private: bool) -> Iterator[tuple[str, str]]:
    for name, value in {**settings, "version": VERSION}.items():
        if name == "where" and value and private:
            value = "a condition, given in result.json"  # It may name speakers.
        if text := _text(value):
            yield name.replace("_", " "), text


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{k.replace('_', ' ')}: {_text(v)}" for k, v in value.items() if v)
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, str) and PurePath(value).is_absolute():
        return PurePath(value).name
    return "" if value is None else str(value)


@dataclass(frozen=True)
class ForestAxis:
    """Changes on a scale of log ratios, so that half and double lie equally far from zero."""

    low: float
    high: float

    @classmethod
    def around(cls, estimates: Iterable["Estimate"]) -> "ForestAxis":
        ends = [end for each in estimates for end in each.interval or [each.value or 0]]
        logs = [math.log1p(9 if end is None else min(max(end, -0.9), 9)) for end in ends]
        low, high = min([-0.02, *logs]), max([0.02, *logs])
        return cls(low - (high - low) / 20, high + (high - low) / 20)

    def place(self, change: float | None) -> float:
        """In percent of the width. An open end runs to the edge."""
        at = self.high if change is None else math.log1p(max(change, -0.999))
        return round(100 * min(max((at - self.low) / (self.high - self.low), 0), 1), 1)

    @property
    def ticks(self) -> list[float]:
        kept = [0.0]
        for tick in sorted(_TICKS, key=abs):
            at = self.place(tick)
            if 6 < at < 94 and all(abs(at - self.place(other)) > 18 for other in kept):
                kept.append(tick)
        return kept
