"""RLGA: the fewest cut points that keep a decision table's rough-set approximations, by a GA that Q-learning guides."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

_CLASS_BITS = np.uint64(6)
# The share of the values at either end that does not widen the intervals.
OUTLYING = 0.005
CROSSOVER_RATE, MUTATION_RATE = 0.8, 0.5
# Q-learning's actions: the next set of feature groups lies within the current one, outside it, or in both.
SUBSET, COMPLEMENT, OVERLAP = range(3)
LEARNING_RATE, DISCOUNT, EXPLORATION = 0.5, 0.9, 0.2


def candidate_cuts(x: np.ndarray, per_feature: int) -> tuple[np.ndarray, np.ndarray]:
    """(feature of each cut, its value): between neighbouring values, thinned to equal widths.

    Equal frequencies would leave no cut in the tails, where a rare class lies.
    """
    features, cuts = [], []
    for feature, column in enumerate(x.T):
        values = np.unique(column)
        below = np.arange(len(values) - 1)
        if len(below) > per_feature:
            low, high = np.quantile(column, [OUTLYING, 1 - OUTLYING])
            wanted = np.linspace(low, high, per_feature + 2)[1:-1]
            below = np.unique((values.searchsorted(wanted) - 1).clip(0, below[-1]))
        middles = (values[below] + values[below + 1]) / 2
        cuts.append(np.where(middles < values[below + 1], middles, values[below]))
        features.append(np.full(len(below), feature))
    return np.concatenate(features), np.concatenate(cuts)


class DecisionTable:
    """Rows that no chosen cut separates form one cell. A chromosome is one bool per candidate cut."""

    def __init__(self, x: np.ndarray, y: np.ndarray, per_feature: int) -> None:
        self.features, self.cuts = candidate_cuts(x, per_feature)
        self.above = np.ascontiguousarray((x[:, self.features] > self.cuts).T)
        self.y = np.unique(y, return_inverse=True)[1]
        self.classes = int(self.y.max()) + 1
        # A cell's key is a sum of random 58-bit numbers, one per cut passed; the low bits carry the class.
        keys = np.random.default_rng(0).integers(0, 2**58, len(self.cuts), dtype=np.uint64) << _CLASS_BITS
        self._terms = self.above * keys[:, None]
        self._original = self._boundaries(np.ones(len(self.cuts), dtype=bool))

    def kept_approximations(self, chromosome: np.ndarray) -> int:
        """How many of the classes' lower and upper approximations are as with every cut: 2 * classes at best."""
        # Dropping cuts only merges cells, so a set is unchanged exactly when its size is.
        return int((self._boundaries(chromosome) == self._original).sum())

    def inconsistencies(self, chromosome: np.ndarray) -> int:
        """Rows that are not of their cell's commonest class."""
        counts = self._mixed_cells(chromosome)
        return int(counts.sum() - counts.max(axis=1).sum())

    def _boundaries(self, chromosome: np.ndarray) -> np.ndarray:
        """(2, classes): rows missing from each lower approximation, and other classes' rows in each upper one."""
        counts = self._mixed_cells(chromosome)
        own = counts.sum(axis=0)
        return np.array([own, counts.sum(axis=1) @ (counts > 0) - own])

    def _mixed_cells(self, chromosome: np.ndarray) -> np.ndarray:
        """(cells, classes) counts, for the cells that hold more than one class."""
        keys = np.sort(self._terms[chromosome].sum(axis=0, dtype=np.uint64) + self.y.astype(np.uint64))
        cells = keys >> _CLASS_BITS
        clash = (cells[1:] == cells[:-1]) & (keys[1:] != keys[:-1])
        mixed = np.unique(cells[1:][clash])
        bounds = (mixed << _CLASS_BITS)[:, None] + np.arange(self.classes + 1, dtype=np.uint64)
        return np.diff(np.searchsorted(keys, bounds), axis=1)


