"""Windows as a model saw them that was not fitted on their drives. Every limit of certainty is set on these."""

from dataclasses import dataclass

import numpy as np

from terrain_classifier.imu import Array

from ..dataset.cutter import Cutter
from ..dataset.examples import Examples
from .sampling import evenly, pieces

# Tuned on parts of the drives that it was fitted on, a model knows nothing of new ones. They will be this much
# farther from training.
LEAKY_SLACK = 1.5
# Tuning reads runs of this many windows, with at least this many runs of every surface.
RUN_WINDOWS, LEAST_RUNS = 64, 10


@dataclass(frozen=True)
class HeldOut:
    """The first six have a row for each window, and the first four are those of an `Observation`."""

    votes: Array
    distances: Array
    offsets: Array
    departures: Array
    gravities: Array
    y: Array
    runs: list[Array]
    """Positions of windows that follow on from each other."""
    cutter: Cutter
    leaky: Array
    """A mask of the classes whose inner folds were not whole drives."""

    @property
    def slack(self) -> float:
        return LEAKY_SLACK ** float(self.leaky.mean())


def some_runs(examples: Examples, mask: Array, most_runs: int) -> Array:
    """A mask of moving windows in runs: all of them, or an even share where there are many."""
    rows = np.flatnonzero(mask & examples.moving)
    run, y = pieces(examples.recording[rows], RUN_WINDOWS), examples.y[rows]
    share, chosen = min(1.0, most_runs * RUN_WINDOWS / len(rows)), np.zeros(len(mask), dtype=bool)
    for label in np.unique(y):
        runs = np.unique(run[y == label])
        chosen[rows[np.isin(run, runs[evenly(len(runs), max(LEAST_RUNS, round(share * len(runs))))])]] = True
    return chosen
