"""KNN-Shapley values of arrays: exact, approximate, or on a GPU."""

from fairhear.valuation.shapley.exact import Game, Tally, knn_shapley
from fairhear.valuation.shapley.problem import Valuation

__all__ = ["Game", "Tally", "Valuation", "knn_shapley"]
