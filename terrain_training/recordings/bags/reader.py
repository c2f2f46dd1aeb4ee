"""Reads a bag. Only the topics that are needed are decoded, a few thousand messages at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.imu import ACCELERATION, GYRO, Array
from terrain_classifier.stream.rate import usual_rate

from ...messages import progress
from ..label_spans import spans_from_marks
from ..pose import NoPose, checked
from ..recording import MOST_RATE, ReadOptions, Recording, absence_notes, refuse_too_long, si_factors
from ..repeated_samples import shared_samples, without_repeated_samples
from . import decode, topics
from .contents import Contents
from .parts import METADATA, damaged, opened, parts_of
from .storage import Storage, Topic, counts_of

MESSAGES_AT_ONCE = 4096
_FIRST_MESSAGES = 20


def count(path: Path, options: ReadOptions) -> int:
    with opened(parts_of(path)[0]) as storages:
        return counts_of(storages)[_imu_topic(storages, options)]


def read(path: Path, options: ReadOptions) -> list[Recording]:
    contents = _read_contents(path, options)
    times, stamps, samples = contents.times.finished(), contents.stamps.finished(), contents.samples.finished()
    senders = contents.senders()
    for start, stop in zip(contents.part_starts, [*contents.part_starts[1:], len(times)], strict=True):
        _sort_by_first(times[start:stop], stamps[start:stop], senders[start:stop], *samples[start:stop].T)
    shared = shared_samples(stamps, samples, (times, senders))
    samples *= si_factors(options.gyro_unit, options.accel_unit)

    speeds, pose, no_pose = contents.speeds_at(times), None, ""
    notes, own_stamps = contents.notes, stamps
    notes += absence_notes(contents.marked_absent, len(samples))
    if not 0 < usual_rate(stamps) < MOST_RATE:
        if options.input_rate:
            stamps = np.arange(len(stamps)) / options.input_rate
        elif 0 < usual_rate(times) < MOST_RATE:
            state = "give no rate" if stamps.any() else "are all zero"
            notes.append(f"its stamps {state}, so the bag's receive times are used; the node needs the driver fixed")
            stamps = times
    if contents.frames:
        try:
            found, no_pose = contents.frames.pose(times, own_stamps, contents.imu_frame, notes)
            pose = checked(found, stamps)
            notes += pose.notes
        except NoPose as reason:
            no_pose = str(reason)

    bag = path.parent if path.name == METADATA else path
    recording = Recording(
        bag,
        stamps,
        samples,
        name=bag.name,
        speeds=speeds,
        logged_at=float(times[0]),
        logged_after=np.subtract(times, times[0], out=np.empty(len(times), np.float32)),
        notes=tuple(notes),
        pose=pose,
        no_pose=no_pose,
        shared=shared,
    )
    if contents.labels:
        # A label has no stamp, so it holds from when the bag received it until the next.
        label_times, texts = zip(*sorted(contents.labels, key=lambda label: label[0]), strict=True)
        starts = np.searchsorted(np.maximum.accumulate(times), label_times).tolist()
        recording = replace(recording, spans=spans_from_marks(list(zip(starts, texts, strict=True)), len(times)))
    return [without_repeated_samples(recording)]


def _read_contents(path: Path, options: ReadOptions) -> Contents:
    parts, missing = parts_of(path)
    notes = [f"its part {name} is missing" for name in missing]
    with opened(parts) as storages:
        counts = counts_of(storages)
        if any(storage.cut_short for storage in storages):
            if not counts:
                raise InputError("it was cut short before its first whole message: record it again, or remove it")
            notes.append("it was cut short or damaged, and is read up to there")
        imu = _imu_topic(storages, options)
        refuse_too_long(counts[imu])
        if (publishers := max(storage.publishers[imu] for storage in storages)) > 1:
            notes.append(f"{imu.name} had {publishers} publishers: if one is a second IMU, give it a topic of its own")
        contents = Contents(imu, counts, options, notes)
        with progress(f"reading {path.name}", sum(counts[each] for each in contents.topics)) as advance:
            for storage in storages:
                contents.part_starts.append(contents.samples.count)
                for batch in _batches(storage, contents.topics):
                    contents.add(*batch)
                    advance(len(batch[1]))
    if contents.samples.count < counts[imu]:
        raise damaged(parts[0], f"only {contents.samples.count} of its {counts[imu]} Imu messages are there")
    return contents


def _imu_topic(storages: list[Storage], options: ReadOptions) -> Topic:
    """A depth camera publishes its gyro and its accelerometer on a topic each, and neither will do."""
    counts = counts_of(storages)
    imus = [each for each in counts if each.type == topics.IMU]
    if len(imus) > 1 and not options.topic and all(each.name != topics.USUAL_IMU for each in imus):
        filled = {each: _filled(storages, each) for each in imus}
        gyros = [each for each in imus if filled[each][GYRO].any() and not filled[each][ACCELERATION].any()]
        accelerometers = [each for each in imus if not filled[each][GYRO].any()]
        if gyros and len(gyros) + len(accelerometers) == len(imus) and accelerometers:
            raise InputError(
                f"its gyro and acceleration are on separate topics, {gyros[0].name} and {accelerometers[0].name}: "
                "have the driver unite them, as a RealSense does with unite_imu_method:=2, and record that topic"
            )
        if gyros and accelerometers:
            counts = Counter({each: counts[each] for each in imus if each not in gyros + accelerometers})
    return topics.imu_topic(counts, options.topic)


def _filled(storages: list[Storage], imu: Topic) -> Array:
    """(6,) which channels hold anything in its first messages."""
    messages = (message[2] for storage in storages for message in storage.messages([imu]))
    samples = decode.imu(list(islice(messages, _FIRST_MESSAGES)), imu.encoding).samples
    return np.nansum(np.abs(samples), axis=0) > 0


def _batches(storage: Storage, wanted: list[Topic]) -> Iterator[tuple[Topic, list[int], list[bytes], list[int]]]:
    """A topic, and the times, bytes and connections of its next messages."""
    waiting: dict[Topic, tuple[list[int], list[bytes], list[int]]] = {topic: ([], [], []) for topic in wanted}
    is_first = True
    for topic, time, message, connection in storage.messages(wanted):
        received, messages, connections = waiting[topic]
        received.append(time)
        messages.append(message)
        connections.append(connection)
        if len(messages) == MESSAGES_AT_ONCE:
            # The first time, the rare topics too, so that /tf_static is known early.
            for each in wanted if is_first else [topic]:
                if waiting[each][0]:
                    yield each, *waiting[each]
                    waiting[each] = [], [], []
            is_first = False
    yield from ((each, *batch) for each, batch in waiting.items() if batch[0])


def _sort_by_first(*columns: Array) -> None:
    """In place. A recorder writes messages as they come, but a tool that merges bags need not."""
    if (columns[0][1:] < columns[0][:-1]).any():
        order = np.argsort(columns[0], kind="stable")
        for column in columns:
            column[:] = column[order]
