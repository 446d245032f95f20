"""What the HTML reports share. A page is one file, with no script and nothing to fetch."""

import io
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, filterwarnings

import matplotlib as mpl
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fairhear.report import figures
from fairhear.table import OTHER_IDS
from fairhear.version import VERSION

if TYPE_CHECKING:
    from fairhear.cohorts.rules import Rule

PERSONAL = frozenset({"id", "speaker", "audio", "text", "hypothesis", *OTHER_IDS})
RED, BLUE, GREY = "#b3261e", "#1b6394", "#7a828c"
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


def render_page(template: str, aliases: Mapping[str, str] | None = None, **values: Any) -> str:
    """Wherever a key of `aliases` would be shown, its value is shown instead."""
    hidden = aliases or {}
    pattern = re.compile("|".join(map(re.escape, sorted(hidden, key=len, reverse=True))))

    def disguise(value: object) -> object:
        if hidden and type(value) is str:
            return pattern.sub(lambda found: hidden[found[0]], value)
        return value

    pages = Environment(
        loader=ChoiceLoader(
            [PackageLoader("fairhear.report"), PackageLoader("fairhear", "commands")]
        ),
        autoescape=True,
        finalize=disguise,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["thousands"] = "{:,}".format
    pages.filters["base64"] = lambda data: b64encode(data).decode()
    return pages.get_template(template).render(figures=figures, **values)


def aliases_of(rules: Iterable["Rule"]) -> dict[str, str]:
    """Other names for the cohorts that are defined by ids, paths or sentences."""
    return {
        rule.name: f"cohort {number} in result.json"
        for number, rule in enumerate(rules, 1)
        if PERSONAL.intersection(map(str.lower, rule.columns))
    }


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


def settings_rows(settings: Mapping[str, Any], *, private: bool) -> Iterator[tuple[str, str]]:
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
