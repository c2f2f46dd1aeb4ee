"""What a user can choose about training."""

from dataclasses import dataclass

from .presets import PRESETS, Preset

# Windows of motion, not overlapping, that a surface needs.
LEAST_WINDOWS, LEAST_READY_CUT = 16, 3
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

    @property
    def recipe(self) -> Preset:
        return PRESETS[self.preset]
