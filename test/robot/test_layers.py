"""Data flows one way: no part of the code imports a later one, and the robot side needs NumPy only."""

import ast
import sys
from importlib.util import resolve_name

import pytest
from support import ROOT

ROBOT, TRAINING = "terrain_classifier", "terrain_training"
# Each part may import those before it. docs/contributing.md shows the same order.
ORDER = {
    ROBOT: (
        *("errors", "files", "settings", "labels", "reasons", "imu", "arrays", "numerics", "motion"),
        *("stream", "features", "certainty", "model", "classifier", "synthetic"),
        *("__init__", "gait", "ros"),
    ),
    TRAINING: (
        *("messages", "parallel", "presets", "options", "outputs", "recordings", "classify"),
        *("dataset", "search", "fitting", "scoring", "labelling", "site", "report"),
        *("train", "api", "estimator", "cli", "__init__"),
    ),
}
LAYERS = [(package, part) for package, parts in ORDER.items() for part in parts]
ROBOT_LIBRARIES = {"numpy", "yaml"}
ROS_LIBRARIES = {"rclpy", "rcl_interfaces", "builtin_interfaces", "launch", "launch_ros", "ament_index_python"}
ROS_LIBRARIES |= {"rosbag2_py"}


def layer_of(module):
    """A name such as terrain_classifier.InputError comes from the package's __init__."""
    package, part, *_ = [*module.split("."), "__init__"]
    return package, part if (ROOT / package / part).is_dir() or (ROOT / package / f"{part}.py").exists() else "__init__"


def imported_by(source, package):
    """The full name of everything that is imported, also inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def allowed(layer, imported):
    library = imported.partition(".")[0]
    if library in ORDER:
        return LAYERS.index(layer_of(imported)) <= LAYERS.index(layer)
    if library in ROS_LIBRARIES or library.endswith("_msgs"):
        return layer == (ROBOT, "ros")
    if library in ("benchmarks", "tools"):
        return False
    return layer[0] == TRAINING or library in ROBOT_LIBRARIES or library in sys.stdlib_module_names


def forbidden(module, source):
    layer = layer_of(module)
    assert layer in LAYERS, f"give {module} its place in ORDER"
    return [name for name in imported_by(source, module.rpartition(".")[0]) if not allowed(layer, name)]


@pytest.mark.parametrize("package", ORDER)
def test_every_import_keeps_the_layers(package):
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / package).rglob("*.py")}
    found = {module: forbidden(module, path.read_text(encoding="utf-8")) for module, path in paths.items()}
    assert len(found) > 30 and {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("terrain_classifier.stream.clock", "from ..model import Model"),
        ("terrain_classifier.motion", "from . import classifier"),
        ("terrain_classifier.model.file", "from terrain_classifier import Model"),
        ("terrain_classifier.gait.policy", "def late():\n    import rclpy.node"),
        ("terrain_classifier.ros.main", "import terrain_training.messages"),
        ("terrain_classifier.features.paper", "from scipy import signal"),
        ("terrain_training.dataset.folds", "from ..fitting.sampling import capped"),
        ("terrain_training.search.pso", "from ..fitting import members"),
        ("terrain_training.cli.replay", "from sensor_msgs.msg import Imu"),
    ],
)
def test_an_import_against_the_flow_is_found(module, source):
    assert forbidden(module, source)
