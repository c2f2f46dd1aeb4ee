"""Samples in, estimates out: the one pipeline behind the node, the command line and evaluation."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .certainty.judge import Finding, Judge, Observation, Outlier
from .certainty.smoothing import DEFAULT_SMOOTHING
from .errors import InputError
from .features import CORE, describe
from .imu import CHANNELS, mean_acceleration, mounting_rotation
from .labels import NO_DATA, STATIONARY
from .model import BATCH, Model
from .motion import Motion, motion_states, roughness, without_jolt
from .numerics import batched
from .reasons import Fault, Reason
from .stream.windows import Stream, Window


class Reading(NamedTuple):
    stamp: float
    stamp_index: int
    restarted: bool
    finding: Finding
    roughness: float | None


def _findings_and_roughness(model: Model, windows: np.ndarray) -> list[tuple[Finding, float]]:
    findings = _findings(model, windows, [1.0] * len(windows))
    # A refused window gets a second look without its jolt, if it has one. It must then pass on what is left.
    # No jolt explains why a window fits better when it is turned.
    refused = [
        row for row, each in enumerate(findings) if isinstance(each, Outlier) and each.fault.reason is not Reason.TURNED
    ]
    calmed = {row: calm for row in refused if (calm := without_jolt(windows[row])) is not None}
    if calmed:
        repeated = np.array([np.resize(calm, windows.shape[1:]) for calm in calmed.values()])
        kept = [len(calm) / model.window for calm in calmed.values()]
        for row, second in zip(calmed, _findings(model, repeated, kept), strict=True):
            if isinstance(second, Observation):
                findings[row] = second
    return list(zip(findings, roughness(windows, model.rate).tolist(), strict=True))


def _findings(model: Model, windows: np.ndarray, kept: Sequence[float]) -> list[Finding]:
    """`kept` is the share of each window's samples that are distinct. The rest repeat them."""
    gate, gravities = model.certainty.gate, mean_acceleration(windows)
    motions = motion_states(windows, model.stillness).tolist()
    findings: list[Finding] = [
        Outlier(fault) if (fault := gate.wrong_gravity(gravity)) else Motion(motion)
        for gravity, motion in zip(gravities.tolist(), motions, strict=True)
    ]
    if moving := [row for row, finding in enumerate(findings) if finding is Motion.MOVING]:
        features = describe(windows[moving], model.blocks)
        table = model.views(features)
        observations = model.certainty.observe(model.voter(table), features, table, gravities[moving])
        distances = [seen.distance for seen in observations]
        refusals = gate.unfamiliar(features[CORE], distances, [kept[row] for row in moving])
        for row, refusal, seen in zip(moving, refusals, observations, strict=True):
            findings[row] = Outlier(refusal, seen.departures) if refusal else seen
    return findings


DEFAULT_HOP = 32
# The roll, pitch and yaw of an IMU that is mounted as in training.
AS_TRAINED = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Estimate:
    stamp: float
    """Seconds; the stamp of the window's last sample."""
    label: str
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    """By surface, in the model's order. Empty for a reserved label. The sum lacks the chance that none is underfoot."""
    reason: str = ""
    """Why the label is reserved. Empty for a surface."""
    cause: Reason | None = None
    """The same, for code to compare."""
    roughness: float | None = None
    """RMS acceleration along gravity between 1 and 30 Hz, in m/s². None without a usable window."""
    stamp_index: int | None = field(default=None, compare=False)
    """Which sample gave `stamp`, counted from 0 over everything that was pushed."""
    vote: np.ndarray | None = field(default=None, compare=False, repr=False)
    """(classes,): this window's own vote, before any smoothing. None unless the window passed the gate."""

    @property
    def is_in_motion(self) -> bool:
        return self.label not in (STATIONARY, NO_DATA) and self.cause is not Reason.BARELY_MOVING

    @classmethod
    def reserved(cls, stamp: float, fault: Fault, **details: Any) -> "Estimate":
        return cls(stamp, fault.reason.label, reason=str(fault), cause=fault.reason, **details)


class Classifier:
    def __init__(
        self,
        model: Model,
        hop: int = DEFAULT_HOP,
        smoothing: float = DEFAULT_SMOOTHING,
        mounting_rpy: Sequence[float] = AS_TRAINED,
    ) -> None:
        """`hop` is in samples at the model's rate, `smoothing` in seconds, `mounting_rpy` in degrees."""
        if not isinstance(model, Model):
            raise InputError(f"expected a Model, not a {type(model).__name__}: open a file with Model.load(path)")
        if not (isinstance(hop, int | np.integer) and 1 <= hop <= model.window):
            raise InputError(f"hop must be 1 to {model.window} samples, the model's window, not {hop}")
        if not 0 <= smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more seconds, not {smoothing}")
        self.model = model
        self.stream = Stream(model.rate, model.window, hop)
        self._rotation = mounting_rotation(mounting_rpy)
        self.hop_seconds = hop / model.rate
        self._new_judge = partial(Judge, model.certainty, smoothing, self.hop_seconds, model.window / model.rate)
        self._judge = self._new_judge()

    def push(self, stamps: ArrayLike, samples: ArrayLike) -> list[Estimate]:
        """Takes (n,) seconds and (n, 6) samples; returns the estimates that fell due."""
        return self.follow(reading for windows in self.cut(stamps, samples) for reading in self.read(windows))

    def cut(self, stamps: ArrayLike, samples: ArrayLike) -> Iterator[list[Window]]:
        """The first step of `push`: the windows that fall due, in batches."""
        stamps, samples = np.asarray(stamps, dtype=float), np.asarray(samples, dtype=float)
        if stamps.ndim != 1 or (samples.shape != (len(stamps), len(CHANNELS)) and stamps.size + samples.size):
            raise InputError(f"expected (n,) stamps and (n, 6) samples, not {stamps.shape} and {samples.shape}")
        return batched(self.stream.push(stamps, samples), BATCH)

    def read(self, windows: list[Window]) -> list[Reading]:
        """The second step, and nearly all of the work. It keeps no state, so batches can be read side by side."""
        usable = np.array([window.samples for window in windows if window.samples is not None])
        results = iter(_findings_and_roughness(self.model, usable @ self._rotation) if len(usable) else ())
        return [
            Reading(
                each.stamp, each.stamp_index, each.restarted, *((each.fault, None) if each.fault else next(results))
            )
            for each in windows
        ]

    def follow(self, readings: Iterable[Reading]) -> list[Estimate]:
        """The last step: each reading in the light of those before."""
        return list(map(self._estimate, readings))

    def _estimate(self, reading: Reading) -> Estimate:
        if reading.restarted:
            self._judge = self._new_judge()
        outcome = self._judge.weigh(reading.finding)
        vote = reading.finding.vote if isinstance(reading.finding, Observation) else None
        details: dict[str, Any] = {"roughness": reading.roughness, "stamp_index": reading.stamp_index, "vote": vote}
        if isinstance(outcome, Fault):
            return Estimate.reserved(reading.stamp, outcome, **details)
        label = self.model.classes[outcome.index(max(outcome))]
        if label == STATIONARY:
            return Estimate.reserved(reading.stamp, Reason.IDLING.fault(), **details)
        # An idling class comes last and is no surface.
        by_surface = dict(zip(self.model.labels, outcome, strict=False))
        return Estimate(reading.stamp, label, by_surface[label], by_surface, **details)
