"""Samples in, estimates out: the one pipeline behind the node, the command line and evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .features import spectral_features
from .imu import CHANNELS, Array, mounting_rotation
from .labels import STATIONARY
from .model import Model
from .reasons import Fault, Reason
from .roughness import roughness
from .smoothing import DEFAULT_SMOOTHING, Smoother
from .stillness import Motion, motion_states
from .stream import Stream, Window

DEFAULT_HOP = 32
# Hum differs little from a crawl, so it must last this many seconds to count as standing.
HUM_PATIENCE = 1.5


@dataclass(frozen=True)
class Estimate:
    stamp: float
    """Seconds; the stamp of the window's last sample."""
    label: str
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    """By surface, in the model's order. Empty for a reserved label."""
    reason: str = ""
    """Why the label is reserved. Empty for a surface."""
    cause: Reason | None = None
    """The same, for code to compare."""
    roughness: float | None = None
    """RMS acceleration along gravity between 1 and 30 Hz, in m/s². None without a usable window."""
    stamp_index: int | None = field(default=None, compare=False)
    """Which sample gave `stamp`, counted from 0 over everything that was pushed."""

    @classmethod
    def reserved(cls, stamp: float, fault: Fault) -> "Estimate":
        return cls(stamp, fault.reason.label, reason=str(fault), cause=fault.reason)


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
        self._smoother = Smoother(len(model.classes), smoothing, self._hop_seconds, model.window / model.rate)
        self._calibration = model.calibration(smoothing)
        self._quiet_for = 0.0

    def push(self, stamps: ArrayLike, samples: ArrayLike) -> list[Estimate]:
        """Takes (n,) seconds and (n, 6) samples; returns the estimates that fell due."""
        stamps, samples = np.asarray(stamps, dtype=float), np.asarray(samples, dtype=float)
        if stamps.ndim != 1 or (samples.shape != (len(stamps), len(CHANNELS)) and stamps.size + samples.size):
            raise InputError(f"expected (n,) stamps and (n, 6) samples, not {stamps.shape} and {samples.shape}")
        return [self._estimate(window) for window in self.stream.push(stamps, samples)]

    def _estimate(self, window: Window) -> Estimate:
        if window.restarted:
            self._smoother.reset()
        if window.samples is None:
            assert window.fault
            self._quiet_for = 0.0
            return replace(self._reserved(window.stamp, window.fault), stamp_index=window.stamp_index)
        samples = window.samples if self._rotation is None else window.samples @ self._rotation
        shaking = float(roughness(samples[None], self.model.rate)[0])
        return replace(self._judge(window.stamp, samples), roughness=shaking, stamp_index=window.stamp_index)

    def _judge(self, stamp: float, samples: Array) -> Estimate:
        quiet_for, self._quiet_for = self._quiet_for, 0.0
        if fault := self.model.gate.wrong_gravity(samples):
            return self._reserved(stamp, fault)
        state = motion_states(samples[None], self.model.stillness)[0]
        if state != Motion.MOVING:
            self._quiet_for = HUM_PATIENCE if state == Motion.STILL else quiet_for + self._hop_seconds
            reason = Reason.BARELY_MOVING if self._quiet_for < HUM_PATIENCE else Reason.NOT_MOVING
            return self._reserved(stamp, reason.fault())
        spectral = spectral_features(samples[None])
        if fault := self.model.gate.unfamiliar(spectral[0]):
            return self._reserved(stamp, fault)

        self._smoother.update(self.model.vote(samples[None], spectral)[0])
        return self._decide(stamp, self._smoother.calibrated(self._calibration))

    def _decide(self, stamp: float, probabilities: Array) -> Estimate:
        best = int(probabilities.argmax())
        label, labels = self.model.classes[best], self.model.labels
        if label == STATIONARY:
            return Estimate.reserved(stamp, Reason.IDLING.fault())
        # An idling class comes last and is no surface: what it takes is missing from the sum.
        by_surface = dict(zip(labels, probabilities.tolist(), strict=False))
        return Estimate(stamp, label, by_surface[label], by_surface)

    def _reserved(self, stamp: float, fault: Fault) -> Estimate:
        self._smoother.wait()
        return Estimate.reserved(stamp, fault)
