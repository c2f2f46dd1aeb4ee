"""Two IMUs on one topic, known by their publishers or their frames."""

import time

import pytest
from graph import label_of, seconds_of, until
from sensor_msgs.msg import Imu
from support import vibration

from terrain_classifier.ros.common import to_imu


def labels_after(ros, shipped, publishers, frames, second_sends=True):
    """The labels of the last seconds of a drive, and the node's status."""
    heard, status = ros.listen(), ros.status("terrain")
    ros.start("classifier_node")
    senders = [ros.publisher("imu/data", Imu) for _ in range(publishers)]
    time.sleep(1)
    for index, pair in enumerate(zip(*(vibration(shipped, "snow", 641, seed) for seed in (0, 1)), strict=True)):
        for number, sample in enumerate(pair[: 1 + second_sends]):
            senders[number % publishers].publish(to_imu(1000 + index / 100 + 0.003 * number, sample, frames[number]))
        time.sleep(0.003)
    until(lambda: any(1006 < seconds_of(message) < 1007 for message in list(heard)))
    return {label_of(message) for message in list(heard) if 1003 < seconds_of(message) < 1007}, status


@pytest.mark.parametrize(("publishers", "frames"), [(2, "aa"), (1, "ab")])
def test_a_second_imu_gives_no_surface(ros, shipped, publishers, frames):
    assert labels_after(ros, shipped, publishers, frames)[0] == {"no_data"}


def test_a_publisher_that_sends_nothing_is_no_second_imu_and_the_model_is_named(ros, shipped):
    labels, status = labels_after(ros, shipped, 2, "aa", second_sends=False)
    until(lambda: status)
    assert labels == {"snow"} and status["model_id"] == shipped.id
    assert (status["model_verdict"], status["model_trained_on"]) == (shipped.verdict or "", shipped.trained_on or "")
