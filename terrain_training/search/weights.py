"""The searches for the members' weights, and the fitness that they share.

GA-CG is a genetic search that conjugate gradient refines (NHEL, section 4.3). WHAVE is a hierarchical search for which
members vote, under an adaptive exponent.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from terrain_classifier.numerics import normalised, softmax

# Soft F1 replaces the vote's argmax by a softmax this sharp.
SOFT_SHARPNESS = 10.0
# The searched weights are the best of many tries, so luck alone gives them a standard error or two.
STANDARD_ERRORS = 2.0
RESAMPLES = 300

# Macro or prevalence-weighted F1, or accuracy.
Metric = Literal["macro", "weighted", "accuracy"]


class VoteFitness:
    def __init__(self, opinions: np.ndarray, y: np.ndarray, metric: Metric = "macro") -> None:
        """`opinions` is (n, members, classes) of out-of-fold probabilities, and `y` (n,)."""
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


POPULATION, PARENTS = 60, 30
FIRST_MUTATION_RATE, LEAST_MUTATION_RATE, MOST_MUTATION_RATE = 0.05, 0.01, 0.5
# Equation 9's constant for individuals that are no better than the mean.
BELOW_MEAN_COEFFICIENT = 0.5
MUTATION_SIZE = 0.15
# Conjugate gradient runs once in so many generations, for so many steps.
CG_PERIOD, CG_STEPS = 5, 8
# Weightings this close to the best differ by noise, and the result is their mean.
TIE = 0.003
# A weight below this becomes 0, where the bounds allow it.
NEGLIGIBLE_WEIGHT = 0.02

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


def mating_pool(fitness: np.ndarray, parents: int) -> np.ndarray:
    """Indices in which the i-th best of `parents` appears parents + 1 - i times."""
    ranked = np.argsort(-fitness, kind="stable")[:parents]
    return np.repeat(ranked, np.arange(len(ranked), 0, -1))


@dataclass
class GACG:
    score: VoteFitness
    seed: int
    bounds: tuple[float, float] = (0.0, 1.0)
    """The least and the most weight of each member."""
    plain: bool = False
    """The plain GA has no conjugate gradient, and holds the crossover and mutation rates at their first values."""

    def run(self, generations: int = 40) -> tuple[np.ndarray, list[list[float]]]:
        """The weights, and the best and the mean fitness of each generation."""
        self._random = np.random.default_rng(self.seed)
        self._evaluated: dict[bytes, float] = {}
        population = self._first_generation(self.score.of_members())
        fitness, rate = self._fitness(population), FIRST_MUTATION_RATE
        history = [[float(fitness.max()), float(fitness.mean())]]
        for generation in range(generations):
            best = population[fitness.argmax()]
            population = population[self._random.choice(mating_pool(fitness, PARENTS), POPULATION)]
            population = self._cross(population, 0 if self.plain else generation, generations)
            population = self._mutate(population, FIRST_MUTATION_RATE if self.plain else rate)
            population[0] = best
            if not self.plain and (generation + 1) % CG_PERIOD == 0:
                population[self._fitness(population).argmin()] = self._refine(population.mean(axis=0))
            fitness = self._fitness(population)
            rate = next_mutation_rate(rate, fitness.mean() - history[-1][1])
            history.append([float(fitness.max()), float(fitness.mean())])
        return self._mean_of_best(fitness.max()), history

    def _fitness(self, population: np.ndarray) -> np.ndarray:
        for individual in population:
            if individual.tobytes() not in self._evaluated:
                self._evaluated[individual.tobytes()] = self.score(individual)
        return np.array([self._evaluated[individual.tobytes()] for individual in population])

    def _first_generation(self, scores: np.ndarray) -> np.ndarray:
        """Weights in proportion to the members' scores, each member in the lead, and draws around the first."""
        proportional = normalised(scores + 1e-6)
        drawn = self._random.dirichlet(len(scores) * proportional + 0.05, POPULATION)
        first = np.vstack([proportional, np.eye(len(scores)), drawn])[:POPULATION]
        return np.array([self._bounded(individual) for individual in first])

    def _cross(self, population: np.ndarray, generation: int, generations: int) -> np.ndarray:
        children, rate = population.copy(), crossover_rate(generation, generations)
        for first in range(0, crossover_count(len(population), generation, generations) - 1, 2):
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
        scale = 1 if self.plain else mutation_coefficients(self._fitness(population))[:, None] / BELOW_MEAN_COEFFICIENT
        genes = self._random.random(population.shape) < np.minimum(rate * scale, MOST_MUTATION_RATE)
        pairs = zip(population, genes, strict=True)
        return np.array([self._perturbed(each, chosen) if chosen.any() else each for each, chosen in pairs])

    def _perturbed(self, individual: np.ndarray, genes: np.ndarray) -> np.ndarray:
        return self._bounded(np.abs(individual + genes * self._random.normal(0, MUTATION_SIZE, len(individual))))

    def _refine(self, centre: np.ndarray) -> np.ndarray:
        def objective(logits: np.ndarray) -> tuple[float, np.ndarray]:
            weights = softmax(logits)
            value, gradient = self.score.soft(weights)
            return value, weights * (gradient - gradient @ weights)

        return self._bounded(softmax(maximise(objective, np.log(centre + 1e-4), CG_STEPS)))

    def _mean_of_best(self, best: float) -> np.ndarray:
        """The middle of the plateau, not its noisiest peak; the peak only if the middle falls off it."""
        tied = [np.frombuffer(key) for key, fitness in self._evaluated.items() if fitness >= best - TIE]
        middle = self._pruned(np.mean(tied, axis=0))
        return middle if self.score(middle) >= best - 2 * TIE else tied[self._fitness(np.array(tied)).argmax()]

    def _pruned(self, weights: np.ndarray) -> np.ndarray:
        """Without the members that would cost time on the robot and change nothing."""
        return self._bounded(np.where(weights >= min(NEGLIGIBLE_WEIGHT, weights.max()), weights, 0))

    def _bounded(self, weights: np.ndarray) -> np.ndarray:
        return bounded(weights, *self.bounds)


