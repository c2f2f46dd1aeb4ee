"""RLGA: the fewest cut points that keep a decision table's rough-set approximations, by a GA that Q-learning guides."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import entr

from terrain_classifier.model import MAX_SURFACES

_CLASS_BITS = np.uint64(MAX_SURFACES.bit_length())
# The share of the values at either end that does not widen the intervals.
OUTLYING = 0.005
POPULATION = 30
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
        # A cell's key is a sum of random numbers, one per cut passed; the low bits carry the class.
        keys = (
            np.random.default_rng(0).integers(0, 2 ** (64 - int(_CLASS_BITS)), len(self.cuts), dtype=np.uint64)
            << _CLASS_BITS
        )
        self._terms = self.above * keys[:, None]
        self._original = self._boundaries(np.ones(len(self.cuts), dtype=bool))

    def kept_approximations(self, chromosome: np.ndarray) -> int:
        """How many of the classes' lower and upper approximations are as with every cut: 2 * classes at best."""
        # Dropping cuts only merges cells, so a set is unchanged exactly when its size is.
        return int((self._boundaries(chromosome) == self._original).sum())

    def _boundaries(self, chromosome: np.ndarray) -> np.ndarray:
        """(2, classes): rows missing from each lower approximation, and other classes' rows in each upper one."""
        keys = np.sort(self._terms[chromosome].sum(axis=0, dtype=np.uint64) + self.y.astype(np.uint64))
        cells = keys >> _CLASS_BITS
        clash = (cells[1:] == cells[:-1]) & (keys[1:] != keys[:-1])
        mixed = np.unique(cells[1:][clash])
        bounds = (mixed << _CLASS_BITS)[:, None] + np.arange(self.classes + 1, dtype=np.uint64)
        # By class, for each cell that holds more than one.
        counts = np.diff(np.searchsorted(keys, bounds), axis=1)
        own = counts.sum(axis=0)
        return np.array([own, counts.sum(axis=1) @ (counts > 0) - own])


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


class RLGA:
    def __init__(self, table: DecisionTable, groups: np.ndarray, seed: int, reinforced: bool = True) -> None:
        """`groups` (features,) joins features for Q-learning.

        Unless `reinforced`, it is the plain GA: no control term, no Q-learning and no scheme to improve.
        """
        if len(table.cuts) == 0:
            raise ValueError("every feature is constant, so there is nothing to cut")
        self._table, self._reinforced = table, reinforced
        self._random = np.random.default_rng(seed)
        self._groups = np.unique(groups[table.features], return_inverse=True)[1]
        self._evaluated: dict[bytes, int] = {}
        # Keeping every cut is always feasible, and worth nothing.
        self._elite = np.ones(len(table.cuts), dtype=bool)
        self._scheme = entropy_scheme(table) if reinforced else self._elite
        self._state = np.ones(self._groups.max() + 1, dtype=bool)
        self.crossover_q, self.mutation_q = QTable(), QTable()

    def run(self, iterations: int) -> Iterator[np.ndarray]:
        """The best feasible chromosome after each iteration."""
        population = self._first_generation()
        probabilities = self._roulette(population)
        for _ in range(iterations):
            self._improve_scheme(self.crossover_q, self._cross_with_best)
            population = self._cross(population[self._random.choice(POPULATION, POPULATION, p=probabilities)])
            self._roulette(population)
            self._improve_scheme(self.mutation_q, partial(self._mutated, self._scheme))
            population = np.array(
                [self._mutated(each) if self._random.random() < MUTATION_RATE else each for each in population]
            )
            if not self._elite.all():
                population[0] = self._elite
            probabilities = self._roulette(population)
            yield max(self._elite, self._scheme, key=self._fitness)

    def _kept(self, chromosome: np.ndarray) -> int:
        key = np.packbits(chromosome).tobytes()
        if key not in self._evaluated:
            self._evaluated[key] = self._table.kept_approximations(chromosome)
        return self._evaluated[key]

    def _fitness(self, chromosome: np.ndarray) -> int:
        """Cuts removed, or 0 if an approximation changes."""
        return int((~chromosome).sum()) if self._kept(chromosome) == 2 * self._table.classes else 0

    def _first_generation(self) -> np.ndarray:
        """About as sparse as feasibility allows."""
        density, cuts = 0.5, len(self._elite)
        while density * cuts > 2 and self._fitness(self._random.random(cuts) < density):
            density *= 0.8
        return self._random.random((POPULATION, cuts)) < density

    def _roulette(self, population: np.ndarray) -> np.ndarray:
        """Roulette probabilities. Also notes the best feasible individual so far."""
        kept, removed = np.array([self._kept(individual) for individual in population]), (~population).sum(axis=1)
        feasible = kept == 2 * self._table.classes
        fitness = removed * feasible
        if fitness.max() > (~self._elite).sum():
            self._elite = population[fitness.argmax()].copy()
        credit = control(kept, self._table.classes, 1 - feasible.mean()) if self._reinforced else 0
        extended = np.where(feasible, removed, removed * credit) + 1e-9
        return extended / extended.sum()

    def _cross(self, population: np.ndarray) -> np.ndarray:
        for first in range(0, len(population) - 1, 2):
            if self._random.random() < CROSSOVER_RATE:
                start, stop = np.sort(self._random.integers(0, population.shape[1] + 1, 2))
                population[[first, first + 1], start:stop] = population[[first + 1, first], start:stop]
        return population

    def _mutated(self, chromosome: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        """Drops a cut, adds one or does both, so that a sparse chromosome stays sparse."""
        changed, kind = chromosome.copy(), self._random.integers(3)
        for wanted, places in ((kind != 0, where & chromosome), (kind != 1, where & ~chromosome)):
            if wanted and places.any():
                changed[self._random.choice(np.flatnonzero(places))] ^= True
        return changed

    def _cross_with_best(self, where: np.ndarray) -> np.ndarray:
        return np.where(where & (self._random.random(len(where)) < 0.5), self._elite, self._scheme)

    def _improve_scheme(self, q: QTable, operator: Callable[[np.ndarray], np.ndarray]) -> None:
        if not self._reinforced:
            return
        action = q.choose(self._state, self._random)
        reached = jump(self._state, action, self._random)
        candidate = operator(reached[self._groups])
        change = self._fitness(candidate) - self._fitness(self._scheme)
        q.learn(self._state, action, float(np.sign(change)), reached)
        self._state = reached
        if change >= 0:
            self._scheme = candidate
