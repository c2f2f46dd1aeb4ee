"""The cheap receive path, which rests on a private call of rclpy and on the layout of CDR."""

import struct

import numpy as np
import pytest
from graph import until
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Imu

from terrain_classifier import InputError
from terrain_classifier.ros import imu_input
from terrain_classifier.ros.common import to_imu
from terrain_classifier.ros.imu_input import PlainSubscription, subscribe

MESSAGE = to_imu(12.25, np.arange(1.0, 7.0), "imu")


@pytest.mark.parametrize("frame_id", ["", "a", "imu", "imu_", "base_imu_link", "ünï" * 9])
def test_raw_messages_unpack_whatever_the_frame_id(frame_id):
    message = to_imu(12.25, np.arange(1.0, 7.0), frame_id)
    message.angular_velocity_covariance[0], message.linear_acceleration_covariance[0] = 7.0, 8.0
    expected = (12, 250_000_000, frame_id.encode(), 1, 2, 3, 7, 4, 5, 6, 8)
    assert imu_input.unpack(serialize_message(message)) == expected == imu_input.row_of(message)


def test_big_endian_cdr_gives_the_same():
    little = serialize_message(MESSAGE)
    big = bytes(4) + struct.pack(">iII4s37d", *struct.unpack_from("<iII4s37d", little, 4))
    assert imu_input.unpack(big) == imu_input.unpack(little)


@pytest.mark.parametrize("encoding", [b"\x00\x03", b"\x00\x06", b"\x00\x07", b"\x00\x09", b"\x01\x01"])
def test_other_encodings_are_refused(encoding):
    with pytest.raises(InputError, match="not plain CDR"):
        imu_input.unpack(encoding + serialize_message(MESSAGE)[2:])


@pytest.mark.parametrize("length", [2, 14, 300])
def test_a_message_cut_short_is_refused(length):
    with pytest.raises(InputError):
        imu_input.unpack(serialize_message(MESSAGE)[:length])


def test_the_node_names_a_message_that_it_cannot_read(ros):
    status = ros.status("terrain")
    ros.start("classifier_node")
    publisher, cut_short = ros.publisher("imu/data", Imu), serialize_message(MESSAGE)[:100]
    until(lambda: "receive:=subscription" in status.get("reason", ""), meanwhile=lambda: publisher.publish(cut_short))


@pytest.mark.parametrize("take", [None, lambda self: 1 / 0, lambda self: [(0,) * 11]], ids=["sound", "raises", "wrong"])
def test_auto_drains_only_where_that_works(ros, monkeypatch, take):
    if take:
        monkeypatch.setattr(imu_input.DrainedSubscription, "take", take)
    assert isinstance(subscribe(ros.node, "auto"), PlainSubscription if take else imu_input.DrainedSubscription)
