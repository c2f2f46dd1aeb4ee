"""Notices a second IMU on the topic. In stamp order, two of them look like one with the sum of their rates."""

import math
from collections.abc import Sequence
from itertools import groupby

from rclpy.node import Node

from ..stream.clock import RATE_TOLERANCE
from .drained import Row

# Seconds: between counts of the publishers, and for which a finding stands, until its samples have left the window.
COUNTED_EVERY, STANDS_FOR = 1.0, 3.0


class Senders:
    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._publishers, self._rate_alone = 0, math.inf
        self._counted_at = self._found_at = -math.inf

    def are_several(self, now: float, rows: Sequence[Row], rate: float, model_rate: float) -> bool:
        """Given the latest messages, and the stream's rate without exact repeats."""
        if now - self._counted_at > COUNTED_EVERY:
            self._publishers, self._counted_at = self._node.count_publishers(self._topic), now
        if self._publishers == 1 and rate:
            self._rate_alone = min(self._rate_alone, max(rate, model_rate))
        # A publisher that adds no samples is a relay, an idle one, or a killed driver that DDS has yet to forget.
        one_imu = model_rate if self._rate_alone == math.inf else self._rate_alone
        if (self._publishers > 1 and rate > (1 + RATE_TOLERANCE) * one_imu) or _frames_take_turns(rows):
            self._found_at = now
        return now - self._found_at < STANDS_FOR


def _frames_take_turns(rows: Sequence[Row]) -> bool:
    turns = [frame for frame, _ in groupby(row[2] for row in rows)]
    return len(turns) > len(set(turns))
