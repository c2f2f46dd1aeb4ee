"""Decision trees, forests and boosted trees. All trees descend together, one level per step."""

import numpy as np

from ...arrays import Arrays
from ...imu import Array
from ...probability import softmax

MAX_DEPTH = 128
MAX_TREES = 20_000
FEW_NODES = 12_000


class Trees:
    """A node's children are `left` and `left + 1`, always later in the table. A leaf is its own `left`.

    Every index is checked at load, so `take` may "wrap", which is quicker than checking it again.
    """

    def __init__(self, arrays: Arrays, width: int) -> None:
        self._columns = arrays.indices("columns", None, below=width)
        nodes = np.arange(len(self._columns))
        self._left = arrays.indices("left", len(nodes), below=len(nodes))
        self.roots = arrays.indices("roots", None, below=len(nodes))
        arrays.require(len(self.roots) <= MAX_TREES, f"more than {MAX_TREES} trees")
        arrays.require(bool((self._left >= nodes).all()), "a tree loops")
        leaf = self._left == nodes
        arrays.require(bool((self._left[~leaf] + 1 < len(nodes)).all()), "left has an index out of range")
        self._thresholds = np.where(leaf, np.float32(np.inf), arrays.numbers("thresholds", len(nodes)))
        self.leaf_numbers = np.cumsum(leaf) - 1
        """By node. It spreads a table of the leaves over the nodes."""
        self.leaf_count = int(leaf.sum())

        level, self._depth = self.roots, 0
        while len(level := np.unique(self._left[level[~leaf[level]]])):
            level = np.concatenate([level, level + 1])
            self._depth += 1
            arrays.require(self._depth <= MAX_DEPTH, f"a tree is deeper than {MAX_DEPTH}")

    def leaves(self, view: Array) -> Array:
        """(n, width) -> (n, trees): the node at which each row ends in each tree."""
        return self._by_table(view) if len(view) == 1 and len(self._left) <= FEW_NODES else self._by_descent(view)

    def _by_table(self, view: Array) -> Array:
        """For one row, asking every node at once takes fewer calls than asking only those that it passes."""
        goes_right = view.take(self._columns, mode="wrap") > self._thresholds
        onward, nodes = self._left + goes_right, self.roots
        for _ in range(self._depth):
            nodes = onward[nodes]
        return nodes[None]

    def _by_descent(self, view: Array) -> Array:
        nodes = np.tile(self.roots, (len(view), 1))
        row_starts = np.arange(0, view.size, view.shape[1])[:, None]
        for _ in range(self._depth):
            values = view.take(self._columns.take(nodes, mode="wrap") + row_starts, mode="wrap")
            nodes = self._left.take(nodes, mode="wrap") + (values > self._thresholds.take(nodes, mode="wrap"))
        return nodes


class Forest:
    """The mean of its trees' class shares. A decision tree is a forest of one."""

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._trees = Trees(arrays, width)
        shares = arrays.numbers("shares", self._trees.leaf_count, classes, dtype=float)
        sound = (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1, atol=1e-3)
        arrays.require(bool(sound), "a leaf's shares are not probabilities")
        self._shares = shares[self._trees.leaf_numbers]
        self._mean = np.full(len(self._trees.roots), 1 / len(self._trees.roots))

    def __call__(self, view: Array) -> Array:
        return self._mean @ self._shares.take(self._trees.leaves(view), axis=0)


class BoostedTrees:
    """Each tree adds its leaf's value to the margin of one class."""

    def __init__(self, arrays: Arrays, width: int, classes: int) -> None:
        self._trees = Trees(arrays, width)
        self._values = arrays.numbers("values", self._trees.leaf_count, dtype=float)[self._trees.leaf_numbers]
        self._serves = np.eye(classes)[arrays.indices("classes", len(self._trees.roots), below=classes)]

    def __call__(self, view: Array) -> Array:
        return softmax(self._values[self._trees.leaves(view)].dot(self._serves))
