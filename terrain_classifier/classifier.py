"""Samples in, estimates out: the one pipeline behind the node, the command line and evaluation."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .batches import batched, with_results
from .confidence import Judge
from .errors import InputError
from .features import CORE, describe
from .gate import Gate
from .imu import CHANNELS, Array, mean_acceleration, mounting_rotation
from .labels import STATIONARY
from .model import BATCH, Model, Observation
from .reasons import Fault, Reason
from .roughness import roughness
from .smoothing import DEFAULT_SMOOTHING, Evidence, Smoother
from .stillness import Motion, motion_states
from .stream import Stream, Window

DEFAULT_HOP = 32
# Hum differs little from a crawl, so it must last this many seconds to count as standing.
HUM_PATIENCE = 1.5

# What one window says by itself: that it cannot be used, that the robot is not moving, or what the model makes of it.
Reading = Fault | Motion | Observation
_MOTIONS = list(Motion)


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

    @classmethod
    def reserved(cls, stamp: float, fault: Fault, **details: Any) -> "Estimate":
        return cls(stamp, fault.reason.label, reason=str(fault), cause=fault.reason, **details)


class Classifier:
    def __init__(
        self,
        model: Model,
        hop: int = DEFAULT_HOP,
        smoothing: float = DEFAULT_SMOOTHING,
        mounting_rpy: Sequence[float] = (0.0, 0.0, 0.0),
    ) -> None:
        """`hop` is in samples at the model's rate, `smoothing` in seconds, `mounting_rpy` in degrees."""
        if not (isinstance(hop, int | np.integer) and 1 <= hop <= model.window):
            raise InputError(f"hop must be 1 to {model.window} samples, the model's window, not {hop}")
        if not 0 <= smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more seconds, not {smoothing}")
        rotation = mounting_rotation(mounting_rpy)
        self.model = model
        self.stream = Stream(model.rate, model.window, hop)
        self._rotation = rotation if any(mounting_rpy) else None
        self._hop_seconds = hop / model.rate
        self._gate = Gate(model)
        self._smoother = Smoother(len(model.classes), smoothing, self._hop_seconds, model.trust.seconds_per_vote)
        self._judge = Judge(model.trust, smoothing, self._hop_seconds)
        self._quiet_for = 0.0

    def push(self, stamps: ArrayLike, samples: ArrayLike) -> list[Estimate]:
        """Takes (n,) seconds and (n, 6) samples; returns the estimates that fell due."""
        stamps, samples = np.asarray(stamps, dtype=float), np.asarray(samples, dtype=float)
        if stamps.ndim != 1 or (samples.shape != (len(stamps), len(CHANNELS)) and stamps.size + samples.size):
            raise InputError(f"expected (n,) stamps and (n, 6) samples, not {stamps.shape} and {samples.shape}")
        estimates = []
        for windows, readings in with_results(self._read, batched(self.stream.push(stamps, samples), BATCH)):
            for window, (reading, shaking) in zip(windows, readings, strict=True):
                if window.restarted:
                    self._smoother.reset()
                    self._judge.reset()
                estimates.append(self._estimate(window, self._follow(reading), shaking))
        return estimates

    def _read(self, windows: list[Window]) -> list[tuple[Reading, float | None]]:
        """Each window's reading and roughness. Nothing here depends on an earlier window, so it is done in batches."""
        usable = np.array([window.samples for window in windows if window.samples is not None])
        readings = iter(self._read_usable(usable) if len(usable) else ())
        return [(window.fault, None) if window.fault else next(readings) for window in windows]

    def _read_usable(self, windows: Array) -> Iterable[tuple[Reading, float]]:
        if self._rotation is not None:
            windows = windows @ self._rotation
        gravities, motions = mean_acceleration(windows), motion_states(windows, self.model.stillness).tolist()
        readings: list[Reading] = [
            fault or _MOTIONS[motion]
            for fault, motion in zip(self._gate.wrong_gravity(gravities), motions, strict=True)
        ]
        if moving := [row for row, reading in enumerate(readings) if reading is Motion.MOVING]:
            features = describe(windows[moving], self.model.blocks)
            refusals = self._gate.unfamiliar(features[CORE])
            observations = self.model.observe(features, gravities[moving])
            for row, refusal, observation in zip(moving, refusals, observations, strict=True):
                readings[row] = self._judge.explained(refusal, observation.departures) if refusal else observation
        return zip(readings, roughness(windows, self.model.rate).tolist(), strict=True)

    def _follow(self, reading: Reading) -> list[float] | Fault:
        """Each class's probability in the light of the windows before, or why there is none."""
        quiet_for, self._quiet_for = self._quiet_for, 0.0
        if isinstance(reading, Observation):
            return self._judge(self._smoother.update(reading))
        self._smoother.wait()
        if isinstance(reading, Fault):
            return reading
        self._quiet_for = HUM_PATIENCE if reading is Motion.STILL else quiet_for + self._hop_seconds
        return (Reason.BARELY_MOVING if self._quiet_for < HUM_PATIENCE else Reason.NOT_MOVING).fault()

    def _estimate(self, window: Window, outcome: list[float] | Fault, shaking: float | None) -> Estimate:
        details: dict[str, Any] = {"roughness": shaking, "stamp_index": window.stamp_index}
        if isinstance(outcome, Fault):
            return Estimate.reserved(window.stamp, outcome, **details)
        label = self.model.classes[outcome.index(max(outcome))]
        if label == STATIONARY:
            return Estimate.reserved(window.stamp, Reason.IDLING.fault(), **details)
        # An idling class comes last and is no surface.
        by_surface = dict(zip(self.model.labels, outcome, strict=False))
        return Estimate(window.stamp, label, by_surface[label], by_surface, **details)


def evidence_along(
    observations: Sequence[Observation], smoothing: float, hop_seconds: float, seconds_per_vote: float
) -> list[Evidence]:
    """What a `Classifier` weighs at each window of one drive. Training calibrates the confidence on it."""
    smoother = Smoother(len(observations[0].vote), smoothing, hop_seconds, seconds_per_vote)
    return [smoother.update(observation) for observation in observations]
