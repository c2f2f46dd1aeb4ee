"""Reads a bag into a Recording: chooses its topics, and decodes only those, a few thousand messages at a time."""

from array import array
from collections import defaultdict
from collections.abc import Collection
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.imu import ACCELERATION, CHANNELS, GYRO
from terrain_classifier.stream.rate import usual_rate

from ...messages import progress
from ...options import ReadOptions
from ..health import shared_samples, without_repeated_samples
from ..label_spans import spans_from_marks
from ..recording import MOST_RATE, Growing, NotImu, Recording, Span, absence_notes, refuse_too_long, si_factors
from ..speed import NoSpeed, at_samples
from . import decode
from .frames import ODOMETRY, USUAL_ODOMETRY, Frames, of_own_robot
from .storage import (
    METADATA,
    Message,
    Storage,
    Topic,
    absolute,
    counts_of,
    damaged,
    messages_of,
    of_type,
    opened,
    parts_of,
)

IMU, USUAL_IMU, USUAL_LABELS = "sensor_msgs/Imu", "/imu/data", "/terrain/truth"
_MESSAGES_AT_ONCE = 4096
# Enough to show which channels a topic fills.
_FIRST_MESSAGES = 20


def count(path: Path, options: ReadOptions) -> int:
    with opened(parts_of(path)[0]) as storages:
        return counts_of(storages)[_imu_topic(storages, options.topic)]


def read(path: Path, options: ReadOptions) -> list[Recording]:
    contents = _read_contents(path, options)
    received, own_stamps, samples = (each.finished() for each in (contents.received, contents.stamps, contents.samples))
    senders, notes = np.asarray(contents.senders), contents.notes + absence_notes(contents.marked_absent, len(samples))
    for start, stop in pairwise([*contents.part_starts, len(samples)]):
        _sort_by_first(received[start:stop], own_stamps[start:stop], senders[start:stop], *samples[start:stop].T)
    shared = shared_samples(own_stamps, samples, (received, senders))
    samples *= si_factors(options.gyro_unit, options.accel_unit)
    bag = path.parent if path.name == METADATA else path
    recording = Recording(
        bag,
        _usable_stamps(own_stamps, received, options, notes),
        samples,
        spans=_spans(contents.labels, received) if contents.labels else [],
        name=bag.name,
        logged_at=float(received[0]),
        logged_after=(received - received[0]).astype(np.float32),
        notes=tuple(notes),
        shared=shared,
    ).with_speeds(lambda: contents.speeds_at(received))
    if frames := contents.frames:
        recording = recording.with_pose(lambda: frames.pose(received, own_stamps, contents.imu_frame))
    return [without_repeated_samples(recording)]


