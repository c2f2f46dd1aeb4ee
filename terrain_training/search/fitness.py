"""How well a weighted vote scores, with a count of how often it was asked."""

import numpy as np

from terrain_classifier.imu import Array

# Soft F1 replaces the vote's argmax by a softmax this sharp.
SOFT_SHARPNESS = 10.0


class VoteFitness:
    def __init__(self, opinions: Array, y: Array, metric: str = "macro") -> None:
        """`opinions` is (n, members, classes) and `y` (n,). `metric`: macro or weighted F1, or accuracy."""
        if metric not in ("macro", "weighted", "accuracy"):
            raise ValueError(f"unknown metric {metric!r}")
        _, self.members, self._classes = opinions.shape
        self._opinions = np.ascontiguousarray(opinions.swapaxes(0, 1), dtype=float).reshape(self.members, -1)
        self._y, self._metric = y, metric
        self._truth = np.eye(self._classes)[y]
        self._support = self._truth.sum(axis=0)
        shares = self._support if metric == "weighted" else self._support > 0
        self._shares = shares / shares.sum()
        self.evaluations = 0
        self.improvements: list[tuple[int, float, Array]] = []
        """(evaluations so far, fitness, weights) at each new best."""

    def __call__(self, weights: Array) -> float:
        predicted = self.predict(weights)
        right = predicted == self._y
        if self._metric == "accuracy":
            fitness = float(right.mean())
        else:
            hits = np.bincount(predicted[right], minlength=self._classes)
            totals = np.bincount(predicted, minlength=self._classes) + self._support
            fitness = float(self._shares @ (2 * hits / np.maximum(totals, 1)))
        self.evaluations += 1
        if not self.improvements or fitness > self.improvements[-1][1]:
            self.improvements.append((self.evaluations, fitness, weights.copy()))
        return fitness

    def predict(self, weights: Array) -> Array:
        return (weights @ self._opinions).reshape(-1, self._classes).argmax(axis=1)

    def resampled(self, weights: Array, groups: Array, draws: Array) -> Array:
        """F1 in each of (resamples, groups) draws, which count how often a group of rows is taken."""
        chosen, members = np.eye(self._classes)[self.predict(weights)], np.eye(draws.shape[1])[groups].T
        hits, totals = draws @ (members @ (chosen * self._truth)), draws @ (members @ (chosen + self._truth))
        return (2 * hits / np.maximum(totals, 1)) @ self._shares

    def of_members(self) -> Array:
        return np.array([self(alone) for alone in np.eye(self.members)])

    def soft(self, weights: Array) -> tuple[float, Array]:
        """A smooth stand-in for F1, and its gradient by the weights. Counts as one evaluation."""
        self.evaluations += 1
        odds = np.exp(SOFT_SHARPNESS * (weights @ self._opinions).reshape(-1, self._classes))
        choice = odds / (odds @ np.ones(self._classes))[:, None]
        hits, totals = np.einsum("nc,nc->c", choice, self._truth), choice.sum(axis=0) + self._support
        by_choice = 2 * self._shares / totals * (self._truth - hits / totals)
        by_vote = SOFT_SHARPNESS * choice * (by_choice - np.einsum("nc,nc->n", by_choice, choice)[:, None])
        return float(self._shares @ (2 * hits / totals)), self._opinions @ by_vote.ravel()
