"""Reads the few fields that we need from thousands of messages at once, in CDR or in ROS 1's encoding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from terrain_classifier import InputError

# By the first two bytes of a CDR message: its byte order, and the bytes to which it aligns a float64.
_CDR_KINDS = {b"\0\0": (">", 8), b"\0\1": ("<", 8), b"\0\6": (">", 4), b"\0\7": ("<", 4)}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# Bytes, of a message that is compressed by itself without its size, and of a frame's name.
_LARGEST_MESSAGE, _LONGEST_NAME = 1_048_576, 200


class Undecodable(InputError):
    pass


class Imus(NamedTuple):
    stamps: np.ndarray
    frames: np.ndarray
    """Bytes."""
    samples: np.ndarray
    absent: np.ndarray
    """(n, 2) whether the gyro and the accelerometer are marked absent."""


class Poses(NamedTuple):
    """At most one pose from each message."""

    rows: np.ndarray
    """Which messages they are from."""
    stamps: np.ndarray
    parents: np.ndarray
    children: np.ndarray
    poses: np.ndarray
    """(n, 7) position and quaternion."""


class RawImage(NamedTuple):
    height: int
    width: int
    encoding: str
    is_bigendian: bool
    step: int
    """Bytes in a row."""
    data: bytes


class _Cursor:
    """A position in each of several messages of one type."""

    def __init__(self, messages: list[bytes], encoding: str) -> None:
        if messages[0].startswith(_ZSTD_MAGIC):
            import zstandard

            unpack = zstandard.ZstdDecompressor().decompress
            messages = [unpack(message, max_output_size=_LARGEST_MESSAGE) for message in messages]
        lengths = np.fromiter(map(len, messages), dtype=np.int64, count=len(messages))
        self._bytes = np.frombuffer(b"".join([*messages, bytes(_LONGEST_NAME)]), dtype=np.uint8)
        self._ends = np.cumsum(lengths)
        self._at = self._origins = self._ends - lengths
        self.is_ros1, self._order, self._alignment = encoding == "ros1", "<", 1
        if not self.is_ros1:
            kinds = self.take("u1", 4)[:, :2]
            if encoding != "cdr" or messages[0][:2] not in _CDR_KINDS or (kinds != kinds[0]).any():
                raise Undecodable("its messages are in an encoding other than plain CDR: convert the bag")
            self._order, self._alignment = _CDR_KINDS[messages[0][:2]]
            self._origins = self._at

    def take(self, kind: str, count: int) -> np.ndarray:
        """(messages, count) values."""
        dtype = np.dtype(self._order + kind)
        starts = self._at + (self._origins - self._at) % min(dtype.itemsize, self._alignment)
        self._move_to(starts + count * dtype.itemsize)
        return self._windows(count * dtype.itemsize)[starts].view(dtype)

    def skip_string(self) -> tuple[np.ndarray, np.ndarray]:
        """Where its bytes start and end."""
        lengths = self.take("u4", 1)[:, 0]
        starts = self._at
        self._move_to(starts + lengths)
        return starts, self._at

    def strings(self) -> list[str]:
        bounds = zip(*self.skip_string(), strict=True)
        return [self._bytes[start:end].tobytes().rstrip(b"\0").decode(errors="replace") for start, end in bounds]

    def names(self) -> np.ndarray:
        """Short strings, as an array of bytes."""
        starts, ends = self.skip_string()
        lengths = ends - starts
        width = min(max(1, lengths.max()), _LONGEST_NAME)
        letters = self._windows(width)[starts] * (np.arange(width) < lengths[:, None])
        return letters.view(f"S{width}")[:, 0]

    def blob(self) -> bytes:
        """The first message's array of bytes."""
        starts, ends = self.skip_string()
        return self._bytes[starts[0] : ends[0]].tobytes()

    def header(self) -> tuple[np.ndarray, np.ndarray]:
        """The stamps, in seconds, and the frames."""
        seconds, nanoseconds = self.take("u4", 3)[:, 1:].T if self.is_ros1 else self.take("i4", 2).T
        return seconds + nanoseconds / 1e9, self.names()

    def keep(self, chosen: np.ndarray) -> None:
        """Goes on in these messages only."""
        self._at, self._origins, self._ends = self._at[chosen], self._origins[chosen], self._ends[chosen]

    def _windows(self, width: int) -> np.ndarray:
        return np.ndarray((len(self._bytes) - width + 1, width), np.uint8, self._bytes, strides=(1, 1))

    def _move_to(self, positions: np.ndarray) -> None:
        if (positions > self._ends).any():
            raise Undecodable("a message is shorter than its type demands, so the bag is damaged: record it again")
        self._at = positions


