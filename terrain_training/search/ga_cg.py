"""GA-CG: a genetic search for voting weights, refined by conjugate gradient (NHEL, section 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.numerics import normalised, softmax

from .weights import VoteFitness, bounded, shrunk

FIRST_MUTATION_RATE, LEAST_MUTATION_RATE, MOST_MUTATION_RATE = 0.05, 0.01, 0.5
# Equation 9's constant for individuals that are no better than the mean.
BELOW_MEAN_COEFFICIENT = 0.5
MUTATION_SIZE = 0.15
CG_STEPS = 8

Objective = Callable[[Array], tuple[float, Array]]


def maximise(objective: Objective, start: Array, steps: int, tolerance: float = 1e-8) -> Array:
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
    objective: Objective, point: Array, value: float, gradient: Array, direction: Array
) -> tuple[Array, float, Array] | None:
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


def mutation_coefficients(fitness: Array) -> Array:
    """Equation 9: the fitter an individual, the less it mutates."""
    best, mean = fitness.max(), fitness.mean()
    return np.where(fitness > mean, (best - fitness) / max(best - mean, 1e-12), BELOW_MEAN_COEFFICIENT)


def mating_pool(fitness: Array, parents: int, alpha: int) -> Array:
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
    prior: Array | None = None
    """Weights that hold as far as the search's gain does not repeat across `groups`; None trusts the search."""
    metric: str = "macro"
    seed: int = 0

    def fit(self, opinions: Array, y: Array, groups: Array | None = None) -> "GACG":
        """`opinions` is (n, members, classes) of out-of-fold probabilities, `y` and `groups` (n,)."""
        self._random = np.random.default_rng(self.seed)
        self.trace_ = score = VoteFitness(opinions, y, self.metric)
        self._evaluated: dict[bytes, tuple[float, Array]] = {}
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

    def _fitness(self, population: Array) -> Array:
        for individual in population:
            if individual.tobytes() not in self._evaluated:
                self._evaluated[individual.tobytes()] = self.trace_(individual), individual.copy()
        return np.array([self._evaluated[individual.tobytes()][0] for individual in population])

    def _first_generation(self, scores: Array) -> Array:
        """Weights in proportion to the members' scores, each member in the lead, and draws around the first."""
        proportional = normalised(scores + 1e-6)
        drawn = self._random.dirichlet(len(scores) * proportional + 0.05, self.population)
        first = np.vstack([proportional, np.eye(len(scores)), drawn])[: self.population]
        return np.array([self._bounded(individual) for individual in first])

    def _cross(self, population: Array, generation: int) -> Array:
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

    def _mutate(self, population: Array, rate: float) -> Array:
        scale = (
            mutation_coefficients(self._fitness(population))[:, None] / BELOW_MEAN_COEFFICIENT if self.adaptive else 1
        )
        genes = self._random.random(population.shape) < np.minimum(rate * scale, MOST_MUTATION_RATE)
        pairs = zip(population, genes, strict=True)
        return np.array([self._perturbed(each, chosen) if chosen.any() else each for each, chosen in pairs])

    def _perturbed(self, individual: Array, genes: Array) -> Array:
        return self._bounded(np.abs(individual + genes * self._random.normal(0, MUTATION_SIZE, len(individual))))

    def _refine(self, centre: Array) -> Array:
        def objective(logits: Array) -> tuple[float, Array]:
            weights = softmax(logits)
            value, gradient = self.trace_.soft(weights)
            return value, weights * (gradient - gradient @ weights)

        return self._bounded(softmax(maximise(objective, np.log(centre + 1e-4), CG_STEPS)))

    def _mean_of_best(self, best: float) -> Array:
        """The middle of the plateau, not its noisiest peak; the peak only if the middle falls off it."""
        tied = [(fitness, weights) for fitness, weights in self._evaluated.values() if fitness >= best - self.tie]
        middle = self._pruned(np.mean([weights for _, weights in tied], axis=0))
        return middle if self.trace_(middle) >= best - 2 * self.tie else max(tied, key=lambda entry: entry[0])[1]

    def _pruned(self, weights: Array) -> Array:
        """Without the members that would cost time on the robot and change nothing."""
        return self._bounded(np.where(weights >= min(self.negligible, weights.max()), weights, 0))

    def _bounded(self, weights: Array) -> Array:
        return bounded(weights, *self.bounds)
