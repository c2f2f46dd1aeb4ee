"""Which of a bag's topics are its IMU, its labels and its odometry."""

from collections.abc import Collection

from terrain_classifier.errors import InputError

from ..recording import NotImu
from ..speed import NoSpeed
from .storage import Topic, absolute

IMU, STRING, ODOMETRY = "sensor_msgs/msg/Imu", "std_msgs/msg/String", "nav_msgs/msg/Odometry"
USUAL_IMU, USUAL_LABELS, USUAL_ODOMETRY = "/imu/data", "/terrain/truth", "/odom"


def imu_topic(topics: Collection[Topic], wanted: str | None) -> Topic:
    if not topics:
        raise NotImu("the bag holds no messages: record again while the driver is publishing")
    if not (imus := _of_type(topics, IMU)):
        raise NotImu("the bag holds no sensor_msgs/Imu messages: record the IMU's topic")
    if chosen := _choose(imus, wanted, USUAL_IMU):
        return chosen
    problem = f"it has no Imu messages on {absolute(wanted)}" if wanted else "it has several Imu topics"
    raise InputError(f"{problem}: choose one of {', '.join(imus)} with --topic")


def label_topic(topics: Collection[Topic], wanted: str | None) -> Topic | None:
    """In any namespace."""
    ending = absolute(wanted or USUAL_LABELS)
    matching = {name: each for name, each in _of_type(topics, STRING).items() if name.endswith(ending)}
    if (chosen := _choose(matching, None, ending)) or not matching:
        return chosen
    raise InputError(f"it has several label topics: choose one of {', '.join(matching)} with --label-topic")


def odometry_topic(topics: Collection[Topic], wanted: str | None) -> Topic | None:
    odometries = _of_type(topics, ODOMETRY)
    in_a_namespace = [name for name in odometries if name.endswith(USUAL_ODOMETRY)]
    usual = in_a_namespace[0] if len(in_a_namespace) == 1 else USUAL_ODOMETRY
    if (chosen := _choose(odometries, wanted, usual)) or not odometries:
        return chosen
    problem = f"it has no Odometry on {absolute(wanted)}" if wanted else "it has several Odometry topics"
    raise NoSpeed(f"{problem}: choose one of {', '.join(odometries)} with --odom-topic")


def _of_type(topics: Collection[Topic], message_type: str) -> dict[str, Topic]:
    return {each.name: each for each in sorted(topics) if each.type == message_type}


def _choose(by_name: dict[str, Topic], wanted: str | None, usual: str) -> Topic | None:
    if wanted:
        return by_name.get(absolute(wanted))
    return next(iter(by_name.values())) if len(by_name) == 1 else by_name.get(usual)
