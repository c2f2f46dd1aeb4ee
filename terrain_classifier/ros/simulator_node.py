"""`simulator_node`: plays a scripted drive of synthetic vibration, with the truth beside it."""

import itertools
import math
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import String

from ..labels import NO_DATA
from ..model import Model
from ..settings import parameter
from ..synthetic import Vibration, parse_script
from .common import QUEUE, declare
from .main import Running
from .player import Schedule, publish_samples

TRUTH_PERIOD = 0.5


@dataclass(frozen=True)
class SimulatorSettings:
    model: str = parameter("", "Path of the model whose surfaces are imitated; empty for the shipped model")
    script: str = parameter(
        "", "Legs such as 'flooring:8, ice:8, stationary:4, no_data:2', in seconds; empty for 8 s of each surface"
    )
    loop: bool = parameter(True, "Start again at the end of the script, instead of exiting")
    seed: int = parameter(0, "Seed of the synthetic vibration", within=(0, math.inf))


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("terrain_simulator")
        settings = declare(self, SimulatorSettings)
        model = Model.load(settings.model)
        legs = parse_script(settings.script or ",".join(f"{label}:8" for label in model.labels), model)
        self._legs = itertools.cycle(legs) if settings.loop else iter(legs)
        self._rate = model.rate
        self._vibration = Vibration(model.labels, model.arrays, settings.seed)
        self._truth = self.create_publisher(String, "terrain/truth", QUEUE)

    def drive(self) -> Schedule:
        start, ticks = self.get_clock().now().nanoseconds / 1e9, itertools.count()
        for label, seconds in self._legs:
            samples = itertools.repeat(None) if label == NO_DATA else self._vibration.samples(label)
            for index in range(max(1, round(seconds * self._rate))):
                if index % max(1, round(TRUTH_PERIOD * self._rate)) == 0:
                    self._truth.publish(String(data=label))
                offset = next(ticks) / self._rate
                yield offset, start + offset, next(samples)


def serve(running: Running) -> None:
    node = SimulatorNode()
    publish_samples(node, "synthetic_imu", node.drive(), running)