def entropy_scheme(table: DecisionTable) -> np.ndarray:
    """Fayyad and Irani's recursive splits with the MDL stop, among the table's candidates."""
    chosen = np.zeros(len(table.cuts), dtype=bool)
    truth = np.eye(table.classes)[table.y]
    total = truth.sum(axis=0)
    below = total - np.array([truth[above].sum(axis=0) for above in table.above]).reshape(-1, table.classes)

    def split(cuts: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        if len(cuts) == 0:
            return
        left, right, whole = below[cuts] - start, end - below[cuts], end - start
        best = int((_entropy(left) * left.sum(axis=1) + _entropy(right) * right.sum(axis=1)).argmin())
        parts, rows = np.array([left[best], right[best]]), whole.sum()
        gain = _entropy(whole) - _entropy(parts) @ parts.sum(axis=1) / rows
        kinds = np.count_nonzero(whole)
        cost = np.log2(3.0**kinds - 2) - kinds * _entropy(whole) + np.count_nonzero(parts, axis=1) @ _entropy(parts)
        if gain > (np.log2(rows - 1) + cost) / rows:
            chosen[cuts[best]] = True
            split(cuts[:best], start, below[cuts[best]])
            split(cuts[best + 1 :], below[cuts[best]], end)

    for feature in np.unique(table.features):
        split(np.flatnonzero(table.features == feature), np.zeros(table.classes), total)
    return chosen


def _entropy(counts: np.ndarray) -> np.ndarray:
    """In bits, of counts by class along the last axis."""
    return entr(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)).sum(axis=-1) / np.log(2)


def possible_actions(state: np.ndarray) -> list[int]:
    """`state` is one bool per group. The full set has no complement to reach into."""
    return [SUBSET] if state.all() else [SUBSET, COMPLEMENT, OVERLAP]


def jump(state: np.ndarray, action: int, random: np.random.Generator) -> np.ndarray:
    inside, outside = state & (action != COMPLEMENT), ~state & (action != SUBSET)
    return _some_of(inside, random) | _some_of(outside, random)


