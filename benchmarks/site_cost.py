"""The time and memory of `terrain map`, on bags of 400 Hz with /tf. The signals serve for timing only."""

import struct
import tempfile
from pathlib import Path
from statistics import median_low

import numpy as np
from PIL import Image
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from terrain_classifier import Model
from terrain_classifier.files import shipped

from .common import show
from .made_up_site import Site
from .offline import HOUR, MINUTE, ROUNDS, TERRAIN, Cost, measure
from .offline_files import IMU_MESSAGE, RATE, synthetic_samples

# Hz: of odometry's transform, and of the localisation's.
ODOMETRY_RATE, LOCALISATION_RATE = 50, 10
HOURS, SIDE, FINE_CELL = 10, 1000, 0.05


def run(data: Path) -> None:
    model, rows = Model.load(), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        options = "-o", scratch / "map", "--gait-profiles", shipped("config/gait_profiles.yaml"), "--nav2-max-speed", 1
        for seconds in (MINUTE, HOUR):
            laps = Site(0).loop(np.arange(seconds * ODOMETRY_RATE) / ODOMETRY_RATE)
            bag = _write_bag(scratch / f"laps{seconds}", model, laps, day=0)
            rounds = [
                (measure(TERRAIN, "map", bag, *options), measure(TERRAIN, "classify", bag)) for _ in range(ROUNDS)
            ]
            mapping, classifying = map(median_low, zip(*rounds, strict=True))
            ratios = mapping.seconds / classifying.seconds, mapping.cpu_seconds / classifying.cpu_seconds
            rows.append([f"{seconds // MINUTE} min of laps", *_cells(mapping), *(f"{each:.2f}" for each in ratios)])

        for day in range(HOURS):
            _write_bag(scratch / "field" / f"day{day}", model, _lanes(day), day)
        like = scratch / "site.yaml"
        like.write_text(f"image: site.png\nresolution: {FINE_CELL}\norigin: [0, 0, 0]\n")
        Image.new("L", (round(SIDE / FINE_CELL),) * 2, 254).save(scratch / "site.png", compress_level=1)
        for title, more in ((f"{HOURS} hours on a square kilometre", ()), ("with --like, at 5 cm", ("--like", like))):
            rows.append([title, *_cells(measure(TERRAIN, "map", scratch / "field", *options, *more)), "", ""])
    header = ["input", "seconds", "GB", "× classify", "× in CPU time"]
    show("terrain map, start-up included", header, rows)


def _cells(cost: Cost) -> list[str]:
    return [f"{cost.seconds:.1f}", f"{cost.peak_bytes / 1e9:.2f}"]


def _lanes(day: int) -> np.ndarray:
    """An hour to and fro over a tenth of the field, at about 1 m/s."""
    done = np.linspace(0, 1, HOUR * ODOMETRY_RATE)
    across = np.abs((4 * done) % 2 - 1)
    return 5 + (SIDE - 10) * np.column_stack([across, (day + done) / HOURS])


def _write_bag(path: Path, model: Model, xy: np.ndarray, day: int) -> Path:
    """`xy` is at ODOMETRY_RATE. The surface changes every 20 s."""
    path.parent.mkdir(exist_ok=True)
    one_of_each = np.concatenate([synthetic_samples(model, label, 20, day) for label in model.labels])
    samples = np.resize(one_of_each, (len(xy) * RATE // ODOMETRY_RATE, 6))
    types = get_typestore(Stores.ROS2_HUMBLE)
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        imu = writer.add_connection("/imu/data", "sensor_msgs/msg/Imu", typestore=types)
        tf = writer.add_connection("/tf", "tf2_msgs/msg/TFMessage", typestore=types)
        for index, sample in enumerate(samples):
            time = (1_700_000_000 + 86_400 * day) * 10**9 + index * (10**9 // RATE)
            writer.write(imu, time, IMU_MESSAGE.pack(b"\0\1\0\0", *divmod(time, 10**9), 4, b"imu\0", *sample.tolist()))
            if index % (RATE // ODOMETRY_RATE) == 0:
                writer.write(tf, time, _transform(time, "odom", "base_link", *xy[index * ODOMETRY_RATE // RATE]))
            if index % (RATE // LOCALISATION_RATE) == 0:
                writer.write(tf, time, _transform(time, "map", "odom", 0, 0))
    return path


def _transform(time: int, parent: str, child: str, x: float, y: float) -> bytes:
    """A tf2_msgs/TFMessage in CDR."""
    body = struct.pack("<IiI", 1, *divmod(time, 10**9))
    for frame in (parent, child):
        body += bytes(-len(body) % 4) + struct.pack("<I", len(frame) + 1) + frame.encode() + b"\0"
    return b"\0\1\0\0" + body + bytes(-len(body) % 8) + struct.pack("<7d", x, y, 0, 0, 0, 0, 1)
