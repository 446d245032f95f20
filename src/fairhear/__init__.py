"""Find the speakers a speech recogniser fails, and the training data that helps or hurts them."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairhear.errors import InputError
from fairhear.runtime.writable import redirect_library_caches

if TYPE_CHECKING:
    from fairhear.api.agreement import agreement
    from fairhear.api.audit import audit
    from fairhear.api.cache import cache
    from fairhear.api.classify import classify
    from fairhear.api.compare import compare
    from fairhear.api.convert import convert
    from fairhear.api.label import label
    from fairhear.api.read import read
    from fairhear.api.rebalance import rebalance
    from fairhear.api.score import score
    from fairhear.api.select import select
    from fairhear.api.study import study
    from fairhear.api.train import train
    from fairhear.api.transcribe import transcribe
    from fairhear.api.value import value
    from fairhear.valuation.shapley import knn_shapley

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "agreement",
    "audit",
    "cache",
    "classify",
    "compare",
    "convert",
    "knn_shapley",
    "label",
    "read",
    "rebalance",
    "score",
    "select",
    "study",
    "train",
    "transcribe",
    "value",
]

redirect_library_caches(Path(__file__).parent)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fairhear --help` imports neither Polars nor Numba.
    if name not in __all__:
        raise AttributeError(f"module 'fairhear' has no attribute {name!r}")
    module = "valuation.shapley" if name == "knn_shapley" else f"api.{name}"
    return getattr(import_module(f"fairhear.{module}"), name)


def __dir__() -> list[str]:
    return list(__all__)
