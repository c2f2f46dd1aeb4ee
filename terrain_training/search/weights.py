"""The searches for the members' weights, and the fitness that they share.

GA-CG is a genetic search that conjugate gradient refines (NHEL, section 4.3). WHAVE is a hierarchical search for which
members vote, under an adaptive exponent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from terrain_classifier.numerics import normalised, softmax

# Soft F1 replaces the vote's argmax by a softmax this sharp.
SOFT_SHARPNESS = 10.0
# The searched weights are the best of many tries, so luck alone gives them a standard error or two.
STANDARD_ERRORS = 2.0
RESAMPLES = 300


class VoteFitness:
    def __init__(self, opinions: np.ndarray, y: np.ndarray, metric: str = "macro") -> None:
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
        self.improvements: list[tuple[int, float, np.ndarray]] = []
        """(evaluations so far, fitness, weights) at each new best."""

    def __call__(self, weights: np.ndarray) -> float:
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

    def predict(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self._opinions).reshape(-1, self._classes).argmax(axis=1)

    def resampled(self, weights: np.ndarray, groups: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """F1 in each of (resamples, groups) draws, which count how often a group of rows is taken."""
        chosen, members = np.eye(self._classes)[self.predict(weights)], np.eye(draws.shape[1])[groups].T
        hits, totals = draws @ (members @ (chosen * self._truth)), draws @ (members @ (chosen + self._truth))
        return (2 * hits / np.maximum(totals, 1)) @ self._shares

    def of_members(self) -> np.ndarray:
        return np.array([self(alone) for alone in np.eye(self.members)])

    def soft(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """A smooth stand-in for F1, and its gradient by the weights. Counts as one evaluation."""
        self.evaluations += 1
        odds = np.exp(SOFT_SHARPNESS * (weights @ self._opinions).reshape(-1, self._classes))
        choice = odds / (odds @ np.ones(self._classes))[:, None]
        hits, totals = np.einsum("nc,nc->c", choice, self._truth), choice.sum(axis=0) + self._support
        by_choice = 2 * self._shares / totals * (self._truth - hits / totals)
        by_vote = SOFT_SHARPNESS * choice * (by_choice - np.einsum("nc,nc->n", by_choice, choice)[:, None])
        return float(self._shares @ (2 * hits / totals)), self._opinions @ by_vote.ravel()


def bounded(weights: np.ndarray, least: float, most: float) -> np.ndarray:
    """Weights that sum to 1 and lie within the bounds. Those that no bound holds keep their proportions."""
    weights = normalised(np.maximum(weights, 0) + (1e-9 if least or not (weights > 0).any() else 0))
    if least <= weights.min() and weights.max() <= most:
        return weights
    # The sum of the clipped weights rises with their scale, in straight lines between the scales at which one is freed.
    scales = np.sort(np.outer([least, most], 1 / weights[weights > 0]).ravel())
    sums = np.clip(np.outer(scales, weights), least, most).sum(axis=1)
    return np.clip(np.interp(1, sums, scales) * weights, least, most)


def shrunk(weights: np.ndarray, prior: np.ndarray, fitness: VoteFitness, groups: np.ndarray, seed: int) -> np.ndarray:
    """Moves from `prior` towards `weights` by the share of the gain that is not noise, by a bootstrap of groups."""
    numbers = np.unique(groups, return_inverse=True)[1]
    count = int(numbers.max()) + 1
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    gains = fitness.resampled(weights, numbers, draws) - fitness.resampled(prior, numbers, draws)
    gain, noise = fitness(weights) - fitness(prior), STANDARD_ERRORS * gains.std()
    share = gain**2 / (gain**2 + noise**2) if gain > 0 else 0.0
    return prior + share * (weights - prior)


FIRST_MUTATION_RATE, LEAST_MUTATION_RATE, MOST_MUTATION_RATE = 0.05, 0.01, 0.5
# Equation 9's constant for individuals that are no better than the mean.
BELOW_MEAN_COEFFICIENT = 0.5
MUTATION_SIZE = 0.15
CG_STEPS = 8

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]


def maximise(objective: Objective, start: np.ndarray, steps: int, tolerance: float = 1e-8) -> np.ndarray:
    """Polak-Ribière conjugate gradient ascent. `objective` returns a value and its gradient."""
    point = start
    value, gradient = objective(point)
    direction = gradient
    for _ in range(steps):
        if np.linalg.norm(gradient) <= tolerance:
            break
        if direction @ gradient <= 0:
            direction = gradient
        found = _line_search(objective, point, value, gradient, direction / np.linalg.norm(direction))
        if found is None:
            break
        point, value, new_gradient = found
        beta = new_gradient @ (new_gradient - gradient) / (gradient @ gradient)
        gradient, direction = new_gradient, new_gradient + max(beta, 0.0) * direction
    return point


def _line_search(
    objective: Objective, point: np.ndarray, value: float, gradient: np.ndarray, direction: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Probes a step, then goes to where the slope would vanish. None if nothing is uphill."""
    slope, length = gradient @ direction, 1.0
    for _ in range(6):
        probe = (point + length * direction, *objective(point + length * direction))
        fall = slope - probe[2] @ direction
        length *= min(slope / fall, 3.0) if fall > 0 else 3.0
        secant = (point + length * direction, *objective(point + length * direction))
        best = max(probe, secant, key=lambda tried: tried[1])
        if best[1] > value:
            return best
        length /= 4
    return None


