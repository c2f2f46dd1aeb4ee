"""A test in the places of the classifier, the planner and the motors, around a real gait adapter."""

import json
import time

from geometry_msgs.msg import Twist
from graph import LATCHED, during, until
from std_msgs.msg import String
from vision_msgs.msg import Classification, ObjectHypothesis

from terrain_classifier.ros.common import to_time

SURFACES = ["asphalt", "flooring", "ice", "sandy_loam", "snow"]
# So that a busy machine times nothing out.
PATIENT = {"command_timeout": 600, "classifier_timeout": 600}


def twist(forward, turn=0.0):
    message = Twist()
    message.linear.x, message.angular.z = forward, turn
    return message


class Robot:
    def __init__(self, ros, kind=Twist, topics=("cmd_vel_in", "cmd_vel"), **parameters):
        self.ros, self.status = ros, ros.status("gait")
        self.gaits, self.sent = ros.listen("terrain/gait", String, LATCHED), ros.listen(topics[1], kind)
        self.wishes = ros.node.create_publisher(kind, topics[0], 100)
        self._estimates = ros.node.create_publisher(Classification, "terrain/classification", 100)
        self._cards = None
        # A device's clock, decades from the host's.
        self._clock_offset = 1000 - time.monotonic()
        self.adapter = ros.start("gait_adapter_node", f"cmd_vel_in:={topics[0]}", f"cmd_vel:={topics[1]}", **parameters)
        until(lambda: self.status and self.gaits)

    @property
    def gait(self):
        return self.gaits[-1].data

    @property
    def limit(self):
        return float(self.status["max_speed"] or "nan")

    @property
    def device_time(self):
        return time.monotonic() + self._clock_offset

    def classify(self, stamp=None, **scores):
        message = Classification(results=[ObjectHypothesis(class_id=name, score=p) for name, p in scores.items()])
        message.header.stamp = to_time(self.device_time if stamp is None else stamp)
        self._estimates.publish(message)

    def announce(self, speeds=None, labels=SURFACES, text=None, **more):
        """Without `speeds` or `text`, only makes it known that an announcement will come."""
        self._cards = self._cards or self.ros.node.create_publisher(String, "terrain/classification/model", LATCHED)
        if text or speeds is not None:
            self._cards.publish(String(data=text or json.dumps({"labels": labels, "speeds": speeds} | more)))

    def drive(self, end, wish=None, **scores):
        """Classifies and commands until a condition holds, or for some seconds."""

        def turn():
            if scores:
                self.classify(**scores)
            if wish is not None:
                self.wishes.publish(wish)

        (until if callable(end) else during)(end, turn)

    def moves_at(self, forward):
        return lambda: bool(self.sent) and abs(self.sent[-1].linear.x - forward) < 1e-6

    def says(self, words):
        return lambda: words in self.status["message"] and words in self.adapter.output()
