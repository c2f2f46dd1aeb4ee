"""Real rclpy over real DDS, on loopback, each test in a domain of its own."""

import itertools
import os

import pytest

_DOMAINS = itertools.cycle(range(20 + os.getpid() % 2 * 25, 45 + os.getpid() % 2 * 25))


@pytest.fixture
def ros(monkeypatch, tmp_path):
    from graph import Graph

    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(next(_DOMAINS)))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    if os.environ.get("ROS_DISTRO") == "humble":
        monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    with Graph(tmp_path) as graph:
        yield graph
