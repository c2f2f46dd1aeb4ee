"""Times and samples as ROS messages."""

import math

from builtin_interfaces.msg import Time
from sensor_msgs.msg import Imu

from ..imu import Array


def to_time(seconds: float) -> Time:
    if not abs(seconds) < 2**31 - 1:
        return Time()
    whole = math.floor(seconds)
    return Time(sec=whole, nanosec=min(round((seconds - whole) * 1e9), 999_999_999))


def to_seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def to_imu(stamp: float, sample: Array, frame_id: str) -> Imu:
    message = Imu()
    message.header.stamp, message.header.frame_id = to_time(stamp), frame_id
    message.orientation_covariance[0] = -1.0
    w, a = message.angular_velocity, message.linear_acceleration
    w.x, w.y, w.z, a.x, a.y, a.z = sample.tolist()
    return message
