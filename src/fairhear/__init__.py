"""Find the speakers a speech recogniser fails, and the training data that helps or hurts them."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairhear import commands
from fairhear.errors import InputError as InputError
from fairhear.runtime.writable import redirect_library_caches
from fairhear.version import VERSION

if TYPE_CHECKING:
    # For editors. At run time a command is found by its folder.
    from fairhear.commands.agreement.run import agreement as agreement
    from fairhear.commands.audit.run import audit as audit
    from fairhear.commands.cache.run import cache as cache
    from fairhear.commands.classify.run import classify as classify
    from fairhear.commands.compare.run import compare as compare
    from fairhear.commands.convert.run import convert as convert
    from fairhear.commands.explore.run import explore as explore
    from fairhear.commands.fix.run import fix as fix
    from fairhear.commands.label.run import label as label
    from fairhear.commands.rank.run import rank as rank
    from fairhear.commands.rebalance.run import rebalance as rebalance
    from fairhear.commands.score.run import score as score
    from fairhear.commands.select.run import select as select
    from fairhear.commands.study.run import study as study
    from fairhear.commands.train.run import train as train
    from fairhear.commands.transcribe.run import transcribe as transcribe
    from fairhear.commands.value.run import value as value
    from fairhear.corpus.read import read as read
    from fairhear.models.on_arrays import recogniser as recogniser
    from fairhear.valuation.shapley import knn_shapley as knn_shapley

__version__ = VERSION
_ELSEWHERE = {
    "knn_shapley": "valuation.shapley",
    "read": "corpus.read",
    "recogniser": "models.on_arrays",
}
__all__ = ["InputError", *commands.NAMES, *_ELSEWHERE]

redirect_library_caches(Path(__file__).parent)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `fairhear --help` imports neither Polars nor Numba.
    if name not in __all__:
        raise AttributeError(f"module 'fairhear' has no attribute {name!r}")
    if name in _ELSEWHERE:
        return getattr(import_module(f"fairhear.{_ELSEWHERE[name]}"), name)
    return commands.function_of(name)


def __dir__() -> list[str]:
    return list(__all__)
