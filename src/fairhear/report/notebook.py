"""A command's terminal summary as HTML, for a notebook."""

from collections.abc import Callable, Iterator
from html import escape
from io import StringIO
from typing import Any

from rich.console import Console
from rich.table import Table

from fairhear.report.terminal import other_console

_MOST_LINES = 120
_STYLES = {"bold": "font-weight:bold", "red": "color:#d33", "green": "color:#292"}
_TEXT = "white-space:pre-wrap;margin:.4em 0"


def as_html(summarise: Callable[[], None]) -> str:
    """Colours and fonts are the notebook's own, so that it suits light and dark themes."""
    console = _HtmlConsole()
    token = other_console.set(console)
    try:
        summarise()
    finally:
        other_console.reset(token)
    console.gather()
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(console.blocks)}</div>'


class _HtmlConsole(Console):
    """Tables become HTML tables, and the rest stays text."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._written = StringIO()
        plain: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
        super().__init__(
            file=self._written, width=100, color_system=None, force_jupyter=False, **plain
        )

    def print(self, *objects: Any, style: Any = None, **options: Any) -> None:
        self.gather()
        if objects and isinstance(objects[0], Table):
            self.blocks.append(f"<table>{''.join(_rows(objects[0]))}</table>")
        else:
            super().print(*objects, **options)
            self.gather(style)

    def gather(self, style: object = None) -> None:
        """Turn the text written since the last call into a block."""
        lines = self._written.getvalue().strip("\n").splitlines()
        self._written.seek(0)
        self._written.truncate()
        if (spare := len(lines) - _MOST_LINES) > 1:
            lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = [f"({spare:,} more lines)"]
        if text := escape("\n".join(lines)):
            self.blocks.append(f'<pre style="{_TEXT};{_css(style)}">{text}</pre>')


def _rows(table: Table) -> Iterator[str]:
    def cells(tag: str, values: Any) -> str:
        return "".join(
            f'<{tag} style="text-align:{column.justify}">{escape(str(value))}</{tag}>'
            for column, value in zip(table.columns, values, strict=True)
        )

    if table.title:
        yield f"<caption>{escape(str(table.title))}</caption>"
    yield f"<thead><tr>{cells('th', (column.header for column in table.columns))}</tr></thead>"
    body = zip(*(column.cells for column in table.columns), strict=True)
    for row, values in zip(table.rows, body, strict=True):
        yield f'<tr style="{_css(row.style)}">{cells("td", values)}</tr>'


def _css(style: object) -> str:
    return _STYLES.get(str(style), "")
