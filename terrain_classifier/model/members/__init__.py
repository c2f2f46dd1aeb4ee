"""The six members, from plain arrays. Each maps the view's (n, width) columns to (n, classes)."""

from collections.abc import Callable

from ...arrays import Arrays
from ...imu import Array
from .bayes import NaiveBayes
from .knn import NearestNeighbours
from .svm import SupportVectorMachine
from .trees import BoostedTrees, Forest

Member = Callable[[Array], Array]

# Each is built from its arrays, the view's width and the number of classes.
MEMBERS: dict[str, Callable[[Arrays, int, int], Member]] = {
    "naive_bayes": NaiveBayes,
    "svm": SupportVectorMachine,
    "knn": NearestNeighbours,
    "decision_tree": Forest,
    "random_forest": Forest,
    "xgboost": BoostedTrees,
}
