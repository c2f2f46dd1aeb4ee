"""Reads a bag. Only its IMU, label and odometry topics are decoded, a few thousand messages at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import CHANNELS, Array

from ...messages import progress
from ..doubles import without_doubles
from ..labelling import spans_from_marks
from ..recording import MOST_RATE, Growing, ReadOptions, Recording, absence_notes, rate_of, refuse_too_long, si_factors
from ..speed import NoSpeed, at_samples
from . import decode, topics
from .parts import METADATA, opened, parts_of, unreadable
from .storage import Storage, Topic

MESSAGES_AT_ONCE = 4096


class _Contents:
    """What has been read so far. Times are those at which the recorder received each message, in seconds."""

    def __init__(self) -> None:
        self.times, self.stamps, self.samples = Growing(), Growing(), Growing(len(CHANNELS))
        self.marked_absent = np.zeros(2, dtype=int)
        self.labels: list[tuple[float, str]] = []
        self.speeds, self.has_twist = Growing(2), False
        self.part_starts: list[int] = []
        self.notes: list[str] = []

    def add(self, topic: Topic, received: list[int], messages: list[bytes]) -> None:
        times = np.array(received) / 1e9
        if topic.type == topics.IMU:
            stamps, samples, absent = decode.imu(messages, topic.encoding)
            self.times.extend(times)
            self.stamps.extend(stamps)
            self.samples.extend(samples)
            self.marked_absent += absent.sum(axis=0)
        elif topic.type == topics.STRING:
            self.labels += zip(times.tolist(), decode.strings(messages, topic.encoding), strict=True)
        else:
            try:
                twists = decode.twists(messages, topic.encoding)
            except InputError:  # Broken odometry leaves the speed unknown, and the IMU usable.
                twists = np.full((len(times), 6), np.nan)
            self.has_twist |= bool(twists.any())
            self.speeds.extend(np.column_stack([times, np.hypot(twists[:, 0], twists[:, 1])]))

    def speeds_at(self, times: Array) -> Array | None:
        if not self.speeds.count:
            return None
        try:
            # A robot that turns on the spot has no speed either, but it has a twist.
            if not self.has_twist:
                raise NoSpeed("its odometry's twist is always 0")
            return at_samples(times, *self.speeds.finished().T)
        except NoSpeed as reason:
            self.notes.append(reason.note)
            return None


def count(path: Path, options: ReadOptions) -> int:
    with opened(parts_of(path)[0]) as storages:
        counts = _counts(storages)
    return counts[topics.imu_topic(counts, options.topic)]


def read(path: Path, options: ReadOptions) -> list[Recording]:
    contents = _read_contents(path, options)
    times, stamps, samples = contents.times.finished(), contents.stamps.finished(), contents.samples.finished()
    for start, stop in zip(contents.part_starts, [*contents.part_starts[1:], len(times)], strict=True):
        _sort_by_first(times[start:stop], stamps[start:stop], *samples[start:stop].T)
    samples *= si_factors(options.gyro_unit, options.accel_unit)

    speeds = contents.speeds_at(times)
    notes = contents.notes + absence_notes(contents.marked_absent, len(samples))
    if not 0 < rate_of(stamps) < MOST_RATE:
        if options.input_rate:
            stamps = np.arange(len(stamps)) / options.input_rate
        elif 0 < rate_of(times) < MOST_RATE:
            state = "give no rate" if stamps.any() else "are all zero"
            notes.append(f"its stamps {state}, so the bag's receive times are used; the node needs the driver fixed")
            stamps = times

    bag = path.parent if path.name == METADATA else path
    recording = Recording(
        bag, stamps, samples, name=bag.name, speeds=speeds, logged_at=float(times[0]), notes=tuple(notes)
    )
    if contents.labels:
        # A label has no stamp, so it holds from when the bag received it until the next.
        label_times, texts = zip(*sorted(contents.labels, key=lambda label: label[0]), strict=True)
        starts = np.searchsorted(np.maximum.accumulate(times), label_times).tolist()
        recording = replace(recording, spans=spans_from_marks(list(zip(starts, texts, strict=True)), len(times)))
    return [without_doubles(recording)]


def _read_contents(path: Path, options: ReadOptions) -> _Contents:
    contents = _Contents()
    parts, missing = parts_of(path)
    contents.notes += [f"its part {name} is missing" for name in missing]
    with opened(parts) as storages:
        counts = _counts(storages)
        if any(storage.cut_short for storage in storages):
            if not counts:
                raise unreadable(parts[0], "it ends before its first whole message")
            contents.notes.append("it was cut short or damaged, and is read up to there")
        wanted = _wanted(counts, options, contents.notes)
        refuse_too_long(counts[wanted[0]])
        with progress(f"reading {path.name}", sum(counts[each] for each in wanted)) as advance:
            for storage in storages:
                contents.part_starts.append(contents.samples.count)
                for topic, received, messages in _batches(storage, wanted):
                    contents.add(topic, received, messages)
                    advance(len(messages))
    if contents.samples.count < counts[wanted[0]]:
        raise unreadable(parts[0], f"only {contents.samples.count} of its {counts[wanted[0]]} Imu messages are there")
    return contents


def _counts(storages: list[Storage]) -> Counter[Topic]:
    return sum((storage.counts for storage in storages), Counter())


def _wanted(counts: Counter[Topic], options: ReadOptions, notes: list[str]) -> list[Topic]:
    """The IMU's topic first."""
    wanted: list[Topic | None] = [topics.imu_topic(counts, options.topic)]
    if not options.imu_only:
        wanted.append(topics.label_topic(counts, options.label_topic))
        try:
            wanted.append(topics.odometry_topic(counts, options.odom_topic))
        except NoSpeed as reason:
            notes.append(reason.note)
    return [each for each in wanted if each]


def _batches(storage: Storage, wanted: list[Topic]) -> Iterator[tuple[Topic, list[int], list[bytes]]]:
    waiting: dict[Topic, tuple[list[int], list[bytes]]] = {topic: ([], []) for topic in wanted}
    for topic, time, message in storage.messages(wanted):
        received, messages = waiting[topic]
        received.append(time)
        messages.append(message)
        if len(messages) == MESSAGES_AT_ONCE:
            yield topic, received, messages
            waiting[topic] = [], []
    yield from ((topic, *batch) for topic, batch in waiting.items() if batch[0])


def _sort_by_first(*columns: Array) -> None:
    """In place. A recorder writes messages as they come, but a tool that merges bags need not."""
    if (columns[0][1:] < columns[0][:-1]).any():
        order = np.argsort(columns[0], kind="stable")
        for column in columns:
            column[:] = column[order]
