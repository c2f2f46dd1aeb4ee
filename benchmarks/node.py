"""The whole node's CPU, memory and latency, against a subscriber that does nothing."""

import subprocess
import sys
import time
from pathlib import Path

from terrain_training.recordings import read_recording

from . import live
from .common import show

WARM_UP, SECONDS = 3, 40
RECORDING = "borealtc/FLOORING/imu_00.csv"


def run(data: Path) -> None:
    recording = read_recording(data / RECORDING)
    with live.fed(live.EMPTY_NODE) as (_, pid, _):
        empty_memory = live.resident_mb(pid)
    commands = {
        "empty subscriber": live.EMPTY_SUBSCRIBER,
        "classifier_node": live.NODE,
        "with `receive:=subscription`": [*live.NODE, "-p", "receive:=subscription"],
    }
    rows, start_ups = [], []
    for rate in (100, 400):
        samples, baseline = live.at_rate(recording.samples, rate), 0.0
        for name, command in commands.items():
            with live.fed(command) as (feeder, pid, started):
                feeder.feed(samples, rate, WARM_UP)
                feeder.heard.latencies.clear()
                before = live.cpu_seconds(pid)
                feeder.feed(samples, rate, SECONDS)
                cpu, memory = (live.cpu_seconds(pid) - before) / SECONDS, live.resident_mb(pid)
            baseline, heard, latency = baseline or cpu, feeder.heard, ""
            if command is not live.EMPTY_SUBSCRIBER:
                # A node that refused everything would be cheap for the wrong reason.
                assert heard.labels.count("flooring") > 0.7 * len(heard.labels)
                latency = f"{live.percentile_ms(heard.latencies, 0.99):.0f}"
                start_ups.append(heard.first_at - started)
            sizes = [f"{memory:.0f}", f"{memory / empty_memory:.2f}"]
            rows.append([rate, name, f"{cpu:.2%}", f"{cpu / baseline:.2f}", *sizes, latency])
    show("The live node", ["Hz", "process", "CPU", "× empty subscriber", "MB", "× empty node", "p99 latency, ms"], rows)

    started = time.perf_counter()
    terrain = Path(sys.executable).with_name("terrain")
    subprocess.run([terrain, "classify", data / RECORDING], check=True, stdout=subprocess.DEVNULL)
    speed = recording.seconds / (time.perf_counter() - started)
    rows = [
        ["node start to first message", f"{max(start_ups):.1f} s"],
        ["`terrain classify`", f"{speed:.0f} × real time"],
    ]
    show("Start-up and offline speed", ["figure", "value"], rows)