EXPONENT_STEP, MOST_EXPONENT = 0.25, 10.0


class Step(NamedTuple):
    exponent: float
    members: tuple[int, ...]
    weights: np.ndarray
    accuracy: float


def member_weights(accuracies: np.ndarray, members: tuple[int, ...], exponent: float) -> np.ndarray:
    """(1 - accuracy) ** -exponent for the chosen members: equal at 0, favouring the accurate as it grows."""
    chosen = np.isin(np.arange(len(accuracies)), members)
    return normalised(chosen * np.maximum(1 - accuracies, 1e-6) ** -exponent)


def whave(accuracy: VoteFitness) -> tuple[Step, list[Step]]:
    """The most accurate ensemble, and the path of the search. It needs at least three members to choose from."""
    accuracies = accuracy.of_members()
    leader = int(accuracies.argmax())
    alone = Step(0.0, (leader,), member_weights(accuracies, (leader,), 0.0), float(accuracies[leader]))

    def scored(members: tuple[int, ...], exponent: float) -> Step:
        weights = member_weights(accuracies, members, exponent)
        return Step(exponent, members, weights, accuracy(weights))

    def climb(exponent: float) -> Iterator[Step]:
        """The best trio with the leader, then one more member at a time while that helps."""
        base, count = alone, 2
        while others := [member for member in range(len(accuracies)) if member not in base.members]:
            step = _best(scored(base.members + added, exponent) for added in combinations(others, count))
            yield step
            if step.accuracy <= base.accuracy:
                break
            base, count = step, 1

    path, previous = [alone], -1.0
    for exponent in np.arange(0, MOST_EXPONENT + 1e-9, EXPONENT_STEP).tolist():
        steps = list(climb(exponent))
        path += steps
        if _best(steps).accuracy <= previous:
            break
        previous = _best(steps).accuracy
    return _best(path), path


def _best(steps: Iterable[Step]) -> Step:
    return max(steps, key=lambda step: step.accuracy)
