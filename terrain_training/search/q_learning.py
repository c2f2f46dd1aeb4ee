"""Q-learning over non-empty subsets of feature groups, which tells RLGA's operators where to act."""

from collections import defaultdict

import numpy as np

from terrain_classifier.imu import Array

SUBSET, COMPLEMENT, OVERLAP = range(3)
LEARNING_RATE, DISCOUNT, EXPLORATION = 0.5, 0.9, 0.2


def possible_actions(state: Array) -> list[int]:
    """`state` is one bool per group. The full set has no complement to reach into."""
    return [SUBSET] if state.all() else [SUBSET, COMPLEMENT, OVERLAP]


def jump(state: Array, action: int, random: np.random.Generator) -> Array:
    inside, outside = state & (action != COMPLEMENT), ~state & (action != SUBSET)
    return _some_of(inside, random) | _some_of(outside, random)


def _some_of(groups: Array, random: np.random.Generator) -> Array:
    """A uniform draw from the non-empty subsets, if there are any."""
    while True:
        drawn = groups & (random.random(len(groups)) < 0.5)
        if drawn.any() or not groups.any():
            return drawn


class QTable:
    def __init__(self) -> None:
        self.values: dict[bytes, Array] = defaultdict(lambda: np.zeros(3))

    def choose(self, state: Array, random: np.random.Generator) -> int:
        actions = random.permutation(possible_actions(state))
        explore = random.random() < EXPLORATION
        return int(actions[0 if explore else self.values[state.tobytes()][actions].argmax()])

    def learn(self, state: Array, action: int, reward: float, reached: Array) -> None:
        future = self.values[reached.tobytes()][possible_actions(reached)].max()
        row = self.values[state.tobytes()]
        row[action] += LEARNING_RATE * (reward + DISCOUNT * future - row[action])
