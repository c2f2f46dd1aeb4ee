"""From the candidates' opinions on inner folds to a vote: calibrate each, keep each member's best, weigh them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from terrain_classifier.imu import Array
from terrain_classifier.model.voter import calibrated

from ..options import TrainOptions
from ..presets import Preset
from ..search.ga_cg import GACG
from ..search.whave import Whave

# Added to a member's probabilities, so that one confident mistake does not decide its calibration.
FLOOR = 0.005
LEAST_POWER, MOST_POWER = 0.2, 2.0
# A richer candidate replaces a simpler one only if it surprises less by this share. Among a few drives, less is luck.
CLEAR_GAIN = 1 / 6


class Calibration(NamedTuple):
    floor: float
    power: float


@dataclass(frozen=True)
class Vote:
    """Each entry is by member."""

    chosen: dict[str, int]
    """Its position among the preset's candidates."""
    calibrations: dict[str, Calibration]

    def opinions(self, candidates: Array) -> Array:
        """(n, candidates, classes) -> calibrated (n, members, classes)."""
        each = [calibrated(candidates[:, index], *self.calibrations[name]) for name, index in self.chosen.items()]
        return np.stack(each, axis=1)


def choose_members(opinions: Array, y: Array, preset: Preset) -> Vote:
    """For each member, the candidate whose calibrated probabilities surprise clearly least."""
    vote, least = Vote({}, {}), dict.fromkeys(preset.members, np.inf)
    for index, (name, _) in enumerate(preset.candidates):
        own = opinions[:, index].astype(float)
        calibration = _calibrate(own, y) if preset.calibrated else Calibration(0.0, 1.0)
        if (surprise := _surprise(calibrated(own, *calibration), y)) < (1 - CLEAR_GAIN) * least[name]:
            least[name], vote.chosen[name], vote.calibrations[name] = surprise, index, calibration
    return vote


def search_weights(opinions: Array, y: Array, drive: Array, options: TrainOptions) -> tuple[Array, dict[str, Any]]:
    """The weights for (n, members, classes) opinions, and how they were found."""
    names = list(options.recipe.members)
    if options.search == "equal":
        return np.full(len(names), 1 / len(names)), {"method": "equal"}
    if options.search == "whave":
        whave = Whave().fit(opinions, y)
        path = [step._asdict() | {"members": [names[i] for i in step.members]} for step in whave.path_]
        return whave.weights_, {"method": "whave", "fitness": whave.fitness_, "exponent": whave.exponent_, "path": path}
    search = genetic_search(options).fit(opinions, y, drive)
    found = {"method": "ga-cg", "fitness": search.fitness_, "guarded": options.recipe.guarded}
    return search.weights_, found | {"history": [list(row) for row in search.history_]}


def genetic_search(options: TrainOptions) -> GACG:
    preset = options.recipe
    prior = np.array([member.prior for member in preset.members.values()]) if preset.guarded else None
    return GACG(bounds=preset.weight_bounds, prior=prior, metric=preset.metric, seed=options.seed)


def _calibrate(opinions: Array, y: Array) -> Calibration:
    """Only sharpens or softens. A tilt towards some classes would give rare surfaces away to common ones."""

    def surprise(power: float) -> float:
        return _surprise(calibrated(opinions, FLOOR, power), y)

    return Calibration(
        FLOOR, float(minimize_scalar(surprise, bounds=(LEAST_POWER, MOST_POWER), options={"xatol": 1e-3}).x)
    )


def _surprise(probabilities: Array, y: Array) -> float:
    return float(-np.log(probabilities[np.arange(len(y)), y] + 1e-12).mean())
