"""From the candidates' opinions on inner folds to a vote: choose among them, calibrate them, weigh them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.metrics import accuracy_score, f1_score

from terrain_classifier.imu import Array
from terrain_classifier.model.voter import SoftVote, calibrated

from ..options import Preset, TrainOptions
from ..search.ga_cg import GACG
from ..search.whave import Whave

# Added to a member's probabilities, so that one confident mistake does not decide its calibration.
FLOOR = 0.005
LEAST_POWER, MOST_POWER = 0.2, 2.0
# A richer candidate must beat a simpler one by this, in accuracy and in macro-F1. Among a few drives, less is luck.
CLEAR_GAIN = 0.025
# Or, where there is little left to gain, it must mend this share of the mistakes.
CLEAR_SHARE = 0.25


class Tempering(NamedTuple):
    floor: float
    power: float


@dataclass(frozen=True)
class Vote:
    kind: int
    """The place of each member's candidate among its own."""
    chosen: dict[str, int]
    """By member: its position among the preset's candidates."""
    calibrations: dict[str, Tempering]

    def opinions(self, candidates: Array) -> Array:
        """(n, candidates, classes) -> calibrated (n, members, classes)."""
        return self._soft_vote(np.ones(len(self.chosen))).opinions(candidates[:, list(self.chosen.values())])

    def weighted(self, candidates: Array, weights: Array) -> Array:
        """(n, candidates, classes) -> (n, classes)."""
        return self._soft_vote(weights)(candidates[:, list(self.chosen.values())])

    def _soft_vote(self, weights: Array) -> SoftVote:
        return SoftVote(weights, *zip(*self.calibrations.values(), strict=True))


def choose_members(opinions: Array, y: Array, preset: Preset, unsplittable: bool = False) -> Vote:
    """The member with the highest prior tells best which kind of view suits this robot, so it chooses for all.

    If the drives were `unsplittable`, the opinions are of those that were fitted on, so the richest kind stays.
    """
    positions = {
        name: [i for i, (owner, _) in enumerate(preset.candidates) if owner == name] for name in preset.members
    }
    predictions = opinions[:, positions[preset.strongest]].argmax(axis=2)
    kind = predictions.shape[1] - 1 if unsplittable else _simplest_unbeaten(predictions, y)
    chosen = {name: own[min(kind, len(own) - 1)] for name, own in positions.items()}
    unchanged = Tempering(floor=0.0, power=1.0)
    fitted = {name: _calibrate(opinions[:, i].astype(float), y) for name, i in chosen.items() if preset.calibrated}
    return Vote(kind, chosen, {name: fitted.get(name, unchanged) for name in chosen})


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


def _simplest_unbeaten(predictions: Array, y: Array) -> int:
    """Of (n, candidates) predictions, the simplest first."""
    scores = np.array([[accuracy_score(y, each), f1_score(y, each, average="macro")] for each in predictions.T])
    best = 0
    for richer in range(1, len(scores)):
        if (scores[richer] > scores[best] + np.minimum(CLEAR_GAIN, CLEAR_SHARE * (1 - scores[best]))).all():
            best = richer
    return best


def _calibrate(opinions: Array, y: Array) -> Tempering:
    """Only sharpens or softens. A tilt towards some classes would give rare surfaces away to common ones."""

    def surprise(power: float) -> float:
        return _surprise(calibrated(opinions, FLOOR, power), y)

    return Tempering(
        FLOOR, float(minimize_scalar(surprise, bounds=(LEAST_POWER, MOST_POWER), options={"xatol": 1e-3}).x)
    )


def _surprise(probabilities: Array, y: Array) -> float:
    return float(-np.log(probabilities[np.arange(len(y)), y] + 1e-12).mean())
