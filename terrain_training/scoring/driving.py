"""Runs the node's own classifier over drives, and scores what it would have published."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from terrain_classifier import Classifier, Estimate, Model
from terrain_classifier.labels import RESERVED, UNKNOWN
from terrain_classifier.numerics import SURE
from terrain_classifier.reasons import Reason

from ..dataset.splicing import Leg, Route
from ..parallel import run_tasks
from ..recordings import Recording
from .forecast import SETTLING_SECONDS, is_settled


class Driven(NamedTuple):
    """A drive as one model judged it, from the first full window on."""

    model: Model
    legs: list[Leg]
    estimates: list[Estimate]
    truth: np.ndarray
    """The true surface at each estimate."""
    pieces: Sequence[tuple[float, Recording]] = ()
    """What the drive was joined from, each with the stamp at which it starts."""
    other_estimates: Sequence[Estimate] = ()
    """What the model would have said, had `all_ground_taught` been chosen the other way."""

    @property
    def settled(self) -> np.ndarray:
        return is_settled(np.array([estimate.stamp for estimate in self.estimates]), self.truth)

    def only(self, mask: np.ndarray) -> "Driven":
        return self._replace(estimates=list(compress(self.estimates, mask)), truth=self.truth[mask])

    def otherwise(self) -> "Driven":
        return self._replace(estimates=list(self.other_estimates), other_estimates=self.estimates)


def drive(model: Model, route: Route, both_ways: bool = False, **settings: Any) -> Driven:
    """`both_ways` also gives the `other_estimates`. The windows are read once, which is nearly all of the work."""
    reader = Classifier(model, **settings)
    readings = [reading for windows in reader.cut(route.stamps, route.samples) for reading in reader.read(windows)]

    def estimates_of(variant: Model) -> list[Estimate]:
        return [each for each in Classifier(variant, **settings).follow(readings) if each.cause is not Reason.FILLING]

    estimates = estimates_of(model)
    others = estimates_of(model.assuming(not model.all_ground_taught)) if both_ways else []
    truth = route.truth_at(np.array([estimate.stamp for estimate in estimates]))
    return Driven(model, route.legs, estimates, truth, route.pieces, others)


def drive_all(routes: Sequence[tuple[Model, Route]], jobs: int, description: str, **settings: Any) -> list[Driven]:
    return run_tasks([partial(drive, model, route, **settings) for model, route in routes], jobs, description)


@dataclass(frozen=True)
class Sureness:
    """Shares of all estimates."""

    sure_and_right: float
    sure_and_wrong: float
    right: float
    unknown_share: float
    reserved_share: float
    taken_for: str | None
    """The commonest sure mistake."""


def sureness(runs: Sequence[Driven]) -> Sureness:
    pairs = [pair for run in runs for pair in zip(run.estimates, run.truth.tolist(), strict=True)]
    mistaken = Counter(each.label for each, truth in pairs if each.confidence >= SURE and each.label != truth)
    total = max(len(pairs), 1)
    return Sureness(
        sure_and_right=sum(each.confidence >= SURE and each.label == truth for each, truth in pairs) / total,
        sure_and_wrong=mistaken.total() / total,
        right=sum(each.label == truth for each, truth in pairs) / total,
        unknown_share=sum(each.label == UNKNOWN for each, _ in pairs) / total,
        reserved_share=sum(each.label in RESERVED for each, _ in pairs) / total,
        taken_for=max(mistaken, key=mistaken.__getitem__, default=None),
    )


@dataclass(frozen=True)
class Settled(Sureness):
    """Once a surface has lasted: over all, and on each true surface."""

    commonest_reason: str | None
    surfaces: dict[str, Sureness]


def settled_scores(runs: Sequence[Driven]) -> Settled | None:
    runs = [run.only(run.settled) for run in runs]
    if not (surfaces := sorted({surface for run in runs for surface in run.truth.tolist()})):
        return None
    causes = Counter(estimate.reason for run in runs for estimate in run.estimates if estimate.reason)
    return Settled(
        **vars(sureness(runs)),
        commonest_reason=max(causes, key=causes.__getitem__, default=None),
        surfaces={surface: sureness([run.only(run.truth == surface) for run in runs]) for surface in surfaces},
    )


@dataclass(frozen=True)
class Smoothed(Sureness):
    """Through changes of surface. These further scores count the estimates that name a surface."""

    estimates: int
    changes: int
    accuracy: float
    """Once a surface has lasted."""
    overall_accuracy: float
    median_delay: float
    p95_delay: float
    flips_per_minute: float
    ece: float
    confident_share: float
    confident_error: float
    reliability: list[list[float]]


def drive_scores(runs: Sequence[Driven]) -> Smoothed | None:
    """None without a change of surface, or if no surface is named once it has lasted."""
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
    return Smoothed(
        estimates=len(correct),
        **vars(sureness(runs)),
        changes=len(delays),
        accuracy=float(correct[settled].mean()),
        overall_accuracy=float(correct.mean()),
        median_delay=float(np.median(delays)),
        p95_delay=float(np.quantile(delays, 0.95)),
        flips_per_minute=flips / minutes,
        ece=calibration_error(claimed, correct),
        confident_share=float((claimed >= SURE).mean()),
        confident_error=float((~correct & (claimed >= SURE)).sum() / max((claimed >= SURE).sum(), 1)),
        reliability=[part.tolist() for part in reliability(claimed, correct)],
    )


def reliability(confidence: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count, mean confidence and share right in each occupied tenth of confidence."""
    tenths = np.minimum((confidence * 10).astype(int), 9)
    _, bins, counts = np.unique(tenths, return_inverse=True, return_counts=True)
    return counts, np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    counts, claimed, observed = reliability(confidence, right)
    return float(counts @ np.abs(claimed - observed) / counts.sum())
