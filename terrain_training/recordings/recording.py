"""One IMU recording in SI units, whatever it was read from."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from terrain_classifier import InputError
from terrain_classifier.imu import ACCELERATION
from terrain_classifier.stream.rate import FORWARD_JUMP, usual_rate

from ..options import ACCELERATION_UNITS, GYRO_UNITS
from .pose import NoPose, Pose, checked, remedy_for, starts_afresh
from .speed import NoSpeed

MAX_SAMPLES = 10_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
# Hz. No IMU is logged more slowly or faster, so times that say so are misread.
LEAST_RATE, MOST_RATE = 1.5, 9000.0


class NotImu(InputError):
    """A sound file that holds something else, such as wheel data. Training skips it."""


class LeftOut(NamedTuple):
    """A file, a recording or a part of one that is not used."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class Span(NamedTuple):
    """Samples `start` to `stop` carry this label, as it was written."""

    label: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Recording:
    path: Path
    """The file or bag that it was read from, also for a stretch of one."""
    stamps: np.ndarray
    """(n,) seconds."""
    samples: np.ndarray
    """(n, 6): gyro in rad/s, then acceleration in m/s²."""
    spans: list[Span] = field(default_factory=list)
    """Labels found inside the file."""
    name: str = ""
    label: str = ""
    ready_cut: int = 0
    """If not 0, the samples are separate windows of this length, end to end."""
    speeds: np.ndarray | None = None
    """(n,) float32 ground speed in m/s, never negative; NaN where it is unknown."""
    offset: int = 0
    """How many samples of `path` come before the first one here."""
    seconds_in: float = 0.0
    """Seconds from the first stamp of `path` to the first one here."""
    copies: frozenset[Path] = frozenset()
    """Files that were cut or left out because they repeat some of these samples."""
    logged_at: float | None = None
    """When a bag received the file's first sample, by the recorder's clock, which the stamps need not follow."""
    companions: tuple[Path, ...] = ()
    """Other tables that the speeds or the pose came from."""
    notes: tuple[str, ...] = ()
    """What the reader had to leave out or decide, for the user."""
    pose: Pose | None = None
    """Read only if `ReadOptions.with_pose` asks for it."""
    no_pose: str = ""
    """Why the pose that was asked for is missing."""
    logged_after: np.ndarray | None = None
    """(n,) float32 seconds after `logged_at` at which a bag received each sample."""
    shared: np.ndarray | None = None
    """(n,) where a second IMU published among these samples."""

    def part(self, start: int, stop: int, name: str, label: str) -> "Recording":
        return replace(
            self,
            stamps=self.stamps[start:stop],
            samples=self.samples[start:stop],
            offset=self.offset + start,
            seconds_in=self.seconds_in + self.seconds_to(start),
            spans=[],
            name=name,
            label=label,
            **self.beside_samples(slice(start, stop)),
        )

    @property
    def elapsed(self) -> np.ndarray:
        """(n,) seconds from the start, as a table of labels counts them."""
        return np.maximum.accumulate(self.stamps) - self.stamps[0]

    @property
    def why_untimed(self) -> str | None:
        """Why a table of labels cannot point into it."""
        if not self.rate:
            return "its stamps stand still, so no time can be found in it: fix the driver, or give --input-rate"
        if (np.diff(self.stamps) < -FORWARD_JUMP).any():
            return "its stamps jump back, so a time could mean two places in it: split it where they do"
        return None

    def seconds_to(self, sample: int) -> float:
        """From the first stamp. The sample after the last is one period later."""
        if sample < len(self.stamps):
            return float(self.stamps[sample] - self.stamps[0])
        return float(self.stamps[-1] - self.stamps[0]) + 1 / self.rate if self.rate else 0.0

    def noting(self, *notes: str) -> "Recording":
        return replace(self, notes=(*self.notes, *notes))

    def with_speeds(self, find: Callable[[], np.ndarray | None]) -> "Recording":
        """A lack of them is a note and never an error, because the IMU is enough to train on."""
        try:
            return replace(self, speeds=find())
        except NoSpeed as reason:
            return self.noting(f"its speed is unused, because {reason}")

    def with_pose(self, find: Callable[[], Pose]) -> "Recording":
        """With as much of that pose as can be believed, or with the reason why there is none."""
        try:
            pose = checked(find(), self.stamps)
        except NoPose as reason:
            return replace(self, no_pose=str(reason))
        return replace(self, pose=pose).noting(*pose.notes)

    def mean_speed(self, start: int, stop: int) -> float:
        """NaN if it is unknown."""
        return np.nan if self.speeds is None else float(self.speeds[start:stop].mean())

    def beside_samples(self, chosen: slice | np.ndarray) -> dict[str, Any]:
        """The optional fields that have a value for each sample, for these samples."""
        fields = {"speeds": self.speeds, "pose": self.pose, "logged_after": self.logged_after, "shared": self.shared}
        return {name: values[chosen] for name, values in fields.items() if values is not None}

    @property
    def why_not_placed(self) -> str | None:
        """Why its path cannot be laid over another recording's, with the remedy. None if it can."""
        if self.pose is None:
            return f"it has no pose, because {self.no_pose or 'none was asked for'}"
        if self.pose.lasts:
            return None
        frame = self.pose.frame
        afresh = "starts afresh" if starts_afresh(frame) else "may start afresh"
        remedy = self.pose.remedy or remedy_for(frame)
        return f"its pose is only in {frame or 'a nameless frame'}, which {afresh} with each run: {remedy}"

    @cached_property
    def rate(self) -> float:
        return usual_rate(self.stamps)

    @property
    def seconds(self) -> float:
        return len(self.stamps) / self.rate if self.rate else 0.0

    @cached_property
    def gravity(self) -> np.ndarray:
        """(3,) mean acceleration."""
        return mean_of_finite(self.samples[:, ACCELERATION])

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(np.ascontiguousarray(self.samples, dtype="<f8").data).hexdigest()[:16]


