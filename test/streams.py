"""Made-up IMU messages, as (stamps, samples), for tests of the stream."""

import numpy as np

from terrain_classifier.stream.windows import Stream


def windows(stamps, samples, rate=100, window=128, hop=32):
    stream = Stream(rate, window, hop)
    return list(stream.push(stamps, samples)), stream


def reasons(cut):
    """None stands for a good window."""
    return {window.fault and window.fault.reason for window in cut}


def imu(rate, seconds=10, seed=0, start=1000.0):
    """Vibration that fades towards 40 Hz, above a little noise."""
    random, count = np.random.default_rng(seed), round(rate * seconds)
    fading = 1 / (1 + (np.fft.rfftfreq(count, 1 / rate)[:, None] / [4, 20, 2, 10, 15, 25]) ** 2)
    shaking = np.fft.irfft(np.fft.rfft(random.standard_normal((count, 6)), axis=0) * fading, count, axis=0)
    samples = shaking / shaking.std(axis=0) + 0.05 * random.standard_normal((count, 6))
    return start + np.arange(count) / rate, samples * ([0.03] * 3 + [0.5] * 3) + [0, 0, 0, 0, 0, 9.81]


def on_arrival(arrivals):
    """Samples that arrive together are stamped 10 µs apart."""
    return arrivals + 1e-5 * (np.arange(len(arrivals)) - np.searchsorted(arrivals, arrivals))


def in_bursts(stamps, period):
    return on_arrival(np.ceil(stamps / period - 1e-6) * period)


def jittered(stamps, seconds, seed=0):
    return np.sort(stamps + np.random.default_rng(seed).normal(0, seconds, len(stamps)))


# How drivers stamp one steady IMU.
STAMPINGS = {
    "device": lambda stamps: stamps,
    "milliseconds": lambda stamps: stamps.round(3),
    "jitter": lambda stamps: jittered(stamps, 0.0003),
    "wide jitter": lambda stamps: jittered(stamps, 0.002),
    "short bursts": lambda stamps: in_bursts(stamps, 0.016),
    "long bursts": lambda stamps: in_bursts(stamps, 0.045),
}
