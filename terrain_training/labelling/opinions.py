"""What a model makes of each stretch, and which stretches a person should therefore look at first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from terrain_classifier.classifier import Estimate
from terrain_classifier.labels import NO_DATA, STATIONARY, UNKNOWN
from terrain_classifier.reasons import Reason

from .stretches import Stretch
from .ticks import Ticks

# Seconds after a change for which the estimates still speak of the ground before it.
SETTLING = 3.0
# An estimate that is less sure than this is doubtful, and contradicts nothing.
FIRM = 0.7
# Odd estimates deserve a look once they last this many seconds, or half of their stretch.
NOTABLE = 2.0
# What every start and stop brings.
_PASSING = (Reason.FILLING, Reason.BARELY_MOVING, Reason.NOT_MOVING)


class Oddity(Enum):
    """The gravest first."""

    CONTRADICTED = "contradicted"
    STRANGE = "strange"
    UNREADABLE = "unreadable"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class Concern:
    oddity: Oddity
    seconds: float
    first: int
    """The sample at which it begins."""
    detail: str
    """The surface that the model names, or its reason for naming none."""

    @property
    def urgency(self) -> tuple[int, float]:
        """Sorts the most urgent first."""
        return list(Oddity).index(self.oddity), -self.seconds


class Opinion(NamedTuple):
    suggested: str = ""
    concern: Concern | None = None


def opinions_on(drive: Ticks, stretches: Sequence[Stretch], estimates: Sequence[Estimate]) -> list[Opinion]:
    telling = [estimate for estimate in estimates if estimate.cause not in _PASSING]
    samples, rate = np.array([estimate.stamp_index for estimate in telling]), drive.recording.rate
    opinions = []
    for stretch in stretches:
        settled = min(stretch.start + SETTLING * rate, (stretch.start + stretch.stop) / 2)
        within = [] if stretch.is_stop else telling[slice(*samples.searchsorted([settled, stretch.stop]))]
        concern = _concern(within, stretch.label, drive.recording.seconds / len(estimates))
        opinions.append(Opinion(_suggested(within), concern))
    return opinions


def _suggested(estimates: Sequence[Estimate]) -> str:
    """What most of the estimates say, if that can be a label."""
    counts = Counter(estimate.label for estimate in estimates if estimate.label != NO_DATA)
    return next((label for label, count in counts.items() if 2 * count > counts.total() and label != UNKNOWN), "")


def _concern(estimates: Sequence[Estimate], label: str, seconds_each: float) -> Concern | None:
    oddities = [_oddity(estimate, label) for estimate in estimates]
    for oddity in Oddity:
        odd = [estimate for estimate, its in zip(estimates, oddities, strict=True) if its is oddity]
        if odd and (len(odd) * seconds_each >= NOTABLE or 2 * len(odd) >= len(estimates)):
            detail = Counter(estimate.reason or estimate.label for estimate in odd).most_common(1)[0][0]
            return Concern(oddity, len(odd) * seconds_each, odd[0].stamp_index or 0, detail)
    return None


def _oddity(estimate: Estimate, label: str) -> Oddity | None:
    if estimate.reason:
        return {UNKNOWN: Oddity.STRANGE, NO_DATA: Oddity.UNREADABLE, STATIONARY: None}[estimate.label]
    if estimate.confidence < FIRM:
        return Oddity.DOUBTFUL
    return Oddity.CONTRADICTED if label and label != estimate.label else None
