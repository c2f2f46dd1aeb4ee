"""RLGA: the fewest cut points that keep a decision table's rough-set approximations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from terrain_classifier.imu import Array

from .cuts import DecisionTable, entropy_scheme
from .q_learning import QTable, jump

CROSSOVER_RATE, MUTATION_RATE = 0.8, 0.5


def control(kept: Array, classes: int, infeasible_share: float) -> Array:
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

    def fit(self, x: Array, y: Array, groups: Array | None = None) -> "RLGA":
        """`x` is (n, features), `y` (n,). `groups` (features,) joins features for Q-learning."""
        self._random = np.random.default_rng(self.seed)
        self._table = table = DecisionTable(x, y, self.cuts_per_feature)
        if len(table.cuts) == 0:
            raise ValueError("every feature is constant, so there is nothing to cut")
        self._groups = np.unique(table.features if groups is None else groups[table.features], return_inverse=True)[1]
        self._known: dict[bytes, int] = {}
        # Keeping every cut is always feasible, and worth nothing.
        self._global = np.ones(len(table.cuts), dtype=bool)
        self._scheme = entropy_scheme(table) if self.reinforced else self._global
        self._state = np.ones(self._groups.max() + 1, dtype=bool)
        self.crossover_q_, self.mutation_q_ = QTable(), QTable()

        density = self._edge_of_feasibility() if self.first_density is None else self.first_density
        people = self._random.random((self.population, len(table.cuts))) < density
        chances = self._chances(people)
        self.history_: list[int] = []
        for _ in range(self.iterations):
            if self.reinforced:
                self._improve_scheme(self.crossover_q_, self._cross_with_best)
            people = self._cross(people[self._random.choice(len(people), len(people), p=chances)])
            self._chances(people)
            if self.reinforced:
                self._improve_scheme(self.mutation_q_, lambda where: self._mutated(self._scheme, where))
            everywhere = np.ones(len(table.cuts), dtype=bool)
            people = np.array([self._mutated(p, everywhere) if self._flip(MUTATION_RATE) else p for p in people])
            if not self._global.all():
                people[0] = self._global
            chances = self._chances(people)
            self.history_.append(int(self._best().sum()))

        best = self._best()
        self.features_, self.cuts_ = table.features[best], table.cuts[best]
        self.inconsistencies_ = table.inconsistencies(best)
        return self

    def _kept(self, chromosome: Array) -> int:
        key = np.packbits(chromosome).tobytes()
        if key not in self._known:
            self._known[key] = self._table.kept_approximations(chromosome)
        return self._known[key]

    def _fitness(self, chromosome: Array) -> int:
        """Cuts removed, or 0 if an approximation changes."""
        return int((~chromosome).sum()) if self._kept(chromosome) == 2 * self._table.classes else 0

    def _best(self) -> Array:
        shorter = self._scheme.sum() < self._global.sum()
        return self._scheme if shorter and self._fitness(self._scheme) else self._global

    def _edge_of_feasibility(self) -> float:
        density = 0.5
        while density * len(self._global) > 2 and self._fitness(self._random.random(len(self._global)) < density):
            density *= 0.8
        return density

    def _chances(self, people: Array) -> Array:
        """Roulette probabilities. Also notes the best feasible individual so far."""
        kept, removed = np.array([self._kept(person) for person in people]), (~people).sum(axis=1)
        feasible = kept == 2 * self._table.classes
        fitness = removed * feasible
        if fitness.max() > (~self._global).sum():
            self._global = people[fitness.argmax()].copy()
        credit = control(kept, self._table.classes, 1 - feasible.mean()) if self.reinforced else 0
        extended = np.where(feasible, removed, removed * credit) + 1e-9
        return extended / extended.sum()

    def _cross(self, people: Array) -> Array:
        for first in range(0, len(people) - 1, 2):
            if self._flip(CROSSOVER_RATE):
                start, stop = np.sort(self._random.integers(0, people.shape[1] + 1, 2))
                people[[first, first + 1], start:stop] = people[[first + 1, first], start:stop]
        return people

    def _mutated(self, chromosome: Array, where: Array) -> Array:
        """Drops a cut, adds one or does both, so that a sparse chromosome stays sparse."""
        changed, kind = chromosome.copy(), self._random.integers(3)
        for wanted, places in ((kind != 0, where & chromosome), (kind != 1, where & ~chromosome)):
            if wanted and places.any():
                changed[self._random.choice(np.flatnonzero(places))] ^= True
        return changed

    def _cross_with_best(self, where: Array) -> Array:
        return np.where(where & (self._random.random(len(where)) < 0.5), self._global, self._scheme)

    def _improve_scheme(self, q: QTable, operator: Callable[[Array], Array]) -> None:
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
