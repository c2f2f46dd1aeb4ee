"""Reads the few fields that we need from thousands of messages at once, in CDR or in ROS 1's encoding."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

from .storage import ZSTD_MAGIC

# The second byte of a CDR message: its byte order, and the bytes to which it aligns a float64.
_CDR_KINDS = {0: (">", 8), 1: ("<", 8), 6: (">", 4), 7: ("<", 4)}
_CDR_HEADER = 4
# Among the float64 that follow an Imu's header. A covariance follows each vector.
_IMU_FLOATS, _GYRO, _ACCELERATION = 37, 13, 25
# Among those of an Odometry: a pose and its covariance come first.
_TWIST = 43
_LARGEST_MESSAGE = 1 << 20


class _Cursor:
    """A position in each of several messages of one type."""

    def __init__(self, messages: list[bytes], encoding: str) -> None:
        if messages[0].startswith(ZSTD_MAGIC):
            import zstandard

            unpack = zstandard.ZstdDecompressor().decompress
            messages = [unpack(message, max_output_size=_LARGEST_MESSAGE) for message in messages]
        lengths = np.fromiter(map(len, messages), dtype=np.int64, count=len(messages))
        self._bytes = np.frombuffer(b"".join(messages), dtype=np.uint8)
        self._ends = np.cumsum(lengths)
        self._at = self._origins = self._ends - lengths
        self.is_ros1, self._order, self._alignment = encoding == "ros1", "<", 1
        if not self.is_ros1:
            kinds = self.take("u1", _CDR_HEADER)[:, :2]
            if encoding != "cdr" or kinds[0, 0] or kinds[0, 1] not in _CDR_KINDS or (kinds != kinds[0]).any():
                raise InputError("its messages are in an encoding other than plain CDR: convert the bag")
            self._order, self._alignment = _CDR_KINDS[kinds[0, 1]]
            self._origins = self._at

    def take(self, kind: str, count: int) -> Array:
        """(messages, count) values."""
        dtype = np.dtype(self._order + kind)
        starts = self._at + (self._origins - self._at) % min(dtype.itemsize, self._alignment)
        self._move_to(starts + count * dtype.itemsize)
        return sliding_window_view(self._bytes, count * dtype.itemsize)[starts].view(dtype)

    def skip_string(self) -> tuple[Array, Array]:
        """Where its bytes start and end."""
        lengths = self.take("u4", 1)[:, 0]
        starts = self._at
        self._move_to(starts + lengths)
        return starts, self._at

    def strings(self) -> list[str]:
        bounds = zip(*self.skip_string(), strict=True)
        return [self._bytes[start:end].tobytes().rstrip(b"\0").decode(errors="replace") for start, end in bounds]

    def header(self) -> Array:
        """The stamps, in seconds."""
        seconds, nanoseconds = self.take("u4", 3)[:, 1:].T if self.is_ros1 else self.take("i4", 2).T
        self.skip_string()
        return seconds + nanoseconds / 1e9

    def _move_to(self, positions: Array) -> None:
        if (positions > self._ends).any():
            raise InputError("a message is shorter than its type demands, so the bag is damaged: record it again")
        self._at = positions


def imu(messages: list[bytes], encoding: str) -> tuple[Array, Array, Array]:
    """(n,) stamps, (n, 6) samples, and (n, 2) whether the gyro and the accelerometer are marked absent."""
    cursor = _Cursor(messages, encoding)
    stamps, floats = cursor.header(), cursor.take("f8", _IMU_FLOATS)
    samples = np.hstack([floats[:, _GYRO : _GYRO + 3], floats[:, _ACCELERATION : _ACCELERATION + 3]])
    absent = floats[:, [_GYRO + 3, _ACCELERATION + 3]] == -1
    samples[np.repeat(absent, 3, axis=1)] = np.nan
    return stamps, samples, absent


def twists(messages: list[bytes], encoding: str) -> Array:
    """(n, 6) linear and angular velocity, from nav_msgs/Odometry."""
    cursor = _Cursor(messages, encoding)
    cursor.header()
    cursor.skip_string()
    return cursor.take("f8", _TWIST + 6)[:, _TWIST:]


def strings(messages: list[bytes], encoding: str) -> list[str]:
    return _Cursor(messages, encoding).strings()
