"""What a model suggests for each stretch, and where it is in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from terrain_classifier.classifier import Estimate
from terrain_classifier.labels import NO_DATA, STATIONARY, UNKNOWN
from terrain_classifier.numerics import SURE
from terrain_classifier.reasons import Reason

from ..recordings import Recording
from .segmentation import NoGroup, Stretch

# Seconds after a change for which the estimates still speak of the ground before it.
SETTLING = 3.0
_AT_EVERY_START_AND_STOP = (Reason.FILLING, Reason.BARELY_MOVING, Reason.NOT_MOVING)


class DoubtKind(Enum):
    CONTRADICTED = "contradicted"
    STRANGE = "strange"
    UNREADABLE = "unreadable"
    DOUBTFUL = "doubtful"


class Doubt(NamedTuple):
    """The time in one stretch that naming it, or correcting its label, would settle."""

    seconds: float
    kind: DoubtKind
    """The commonest."""
    detail: str
    """The surface that the model names, or its reason for naming none."""
    first: int
    """The sample at which it begins."""


def review(
    recording: Recording, stretches: Sequence[Stretch], estimates: Sequence[Estimate]
) -> Iterator[tuple[str, Doubt | None]]:
    """For each stretch, the suggested label and the doubt."""
    telling = [estimate for estimate in estimates if estimate.cause not in _AT_EVERY_START_AND_STOP]
    samples = np.array([estimate.stamp_index for estimate in telling])
    for stretch in stretches:
        settled = min(stretch.start + SETTLING * recording.rate, (stretch.start + stretch.stop) / 2)
        within = telling[slice(*samples.searchsorted([settled, stretch.stop]))]
        if not within or stretch.group in (NoGroup.STOP, NoGroup.BORDER):
            yield "", None
        else:
            yield _suggested(within), _doubt(within, stretch, recording.seconds / len(estimates))


def _suggested(estimates: Sequence[Estimate]) -> str:
    """What most of the estimates say, if that can be a label."""
    counts = Counter(estimate.label for estimate in estimates if estimate.label != NO_DATA)
    return next((label for label, count in counts.items() if 2 * count > counts.total() and label != UNKNOWN), "")


def _doubt(estimates: Sequence[Estimate], stretch: Stretch, seconds_each: float) -> Doubt | None:
    doubted = [(kind, estimate) for estimate in estimates if (kind := _kind(estimate, stretch))]
    # Any jolt brings doubt for as long as the estimates take to settle.
    if len(doubted) * seconds_each < SETTLING and 2 * len(doubted) < len(estimates):
        return None
    commonest = Counter(kind for kind, _ in doubted).most_common(1)[0][0]
    alike = [estimate for kind, estimate in doubted if kind is commonest]
    detail = Counter(estimate.reason or estimate.label for estimate in alike).most_common(1)[0][0]
    return Doubt(len(doubted) * seconds_each, commonest, detail, alike[0].stamp_index or 0)


def _kind(estimate: Estimate, stretch: Stretch) -> DoubtKind | None:
    if not estimate.reason and estimate.confidence >= SURE:
        return DoubtKind.CONTRADICTED if stretch.label not in ("", estimate.label) else None
    # The user has said what this ground is, so only training is left to do.
    if stretch.label and not stretch.source:
        return None
    return {UNKNOWN: DoubtKind.STRANGE, NO_DATA: DoubtKind.UNREADABLE, STATIONARY: None}.get(
        estimate.label, DoubtKind.DOUBTFUL
    )
