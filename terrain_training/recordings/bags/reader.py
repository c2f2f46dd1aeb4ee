"""Reads a bag into a Recording: chooses its topics, and decodes only those, a few thousand messages at a time."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from terrain_classifier import InputError
from terrain_classifier.imu import ACCELERATION, GYRO
from terrain_classifier.numerics import batched
from terrain_classifier.stream.rate import usual_rate

from ...messages import progress
from ...options import ReadOptions
from ..health import shared_samples, without_repeated_samples
from ..label_spans import spans_from_marks
from ..recording import MOST_RATE, Growing, NotImu, Recording, Span, absence_notes, refuse_too_long, si_factors
from ..speed import NoSpeed, at_samples
from . import decode
from .frames import Frames
from .storage import (
    METADATA,
    ODOMETRY,
    USUAL_ODOMETRY,
    Message,
    Storage,
    Topic,
    absolute,
    counts_of,
    damaged,
    messages_of,
    of_own_robot,
    of_type,
    opened,
    parts_of,
)

IMU, USUAL_IMU, USUAL_LABELS = "sensor_msgs/Imu", "/imu/data", "/terrain/truth"
_MESSAGES_AT_ONCE = 4096

Subscription = tuple[Topic, Callable[[list[Message]], None]]


def count(path: Path, options: ReadOptions) -> int:
    with opened(parts_of(path)[0]) as storages:
        return counts_of(storages)[_imu_topic(storages, options.topic)]


def read(path: Path, options: ReadOptions) -> list[Recording]:
    parts, missing = parts_of(path)
    imus, labels = decode.Imus(), list[tuple[float, str]]()
    with opened(parts) as storages:
        imu, counts = _imu_topic(storages, options.topic), counts_of(storages)
        refuse_too_long(counts[imu])
        odometry = None if options.imu_only else _Odometry(counts, imu, options.odom_topic)
        frames = Frames(counts, imu, options) if options.with_pose else None
        subscriptions: list[Subscription] = [(imu, imus.add)]
        if not options.imu_only and (label_topic := _label_topic(counts, options.label_topic)):
            subscriptions.append((label_topic, lambda messages: labels.extend(decode.texts(messages))))
        subscriptions += [(topic, each.add) for each in (odometry, frames) if each for topic in each.topics]
        with progress(f"reading {path.name}", sum(counts[topic] for topic in dict(subscriptions))) as advance:
            for storage in storages:
                start = imus.samples.count
                _deliver(storage, subscriptions, advance)
                imus.sort_from(start)
    if imus.samples.count < counts[imu]:
        raise damaged(parts[0], f"only {imus.samples.count} of its {counts[imu]} Imu messages are there")

    notes = [*(f"its part {name} is missing" for name in missing), *_remarks(storages, imu, options)]
    recording = _recording(path.parent if path.name == METADATA else path, imus, labels, notes, options)
    if odometry:
        recording = recording.with_speeds(lambda: odometry.speeds_at(imus.received.finished()))
    if frames:
        recording = recording.with_pose(lambda: frames.pose(imus))
    return [without_repeated_samples(recording)]


def _deliver(storage: Storage, subscriptions: list[Subscription], advance: Callable[[float], object]) -> None:
    """One pass serves all topics, since they share compressed chunks."""
    for batch in batched(storage.messages(dict(subscriptions)), _MESSAGES_AT_ONCE):
        for topic, callback in subscriptions:
            if messages := [each for each in batch if each[0] == topic]:
                callback(messages)
        advance(len(batch))


def _remarks(storages: list[Storage], imu: Topic, options: ReadOptions) -> Iterator[str]:
    if any(storage.cut_short for storage in storages):
        yield "it was cut short or damaged, and is read up to there"
    if not options.topic and (others := [name for name in of_type(counts_of(storages), IMU) if name != imu.name]):
        yield f"its IMU is taken from {imu.name}, not {' or '.join(others)}: --topic chooses another"
    if (publishers := max(storage.publishers[imu] for storage in storages)) > 1:
        yield f"{imu.name} had {publishers} publishers: if one is a second IMU, give it a topic of its own"


def _recording(
    bag: Path, imus: decode.Imus, labels: list[tuple[float, str]], notes: list[str], options: ReadOptions
) -> Recording:
    received, own_stamps, samples = (each.finished() for each in (imus.received, imus.stamps, imus.samples))
    notes = notes + absence_notes(imus.marked_absent, len(samples))
    shared = shared_samples(own_stamps, samples, (received, imus.senders.finished()))
    samples *= si_factors(options.gyro_unit, options.accel_unit)
    return Recording(
        bag,
        _usable_stamps(own_stamps, received, options, notes),
        samples,
        spans=_spans(labels, received) if labels else [],
        name=bag.name,
        logged_at=float(received[0]),
        logged_after=(received - received[0]).astype(np.float32),
        notes=tuple(notes),
        shared=shared,
    )


class _Odometry:
    """Gathers the speed of the robot that carries the IMU. Nothing that is wrong with it stops the reading."""

    def __init__(self, available: Collection[Topic], imu: Topic, wanted: str | None) -> None:
        offered = of_type(available if wanted else of_own_robot(available, imu), ODOMETRY)
        in_a_namespace = [name for name in offered if name.endswith(USUAL_ODOMETRY)]
        usual = in_a_namespace[0] if len(in_a_namespace) == 1 else USUAL_ODOMETRY
        self._readings, self._problem = Growing(9), ""
        try:
            self.topics = [_choose(offered, wanted, usual, "Odometry", "--odom-topic")] if offered or wanted else []
        except InputError as error:
            self.topics, self._problem = [], str(error)

    def add(self, messages: list[Message]) -> None:
        with suppress(InputError):
            self._readings.extend(decode.odometry(messages))

    def speeds_at(self, sample_times: np.ndarray) -> np.ndarray | None:
        if self._problem:
            raise NoSpeed(self._problem)
        if not self.topics:
            return None
        readings = self._readings.finished()
        times, xy, twists = readings[:, 0], readings[:, 1:3], readings[:, 3:]
        largest = np.fmax.reduce(np.abs(twists), axis=None, initial=0)
        return at_samples(sample_times, times, np.hypot(twists[:, 0], twists[:, 1]), largest, xy)


def _imu_topic(storages: list[Storage], wanted: str | None) -> Topic:
    if not (counts := counts_of(storages)):
        if any(storage.cut_short for storage in storages):
            raise InputError("it was cut short before its first whole message: record it again, or remove it")
        raise NotImu("the bag holds no messages: record again while the driver is publishing")
    if not (imus := of_type(counts, IMU)):
        raise NotImu("the bag holds no sensor_msgs/Imu messages: record the IMU's topic")
    if not wanted and len(imus) > 1 and USUAL_IMU not in imus:
        imus = _without_halves(storages, imus)
    return _choose(imus, wanted, USUAL_IMU, "Imu", "--topic")


def _without_halves(storages: list[Storage], imus: dict[str, Topic]) -> dict[str, Topic]:
    """A depth camera publishes its gyro and its accelerometer on a topic each, and neither will do."""
    gyros, accelerometers = [], []
    for name, topic in imus.items():
        first = decode.Imus()
        first.add(next(batched(messages_of(storages, topic), _MESSAGES_AT_ONCE)))
        filled = np.nansum(np.abs(first.samples.finished()), axis=0) > 0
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
    return _choose(matching, None, ending, "label", "--label-topic") if matching else None


def _choose(offered: dict[str, Topic], wanted: str | None, usual: str, kind: str, option: str) -> Topic:
    """The wanted one, or else the only one, or else the usual one."""
    name = absolute(wanted) if wanted else usual
    if name in offered:
        return offered[name]
    if len(offered) == 1 and not wanted:
        return offered[min(offered)]
    problem = f"it has no {kind} on {name}" if wanted else f"it has several {kind} topics"
    raise InputError(f"{problem}: choose one of {', '.join(offered)} with {option}" if offered else problem)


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
