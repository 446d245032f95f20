"""Find the speakers a speech recogniser fails, and the training data that helps or hurts them."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairhear.errors import InputError
from fairhear.runtime.writable import redirect_library_caches

if TYPE_CHECKING:
    from fairhear.commands.agreement.run import agreement
    from fairhear.commands.audit.run import audit
    from fairhear.commands.cache.run import cache
    from fairhear.commands.classify.run import classify
    from fairhear.commands.compare.run import compare
    from fairhear.commands.convert.run import convert
    from fairhear.commands.label.run import label
    from fairhear.commands.rebalance.run import rebalance
    from fairhear.commands.score.run import score
    from fairhear.commands.select.run import select
    from fairhear.commands.study.run import study
    from fairhear.commands.train.run import train
    from fairhear.commands.transcribe.run import transcribe
    from fairhear.commands.value.run import value
    from fairhear.corpus.read import read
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
