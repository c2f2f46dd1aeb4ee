"""`terrain train` on BorealTC and on ten times as much. The surrogate copies serve for timing only."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from terrain_classifier import Model

from .common import show
from .datasets import recordings
from .live import resident_mb


def run(data: Path) -> None:
    rows, times = [], []
    # More jobs than cores gain no time, but need the memory that they would on a larger machine.
    for copies, jobs in ((1, 2), (10, 2), (10, 64)):
        with tempfile.TemporaryDirectory() as scratch:
            hours = _write_copies(data, Path(scratch, "data"), copies)
            seconds, gigabytes = _train(Path(scratch, "data"), path := Path(scratch, "model.npz"), jobs)
            times.append(seconds)
            assert len(Model.load(path).header["recordings"]) == copies * len(recordings(data, "borealtc"))
            sizes = [f"{gigabytes:.1f}", f"{path.stat().st_size / 1e6:.1f}", f"{_window_ms(Model.load(path)):.2f}"]
            rows.append([f"{hours:.1f}", jobs, f"{seconds:.0f}", f"{seconds / times[0]:.1f}", *sizes])
    show("Training", ["hours of data", "`--jobs`", "seconds", "× first", "peak GB", "model MB", "ms per window"], rows)


def _write_copies(data: Path, folder: Path, copies: int) -> float:
    random, seconds = np.random.default_rng(0), 0.0
    for number, recording in enumerate(recordings(data, "borealtc") * copies):
        samples = recording.samples if copies == 1 else _surrogate(recording.samples, random)
        (path := folder / recording.label / f"{number}.csv").parent.mkdir(parents=True, exist_ok=True)
        table = np.column_stack([recording.stamps, samples])
        np.savetxt(path, table, "%.8g", ",", header="time,wx,wy,wz,ax,ay,az", comments="")
        seconds += recording.seconds
    return seconds / 3600


def _surrogate(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same spectrum under new phases. Training would recognise a merely perturbed copy, and drop it."""
    spectrum = np.fft.rfft(samples, axis=0)
    spectrum[1:] *= np.exp(2j * np.pi * random.random((len(spectrum) - 1, 1)))
    return np.fft.irfft(spectrum, len(samples), axis=0)


def _train(folder: Path, output: Path, jobs: int) -> tuple[float, float]:
    """Seconds, and the peak memory in GB."""
    words = (Path(sys.executable).with_name("terrain"), "train", folder, "-o", output, "--jobs", jobs)
    command = [str(word) for word in words]
    started, peak = time.perf_counter(), 0.0
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, _gigabytes(process.pid))
        time.sleep(0.2)
    assert process.returncode == 0
    return time.perf_counter() - started, peak


def _gigabytes(pid: int) -> float:
    try:
        return resident_mb(pid) / 1e3
    except OSError:
        return 0.0  # It has just ended.


def _window_ms(model: Model) -> float:
    window, started = np.random.default_rng(0).standard_normal((1, model.window, 6)), time.perf_counter()
    for _ in range(1000):
        model.predict_proba(window)
    return time.perf_counter() - started
