"""Every command that reads recordings, start-up included, on a minute and on an hour of 400 Hz.

Each is compared with the least that any program must do with the same file. The signals serve for timing only.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from terrain_classifier import Model

from .common import ROOT, show
from .offline_files import FORMATS, RATE, write_recording

MINUTE, TENTH, HOUR = 60, 360, 3600
# One window and a little more: what a command needs before it holds any samples.
IDLE = 3
ROUNDS = 3
SAMPLE_BYTES = 6 * 8
TERRAIN = str(Path(sys.executable).with_name("terrain"))

PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])"
ROSBAGS = """
import sys
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
types = get_typestore(Stores.ROS2_HUMBLE)
with Reader(sys.argv[1]) as reader:
    for connection, _, data in reader.messages():
        types.deserialize_cdr(data, connection.msgtype)
"""
API = """
import sys, pathlib
from terrain_classifier import Classifier, Model
from terrain_training.recordings import read_recording
recording = read_recording(pathlib.Path(sys.argv[1]))
Classifier(Model.load()).push(recording.stamps, recording.samples)
"""
ESTIMATOR = """
import sys
from terrain_training import TerrainClassifier, load_windows
windows, labels, drives = load_windows(sys.argv[1])
TerrainClassifier().fit(windows, labels, drives).predict(windows)
"""
# A process inherits its parent's peak memory, so a small one in between starts each command.
LAUNCHER = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024]))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(data: Path) -> None:
    model = Model.load()
    times, growth, training = [], [], []
    for kind in FORMATS:
        with tempfile.TemporaryDirectory() as scratch:
            paths = {
                seconds: write_recording(Path(scratch, f"drive{seconds}"), kind, model, model.labels[0], seconds)
                for seconds in (IDLE, MINUTE, TENTH, HOUR)
            }
            bare_read = sys.executable, "-c", PANDAS if kind == "csv" else ROSBAGS
            # A first run writes the byte code.
            measure(*bare_read, paths[IDLE])
            _reading_costs(paths[IDLE])
            costs = {seconds: _reading_costs(paths[seconds]) for seconds in (IDLE, TENTH)}
            for seconds in (MINUTE, HOUR):
                costs[seconds], baseline = _in_turns(paths[seconds], bare_read)
                times += [_time_row(name, kind, seconds, cost, baseline) for name, cost in costs[seconds].items()]
            growth += [_growth_row(name, kind, costs) for name in costs[HOUR]]
            training.append([kind, *_training_seconds(Path(scratch), kind, model)])
    header = ["command", "format", "minutes", "seconds", "baseline s", "× baseline", "× in CPU time"]
    show("Reading, against pandas.read_csv or against rosbags decoding every message", header, times)
    header = ["command", "format", "× time for ten times the input", "memory over idle, × the samples"]
    show("An hour: growth, and memory", header, growth)
    header = ["format", "train", "evaluate", "evaluate --model", "load_windows, fit and predict"]
    show("Two surfaces of a minute each, in seconds", header, training)


def measure(*command: object) -> Cost:
    # With byte code, as pip installs it. Compiling pandas at each start would flatter every ratio.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(ROOT / ".cache" / "bytecode")}
    launch = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launch, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*json.loads(done.stdout))


def _reading_costs(path: Path) -> dict[str, Cost]:
    return {
        "classify": measure(TERRAIN, "classify", path),
        "inspect": measure(TERRAIN, "inspect", path),
        "Python API": measure(sys.executable, "-c", API, path),
    }


def _in_turns(path: Path, bare_read: tuple[str, ...]) -> tuple[dict[str, Cost], Cost]:
    """The median run of each command and of the baseline, so that a busy moment does not decide a ratio."""
    rounds = [(_reading_costs(path), measure(*bare_read, path)) for _ in range(ROUNDS)]
    medians = {name: median_low(costs[name] for costs, _ in rounds) for name in rounds[0][0]}
    return medians, median_low(baseline for _, baseline in rounds)


def _time_row(name: str, kind: str, seconds: int, cost: Cost, baseline: Cost) -> list[object]:
    figures = cost.seconds, baseline.seconds, cost.seconds / baseline.seconds, cost.cpu_seconds / baseline.cpu_seconds
    return [name, kind, seconds // MINUTE, *(f"{figure:.2f}" for figure in figures)]


def _growth_row(name: str, kind: str, costs: dict[int, dict[str, Cost]]) -> list[object]:
    idle, tenth, hour = (costs[seconds][name] for seconds in (IDLE, TENTH, HOUR))
    memory = (hour.peak_bytes - idle.peak_bytes) / (HOUR * RATE * SAMPLE_BYTES)
    return [name, kind, f"{hour.seconds / tenth.seconds:.1f}", f"{memory:.2f}"]


def _training_seconds(scratch: Path, kind: str, model: Model) -> list[str]:
    data, trained = scratch / "data", scratch / "model.npz"
    for label in model.labels[:2]:
        for seed in (1, 2, 3):
            write_recording(data / label / f"drive{seed}", kind, model, label, MINUTE // 3, seed)
    commands = ("train", data, "-o", trained), ("evaluate", data), ("evaluate", data, "--model", trained)
    costs = [*(measure(TERRAIN, *command) for command in commands), measure(sys.executable, "-c", ESTIMATOR, data)]
    return [f"{cost.seconds:.1f}" for cost in costs]