def _some_of(groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A uniform draw from the non-empty subsets, if there are any."""
    while True:
        drawn = groups & (random.random(len(groups)) < 0.5)
        if drawn.any() or not groups.any():
            return drawn


class QTable:
    def __init__(self) -> None:
        self.values: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(3))

    def choose(self, state: np.ndarray, random: np.random.Generator) -> int:
        actions = random.permutation(possible_actions(state))
        explore = random.random() < EXPLORATION
        return int(actions[0 if explore else self.values[state.tobytes()][actions].argmax()])

    def learn(self, state: np.ndarray, action: int, reward: float, reached: np.ndarray) -> None:
        future = self.values[reached.tobytes()][possible_actions(reached)].max()
        row = self.values[state.tobytes()]
        row[action] += LEARNING_RATE * (reward + DISCOUNT * future - row[action])


def control(kept: np.ndarray, classes: int, infeasible_share: float) -> np.ndarray:
    """The share of its fitness that an infeasible individual keeps in the roulette: below 1, and fading."""
    return infeasible_share**2 * np.log2(1 + (kept + 1) / (2 * classes + 1))


@dataclass
class RLGA:
    """After `fit`: `features_` and `cuts_` (one entry per cut kept), `inconsistencies_` and `history_`."""

    population: int = 30
    iterations: int = 500
    cuts_per_feature: int = 3
    reinforced: bool = True
    """False gives the plain GA: no control term, no Q-learning and no scheme to improve."""
    first_density: float | None = None
    """The share of cuts in a first individual; by default, about where feasibility ends."""
    seed: int = 0

    def fit(self, x: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> "RLGA":
        """`x` is (n, features), `y` (n,). `groups` (features,) joins features for Q-learning."""
        self._random = np.random.default_rng(self.seed)
        self._table = table = DecisionTable(x, y, self.cuts_per_feature)
        if len(table.cuts) == 0:
            raise ValueError("every feature is constant, so there is nothing to cut")
        self._groups = np.unique(table.features if groups is None else groups[table.features], return_inverse=True)[1]
        self._evaluated: dict[bytes, int] = {}
        # Keeping every cut is always feasible, and worth nothing.
        self._elite = np.ones(len(table.cuts), dtype=bool)
        self._scheme = entropy_scheme(table) if self.reinforced else self._elite
        self._state = np.ones(self._groups.max() + 1, dtype=bool)
        self.crossover_q_, self.mutation_q_ = QTable(), QTable()

        density = self._sparsest_feasible_density() if self.first_density is None else self.first_density
        population = self._random.random((self.population, len(table.cuts))) < density
        probabilities = self._roulette(population)
        self.history_: list[int] = []
        for _ in range(self.iterations):
            if self.reinforced:
                self._improve_scheme(self.crossover_q_, self._cross_with_best)
            population = self._cross(population[self._random.choice(len(population), len(population), p=probabilities)])
            self._roulette(population)
            if self.reinforced:
                self._improve_scheme(self.mutation_q_, lambda where: self._mutated(self._scheme, where))
            everywhere = np.ones(len(table.cuts), dtype=bool)
            mutants = [self._mutated(each, everywhere) if self._flip(MUTATION_RATE) else each for each in population]
            population = np.array(mutants)
            if not self._elite.all():
                population[0] = self._elite
            probabilities = self._roulette(population)
            self.history_.append(int(self._best().sum()))

        best = self._best()
        self.features_, self.cuts_ = table.features[best], table.cuts[best]
        self.inconsistencies_ = table.inconsistencies(best)
        return self

    def _kept(self, chromosome: np.ndarray) -> int:
        key = np.packbits(chromosome).tobytes()
        if key not in self._evaluated:
            self._evaluated[key] = self._table.kept_approximations(chromosome)
        return self._evaluated[key]

    def _fitness(self, chromosome: np.ndarray) -> int:
        """Cuts removed, or 0 if an approximation changes."""
        return int((~chromosome).sum()) if self._kept(chromosome) == 2 * self._table.classes else 0

    def _best(self) -> np.ndarray:
        shorter = self._scheme.sum() < self._elite.sum()
        return self._scheme if shorter and self._fitness(self._scheme) else self._elite

    def _sparsest_feasible_density(self) -> float:
        density = 0.5
        while density * len(self._elite) > 2 and self._fitness(self._random.random(len(self._elite)) < density):
            density *= 0.8
        return density

    def _roulette(self, population: np.ndarray) -> np.ndarray:
        """Roulette probabilities. Also notes the best feasible individual so far."""
        kept, removed = np.array([self._kept(individual) for individual in population]), (~population).sum(axis=1)
        feasible = kept == 2 * self._table.classes
        fitness = removed * feasible
        if fitness.max() > (~self._elite).sum():
            self._elite = population[fitness.argmax()].copy()
        credit = control(kept, self._table.classes, 1 - feasible.mean()) if self.reinforced else 0
        extended = np.where(feasible, removed, removed * credit) + 1e-9
        return extended / extended.sum()

    def _cross(self, population: np.ndarray) -> np.ndarray:
        for first in range(0, len(population) - 1, 2):
            if self._flip(CROSSOVER_RATE):
                start, stop = np.sort(self._random.integers(0, population.shape[1] + 1, 2))
                population[[first, first + 1], start:stop] = population[[first + 1, first], start:stop]
        return population

    def _mutated(self, chromosome: np.ndarray, where: np.ndarray) -> np.ndarray:
        """Drops a cut, adds one or does both, so that a sparse chromosome stays sparse."""
        changed, kind = chromosome.copy(), self._random.integers(3)
        for wanted, places in ((kind != 0, where & chromosome), (kind != 1, where & ~chromosome)):
            if wanted and places.any():
                changed[self._random.choice(np.flatnonzero(places))] ^= True
        return changed

    def _cross_with_best(self, where: np.ndarray) -> np.ndarray:
        return np.where(where & (self._random.random(len(where)) < 0.5), self._elite, self._scheme)

    def _improve_scheme(self, q: QTable, operator: Callable[[np.ndarray], np.ndarray]) -> None:
        action = q.choose(self._state, self._random)
        reached = jump(self._state, action, self._random)
        candidate = operator(reached[self._groups])
        change = self._fitness(candidate) - self._fitness(self._scheme)
        q.learn(self._state, action, float(np.sign(change)), reached)
        self._state = reached
        if change >= 0:
            self._scheme = candidate

    def _flip(self, chance: float) -> bool:
        return self._random.random() < chance
