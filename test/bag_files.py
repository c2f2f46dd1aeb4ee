"""Writes real bags with rosbags."""

import io
import math
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

IMU, STRING, IMAGE = "sensor_msgs/msg/Imu", "std_msgs/msg/String", "sensor_msgs/msg/CompressedImage"
ODOMETRY, TF, RAW_IMAGE = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/Image"
POSE, POSE_WITH_COVARIANCE = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"
# Receive times differ from stamps, as they do under a driver with a clock of its own.
RECEIVED_AT = 1_700_000_000


@cache  # A type store compiles each type when it is first used.
class Messages:
    """Makes messages. A place is (x, y, heading), or (x, y, z, qx, qy, qz, qw)."""

    def __init__(self, ros1):
        self.ros1, self.store = ros1, get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        if TF not in self.store.types:
            self.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
        self.types = self.store.types

    def geometry(self, name, *fields):
        return self.types[f"geometry_msgs/msg/{name}"](*fields)

    def header(self, seconds, frame):
        stamp = self.types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
        return self.types["std_msgs/msg/Header"](*([0] if self.ros1 else []), stamp, frame)

    def imu(self, seconds, frame, sample, no_gyro):
        zeros, level = np.zeros(9), self.geometry("Quaternion", 0.0, 0.0, 0.0, 1.0)
        gyro, acceleration = self.geometry("Vector3", *sample[:3]), self.geometry("Vector3", *sample[3:])
        return self.types[IMU](self.header(seconds, frame), level, zeros, gyro, zeros - no_gyro, acceleration, zeros)

    def placed(self, name, position, place):
        if len(place) == 3:
            place = (*place[:2], 0.0, 0.0, 0.0, math.sin(place[2] / 2), math.cos(place[2] / 2))
        return self.geometry(name, self.geometry(position, *place[:3]), self.geometry("Quaternion", *place[3:]))

    def pose(self, kind, seconds, frame, place, velocity=(0.0, 0.0)):
        header, pose = self.header(seconds, frame), self.placed("Pose", "Point", place)
        if kind == POSE:
            return self.types[kind](header, pose)
        pose = self.geometry("PoseWithCovariance", pose, np.ones(36))
        if kind == POSE_WITH_COVARIANCE:
            return self.types[kind](header, pose)
        twist = self.geometry("Twist", self.geometry("Vector3", *velocity, 0.0), self.geometry("Vector3", 0, 0, 0))
        return self.types[kind](header, "base_link", pose, self.geometry("TwistWithCovariance", twist, np.ones(36)))

    def transform(self, seconds, parent, child, place):
        header = self.header(seconds, parent)
        return self.geometry("TransformStamped", header, child, self.placed("Transform", "Vector3", place))

    def picture(self, seconds, pixels, encoding):
        header = self.header(seconds, "camera")
        if encoding in ("jpeg", "png"):
            from PIL import Image

            Image.fromarray(pixels).save(packed := io.BytesIO(), encoding)
            return IMAGE, self.types[IMAGE](header, encoding, np.frombuffer(packed.getvalue(), np.uint8))
        data = np.frombuffer(pixels.tobytes(), np.uint8)
        is_bigendian, step = int(pixels.dtype.byteorder == ">"), len(data) // len(pixels)
        return RAW_IMAGE, self.types[RAW_IMAGE](header, *pixels.shape[:2], encoding, is_bigendian, step, data)


def write_bag(path, samples, rate=100, storage="sqlite3", topics=("/imu/data",), labels=(), **extras):
    """`labels` are (seconds, text). All seconds count as `start` does. Extras:

    compression; no_gyro; start (seconds, of stamps and receive times); stamps and frame (of the IMU)
    images: a count of 1 MB messages that are no pictures
    odometry: {topic: [(seconds, forward, sideways)]}
    tf: {(parent, child): [(seconds, *place)]}, with the transforms of one moment in one message
    tf_static: {(parent, child): place}
    poses: {topic: (POSE, POSE_WITH_COVARIANCE or ODOMETRY, frame, [(seconds, *place)])}
    cameras: {topic: (jpeg, png or an Image's encoding such as rgb8, [(seconds, pixels)])}
    more: a function from Messages to further (seconds, topic, type, message), or (..., publisher's name)
    """
    make, start = Messages(storage == "ros1"), extras.get("start", 0)
    times = start + np.arange(len(samples)) / rate
    rows = list(zip(times.tolist(), extras.get("stamps", times).tolist(), samples.tolist(), strict=True))
    frame, no_gyro = extras.get("frame", "imu"), bool(extras.get("no_gyro"))
    events = [
        (time, topic, IMU, make.imu(stamp, frame, sample, no_gyro)) for topic in topics for time, stamp, sample in rows
    ]
    events += [(seconds, "/terrain/truth", STRING, make.types[STRING](text)) for seconds, text in labels]
    image = make.types[IMAGE](make.header(0, "camera"), "raw", np.zeros(10**6, dtype=np.uint8))
    events += [(i / rate, "/camera", IMAGE, image) for i in range(extras.get("images", 0))]
    for topic, (encoding, frames) in extras.get("cameras", {}).items():
        events += [(seconds, topic, *make.picture(seconds, pixels, encoding)) for seconds, pixels in frames]
    events += _motion_events(make, start, extras)
    events += extras["more"](make) if "more" in extras else []
    return _write(path, make, sorted(events, key=lambda event: event[0]), storage, extras.get("compression"))


def _motion_events(make, start, extras):
    for topic, readings in extras.get("odometry", {}).items():
        for seconds, *velocity in readings:
            yield seconds, topic, ODOMETRY, make.pose(ODOMETRY, seconds, "odom", (7.0, 8.0, 0.0), velocity)
    for topic, (kind, frame, readings) in extras.get("poses", {}).items():
        yield from ((seconds, topic, kind, make.pose(kind, seconds, frame, place)) for seconds, *place in readings)
    moments = {}
    for link, readings in extras.get("tf", {}).items():
        for seconds, *place in readings:
            moments.setdefault(seconds, []).append(make.transform(seconds, *link, place))
    yield from ((seconds, "/tf", TF, make.types[TF](transforms)) for seconds, transforms in moments.items())
    if fixed := [make.transform(0, *link, place) for link, place in extras.get("tf_static", {}).items()]:
        yield start, "/tf_static", TF, make.types[TF](fixed)


def _write(path, make, events, storage, compression):
    path.parent.mkdir(parents=True, exist_ok=True)
    if make.ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    serialize, connections = make.store.serialize_ros1 if make.ros1 else make.store.serialize_cdr, {}
    with writer:
        for seconds, topic, kind, message, *publisher in events:
            if (key := (topic, *publisher)) not in connections:
                named = {"callerid": publisher[0]} if publisher else {}
                connections[key] = writer.add_connection(topic, kind, typestore=make.store, **named)
            writer.write(connections[key], RECEIVED_AT * 10**9 + round(seconds * 1e9), serialize(message, kind))
    return path