class Growing:
    """An array that is read piece by piece, and is never in memory twice."""

    def __init__(self, *row_shape: int) -> None:
        self._bytes, self._row_shape, self.count = bytearray(), row_shape, 0

    def extend(self, rows: ArrayLike) -> None:
        rows = np.ascontiguousarray(rows, dtype=float)
        self._bytes += rows.data
        self.count += len(rows)

    def finished(self) -> np.ndarray:
        return np.frombuffer(self._bytes, dtype=float).reshape(-1, *self._row_shape)


def mean_of_finite(rows: np.ndarray) -> np.ndarray:
    """The mean of the rows that hold numbers only; zeros if none does."""
    finite = np.all([np.isfinite(column) for column in rows.T], axis=0)
    return np.array([column.sum(where=finite) for column in rows.T]) / max(finite.sum(), 1)


def si_factors(gyro_unit: str | None, accel_unit: str | None) -> np.ndarray:
    """(6,) what samples in these units are multiplied by."""
    return np.repeat([GYRO_UNITS[gyro_unit or "rad/s"], ACCELERATION_UNITS[accel_unit or "m/s2"]], 3)


def refuse_too_long(count: int) -> None:
    if count > MAX_SAMPLES:
        raise InputError(f"it has over {MAX_SAMPLES:,} samples, the limit for one recording: split it")


def refuse_stand_in(file: Path) -> None:
    """For a file that has a recording's name, and nothing of it."""
    with file.open("rb") as stream:
        start = stream.read(64)
    if not start:
        raise InputError("it is empty: record it again, or remove it")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{file.name} is only a Git LFS pointer: fetch its content with `git lfs pull`")


def absence_notes(marked: np.ndarray, total: int) -> list[str]:
    """For the gyro's and the accelerometer's counts of samples that the driver marked as not measured."""
    return [
        f"{field}_covariance[0] is -1 in {count} of {total} samples, which marks them as not measured: "
        "have the driver set it to 0, which means unknown"
        for field, count in zip(("angular_velocity", "linear_acceleration"), marked, strict=True)
        if count
    ]


def is_unix_time(seconds: float) -> bool:
    """Whether it lies in the years 2001 to 2096."""
    return 1e9 < seconds < 4e9
