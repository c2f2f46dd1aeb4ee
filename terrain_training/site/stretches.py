"""Turns wavering evidence along a path into stretches of yes and no. Later steps count as much as earlier ones."""

import numpy as np

from terrain_classifier.imu import Array


def support(evidence: Array, least: float, doubted: bool = False) -> Array:
    """(n,) evidence for yes, negative for no -> (n,) by how much the best stretches with yes here beat those with no.

    A stretch within another must gather `least` evidence to stand. At the path's ends half of that is enough, unless
    yes is `doubted`. This is the Viterbi algorithm for two states, run from both ends.
    """
    start = -least / 2 if doubted else 0.0
    return _carried(evidence, least / 2, start) + evidence + _carried(evidence[::-1], least / 2, start)[::-1]


def _carried(evidence: Array, change: float, lead: float) -> Array:
    """The lead of yes that each step inherits. It is never more than the cost of a change."""
    leads = []
    for value in evidence.tolist():
        leads.append(lead)
        lead += value
        lead = change if lead > change else -change if lead < -change else lead
    return np.array(leads)
