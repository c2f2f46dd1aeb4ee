"""What every way of storing a bag offers. Messages stay bytes here, and no type's definition is ever parsed."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Topic(NamedTuple):
    name: str
    """With a leading slash."""
    type: str
    """As ROS 2 writes it: sensor_msgs/msg/Imu."""
    encoding: str
    """cdr or ros1, if it is a ROS message."""


Message = tuple[Topic, int, bytes]
"""With the nanoseconds since 1970 at which the recorder received it."""


class Storage(Protocol):
    """One file of a bag."""

    counts: Counter[Topic]
    cut_short: bool

    def times(self) -> tuple[int, int]:
        """When its first and last messages were received."""

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]: ...


def absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def topic(name: str, message_type: str, encoding: str) -> Topic:
    package, _, rest = message_type.partition("/")
    return Topic(absolute(name), f"{package}/msg/{rest.removeprefix('msg/')}", encoding)
