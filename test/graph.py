"""A test's own ROS node, and the processes that it talks to."""

import contextlib
import itertools
import signal
import subprocess
import time

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu
from support import BIN
from vision_msgs.msg import Classification

from terrain_classifier.ros.common import spinning, to_imu

# Only ever waited out when a test fails.
PATIENCE = 40
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def executable(name):
    if (BIN / name).exists():
        return str(BIN / name)
    from ament_index_python.packages import get_package_prefix

    return f"{get_package_prefix('terrain_classifier')}/lib/terrain_classifier/{name}"


def until(condition, meanwhile=lambda: None):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the expected state never came"
        meanwhile()
        time.sleep(0.05)


def during(seconds, meanwhile):
    end = time.monotonic() + seconds
    until(lambda: time.monotonic() > end, meanwhile)


def label_of(message):
    return message.results[0].class_id


def seconds_of(message):
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def named(messages):
    """(stamp, label, confidence) of what is not `no_data`, as `estimated` gives them."""
    rows = [(seconds_of(message), label_of(message), message.results[0].score) for message in list(messages)]
    return [(round(stamp, 4), label, score) for stamp, label, score in rows if label != "no_data"]


def estimated(estimates):
    kept = [each for each in estimates if each.label != "no_data"]
    return [(round(each.stamp, 4), each.label, pytest.approx(each.confidence, abs=1e-4)) for each in kept]


class Graph(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._logs = (folder / f"process{number}.log" for number in itertools.count())
        self._clients = {}
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.callback(rclpy.shutdown)
        self.node = rclpy.create_node("tester")
        self.enter_context(spinning(self.node))

    def run(self, *command, **options):
        log = next(self._logs)
        with log.open("w") as stream:
            # A child inherits ignored signals: SIGHUP under nohup, and SIGINT in a shell's background job.
            for number in (signal.SIGHUP, signal.SIGINT):
                if signal.getsignal(number) == signal.SIG_IGN:
                    signal.signal(number, lambda *_: None)
            process = subprocess.Popen([str(word) for word in command], stdout=stream, stderr=stream, **options)
        process.output = log.read_text
        self.callback(process.wait, PATIENCE)
        self.callback(process.terminate)
        self.callback(process.send_signal, signal.SIGCONT)
        return process

    def start(self, name, *remaps, **parameters):
        arguments = [word for rule in remaps for word in ("-r", rule)]
        arguments += [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        return self.run(executable(name), "--ros-args", *arguments)

    def listen(self, topic="terrain/classification", kind=Classification, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def status(self, subject):
        """The latest `/diagnostics` of the "terrain" or the "gait": its values, level and message."""
        latest = {}

        def keep(array):
            if (status := array.status[0]).name.endswith(subject):
                values = {entry.key: entry.value for entry in status.values}
                latest.update(dict.fromkeys(latest, ""), **values, level=status.level, message=status.message)

        self.node.create_subscription(DiagnosticArray, "/diagnostics", keep, 100)
        return latest

    def call(self, service, kind, request):
        """Asks again now and then: a reply is lost if discovery has not finished both ways."""
        client = self._clients[service] = self._clients.get(service) or self.node.create_client(kind, service)
        until(client.service_is_ready)
        replies, turns = [], itertools.count()
        until(
            lambda: any(reply.done() for reply in replies),
            meanwhile=lambda: next(turns) % 40 or replies.append(client.call_async(request)),
        )
        return next(reply for reply in replies if reply.done()).result()

    def set(self, node, **parameters):
        """As `ros2 param set` does. Gives the reason for a refusal, or ''."""
        messages = [Parameter(name, value=value).to_parameter_msg() for name, value in parameters.items()]
        reply = self.call(f"{node}/set_parameters", SetParameters, SetParameters.Request(parameters=messages))
        return "".join(result.reason or "refused" for result in reply.results if not result.successful)

    def publisher(self, topic, kind, qos=1000):
        """Once someone listens."""
        publisher = self.node.create_publisher(kind, topic, qos)
        until(publisher.get_subscription_count)
        time.sleep(0.5)
        return publisher

    def imu(self, topic="imu/data", reliability=ReliabilityPolicy.RELIABLE):
        """A function that publishes samples at several times their rate."""
        publisher = self.publisher(topic, Imu, QoSProfile(depth=1000, reliability=reliability))

        def send(samples, start=1000, rate=100, edit=lambda message: None):
            for index, sample in enumerate(samples):
                message = to_imu(start + index / rate, sample, "imu_link")
                edit(message)
                publisher.publish(message)
                time.sleep(0.001)

        return send
