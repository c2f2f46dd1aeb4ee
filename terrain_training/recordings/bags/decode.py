"""Reads the few fields that we need from thousands of messages at once, in CDR or in ROS 1's encoding."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier import InputError
from terrain_classifier.imu import CHANNELS

from ..recording import Growing
from .storage import ODOMETRY, TRANSFORMS, Message

# By the first two bytes of a CDR message: its byte order, and the bytes to which it aligns a float64.
_CDR_KINDS = {b"\0\0": (">", 8), b"\0\1": ("<", 8), b"\0\6": (">", 4), b"\0\7": ("<", 4)}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# Bytes of a frame's name.
_LONGEST_NAME = 200


class Cursor:
    """A position in each of several messages of one topic. Reading a field moves them all past it."""

    def __init__(self, messages: list[Message]) -> None:
        topics, nanoseconds, payloads, self.connections = zip(*messages, strict=True)
        self.topic, self.received = topics[0], np.array(nanoseconds) / 1e9
        if payloads[0].startswith(_ZSTD_MAGIC):
            import zstandard

            unpacker = zstandard.ZstdDecompressor()
            payloads = tuple(unpacker.decompressobj().decompress(payload) for payload in payloads)
        lengths = np.fromiter(map(len, payloads), dtype=np.int64, count=len(payloads))
        self._bytes = np.frombuffer(b"".join([*payloads, bytes(_LONGEST_NAME)]), dtype=np.uint8)
        self._ends = np.cumsum(lengths)
        self._at = self._origins = self._ends - lengths
        self._is_ros1, self._order, self._alignment = self.topic.encoding == "ros1", "<", 1
        if not self._is_ros1:
            kinds = self.take("u1", 4)[:, :2]
            if self.topic.encoding != "cdr" or payloads[0][:2] not in _CDR_KINDS or (kinds != kinds[0]).any():
                raise InputError("its messages are in an encoding other than plain CDR: convert the bag")
            self._order, self._alignment = _CDR_KINDS[payloads[0][:2]]
            self._origins = self._at

    def take(self, kind: str, count: int) -> np.ndarray:
        """(messages, count) values."""
        dtype = np.dtype(self._order + kind)
        starts = self._at + (self._origins - self._at) % min(dtype.itemsize, self._alignment)
        self._move_to(starts + count * dtype.itemsize)
        return sliding_window_view(self._bytes, count * dtype.itemsize)[starts].view(dtype)

    def skip_string(self) -> tuple[np.ndarray, np.ndarray]:
        """Where its bytes start and end."""
        lengths = self.take("u4", 1)[:, 0]
        starts = self._at
        self._move_to(starts + lengths)
        return starts, self._at

    def strings(self) -> list[bytes]:
        """A string or an array of bytes from each message."""
        return [self._bytes[start:end].tobytes() for start, end in zip(*self.skip_string(), strict=True)]

    def names(self) -> np.ndarray:
        """Short strings, as an array of bytes."""
        starts, ends = self.skip_string()
        lengths = ends - starts
        width = min(max(1, lengths.max()), _LONGEST_NAME)
        letters = sliding_window_view(self._bytes, width)[starts] * (np.arange(width) < lengths[:, None])
        return letters.view(f"S{width}")[:, 0]

    def header(self) -> tuple[np.ndarray, np.ndarray]:
        """The stamps, in seconds, and the frames."""
        seconds, nanoseconds = self.take("u4", 3)[:, 1:].T if self._is_ros1 else self.take("i4", 2).T
        return seconds + nanoseconds / 1e9, self.names()

    def keep(self, chosen: np.ndarray) -> None:
        """Goes on in these messages only."""
        self._at, self._origins, self._ends = self._at[chosen], self._origins[chosen], self._ends[chosen]
        self.received = self.received[chosen]

    def _move_to(self, positions: np.ndarray) -> None:
        if (positions > self._ends).any():
            raise InputError("a message is shorter than its type demands, so the bag is damaged: record it again")
        self._at = positions


class Imus:
    """The Imu messages that have been added so far."""

    def __init__(self) -> None:
        self.received, self.stamps, self.samples = Growing(), Growing(), Growing(len(CHANNELS))
        self.senders = Growing()
        """For each sample, a number that stands for its connection and its frame_id."""
        self.marked_absent, self.frame = np.zeros(2, dtype=int), ""

    def add(self, messages: list[Message]) -> None:
        cursor = Cursor(messages)
        stamps, frames = cursor.header()
        cursor.take("f8", 4 + 9)  # The orientation and its covariance.
        vectors = cursor.take("f8", 2 * (3 + 9)).reshape(len(stamps), 2, -1)  # Likewise the gyro and the acceleration.
        absent = vectors[:, :, 3] == -1
        self.received.extend(cursor.received)
        self.stamps.extend(stamps)
        self.samples.extend(np.where(absent[:, :, None], np.nan, vectors[:, :, :3]).reshape(-1, 6))
        self.senders.extend(np.fromiter(map(hash, zip(cursor.connections, frames.tolist(), strict=True)), np.int64))
        self.marked_absent += absent.sum(axis=0)
        self.frame = _frame_name(frames[0])

    def sort_from(self, start: int) -> None:
        """By the time of receipt. A recorder writes messages as they come, but a tool that merges bags need not."""
        received, *others = (each.finished()[start:] for each in (self.received, self.stamps, self.senders))
        if (received[1:] < received[:-1]).any():
            order = np.argsort(received, kind="stable")
            for column in (received, *others, *self.samples.finished()[start:].T):
                column[:] = column[order]


def odometry(messages: list[Message]) -> np.ndarray:
    """(n, 9): the time of receipt, x and y, then linear and angular velocity."""
    cursor = Cursor(messages)
    cursor.header()
    cursor.skip_string()  # The child frame.
    pose_with_covariance = cursor.take("f8", 7 + 36)
    return np.column_stack([cursor.received, pose_with_covariance[:, :2], cursor.take("f8", 6)])


def poses(messages: list[Message]) -> Iterator[tuple[str, str, np.ndarray]]:
    """Parent and child frames, each pair with (n, 9) readings: time of receipt, stamp, position and quaternion.

    A TFMessage holds any number of poses, so the first of every message is read, then the second, and so on. An
    Odometry, a PoseStamped or a PoseWithCovarianceStamped holds one, whose child is named after the topic.
    """
    cursor = Cursor(messages)
    is_tf = cursor.topic.type in TRANSFORMS
    left = cursor.take("u4", 1)[:, 0].astype(np.int64) if is_tf else np.ones(len(messages), dtype=np.int64)
    while (more := left > 0).any():
        cursor.keep(more)
        left = left[more] - 1
        stamps, parents = cursor.header()
        children = cursor.names() if is_tf or cursor.topic.type == ODOMETRY else parents
        readings = np.column_stack([cursor.received, stamps, cursor.take("f8", 7)])
        sound = np.isfinite(readings[:, 2:5]).all(axis=1)
        for parent, child in dict.fromkeys(zip(parents[sound].tolist(), children[sound].tolist(), strict=True)):
            chosen = sound & (parents == parent) & (children == child)
            yield _frame_name(parent), _frame_name(child) if is_tf else cursor.topic.name, readings[chosen]


def texts(messages: list[Message]) -> Iterator[tuple[float, str]]:
    """Each String, after its time of receipt."""
    cursor = Cursor(messages)
    return zip(cursor.received.tolist(), map(text, cursor.strings()), strict=True)


def text(written: bytes) -> str:
    return written.rstrip(b"\0").decode(errors="replace")


def _frame_name(written: bytes) -> str:
    """ROS 1 allows a slash in front."""
    return text(written).lstrip("/")
