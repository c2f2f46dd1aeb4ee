"""The whole node's CPU, memory and latency, against a subscriber that does nothing."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_training.recordings import read_recording

from . import live
from .common import show

WARM_UP, SECONDS, ROUNDS = 2, 12, 3
RECORDING = "borealtc/FLOORING/imu_00.csv"


class Cost(NamedTuple):
    cpu: float
    megabytes: float
    latency_ms: float
    start_up: float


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
        samples = live.at_rate(recording.samples, rate)
        # The processes take turns, so that a busy minute does not fall on one of them.
        rounds = [[_measure(command, samples, rate) for command in commands.values()] for _ in range(ROUNDS)]
        medians = [Cost(*each) for each in np.median(rounds, axis=0)]
        for name, cost in zip(commands, medians, strict=True):
            cpu = [f"{cost.cpu:.2%}", f"{cost.cpu / medians[0].cpu:.2f}"]
            memory = [f"{cost.megabytes:.0f}", f"{cost.megabytes / empty_memory:.2f}"]
            rows.append([rate, name, *cpu, *memory, f"{cost.latency_ms:.0f}" if cost.latency_ms else ""])
            start_ups.append(cost.start_up)
    show("The live node", ["Hz", "process", "CPU", "× empty subscriber", "MB", "× empty node", "p99 latency, ms"], rows)

    show("Start-up", ["figure", "seconds"], [["node start to first message", f"{max(start_ups):.1f}"]])


def _measure(command: list[str], samples: np.ndarray, rate: int) -> Cost:
    with live.fed(command) as (feeder, pid, started):
        feeder.feed(samples, rate, WARM_UP)
        feeder.heard.latencies.clear()
        before = live.cpu_seconds(pid)
        feeder.feed(samples, rate, SECONDS)
        cpu, memory, heard = (live.cpu_seconds(pid) - before) / SECONDS, live.resident_mb(pid), feeder.heard
    if command is live.EMPTY_SUBSCRIBER:
        return Cost(cpu, memory, 0.0, 0.0)
    # A node that refused everything would be cheap for the wrong reason.
    assert heard.labels.count("flooring") > 0.7 * len(heard.labels)
    return Cost(cpu, memory, live.percentile_ms(heard.latencies, 0.99), heard.first_at - started)
