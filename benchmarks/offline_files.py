"""Long recordings for benchmarks/offline.py, made of the simulator's vibration so that every window gets a vote."""

import itertools
import struct
from pathlib import Path

import numpy as np
import pandas as pd
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.signal import resample_poly

from terrain_classifier import Model
from terrain_classifier.synthetic import Vibration

FORMATS = ("csv", "mcap", "sqlite3")
RATE = 400
FIRST_STAMP = 1_700_000_000
# Longer recordings repeat this many seconds of simulation, under fresh noise.
_SIMULATED_SECONDS = 60
# A sensor_msgs/Imu in CDR: the header with the frame "imu", then 37 float64.
IMU_MESSAGE = struct.Struct("<4siII4s104x3d72x3d72x")


def write_recording(stem: Path, kind: str, model: Model, label: str, seconds: int, seed: int = 0) -> Path:
    stem.parent.mkdir(parents=True, exist_ok=True)
    samples = synthetic_samples(model, label, seconds, seed)
    # Each seed is another day, so that recordings count as separate drives.
    day = seed + 10 * model.labels.index(label)
    nanoseconds = (FIRST_STAMP + 86_400 * day) * 10**9 + np.arange(len(samples)) * (10**9 // RATE)
    if kind == "csv":
        table = pd.DataFrame(np.column_stack([nanoseconds / 1e9, samples]))
        header = ["time", "wx", "wy", "wz", "ax", "ay", "az"]
        table.to_csv(stem.with_suffix(".csv"), header=header, index=False, float_format="%.6f")
        return stem.with_suffix(".csv")
    with rosbag2.Writer(stem, version=8, storage_plugin=rosbag2.StoragePlugin[kind.upper()]) as writer:
        topic = writer.add_connection("/imu/data", "sensor_msgs/msg/Imu", typestore=get_typestore(Stores.ROS2_HUMBLE))
        for time, sample in zip(nanoseconds.tolist(), samples, strict=True):
            writer.write(
                topic, time, IMU_MESSAGE.pack(b"\0\1\0\0", *divmod(time, 10**9), 4, b"imu\0", *sample.tolist())
            )
    return stem


def synthetic_samples(model: Model, label: str, seconds: int, seed: int) -> np.ndarray:
    vibration = Vibration(model.labels, model.arrays, seed).samples(label)
    simulated = np.array(list(itertools.islice(vibration, round(min(seconds, _SIMULATED_SECONDS) * model.rate))))
    faster = resample_poly(simulated, RATE, round(model.rate), axis=0, padtype="mean")
    samples = np.resize(faster, (seconds * RATE, faster.shape[1]))
    return samples + np.random.default_rng(seed).normal(0, 1e-4, samples.shape)
