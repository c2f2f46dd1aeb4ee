"""Real rclpy over real DDS, on loopback, each test in a domain of its own."""

import fcntl
import os
import random
import tempfile
import time
from pathlib import Path

import pytest

DOMAINS = range(20, 70)


@pytest.fixture
def domain():
    """Locked, so that no other worker or run of pytest on this machine takes it meanwhile."""
    while True:
        number = random.SystemRandom().choice(DOMAINS)
        lock = os.open(Path(tempfile.gettempdir(), f"terrain-test-domain-{number}"), os.O_RDONLY | os.O_CREAT, 0o444)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(lock)
            time.sleep(0.01)
    yield number
    os.close(lock)


@pytest.fixture
def isolated(domain, monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    if os.environ.get("ROS_DISTRO") == "humble":
        monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")


@pytest.fixture
def ros(isolated, tmp_path):
    from graph import Graph

    with Graph(tmp_path) as graph:
        yield graph
