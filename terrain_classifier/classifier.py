"""Samples in, estimates out: the one pipeline behind the node, the command line and evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .features import spectral_features
from .imu import Array, mounting_rotation
from .labels import NO_DATA, STATIONARY, UNKNOWN
from .model import Model
from .smoothing import DEFAULT_SMOOTHING, Smoother
from .stillness import Motion, motion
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
        self._resets_seen = 0
        self._quiet_for = 0.0

    def push(self, stamps: ArrayLike, samples: ArrayLike) -> list[Estimate]:
        """Takes (n,) seconds and (n, 6) samples; returns the estimates that fell due."""
        stamps, samples = np.asarray(stamps, dtype=float), np.asarray(samples, dtype=float)
        if stamps.ndim != 1 or (samples.shape != (len(stamps), 6) and stamps.size + samples.size):
            raise InputError(f"expected (n,) stamps and (n, 6) samples, not {stamps.shape} and {samples.shape}")
        return [self._estimate(window) for window in self.stream.push(stamps, samples)]

    def _estimate(self, window: Window) -> Estimate:
        stamp, samples, fault = window
        if self._resets_seen != self.stream.resets:
            self._resets_seen = self.stream.resets
            self._smoother.reset()
        quiet_for, self._quiet_for = self._quiet_for, 0.0
        if samples is None:
            return self._reserved(stamp, NO_DATA, fault)
        if self._rotation is not None:
            samples = samples @ self._rotation

        if cause := self.model.gate.wrong_gravity(samples):
            return self._reserved(stamp, UNKNOWN, cause)
        if state := motion(samples, self.model.stillness):
            self._quiet_for = HUM_PATIENCE if state is Motion.STILL else quiet_for + self._hop_seconds
            if self._quiet_for < HUM_PATIENCE:
                return self._reserved(stamp, UNKNOWN, "too little vibration to tell: stopping or barely moving")
            return self._reserved(stamp, STATIONARY, "the robot is not moving: drive to sense the surface")
        spectral = spectral_features(samples[None])
        if cause := self.model.gate.unfamiliar(spectral[0]):
            return self._reserved(stamp, UNKNOWN, cause)

        self._smoother.update(self.model.vote(samples[None], spectral)[0])
        return self._decide(stamp, self._smoother.calibrated(self._calibration))

    def _decide(self, stamp: float, probabilities: Array) -> Estimate:
        best = int(probabilities.argmax())
        label, labels = self.model.classes[best], self.model.labels
        if label == STATIONARY:
            return Estimate(stamp, label, reason="the robot moves as it does in place: drive to sense the surface")
        # An idling class comes last and is no surface: what it takes is missing from the sum.
        by_surface = dict(zip(labels, probabilities.tolist(), strict=False))
        return Estimate(stamp, label, by_surface[label], by_surface)

    def _reserved(self, stamp: float, label: str, reason: str) -> Estimate:
        self._smoother.wait()
        return Estimate(stamp, label, reason=reason)
