"""Windows as a model saw them that was not fitted on their drives. Every limit of certainty is set on these."""

from dataclasses import dataclass

from terrain_classifier.imu import Array

from ..dataset.windows import Cutter

# Tuned on parts of the drives that it was fitted on, a model knows nothing of new ones. They will be this much
# farther from training.
LEAKY_SLACK = 1.5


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
