"""Real rclpy over real DDS, on loopback, each test in a domain of its own."""

import pytest


@pytest.fixture
def ros(isolated, tmp_path):
    from graph import Graph

    with Graph(tmp_path) as graph:
        yield graph