class _Contents:
    """What has been read so far. Times are those at which the recorder received each message, in seconds."""

    def __init__(self, imu: Topic, available: Collection[Topic], options: ReadOptions, notes: list[str]) -> None:
        self.received, self.stamps, self.samples = Growing(), Growing(), Growing(len(CHANNELS))
        self.senders = array("I")
        """For each sample, a number that stands for its connection and its frame_id."""
        self.marked_absent, self.imu_frame, self.notes = np.zeros(2, dtype=int), "", notes
        self.labels: list[tuple[float, str]] = []
        self.part_starts: list[int] = []
        self.frames = Frames(available, imu, options) if options.with_pose else None
        self._sender_numbers: dict[tuple[int, bytes], int] = {}
        self._motion, self._largest_twist = Growing(4), 0.0
        """Time, speed, x and y."""
        self._imu, self._label, self._odometry, self._no_odometry = imu, None, None, None
        if not options.imu_only:
            own = of_own_robot(available, imu)
            self._label = _label_topic(available, options.label_topic)
            try:
                self._odometry = _odometry_topic(available if options.odom_topic else own, options.odom_topic)
            except NoSpeed as reason:
                self._no_odometry = reason
        wanted = [imu, self._label, self._odometry, *(self.frames.topics if self.frames else [])]
        self.topics = [each for each in dict.fromkeys(wanted) if each]

    def add(self, batch: list[Message]) -> None:
        by_topic = defaultdict(list)
        for message in batch:
            by_topic[message[0]].append(message)
        for topic in filter(by_topic.__contains__, self.topics):
            _, received, messages, connections = map(list, zip(*by_topic[topic], strict=True))
            times = np.array(received) / 1e9
            if topic == self._imu:
                self._add_samples(times, decode.imu(messages, topic.encoding), connections)
            if topic == self._label:
                self.labels += zip(times.tolist(), decode.strings(messages, topic.encoding), strict=True)
            if topic == self._odometry:
                self._add_odometry(times, messages, topic.encoding)
            if self.frames and topic in self.frames.topics:
                self.frames.add(topic, times, messages)

    def speeds_at(self, sample_times: np.ndarray) -> np.ndarray | None:
        if self._no_odometry:
            raise self._no_odometry
        motion = self._motion.finished()
        return (
            at_samples(sample_times, motion[:, 0], motion[:, 1], self._largest_twist, motion[:, 2:])
            if len(motion)
            else None
        )

    def _add_samples(self, times: np.ndarray, imus: decode.Imus, connections: list[int]) -> None:
        numbers, senders = self._sender_numbers, zip(connections, imus.frames.tolist(), strict=True)
        self.senders.extend([numbers.setdefault(sender, len(numbers)) for sender in senders])
        self.received.extend(times)
        self.stamps.extend(imus.stamps)
        self.samples.extend(imus.samples)
        self.marked_absent += imus.absent.sum(axis=0)
        self.imu_frame = decode.frame_name(imus.frames[0])

    def _add_odometry(self, times: np.ndarray, messages: list[bytes], encoding: str) -> None:
        try:
            values = decode.odometry(messages, encoding)
        except decode.Undecodable:  # Broken odometry leaves the speed unknown, and the IMU usable.
            values = np.full((len(times), 8), np.nan)
        self._largest_twist = np.fmax.reduce(np.abs(values[:, 2:]), axis=None, initial=self._largest_twist)
        self._motion.extend(np.column_stack([times, np.hypot(values[:, 2], values[:, 3]), values[:, :2]]))


def _read_contents(path: Path, options: ReadOptions) -> _Contents:
    parts, missing = parts_of(path)
    notes = [f"its part {name} is missing" for name in missing]
    with opened(parts) as storages:
        counts = counts_of(storages)
        if any(storage.cut_short for storage in storages):
            if not counts:
                raise InputError("it was cut short before its first whole message: record it again, or remove it")
            notes.append("it was cut short or damaged, and is read up to there")
        imu = _imu_topic(storages, options.topic)
        refuse_too_long(counts[imu])
        if not options.topic and (others := [name for name in of_type(counts, IMU) if name != imu.name]):
            notes.append(f"its IMU is taken from {imu.name}, not {' or '.join(others)}: --topic chooses another")
        if (publishers := max(storage.publishers[imu] for storage in storages)) > 1:
            notes.append(f"{imu.name} had {publishers} publishers: if one is a second IMU, give it a topic of its own")
        contents = _Contents(imu, counts, options, notes)
        with progress(f"reading {path.name}", sum(counts[each] for each in contents.topics)) as advance:
            for storage in storages:
                contents.part_starts.append(contents.samples.count)
                messages = storage.messages(contents.topics)
                while batch := list(islice(messages, _MESSAGES_AT_ONCE)):
                    contents.add(batch)
                    advance(len(batch))
    if contents.samples.count < counts[imu]:
        raise damaged(parts[0], f"only {contents.samples.count} of its {counts[imu]} Imu messages are there")
    return contents