def crossover_count(population: int, generation: int, generations: int) -> int:
    """Equation 7."""
    return population * (generations - generation) // generations


def crossover_rate(generation: int, generations: int) -> float:
    """Equation 8."""
    return (0.8 - 0.2) * (1 - generation / generations) ** 2 + 0.2


def next_mutation_rate(rate: float, change: float) -> float:
    """Falls after an improvement and rises after a worsening."""
    return float(np.clip(rate * 1.5 ** -np.sign(change), LEAST_MUTATION_RATE, MOST_MUTATION_RATE))


def mutation_coefficients(fitness: np.ndarray) -> np.ndarray:
    """Equation 9: the fitter an individual, the less it mutates."""
    best, mean = fitness.max(), fitness.mean()
    return np.where(fitness > mean, (best - fitness) / max(best - mean, 1e-12), BELOW_MEAN_COEFFICIENT)


def mating_pool(fitness: np.ndarray, parents: int, alpha: int) -> np.ndarray:
    """Indices in which the i-th best of `parents` appears alpha * (parents + 1 - i) times."""
    ranked = np.argsort(-fitness, kind="stable")[:parents]
    return np.repeat(ranked, alpha * np.arange(len(ranked), 0, -1))


@dataclass
class GACG:
    """After `fit`: `weights_`, `fitness_`, `history_` (best and mean fitness by generation) and `trace_`."""

    population: int = 60
    generations: int = 40
    parents: int = 30
    alpha: int = 1
    refine_every: int = 5
    """Generations between conjugate gradient runs; 0 for none."""
    adaptive: bool = True
    """False holds the crossover and mutation rates at their first values."""
    tie: float = 0.003
    """Weightings this close to the best differ by noise, and the result is their mean."""
    bounds: tuple[float, float] = (0.0, 1.0)
    """The least and the most weight of each member."""
    negligible: float = 0.02
    """A weight below this becomes 0, where the bounds allow it."""
    prior: np.ndarray | None = None
    """Weights that hold as far as the search's gain does not repeat across `groups`; None trusts the search."""
    metric: str = "macro"
    seed: int = 0

    def fit(self, opinions: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "GACG":
        """`opinions` is (n, members, classes) of out-of-fold probabilities, `y` and `groups` (n,)."""
        self._random = np.random.default_rng(self.seed)
        self.trace_ = score = VoteFitness(opinions, y, self.metric)
        self._evaluated: dict[bytes, tuple[float, np.ndarray]] = {}
        population = self._first_generation(score.of_members())
        fitness, rate = self._fitness(population), FIRST_MUTATION_RATE
        self.history_ = [(float(fitness.max()), float(fitness.mean()))]
        for generation in range(self.generations):
            best = population[fitness.argmax()]
            population = population[
                self._random.choice(mating_pool(fitness, self.parents, self.alpha), self.population)
            ]
            population = self._cross(population, generation if self.adaptive else 0)
            population = self._mutate(population, rate)
            population[0] = best
            if self.refine_every and (generation + 1) % self.refine_every == 0:
                population[self._fitness(population).argmin()] = self._refine(population.mean(axis=0))
            fitness = self._fitness(population)
            if self.adaptive:
                rate = next_mutation_rate(rate, fitness.mean() - self.history_[-1][1])
            self.history_.append((float(fitness.max()), float(fitness.mean())))
        self.weights_ = self._mean_of_best(fitness.max())
        if self.prior is not None:
            groups = np.arange(len(y)) if groups is None else groups
            self.weights_ = shrunk(self.weights_, self._bounded(self.prior), score, groups, self.seed)
        self.fitness_ = score(self.weights_)
        return self

    def _fitness(self, population: np.ndarray) -> np.ndarray:
        for individual in population:
            if individual.tobytes() not in self._evaluated:
                self._evaluated[individual.tobytes()] = self.trace_(individual), individual.copy()
        return np.array([self._evaluated[individual.tobytes()][0] for individual in population])

    def _first_generation(self, scores: np.ndarray) -> np.ndarray:
        """Weights in proportion to the members' scores, each member in the lead, and draws around the first."""
        proportional = normalised(scores + 1e-6)
        drawn = self._random.dirichlet(len(scores) * proportional + 0.05, self.population)
        first = np.vstack([proportional, np.eye(len(scores)), drawn])[: self.population]
        return np.array([self._bounded(individual) for individual in first])

    def _cross(self, population: np.ndarray, generation: int) -> np.ndarray:
        children, rate = population.copy(), crossover_rate(generation, self.generations)
        for first in range(0, crossover_count(len(population), generation, self.generations) - 1, 2):
            if self._random.random() >= rate:
                continue
            pair = population[first : first + 2]
            # Reaching past both parents keeps the population from shrinking to a point.
            blend = self._random.uniform(-0.25, 1.25, population.shape[1])
            for place, child in enumerate(blend * pair + (1 - blend) * pair[::-1], first):
                child = self._bounded(child)
                is_parent = np.abs(population - child).max(axis=1).min() < 1e-9
                children[place] = self._perturbed(child, np.ones(len(child), dtype=bool)) if is_parent else child
        return children

    def _mutate(self, population: np.ndarray, rate: float) -> np.ndarray:
        scale = (
            mutation_coefficients(self._fitness(population))[:, None] / BELOW_MEAN_COEFFICIENT if self.adaptive else 1
        )
        genes = self._random.random(population.shape) < np.minimum(rate * scale, MOST_MUTATION_RATE)
        pairs = zip(population, genes, strict=True)
        return np.array([self._perturbed(each, chosen) if chosen.any() else each for each, chosen in pairs])

    def _perturbed(self, individual: np.ndarray, genes: np.ndarray) -> np.ndarray:
        return self._bounded(np.abs(individual + genes * self._random.normal(0, MUTATION_SIZE, len(individual))))

    def _refine(self, centre: np.ndarray) -> np.ndarray:
        def objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
            weights = softmax(logits)
            value, gradient = self.trace_.soft(weights)
            return value, weights * (gradient - gradient @ weights)

        return self._bounded(softmax(maximise(objective, np.log(centre + 1e-4), CG_STEPS)))

    def _mean_of_best(self, best: float) -> np.ndarray:
        """The middle of the plateau, not its noisiest peak; the peak only if the middle falls off it."""
        tied = [(fitness, weights) for fitness, weights in self._evaluated.values() if fitness >= best - self.tie]
        middle = self._pruned(np.mean([weights for _, weights in tied], axis=0))
        return middle if self.trace_(middle) >= best - 2 * self.tie else max(tied, key=lambda entry: entry[0])[1]

    def _pruned(self, weights: np.ndarray) -> np.ndarray:
        """Without the members that would cost time on the robot and change nothing."""
        return self._bounded(np.where(weights >= min(self.negligible, weights.max()), weights, 0))

    def _bounded(self, weights: np.ndarray) -> np.ndarray:
        return bounded(weights, *self.bounds)


class Step(NamedTuple):
    exponent: float
    members: tuple[int, ...]
    accuracy: float


def member_weights(accuracies: np.ndarray, members: tuple[int, ...], exponent: float) -> np.ndarray:
    """(1 - accuracy) ** -exponent for the chosen members: equal at 0, favouring the accurate as it grows."""
    chosen = np.isin(np.arange(len(accuracies)), members)
    return normalised(chosen * np.maximum(1 - accuracies, 1e-6) ** -exponent)


@dataclass
class Whave:
    """After `fit`: `weights_`, `fitness_` (accuracy), `exponent_`, `members_`, `path_` and `trace_`."""

    exponent_step: float = 0.25
    max_exponent: float = 10.0

    def fit(self, opinions: np.ndarray, y: np.ndarray) -> "Whave":
        """`opinions` is (n, members, classes) of out-of-fold probabilities, `y` (n,)."""
        self.trace_ = VoteFitness(opinions, y, "accuracy")
        self._accuracies = self.trace_.of_members()
        alone = Step(0.0, (int(self._accuracies.argmax()),), float(self._accuracies.max()))
        self.path_ = [alone]
        best, previous = alone, -1.0
        for exponent in np.arange(0, self.max_exponent + 1e-9, self.exponent_step):
            ensemble = self._climb(alone, float(exponent))
            if ensemble is None or ensemble.accuracy <= previous:
                break
            previous = ensemble.accuracy
            best = max(best, ensemble, key=lambda step: step.accuracy)
        self.exponent_, self.members_, self.fitness_ = best
        self.weights_ = member_weights(self._accuracies, best.members, best.exponent)
        return self

    def _climb(self, alone: Step, exponent: float) -> Step | None:
        """The best ensemble at one exponent: a trio, then one more member at a time while that helps."""
        best = self._extend(alone, 2, exponent)
        while best is not None and best.accuracy > alone.accuracy:
            larger = self._extend(best, 1, exponent)
            if larger is None or larger.accuracy <= best.accuracy:
                break
            best = larger
        return best

    def _extend(self, base: Step, count: int, exponent: float) -> Step | None:
        others = [member for member in range(len(self._accuracies)) if member not in base.members]
        groups = [(*base.members, *added) for added in combinations(others, count)]
        if not groups:
            return None
        tried = [Step(exponent, g, self.trace_(member_weights(self._accuracies, g, exponent))) for g in groups]
        self.path_.append(max(tried, key=lambda step: step.accuracy))
        return self.path_[-1]
