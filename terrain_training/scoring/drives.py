"""Runs the node's own classifier over drives, and scores what it would have published."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import delayed

from terrain_classifier.classifier import Classifier, Estimate
from terrain_classifier.gait.policy import Thresholds
from terrain_classifier.imu import Array
from terrain_classifier.labels import RESERVED, UNKNOWN
from terrain_classifier.model import Model
from terrain_classifier.reasons import Reason

from ..dataset.splicing import Drive, Leg
from ..parallel import run_in_threads
from .metrics import calibration_error, reliability

SETTLING_SECONDS = 5.0
# "Sure": the confidence at which the gait adapter relaxes.
SURE = Thresholds.high_confidence


class Driven(NamedTuple):
    """A drive as one model judged it, from the first full window on."""

    model: Model
    legs: list[Leg]
    estimates: list[Estimate]
    truth: Array
    """The true surface at each estimate."""


def drive(model: Model, route: Drive, **settings: Any) -> Driven:
    estimates = Classifier(model, **settings).push(route.stamps, route.samples)
    estimates = [estimate for estimate in estimates if estimate.cause is not Reason.FILLING]
    return Driven(model, route.legs, estimates, route.truth_at(np.array([estimate.stamp for estimate in estimates])))


def drive_all(routes: Sequence[tuple[Model, Drive]], jobs: int, description: str, **settings: Any) -> list[Driven]:
    return run_in_threads([delayed(drive)(model, route, **settings) for model, route in routes], jobs, description)


def sureness(runs: Sequence[Driven]) -> dict[str, Any]:
    """Shares of all estimates."""
    pairs = [pair for run in runs for pair in zip(run.estimates, run.truth.tolist(), strict=True)]
    mistaken = Counter(each.label for each, truth in pairs if each.confidence >= SURE and each.label != truth)
    total = max(len(pairs), 1)
    return {
        "sure_and_right": sum(each.confidence >= SURE and each.label == truth for each, truth in pairs) / total,
        "sure_and_wrong": mistaken.total() / total,
        "right": sum(each.label == truth for each, truth in pairs) / total,
        "unknown_share": sum(each.label == UNKNOWN for each, _ in pairs) / total,
        "reserved_share": sum(each.label in RESERVED for each, _ in pairs) / total,
        "taken_for": max(mistaken, key=mistaken.__getitem__, default=None),
    }


def drive_scores(runs: Sequence[Driven]) -> dict[str, Any] | None:
    """Scores the estimates that name a surface; None if none does once a surface has lasted."""
    right, confidence, settled, delays, flips = [], [], [], [], 0
    for run in runs:
        named = [estimate for estimate in run.estimates if estimate.label not in RESERVED]
        stamps, labels = np.array([e.stamp for e in named]), np.array([e.label for e in named], dtype=str)
        changed = np.concatenate([[False], labels[1:] != labels[:-1]])[: len(labels)]
        for number, leg in enumerate(run.legs):
            inside = np.flatnonzero((stamps >= leg.start) & (stamps < leg.stop))
            hits, elapsed = labels[inside] == leg.label, stamps[inside] - leg.start
            right += hits.tolist()
            confidence += [named[index].confidence for index in inside]
            settled += (elapsed >= SETTLING_SECONDS).tolist()
            # Every change of label is a flip, except the first arrival at the true surface.
            flips += int(changed[inside].sum()) - int(hits.any() and changed[inside][hits.argmax()])
            if number:
                delays.append(elapsed[hits.argmax()] if hits.any() else leg.stop - leg.start)
    if not any(settled) or not delays:
        return None
    correct, claimed = np.array(right), np.array(confidence)
    minutes = sum(run.legs[-1].stop - run.legs[0].start for run in runs) / 60
    return {
        "estimates": len(correct),
        **sureness(runs),
        "changes": len(delays),
        "accuracy": float(correct[settled].mean()),
        "overall_accuracy": float(correct.mean()),
        "median_delay": float(np.median(delays)),
        "p95_delay": float(np.quantile(delays, 0.95)),
        "flips_per_minute": flips / minutes,
        "ece": calibration_error(claimed, correct),
        "confident_share": float((claimed >= SURE).mean()),
        "confident_error": float((~correct & (claimed >= SURE)).sum() / max((claimed >= SURE).sum(), 1)),
        "reliability": [part.tolist() for part in reliability(claimed, correct)],
    }