def _imu_topic(storages: list[Storage], wanted: str | None) -> Topic:
    if not (counts := counts_of(storages)):
        raise NotImu("the bag holds no messages: record again while the driver is publishing")
    if not (imus := of_type(counts, IMU)):
        raise NotImu("the bag holds no sensor_msgs/Imu messages: record the IMU's topic")
    if not wanted and not _choose(imus, None, USUAL_IMU):
        imus = _without_halves(storages, imus)
    if chosen := _choose(imus, wanted, USUAL_IMU):
        return chosen
    problem = f"it has no Imu messages on {absolute(wanted)}" if wanted else "it has several Imu topics"
    raise InputError(f"{problem}: choose one of {', '.join(imus)} with --topic")


def _without_halves(storages: list[Storage], imus: dict[str, Topic]) -> dict[str, Topic]:
    """A depth camera publishes its gyro and its accelerometer on a topic each, and neither will do."""
    gyros, accelerometers = [], []
    for name, topic in imus.items():
        first = [message[2] for message in islice(messages_of(storages, topic), _FIRST_MESSAGES)]
        filled = np.nansum(np.abs(decode.imu(first, topic.encoding).samples), axis=0) > 0
        if not filled[GYRO].any():
            accelerometers.append(name)
        elif not filled[ACCELERATION].any():
            gyros.append(name)
    if not (gyros and accelerometers):
        return imus
    if whole := {name: topic for name, topic in imus.items() if name not in gyros + accelerometers}:
        return whole
    raise InputError(
        f"its gyro and acceleration are on separate topics, {gyros[0]} and {accelerometers[0]}: "
        "have the driver unite them, as a RealSense does with unite_imu_method:=2, and record that topic"
    )


def _label_topic(topics: Collection[Topic], wanted: str | None) -> Topic | None:
    """In any namespace."""
    ending = absolute(wanted or USUAL_LABELS)
    matching = {name: each for name, each in of_type(topics, "std_msgs/String").items() if name.endswith(ending)}
    if (chosen := _choose(matching, None, ending)) or not matching:
        return chosen
    raise InputError(f"it has several label topics: choose one of {', '.join(matching)} with --label-topic")


def _odometry_topic(topics: Collection[Topic], wanted: str | None) -> Topic | None:
    odometries = of_type(topics, ODOMETRY)
    in_a_namespace = [name for name in odometries if name.endswith(USUAL_ODOMETRY)]
    usual = in_a_namespace[0] if len(in_a_namespace) == 1 else USUAL_ODOMETRY
    if (chosen := _choose(odometries, wanted, usual)) or not (odometries or wanted):
        return chosen
    problem = f"it has no Odometry on {absolute(wanted)}" if wanted else "it has several Odometry topics"
    raise NoSpeed(f"{problem}: choose one of {', '.join(odometries)} with --odom-topic" if odometries else problem)


def _choose(by_name: dict[str, Topic], wanted: str | None, usual: str) -> Topic | None:
    if wanted:
        return by_name.get(absolute(wanted))
    return next(iter(by_name.values())) if len(by_name) == 1 else by_name.get(usual)


def _usable_stamps(stamps: np.ndarray, received: np.ndarray, options: ReadOptions, notes: list[str]) -> np.ndarray:
    if 0 < usual_rate(stamps) < MOST_RATE:
        return stamps
    if options.input_rate:
        return np.arange(len(stamps)) / options.input_rate
    if not 0 < usual_rate(received) < MOST_RATE:
        return stamps
    state = "give no rate" if stamps.any() else "are all zero"
    notes.append(f"its stamps {state}, so the bag's receive times are used; the node needs the driver fixed")
    return received


def _spans(labels: list[tuple[float, str]], received: np.ndarray) -> list[Span]:
    """A label has no stamp, so it holds from when the bag received it until the next."""
    times, texts = zip(*sorted(labels, key=lambda label: label[0]), strict=True)
    starts = np.maximum.accumulate(received).searchsorted(times).tolist()
    return spans_from_marks(list(zip(starts, texts, strict=True)), len(received))


def _sort_by_first(*columns: np.ndarray) -> None:
    """In place. A recorder writes messages as they come, but a tool that merges bags need not."""
    if (columns[0][1:] < columns[0][:-1]).any():
        order = np.argsort(columns[0], kind="stable")
        for column in columns:
            column[:] = column[order]
