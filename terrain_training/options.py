"""What a user can choose about training."""

from dataclasses import dataclass, field

from .presets import PRESETS, Preset

# Shares of the settled time, over all surfaces and on any one, for which a model may mislead the robot.
MOST_WRONG, MOST_WRONG_ON_ONE = 0.015, 0.05
SEARCHES, DISCRETIZERS = ("ga-cg", "whave", "equal"), ("rlga",)


@dataclass(frozen=True)
class TrainOptions:
    preset: str = "default"
    search: str = "ga-cg"
    discretize: str | None = None
    rate: float | None = None
    window: int = 128
    stillness: float = 1.0
    all_ground_taught: bool = False
    split: str = "recordings"
    seed: int = 0
    jobs: int = -1
    adapted: Preset | None = field(default=None, compare=False)
    """Stands in for the named preset, in a fit that only serves to measure something."""

    @property
    def recipe(self) -> Preset:
        return self.adapted or PRESETS[self.preset]
