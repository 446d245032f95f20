"""A folder for each command, found by its name.

In it, `options` declares `NameOptions` and imports nothing heavy, `run` has the function `name`,
and `report` has `summarise`.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from fairhear.options import Options

MAIN_ROAD = (
    *("audit", "explore", "fix", "value", "select", "rebalance", "train", "compare", "rank"),
    "study",
)
NAMES = tuple(dict.fromkeys([*MAIN_ROAD, *(module.name for module in iter_modules(__path__))]))


def options_class(name: str) -> type[Options]:
    module = import_module(f"{__name__}.{name}.options")
    declared: type[Options] = getattr(module, f"{name.title()}Options")
    return declared


def function_of(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(import_module(f"{__name__}.{name}.run"), name)
    return function
