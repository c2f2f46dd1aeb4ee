"""Ten minutes of input at 1 kHz: is any sample lost, and does memory grow?"""

import time
from pathlib import Path

from terrain_training.recordings import read_recording

from . import live
from .common import show
from .node import RECORDING

RATE, MINUTES = 1000, 10


def run(data: Path) -> None:
    samples, memory = live.at_rate(read_recording(data / RECORDING).samples, RATE), []
    with live.fed(live.NODE) as (feeder, pid, _):
        for _ in range(MINUTES):
            feeder.feed(samples, RATE, 60)
            memory.append(live.resident_mb(pid))
        time.sleep(2.5)
    counted = [feeder.heard.diagnostics[key] for key in ("received_samples", "lost_samples", "resets")]
    header = ["sent", "received", "lost", "resets", "MB after 1 min", f"MB after {MINUTES} min"]
    show(f"{RATE} Hz for {MINUTES} minutes", header, [[feeder.sent, *counted, f"{memory[0]:.1f}", f"{memory[-1]:.1f}"]])
