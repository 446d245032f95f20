"""The one line by which a result shows itself in a notebook."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def notebook_view(command: str) -> Callable[[Any], str]:
    """In a result's class: `_repr_html_ = notebook_view("audit")`."""

    def as_html(result: Any) -> str:
        # By name and on first use, because results do not import the layer that shows them.
        html: str = import_module("fairhear.report.notebook").summary_as_html(command, result)
        return html

    return as_html
