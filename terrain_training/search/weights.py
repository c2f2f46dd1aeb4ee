"""What the searches for voting weights share: the fitness, the bounds, and shrinkage towards a prior."""

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.numerics import normalised

# Soft F1 replaces the vote's argmax by a softmax this sharp.
SOFT_SHARPNESS = 10.0
# The searched weights are the best of many tries, so luck alone gives them a standard error or two.
STANDARD_ERRORS = 2.0
RESAMPLES = 300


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


def bounded(weights: Array, least: float, most: float) -> Array:
    """Weights that sum to 1 and lie within the bounds. Those that no bound holds keep their proportions."""
    weights = normalised(np.maximum(weights, 0) + (1e-9 if least or not (weights > 0).any() else 0))
    if least <= weights.min() and weights.max() <= most:
        return weights
    # The sum of the clipped weights rises with their scale, in straight lines between the scales at which one is freed.
    scales = np.sort(np.outer([least, most], 1 / weights[weights > 0]).ravel())
    sums = np.clip(np.outer(scales, weights), least, most).sum(axis=1)
    return np.clip(np.interp(1, sums, scales) * weights, least, most)


def shrunk(weights: Array, prior: Array, fitness: VoteFitness, groups: Array, seed: int) -> Array:
    """Moves from `prior` towards `weights` by the share of the gain that is not noise, by a bootstrap of groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    count = int(numbers.max()) + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    gains = fitness.resampled(weights, numbers, draws) - fitness.resampled(prior, numbers, draws)
    gain, noise = fitness(weights) - fitness(prior), STANDARD_ERRORS * gains.std()
    share = gain**2 / (gain**2 + noise**2) if gain > 0 else 0.0
    return prior + share * (weights - prior)
