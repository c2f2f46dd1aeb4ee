"""What reading the robot's pose adds to reading a bag."""

import struct
import tempfile
import time
from pathlib import Path

from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording

from .common import show
from .offline_files import FIRST_STAMP, IMU_MESSAGE, RATE

SECONDS, TF_RATE, ROUNDS = 3600, 50, 3
# A TFMessage in CDR with map to odom, and odom to base_link. Each has a stamp, two names and seven float64.
_TF = struct.Struct("<4sI iII4sI5s3x7d iII5s3xI10s6x7d")


def run(data: Path) -> None:
    rows = []
    for kind in ("mcap", "sqlite3"):
        with tempfile.TemporaryDirectory() as scratch:
            bag = _write(Path(scratch, "drive"), kind)
            rounds = [[_cpu_seconds(bag, with_pose) for with_pose in (False, True)] for _ in range(ROUNDS)]
        bare, placed = map(min, zip(*rounds, strict=True))
        rows.append([kind, f"{bare:.2f}", f"{placed:.2f}", f"{placed / bare:.2f}"])
    title = f"Reading {SECONDS // 60} minutes at {RATE} Hz with /tf at {TF_RATE} Hz, in CPU seconds"
    show(title, ["format", "without the pose", "with it", "×"], rows)


def _cpu_seconds(bag: Path, with_pose: bool) -> float:
    start = time.process_time()
    recording = read_recording(bag, ReadOptions(with_pose=with_pose))
    if with_pose and recording.why_not_placed:
        raise RuntimeError(recording.why_not_placed)
    return time.process_time() - start


def _write(bag: Path, kind: str) -> Path:
    types, cdr, level = get_typestore(Stores.ROS2_HUMBLE), b"\0\1\0\0", (0, 0, 0, 1)
    with rosbag2.Writer(bag, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()]) as writer:
        imu = writer.add_connection("/imu/data", "sensor_msgs/msg/Imu", typestore=types)
        tf = writer.add_connection("/tf", "tf2_msgs/msg/TFMessage", typestore=types)
        for number in range(SECONDS * RATE):
            now = FIRST_STAMP * 10**9 + number * (10**9 // RATE)
            stamp, shake = divmod(now, 10**9), number % 7 / 100
            writer.write(imu, now, IMU_MESSAGE.pack(cdr, *stamp, 4, b"imu", *[shake] * 5, 9.8))
            if number % (RATE // TF_RATE) == 0:
                correction = *stamp, 4, b"map", 5, b"odom", 1, 2, 0, *level
                motion = *stamp, 5, b"odom", 10, b"base_link", number / RATE, 0, 0, *level
                writer.write(tf, now, _TF.pack(cdr, 2, *correction, *motion))
    return bag
