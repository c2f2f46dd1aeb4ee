"""What is published once a surface has lasted. Errors just after a change are delay, which is scored apart."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from terrain_classifier.imu import Array

from .driving import SETTLING_SECONDS, Driven, sureness


def is_settled(run: Driven) -> Array:
    """A mask of the estimates that come SETTLING_SECONDS or more after the last change of surface."""
    stamps = np.array([estimate.stamp for estimate in run.estimates])
    changes = np.array([-np.inf, *(leg.start for leg in run.legs[1:])])
    return stamps - changes[np.searchsorted(changes, stamps, side="right") - 1] >= SETTLING_SECONDS


def settled_scores(runs: Sequence[Driven]) -> dict[str, Any] | None:
    """`sureness` of the settled estimates, over all and on each true surface. None if there are none."""
    runs = [_only(run, is_settled(run)) for run in runs]
    surfaces = sorted({surface for run in runs for surface in run.truth.tolist()})
    if not surfaces:
        return None
    causes = Counter(estimate.reason for run in runs for estimate in run.estimates if estimate.reason)
    return {
        **sureness(runs),
        "commonest_reason": max(causes, key=causes.__getitem__, default=None),
        "surfaces": {surface: sureness([_only(run, run.truth == surface) for run in runs]) for surface in surfaces},
    }


def _only(run: Driven, mask: Array) -> Driven:
    return run._replace(estimates=list(compress(run.estimates, mask)), truth=run.truth[mask])
