"""ROS 1 and ROS 2 bags. Only the IMU and label topics are decoded, one message at a time."""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import normalise

from .recording import NotImu, ReadOptions, Recording, Span, in_si_units, refuse_too_long

IMU, STRING = "sensor_msgs/msg/Imu", "std_msgs/msg/String"
USUAL_IMU_TOPIC, USUAL_LABEL_TOPIC = "/imu/data", "terrain/truth"
_ABSENT = (math.nan,) * 3


def read_bag(path: Path, options: ReadOptions) -> Recording:
    rows, labels = array("d"), []
    with _opened(path) as (reader, decode):
        imu = _imu_connections(reader.connections, options.topic)
        refuse_too_long(sum(connection.msgcount for connection in imu))
        wanted = imu + _label_connections(reader.connections, options.label_topic)
        for connection, received, raw in reader.messages(wanted):
            message = decode(raw, connection.msgtype)
            if connection.msgtype == STRING:
                labels.append((received / 1e9, message.data))
                continue
            stamp = message.header.stamp
            rows.extend((received / 1e9, stamp.sec + stamp.nanosec / 1e9))
            rows.extend(_vector(message.angular_velocity, message.angular_velocity_covariance))
            rows.extend(_vector(message.linear_acceleration, message.linear_acceleration_covariance))
    table = np.array(rows).reshape(-1, 8)
    stamps = np.arange(len(table)) / options.input_rate if options.input_rate else table[:, 1].copy()
    samples = in_si_units(table[:, 2:], options.gyro_unit, options.accel_unit)
    return Recording(path, stamps, samples, _spans(labels, table[:, 0]), name=path.name)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    path.stat()
    if path.suffix.lower() == ".zstd":
        raise InputError("it is one compressed part of a bag: name the bag's folder, which has metadata.yaml")
    ros1 = path.is_file() and path.suffix.lower() == ".bag"
    try:
        # The two standard types are enough, so a bag's custom definitions are never parsed.
        with (rosbag1.Reader if ros1 else rosbag2.Reader)(path) as reader:
            yield reader, _types(True).deserialize_ros1 if ros1 else _types(False).deserialize_cdr
    except InputError:
        raise
    except Exception as error:  # Each storage and compression library has its own errors for bad bytes.
        remedy = "rosbag reindex" if ros1 else "ros2 bag reindex` or `mcap recover"
        raise InputError(f"the bag cannot be read ({error}): if recording was cut short, try `{remedy}`") from error


@cache
def _types(ros1: bool) -> Any:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)


def _imu_connections(connections: Sequence[Any], topic: str | None) -> list[Any]:
    imus = [connection for connection in connections if connection.msgtype == IMU and connection.msgcount]
    if not any(connection.msgcount for connection in connections):
        raise NotImu("the bag holds no messages: record again while the driver is publishing")
    if not imus:
        raise NotImu("the bag holds no sensor_msgs/Imu messages: record the IMU's topic")
    topics = sorted({_absolute(connection.topic) for connection in imus})
    chosen = _absolute(topic) if topic else topics[0] if len(topics) == 1 else USUAL_IMU_TOPIC
    if chosen not in topics:
        problem = f"it has no Imu messages on {chosen}" if topic else "it has several Imu topics"
        raise InputError(f"{problem}: choose one of {', '.join(topics)} with --topic")
    return [connection for connection in imus if _absolute(connection.topic) == chosen]


def _label_connections(connections: Sequence[Any], topic: str | None) -> list[Any]:
    ending = _absolute(topic or USUAL_LABEL_TOPIC)
    matching = [c for c in connections if c.msgtype == STRING and _absolute(c.topic).endswith(ending)]
    exact = [connection for connection in matching if _absolute(connection.topic) == ending]
    topics = sorted({connection.topic for connection in exact or matching})
    if len(topics) > 1:
        raise InputError(f"it has several label topics: choose one of {', '.join(topics)} with --label-topic")
    return exact or matching


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _vector(vector: Any, covariance: Array) -> tuple[float, ...]:
    return _ABSENT if covariance[0] == -1 else (vector.x, vector.y, vector.z)


def _spans(labels: list[tuple[float, str]], received: Array) -> list[Span]:
    """A label has no stamp, so it holds from when the bag received it until the next, different one."""
    changes = [now for i, now in enumerate(labels) if i == 0 or normalise(now[1]) != normalise(labels[i - 1][1])]
    starts = np.searchsorted(np.maximum.accumulate(received), [time for time, _ in changes]).tolist()
    stops = [*starts[1:], len(received)]
    return [Span(text, start, stop) for (_, text), start, stop in zip(changes, starts, stops, strict=False)]