def imu(messages: list[bytes], encoding: str) -> Imus:
    cursor = _Cursor(messages, encoding)
    stamps, frames = cursor.header()
    cursor.take("f8", 4 + 9)  # The orientation and its covariance.
    vectors = cursor.take("f8", 2 * (3 + 9)).reshape(len(stamps), 2, -1)  # Likewise the gyro and the acceleration.
    absent = vectors[:, :, 3] == -1
    return Imus(stamps, frames, np.where(absent[:, :, None], np.nan, vectors[:, :, :3]).reshape(-1, 6), absent)


def odometry(messages: list[bytes], encoding: str) -> np.ndarray:
    """(n, 8): x and y, then linear and angular velocity."""
    cursor = _Cursor(messages, encoding)
    cursor.header()
    cursor.skip_string()
    pose_with_covariance = cursor.take("f8", 7 + 36)
    return np.hstack([pose_with_covariance[:, :2], cursor.take("f8", 6)])


def poses(messages: list[bytes], encoding: str, is_odometry: bool) -> Poses:
    """From an Odometry, a PoseStamped or a PoseWithCovarianceStamped. The children are nameless."""
    cursor = _Cursor(messages, encoding)
    stamps, frames = cursor.header()
    if is_odometry:
        cursor.skip_string()
    return Poses(np.arange(len(stamps)), stamps, frames, np.zeros(len(stamps), "S1"), cursor.take("f8", 7))


def transforms(messages: list[bytes], encoding: str) -> Iterator[Poses]:
    """The first transform of every TFMessage, then the second of those that have one, and so on."""
    cursor = _Cursor(messages, encoding)
    left, rows = cursor.take("u4", 1)[:, 0].astype(np.int64), np.arange(len(messages))
    while (more := left > 0).any():
        cursor.keep(more)
        left, rows = left[more] - 1, rows[more]
        yield Poses(rows, *cursor.header(), cursor.names(), cursor.take("f8", 7))


def pairs(parents: np.ndarray, children: np.ndarray) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each distinct pair of frames, with a mask of its rows."""
    for parent, child in dict.fromkeys(zip(parents.tolist(), children.tolist(), strict=True)):
        yield frame_name(parent), frame_name(child), (parents == parent) & (children == child)


def frame_name(written: bytes) -> str:
    """ROS 1 allows a slash in front."""
    return written.decode(errors="replace").lstrip("/")


def compressed_image(message: bytes, encoding: str) -> bytes:
    cursor = _Cursor([message], encoding)
    cursor.header()
    cursor.skip_string()
    return cursor.blob()


def image(message: bytes, encoding: str) -> RawImage:
    cursor = _Cursor([message], encoding)
    cursor.header()
    (height, width), (pixel_encoding,) = cursor.take("u4", 2)[0].tolist(), cursor.strings()
    is_bigendian, step = cursor.take("u1", 1).item(), cursor.take("u4", 1).item()
    return RawImage(height, width, pixel_encoding, is_bigendian, step, cursor.blob())


def strings(messages: list[bytes], encoding: str) -> list[str]:
    return _Cursor(messages, encoding).strings()
