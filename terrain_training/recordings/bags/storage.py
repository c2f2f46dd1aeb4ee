"""What every way of storing a bag offers. Messages stay bytes here, and no type's definition is ever parsed."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple, Protocol

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Topic(NamedTuple):
    name: str
    """With a leading slash."""
    type: str
    """As ROS 2 writes it: sensor_msgs/msg/Imu."""
    encoding: str
    """cdr or ros1, if it is a ROS message."""


Message = tuple[Topic, int, bytes, int]
"""With the nanoseconds since 1970 at which the recorder received it, and the number of its connection."""


class Periods(NamedTuple):
    """Rising and apart, in nanoseconds since 1970, with both ends included."""

    starts: list[int]
    ends: list[int]

    @classmethod
    def around(cls, rising_times: Iterable[int], reach: int) -> "Periods":
        periods = cls([], [])
        for time in rising_times:
            if periods.ends and time - reach <= periods.ends[-1]:
                periods.ends.pop()
            else:
                periods.starts.append(time - reach)
            periods.ends.append(time + reach)
        return periods

    def touch(self, start: int, end: int) -> bool:
        first = bisect_left(self.ends, start)
        return first < len(self.starts) and self.starts[first] <= end


class Storage(Protocol):
    """One file of a bag."""

    counts: Counter[Topic]
    publishers: Counter[Topic]
    """How many a ROS 2 recorder found as it began. It does not keep which of them sent a message, if any did."""
    cut_short: bool

    def times(self) -> tuple[int, int]:
        """When its first and last messages were received."""

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]: ...

    def messages_during(self, wanted: Topic, periods: Periods) -> Iterator[Message]:
        """At least those, and as few others as the storage allows."""


def counts_of(storages: Iterable[Storage]) -> Counter[Topic]:
    return sum((storage.counts for storage in storages), Counter())


def publishers_in(offered_qos_profiles: str) -> int:
    return offered_qos_profiles.count("reliability:")


def absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def topic(name: str, message_type: str, encoding: str) -> Topic:
    package, _, rest = message_type.partition("/")
    return Topic(absolute(name), f"{package}/msg/{rest.removeprefix('msg/')}", encoding)
