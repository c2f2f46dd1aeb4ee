"""What has been read of a bag so far. Times are those at which the recorder received each message, in seconds."""

from array import array
from collections.abc import Collection

import numpy as np

from terrain_classifier.imu import CHANNELS, Array

from ..recording import Growing, ReadOptions
from ..speed import NoSpeed, alive, at_samples
from . import decode, topics
from .frames import Frames
from .storage import Topic


class Contents:
    def __init__(self, imu: Topic, available: Collection[Topic], options: ReadOptions, notes: list[str]) -> None:
        self.times, self.stamps, self.samples = Growing(), Growing(), Growing(len(CHANNELS))
        self.marked_absent, self.imu_frame = np.zeros(2, dtype=int), ""
        self.labels: list[tuple[float, str]] = []
        self.part_starts: list[int] = []
        self.notes = notes
        self.frames = Frames(available, options) if options.with_pose else None
        self._senders, self._sender_numbers = array("I"), dict[tuple[int, bytes], int]()
        self._motion, self._largest_twist = Growing(4), 0.0
        """Time, speed, x and y."""
        self._imu, self._label, self._odometry = imu, None, None
        if not options.imu_only:
            self._label = topics.label_topic(available, options.label_topic)
            try:
                self._odometry = topics.odometry_topic(available, options.odom_topic)
            except NoSpeed as reason:
                notes.append(reason.note)
        wanted = [imu, self._label, self._odometry, *(self.frames.topics if self.frames else [])]
        self.topics = [each for each in dict.fromkeys(wanted) if each]

    def add(self, topic: Topic, received: list[int], messages: list[bytes], connections: list[int]) -> None:
        times = np.array(received) / 1e9
        if topic == self._imu:
            self._add_samples(times, decode.imu(messages, topic.encoding), connections)
        if topic == self._label:
            self.labels += zip(times.tolist(), decode.strings(messages, topic.encoding), strict=True)
        if topic == self._odometry:
            try:
                values = decode.odometry(messages, topic.encoding)
            except decode.Undecodable:  # Broken odometry leaves the speed unknown, and the IMU usable.
                values = np.full((len(times), 8), np.nan)
            self._largest_twist = np.fmax.reduce(np.abs(values[:, 2:]), axis=None, initial=self._largest_twist)
            self._motion.extend(np.column_stack([times, np.hypot(values[:, 2], values[:, 3]), values[:, :2]]))
        if self.frames and topic in self.frames.topics:
            self.frames.add(topic, times, messages)

    def senders(self) -> Array:
        """For each sample, a number that stands for its connection and its frame_id."""
        return np.frombuffer(self._senders, dtype=np.uint32)

    def speeds_at(self, sample_times: Array) -> Array | None:
        if not self._motion.count:
            return None
        motion = self._motion.finished()
        times, speeds, xy = motion[:, 0], motion[:, 1], motion[:, 2:]
        try:
            return at_samples(sample_times, times, alive(times, speeds, self._largest_twist, xy))
        except NoSpeed as reason:
            self.notes.append(reason.note)
            return None

    def _add_samples(self, times: Array, imus: decode.Imus, connections: list[int]) -> None:
        self.times.extend(times)
        self.stamps.extend(imus.stamps)
        self.samples.extend(imus.samples)
        self.marked_absent += imus.absent.sum(axis=0)
        self.imu_frame = decode.frame_name(imus.frames[0])
        numbers = self._sender_numbers
        is_one = connections.count(connections[0]) == len(times) and (imus.frames == imus.frames[0]).all()
        senders = zip(connections, imus.frames[: 1 if is_one else None].tolist(), strict=False)
        numbered = array("I", (numbers.setdefault(sender, len(numbers)) for sender in senders))
        self._senders += numbered * len(times) if is_one else numbered
