"""The six members, from plain arrays. Each maps the views' (n, width) table to (n, classes) probabilities."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..arrays import Arrays, rowwise
from ..numerics import normalised, softmax


class Points:
    def __init__(self, arrays: Arrays, width: int) -> None:
        self._columns = arrays.indices("columns", None, below=width)
        self._gains = arrays.positive("gains", len(self._columns))[None]
        points = arrays.numbers("points", None, len(self._columns))
        self._doubled = np.ascontiguousarray(2 * points.T)
        self._squares = (points.astype(float) ** 2).sum(axis=1).astype(np.float32)[None]
        self.count = len(points)

    def squared_distances(
        self, view: np.ndarray, product: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.dot
    ) -> np.ndarray:
        """(n, width) -> float32 (n, points)."""
        queries = view.take(self._columns, axis=1) * self._gains
        distances = product(queries, self._doubled)
        np.subtract(self._squares, distances, out=distances)
        distances += np.add.reduce(queries * queries, axis=1, keepdims=True)
        return distances


class NaiveBayes:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        columns = arrays.indices("columns", None, below=width)
        means = arrays.numbers("means", classes, len(columns), dtype=float)
        variances = arrays.positive("variances", classes, len(columns), dtype=float)
        priors = arrays.positive("priors", classes, dtype=float)
        # All classes side by side in one row, so that one product sums the terms of each.
        self._columns, self._means = np.tile(columns, classes), means.reshape(1, -1)
        self._precision = np.eye(classes).repeat(len(columns), axis=0) * 0.5 / variances.reshape(-1, 1)
        self._offset = (np.log(priors) - 0.5 * np.log(variances).sum(axis=1))[None]

    def __call__(self, view: np.ndarray) -> np.ndarray:
        away = view.take(self._columns, axis=1).astype(float) - self._means
        return softmax(self._offset - np.square(away).dot(self._precision))


# A point on the margin wins its pair at 92%. Margins have a fixed scale, so this needs no fitting.
MARGIN_SLOPE = 2.5


class SupportVectorMachine:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        pairs = classes * (classes - 1) // 2
        self._classes = classes
        self._vectors = Points(arrays, width)
        self._gamma = float(arrays.positive("gamma", dtype=float))
        self._coefficients = np.asfortranarray(arrays.numbers("coefficients", self._vectors.count, pairs, dtype=float))
        self._intercepts = arrays.numbers("intercepts", pairs, dtype=float)[None]

    def __call__(self, view: np.ndarray) -> np.ndarray:
        # `abs` undoes rounding below zero.
        kernel = np.abs(self._vectors.squared_distances(view))
        kernel *= -self._gamma
        np.exp(kernel, out=kernel)
        # Summed in double precision, because under a large C big coefficients cancel.
        return couple(kernel.astype(float).dot(self._coefficients) + self._intercepts, self._classes)


def couple(margins: np.ndarray, classes: int) -> np.ndarray:
    """(n, pairs) margins, positive for a pair's first class -> each class's chance of winning all its pairs."""
    slopes, contestants = _contests(classes)
    return softmax(np.logaddexp(0, margins.dot(slopes)).dot(contestants))


@cache
def _contests(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Matrices from margins to the log odds against either side of each pair, and from its losses to its class."""
    sides = np.concatenate(np.triu_indices(classes, 1))
    return np.kron([-MARGIN_SLOPE, MARGIN_SLOPE], np.eye(len(sides) // 2)), -np.eye(classes)[sides]


class NearestNeighbours:
    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._points = Points(arrays, width)
        self._k = int(arrays.indices("k", below=self._points.count + 1))
        arrays.require(self._k > 0, "k must be positive")
        self._votes = np.eye(classes, dtype=np.float32)[arrays.indices("labels", self._points.count, below=classes)]

    def __call__(self, view: np.ndarray) -> np.ndarray:
        distances = self._points.squared_distances(view, rowwise)
        last = np.partition(distances, self._k - 1)[:, self._k - 1, None]
        near = distances <= last
        if np.count_nonzero(near) == self._k * len(view):
            return self._count(near) / self._k
        # Points tied for the last places share them, so that no sorting order can change a vote.
        nearer, tied = self._count(distances < last), self._count(distances == last)
        return (nearer + normalised(tied) * (self._k - nearer.sum(axis=1, keepdims=True))) / self._k

    def _count(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of (n, points) -> (n, classes)."""
        return chosen.astype(np.float32).dot(self._votes).astype(float)


MAX_DEPTH = 128
MAX_TREES = 20_000
FEW_NODES = 12_000


class Trees:
    """A node's children are `left` and `left + 1`, always later in the table. A leaf is its own `left`.

    Every index is checked at load, so `take` may "wrap", which is quicker than checking it again.
    """

    def __init__(self, arrays: Arrays, width: int, leaf_array: str, *leaf_shape: int) -> None:
        self._columns = arrays.indices("columns", None, below=width)
        nodes = np.arange(len(self._columns))
        self._left = arrays.indices("left", len(nodes), below=len(nodes))
        self.roots = arrays.indices("roots", None, below=len(nodes))
        arrays.require(len(self.roots) <= MAX_TREES, f"more than {MAX_TREES} trees")
        arrays.require((self._left >= nodes).all(), "a tree loops")
        leaf = self._left == nodes
        arrays.require((self._left[~leaf] + 1 < len(nodes)).all(), "left has an index out of range")
        self._thresholds = np.where(leaf, np.float32(np.inf), arrays.numbers("thresholds", len(nodes)))
        by_leaf = arrays.numbers(leaf_array, int(leaf.sum()), *leaf_shape, dtype=float)
        self.values = by_leaf[np.cumsum(leaf) - 1]
        """By node. Only a leaf's is ever read."""

        level, self._depth = self.roots, 0
        while len(level := np.unique(self._left[level[~leaf[level]]])):
            level = np.concatenate([level, level + 1])
            self._depth += 1
            arrays.require(self._depth <= MAX_DEPTH, f"a tree is deeper than {MAX_DEPTH}")

    def __call__(self, view: np.ndarray) -> np.ndarray:
        """(n, width) -> (n, trees, ...): the value of the leaf at which each row ends in each tree."""
        by_table = len(view) == 1 and len(self._left) <= FEW_NODES
        return self.values.take(self._by_table(view) if by_table else self._by_descent(view), axis=0)

    def _by_table(self, view: np.ndarray) -> np.ndarray:
        """For one row, asking every node at once takes fewer calls than asking only those that it passes."""
        goes_right = view.take(self._columns, mode="wrap") > self._thresholds
        onward, nodes = self._left + goes_right, self.roots
        for _ in range(self._depth):
            nodes = onward[nodes]
        return nodes[None]

    def _by_descent(self, view: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(view), 1))
        row_starts = np.arange(0, view.size, view.shape[1])[:, None]
        for _ in range(self._depth):
            values = view.take(self._columns.take(nodes, mode="wrap") + row_starts, mode="wrap")
            nodes = self._left.take(nodes, mode="wrap") + (values > self._thresholds.take(nodes, mode="wrap"))
        return nodes


class Forest:
    """The mean of its trees' class shares. A decision tree is a forest of one."""

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._trees = Trees(arrays, width, "shares", classes)
        shares = self._trees.values
        sound = (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, atol=1e-3)
        arrays.require(sound, "a leaf's shares are not probabilities")
        self._mean = np.full(len(self._trees.roots), 1 / len(self._trees.roots))

    def __call__(self, view: np.ndarray) -> np.ndarray:
        return self._mean @ self._trees(view)


class BoostedTrees:
    """Each tree adds its leaf's value to the margin of one class."""

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._trees = Trees(arrays, width, "values")
        self._serves = np.eye(classes)[arrays.indices("classes", len(self._trees.roots), below=classes)]

    def __call__(self, view: np.ndarray) -> np.ndarray:
        return softmax(self._trees(view).dot(self._serves))


Member = Callable[[np.ndarray], np.ndarray]

# Each is built from its arrays, the view's width and the number of classes.
MEMBERS: dict[str, Callable[[Arrays, int, int], Member]] = {
    "naive_bayes": NaiveBayes,
    "svm": SupportVectorMachine,
    "knn": NearestNeighbours,
    "decision_tree": Forest,
    "random_forest": Forest,
    "xgboost": BoostedTrees,
}
