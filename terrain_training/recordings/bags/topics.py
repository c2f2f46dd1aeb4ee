"""Which of a bag's topics are its IMU, its labels, its odometry, its pose and its camera."""

import re
from collections.abc import Collection

from terrain_classifier.errors import InputError

from ..recording import NotImu
from ..speed import NoSpeed
from .storage import Topic, absolute

IMU, STRING, ODOMETRY = "sensor_msgs/msg/Imu", "std_msgs/msg/String", "nav_msgs/msg/Odometry"
USUAL_IMU, USUAL_LABELS, USUAL_ODOMETRY = "/imu/data", "/terrain/truth", "/odom"
POSES = (ODOMETRY, "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
TRANSFORMS, STATIC_TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"), "/tf_static"
COMPRESSED_IMAGE, IMAGE = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image"
# Poses that are not where the robot is.
_ELSEWHERE = re.compile(r"goal|initial|target|setpoint|waypoint|carrot|dock|staging|detect|marker|tag|object|desired")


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
    if (chosen := _choose(odometries, wanted, usual)) or not (odometries or wanted):
        return chosen
    problem = f"it has no Odometry on {absolute(wanted)}" if wanted else "it has several Odometry topics"
    raise NoSpeed(f"{problem}: choose one of {', '.join(odometries)} with --odom-topic" if odometries else problem)


def transform_topics(topics: Collection[Topic]) -> list[Topic]:
    """Robots in namespaces of their own use the same frames for different things, so only one /tf is taken."""
    found = [each for each in sorted(topics) if each.type in TRANSFORMS]
    spaces = {each.name.rpartition("/")[0] for each in found}
    return [each for each in found if len(spaces) == 1 or not each.name.rpartition("/")[0]]


def pose_topics(topics: Collection[Topic]) -> list[Topic]:
    return [each for each in sorted(topics) if each.type in POSES]


def own_pose_topics(poses: list[Topic], wanted: str | None) -> list[Topic]:
    """Those that may tell where the robot is."""
    return [each for each in poses if (each.name == absolute(wanted) if wanted else not _ELSEWHERE.search(each.name))]


def image_topic(topics: Collection[Topic], wanted: str | None) -> Topic | None:
    """By default the one most likely to show the ground ahead, in colour."""
    cameras = _of_type(topics, COMPRESSED_IMAGE) | _of_type(topics, IMAGE)
    if wanted and absolute(wanted) not in cameras:
        remedy = f": choose one of {', '.join(cameras)} with --image-topic" if cameras else ""
        raise InputError(f"it has no pictures on {absolute(wanted)}{remedy}")

    def rank(name: str) -> list[bool]:
        unlike = [bool(re.search(words, name.lower())) for words in ("depth|disparity|mask", "rear|back|infra|therm")]
        return [*unlike, not re.search("front|colou?r|rgb", name.lower())]

    return cameras.get(absolute(wanted) if wanted else min(cameras, key=rank, default=""))


def _of_type(topics: Collection[Topic], message_type: str) -> dict[str, Topic]:
    return {each.name: each for each in sorted(topics) if each.type == message_type}


def _choose(by_name: dict[str, Topic], wanted: str | None, usual: str) -> Topic | None:
    if wanted:
        return by_name.get(absolute(wanted))
    return next(iter(by_name.values())) if len(by_name) == 1 else by_name.get(usual)
