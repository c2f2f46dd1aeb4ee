"""Turns evidence into the probabilities that are published, or into a reason to name no surface."""

import math
from collections.abc import Sequence

import numpy as np

from .imu import Array
from .model.trust import SYMPTOM_REASONS, Trust
from .reasons import Fault, Reason
from .smoothing import Evidence

MOST_CONFIDENT = 0.995
# Confidence falls to nothing as the sensor's strain rises from here to 1, where the sensor is refused.
FIRST_STRAIN = 0.75
# One window is noisier than a running mean, so it shows a fault only at this strain.
PLAIN_STRAIN = 2.0
# A symptom is named if it accounts for this share of the sensor's whole departure.
EXPLAINED_SHARE = 0.3
# Seconds for which ground must stay strange to become `unknown`. A change of surface is strange for less.
STRANGE_PATIENCE = 3.0
# The symptoms that may explain each vague refusal. Another robot, too, looks like noise or a wrong scale.
_EXPLANATIONS = {Reason.UNFAMILIAR: SYMPTOM_REASONS, Reason.OTHER_ROBOT: (Reason.FILTERED, Reason.WEAK_AXIS)}


class Judge:
    """A confidence is the product of three chances: the sensor is sound, the ground was taught, the label is right."""

    def __init__(self, trust: Trust, smoothing: float, hop_seconds: float) -> None:
        self._trust, self._calibration, self._hop_seconds = trust, trust.calibration(smoothing), hop_seconds
        self._strange_for = 0.0

    def reset(self) -> None:
        self._strange_for = 0.0

    def __call__(self, evidence: Evidence) -> list[float] | Fault:
        """A probability for each class. What is missing from their sum is the chance that none of them is underfoot."""
        strain = self._strain(evidence.departures)
        if strain >= 1:
            return self._symptom(evidence.departures) or Reason.CHANGED_SPECTRUM.fault()
        sound = min(1.0, (1 - strain) / (1 - FIRST_STRAIN))

        taught = _chance(self._trust.taught, evidence.likeness)
        self._strange_for = self._strange_for + self._hop_seconds if taught < self._trust.strange_below else 0.0
        if self._strange_for >= STRANGE_PATIENCE:
            return Reason.STRANGE_GROUND.fault()

        ceiling = self._trust.ceilings[evidence.leader]
        return [sound * taught * ceiling * share for share in self._among_taught(evidence)]

    def _among_taught(self, evidence: Evidence) -> list[float]:
        """The belief, with the leader's share replaced by its chance of being right. The order stays."""
        shares = evidence.belief.tolist()
        shares[evidence.leader] = 0.0
        others = sum(shares)
        runner_up = max(shares) / others + 1e-6
        right = max(MOST_CONFIDENT * _chance(self._calibration, evidence.support), runner_up / (1 + runner_up))
        shares = [(1 - right) * share / others for share in shares]
        shares[evidence.leader] = right
        return shares

    def _strain(self, departures: Array) -> float:
        """The sensor's worst departure from training, as a share of its limit."""
        symptoms, overall = split_departures(departures, len(self._trust.symptoms))
        return max(float((symptoms / self._trust.symptom_limits).max()), float(overall) / self._trust.overall_limit)

    def explained(self, refusal: Fault, departures: Array) -> Fault:
        """The gate's refusal of one window, or the symptom behind it where the gate can name no cause."""
        symptom = self._symptom(departures) if self._strain(departures) > PLAIN_STRAIN else None
        return symptom if symptom and symptom.reason in _EXPLANATIONS.get(refusal.reason, ()) else refusal

    def _symptom(self, departures: Array) -> Fault | None:
        symptoms, overall = split_departures(departures, len(self._trust.symptoms))
        likeliest = int(symptoms.argmax())
        return self._trust.symptoms[likeliest] if symptoms[likeliest] > math.sqrt(EXPLAINED_SHARE) * overall else None


def split_departures(departures: Array, symptoms: int) -> tuple[Array, Array]:
    """(..., width) -> the (..., symptoms) departures along each symptom, and the (...) size of the whole."""
    whole = departures[..., symptoms:]
    return departures[..., :symptoms], np.sqrt(np.einsum("...i,...i", whole, whole))


def _chance(coefficients: Sequence[float], evidence: Sequence[float]) -> float:
    log_odds = sum(coefficient * value for coefficient, value in zip(coefficients, evidence, strict=True))
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
