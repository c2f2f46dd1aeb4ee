"""Writes real bags with rosbags."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

IMU, STRING, IMAGE = "sensor_msgs/msg/Imu", "std_msgs/msg/String", "sensor_msgs/msg/CompressedImage"
ODOMETRY = "nav_msgs/msg/Odometry"
# Receive times differ from stamps, as they do under a driver with a clock of its own.
RECEIVED_AT = 1_700_000_000


def write_bag(path, samples, rate=100, storage="sqlite3", topics=("/imu/data",), labels=(), **extras):
    """`labels` are (seconds, text). Extras: compression, images (a count of 1 MB messages), no_gyro, start (seconds,
    of stamps and receive times), stamps, frame, and odometry: for each topic, its (seconds, forward, sideways)."""
    ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    types = store.types

    def header(seconds):
        stamp = types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
        return types["std_msgs/msg/Header"](*([0] if ros1 else []), stamp, extras.get("frame", "imu"))

    def imu(seconds, sample):
        vector, zeros = types["geometry_msgs/msg/Vector3"], np.zeros(9)
        level = types["geometry_msgs/msg/Quaternion"](0.0, 0.0, 0.0, 1.0)
        gyro = vector(*sample[:3]), zeros - bool(extras.get("no_gyro"))
        return types[IMU](header(seconds), level, zeros, *gyro, vector(*sample[3:]), zeros)

    def odometry(seconds, forward, sideways):
        def geometry(name, *fields):
            return types[f"geometry_msgs/msg/{name}"](*fields)

        pose = geometry("Pose", geometry("Point", 7.0, 8.0, 9.0), geometry("Quaternion", 0.0, 0.0, 0.0, 1.0))
        twist = geometry("Twist", geometry("Vector3", forward, sideways, 0.0), geometry("Vector3", 0.0, 0.0, 0.0))
        parts = geometry("PoseWithCovariance", pose, np.ones(36)), geometry("TwistWithCovariance", twist, np.ones(36))
        return types[ODOMETRY](header(seconds), "base_link", *parts)

    times = extras.get("start", 0) + np.arange(len(samples)) / rate
    rows = list(zip(times.tolist(), extras.get("stamps", times).tolist(), samples.tolist(), strict=True))
    events = [(time, topic, IMU, imu(stamp, sample)) for topic in topics for time, stamp, sample in rows]
    for topic, readings in extras.get("odometry", {}).items():
        events += [(reading[0], topic, ODOMETRY, odometry(*reading)) for reading in readings]
    events += [(seconds, "/terrain/truth", STRING, types[STRING](text)) for seconds, text in labels]
    image = types[IMAGE](header(0), "raw", np.zeros(10**6, dtype=np.uint8))
    events += [(i / rate, "/camera", IMAGE, image) for i in range(extras.get("images", 0))]

    path.parent.mkdir(parents=True, exist_ok=True)
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if mode := extras.get("compression"):
        writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    serialize, connections = store.serialize_ros1 if ros1 else store.serialize_cdr, {}
    with writer:
        for seconds, topic, kind, message in sorted(events, key=lambda event: event[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], RECEIVED_AT * 10**9 + round(seconds * 1e9), serialize(message, kind))
    return path
