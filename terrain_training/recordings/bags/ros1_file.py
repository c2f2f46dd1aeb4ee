"""A ROS 1 .bag file."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path

from rosbags.rosbag1 import Reader

from .storage import Message, Periods, Topic, topic


class Ros1File:
    cut_short = False

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader = stack.enter_context(Reader(path))
        self._topics = {each.id: topic(each.topic, each.msgtype, "ros1") for each in self._reader.connections}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        for connection in self._reader.connections:
            self.counts[self._topics[connection.id]] += connection.msgcount

    def times(self) -> tuple[int, int]:
        return self._reader.start_time, self._reader.end_time

    def messages(
        self, wanted: Collection[Topic], start: int | None = None, stop: int | None = None
    ) -> Iterator[Message]:
        # To rosbags, no connections means all of them.
        if connections := [each for each in self._reader.connections if self._topics[each.id] in wanted]:
            for connection, received, data in self._reader.messages(connections, start, stop):
                yield self._topics[connection.id], received, data, connection.id

    def messages_during(self, wanted: Topic, periods: Periods) -> Iterator[Message]:
        for start, end in zip(*periods, strict=True):
            yield from self.messages([wanted], start, end + 1)
