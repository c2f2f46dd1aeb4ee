"""Fixtures for every folder. `test/robot` and most of `test/live` must run without the training libraries."""

import math
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

# Our matrices are small, and further BLAS threads would only keep the other workers waiting.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Humble's pytest has no `pythonpath` option.
sys.path[:0] = [str(folder) for folder in Path(__file__).resolve().parents[:2]]

import numpy as np
import pytest
from hypothesis import settings
from support import require

from terrain_classifier import Model
from tools.isolation import reserved_domain

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Each group's files, and the modules or programs that it needs. A file belongs to the last group that matches it.
GROUPS = {
    "robot": ("robot/test_*.py", []),
    "packaging": ("packaging/test_*.py", []),
    "live": ("live/test_*.py", ["rclpy"]),
    "launch": ("live/test_launch.py", ["rclpy", "launch_ros"]),
    "end-to-end": ("live/test_end_to_end.py", ["rclpy", "xgboost"]),
    "training": ("training/test_*.py", ["xgboost"]),
    "browser": ("training/test_*_page.py", ["xgboost", "playwright", "bin/chromium"]),
}
GROUP_OF = {path.resolve(): name for name, (files, _) in GROUPS.items() for path in Path(__file__).parent.glob(files)}
LACKING = {
    name: [n for n in needs if not (shutil.which(n[4:]) if n.startswith("bin/") else find_spec(n))]
    for name, (_, needs) in GROUPS.items()
}
# Not a skip in the module: launch_testing's plugin imports test files as it collects, and would take that for the end.
collect_ignore = [str(path) for path, name in GROUP_OF.items() if LACKING[name]]


def pytest_report_header():
    return [f"left out: the {name} tests, which need {' and '.join(needs)}" for name, needs in LACKING.items() if needs]


# Fixtures that train models for several tests, the slowest first.
SLOW_FIXTURES = ("borealtc", "home", "trained", "fitted", "model_of_the_drives")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Fails if a group in TERRAIN_TEST_GROUPS has no test.

    Tests that share a slow fixture run on one worker. They start first, so that none is left running alone.
    """
    collected = {GROUP_OF.get(Path(item.module.__file__).resolve()) for item in items}
    if missing := set(os.environ.get("TERRAIN_TEST_GROUPS", "").split()) - collected:
        raise pytest.UsageError(f"no test was collected for: {', '.join(sorted(missing))}")

    def place(item):
        return min((place for place, name in enumerate(SLOW_FIXTURES) if name in item.fixturenames), default=math.inf)

    items.sort(key=place)
    for item in items:
        if place(item) < math.inf:
            item.add_marker(pytest.mark.xdist_group(SLOW_FIXTURES[place(item)]))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def isolated(monkeypatch, tmp_path):
    """ROS processes stay on loopback, in a domain of this test's own."""
    with reserved_domain() as domain:
        monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        monkeypatch.setenv("ROS_DOMAIN_ID", domain)
        monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
        if os.environ.get("ROS_DISTRO") == "humble":
            monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
        yield


@pytest.fixture(scope="session")
def shipped():
    return Model.load()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("TERRAIN_DATA", "")
    require(bool(folder) and Path(folder, "borealtc").is_dir(), "needs real recordings: set TERRAIN_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def borealtc(data):
    """The nested evaluation of BorealTC on its folds file, with each fold's model."""
    from benchmarks.datasets import evaluate

    return evaluate(data, "borealtc")
