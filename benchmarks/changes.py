"""What drivers and links do to a 100 Hz stream. Each change maps (stamps, samples) to new ones."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from scipy import signal

from terrain_classifier.imu import ACCELERATION, GRAVITY, GYRO

from .datasets import Routes

Change = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
RATE = 100
BOTH = slice(None)


def changed(routes: Routes, change: Change) -> Routes:
    streams = [change(route.stamps, route.samples) for _, route in routes]
    return [
        (model, route._replace(stamps=t, samples=x)) for (model, route), (t, x) in zip(routes, streams, strict=True)
    ]


def _by_sensor(gyro: float, acceleration: float) -> np.ndarray:
    return np.repeat([gyro, acceleration], 3)


def _filtered(sections: np.ndarray, channels: slice) -> Change:
    def change(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples, mean = samples.copy(), samples[:, channels].mean(axis=0)
        samples[:, channels] = signal.sosfilt(sections, samples[:, channels] - mean, axis=0) + mean
        return stamps, samples

    return change


def _butterworth(order: int, hertz: float | tuple[float, float], kind: str, channels: slice = BOTH) -> Change:
    return _filtered(signal.butter(order, hertz, kind, fs=RATE, output="sos"), channels)


def _dead(channel: int, noise: float) -> Change:
    def change(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = samples.copy()
        samples[:, channel] = np.random.default_rng(0).normal(0, noise, len(samples))
        return stamps, samples

    return change


def _noisy(gyro: float, acceleration: float) -> Change:
    return lambda t, x: (t, x + np.random.default_rng(0).standard_normal(x.shape) * _by_sensor(gyro, acceleration))


def _scaled(gyro: float, acceleration: float) -> Change:
    return lambda t, x: (t, x * _by_sensor(gyro, acceleration))


def _quantised(gyro: float, acceleration: float) -> Change:
    return lambda t, x: (t, np.round(x / _by_sensor(gyro, acceleration)) * _by_sensor(gyro, acceleration))


def _second_imu(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its samples are from elsewhere in the drive, and its stamps 3 ms later."""
    both = np.stack([samples, np.roll(samples, len(samples) // 2, axis=0)], axis=1)
    return (stamps[:, None] + [0, 0.003]).ravel(), both.reshape(-1, samples.shape[1])


def _sensors_in_turn(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each message holds one sensor, and zeros for the other."""
    both = np.stack([samples * _by_sensor(1, 0), samples * _by_sensor(0, 1)], axis=1)
    return (stamps[:, None] + [0, 0.5 / RATE]).ravel(), both.reshape(-1, samples.shape[1])


def _swapped(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.arange(len(stamps))
    firsts = order[:-1:2][np.random.default_rng(0).random(len(order) // 2) < 0.2]
    order[firsts], order[firsts + 1] = firsts + 1, firsts
    return stamps[order], samples[order]


def _doubled(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.repeat(np.arange(len(stamps)), 1 + (np.arange(len(stamps)) % 7 == 0))
    return stamps[order], samples[order]


def _on_arrival(arrivals: np.ndarray) -> np.ndarray:
    """Samples that arrive together are stamped 10 µs apart."""
    return arrivals + 1e-5 * (np.arange(len(arrivals)) - np.searchsorted(arrivals, arrivals))


def _bursts(period: float) -> Change:
    return lambda t, x: (_on_arrival(np.ceil(t / period) * period), x)


def _stalls(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of 0.1 s, every 1.7 s."""
    return _on_arrival(np.maximum(stamps, stamps // 1.7 * 1.7 + 0.1)), samples


def _polled(tick: float, jitter: float = 0.0) -> Change:
    return lambda t, x: (np.ceil((t + 0.0002) / tick) * tick + np.random.default_rng(0).normal(0, jitter, len(t)), x)


def _lossy(share: float, shortest: int = 1, longest: int = 1) -> Change:
    """Samples are lost in runs of these lengths."""

    def change(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        random, kept = np.random.default_rng(len(stamps)), np.ones(len(stamps), dtype=bool)
        while kept.mean() > 1 - share:
            for start in random.integers(len(kept), size=1 + len(kept) // 2000):
                kept[start : start + random.integers(shortest, longest + 1)] = False
        return stamps[kept], samples[kept]

    return change


def _loaded(gain: float) -> Change:
    return lambda t, x: (t, x + (x - x.mean(axis=0)) * _by_sensor(0, gain - 1))


def _kerbs(height: float = GRAVITY, hertz: float = 8, dying: float = 0.12, roll: float = 0, pitch: float = 0) -> Change:
    """One every 10 s. `height` is in m/s², and `roll` and `pitch` in rad/s."""

    def change(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        since = (stamps - stamps[0] + 5) % 10
        jolt = np.sin(2 * np.pi * hertz * since) * np.exp(-since / dying)
        return stamps, samples + np.outer(jolt, [roll, pitch, 0, 0, 0, height])

    return change


def _then(first: Change, second: Change) -> Change:
    return lambda t, x: second(*first(t, x))


def _at(rate: int) -> Change:
    def change(stamps: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        up, down = Fraction(rate, RATE).as_integer_ratio()
        taps = signal.firwin(80 * up + 1, 1 / up, window=("kaiser", 8))
        faster = signal.resample_poly(samples, up, down, axis=0, window=taps, padtype="line")
        return stamps[0] + np.arange(len(faster)) / rate, faster

    return change


# The samples are plausible, so only their statistics can show these.
DRIVER_FAULTS: dict[str, Change] = {
    "20 Hz low-pass": _butterworth(2, 20, "low"),
    "40 Hz low-pass": _butterworth(2, 40, "low"),
    "first-order 30 Hz low-pass on acceleration": _butterworth(1, 30, "low", ACCELERATION),
    "mean of three samples on the gyro": _filtered(signal.tf2sos(np.ones(3) / 3, [1]), GYRO),
    "3 Hz high-pass on the gyro": _butterworth(1, 3, "high", GYRO),
    "notch from 15 to 25 Hz": _butterworth(1, (15, 25), "bandstop"),
    "dead yaw gyro": _dead(2, 5e-4),
    "dead acceleration x": _dead(3, 5e-3),
    "noise of 0.01 rad/s and 0.1 m/s²": _noisy(0.01, 0.1),
    "a third of that noise": _noisy(0.0033, 0.033),
    "gyro doubled": _scaled(2, 1),
    "acceleration 30% high": _scaled(1, 1.3),
    "steps of 0.01 rad/s and 0.15 m/s²": _quantised(0.01, 0.15),
    "a second IMU on the topic": _second_imu,
    "50 Hz samples, stamped as 100 Hz": lambda t, x: (t[: len(x[::2])], x[::2]),
}
WRONG_SET_UPS: dict[str, Change] = {
    "gyro in deg/s": _scaled(180 / np.pi, 1),
    "acceleration in g": _scaled(1, 1 / GRAVITY),
    "x and y swapped": lambda t, x: (t, x[:, [1, 0, 2, 4, 3, 5]]),
    "y and z swapped": lambda t, x: (t, x[:, [0, 2, 1, 3, 5, 4]]),
    "turned 90° about z": lambda t, x: (t, x[:, [1, 0, 2, 4, 3, 5]] * [-1, 1, 1, -1, 1, 1]),
    "upside down": lambda t, x: (t, x * [1, -1, -1, 1, -1, -1]),
    "half rate": lambda t, x: (t[::2], x[::2]),
    "gyro and acceleration in turn": _sensors_in_turn,
}
DISORDER: dict[str, Change] = {"a fifth swapped with a neighbour": _swapped, "every seventh sent twice": _doubled}
STREAMS: dict[str, Change] = {"bursts": _bursts(0.045), "0.5% lost": _lossy(0.005)} | {
    f"{rate} Hz": _at(rate) for rate in (104, 125, 250, 333, 400)
}
# What an ordinary robot does, and nobody should have to mend.
ORDINARY: dict[str, Change] = {
    "200 Hz on a 2 ms tick": _then(_at(200), _polled(0.002)),
    "400 Hz on a 1 ms tick, with 50 µs of jitter": _then(_at(400), _polled(0.001, 5e-5)),
    "100 Hz on an 8 ms tick": _polled(0.008),
    "125 Hz on a 10 ms tick": _then(_at(125), _polled(0.01)),
    "125 Hz on a 10 ms tick, with 50 µs of jitter": _then(_at(125), _polled(0.01, 5e-5)),
    "104 Hz in 16 ms bursts": _then(_at(104), _bursts(0.016)),
    "104 Hz with stalls of 0.1 s": _then(_at(104), _stalls),
    "125 Hz with stalls of 0.1 s": _then(_at(125), _stalls),
    "5% lost, in runs of 3 to 12": _lossy(0.05, 3, 12),
    "the same, in 45 ms bursts": _then(_bursts(0.045), _lossy(0.05, 3, 12)),
    "a load: vibration times 0.8": _loaded(0.8),
    "a load: vibration times 1.25": _loaded(1.25),
    "a kerb every 10 s: 1 g at 8 Hz": _kerbs(),
    "a lower, slower one: 0.3 g at 4 Hz": _kerbs(0.3 * GRAVITY, 4, 0.2),
    "a kerb of 1 g that also pitches, at 0.5 rad/s": _kerbs(pitch=0.5),
    "a kerb of 1 g that also rolls, at 0.5 rad/s": _kerbs(roll=0.5),
}
# Around the limits of the stream.
LOSSES: dict[str, Change] = {
    "10% lost singly": _lossy(0.1),
    "20% lost, in runs of 3 to 12": _lossy(0.2, 3, 12),
    "15% lost singly, in 45 ms bursts": _then(_bursts(0.045), _lossy(0.15)),
    "400 Hz, half lost singly": _then(_at(400), _lossy(0.5)),
    "400 Hz in 16 ms bursts, 35% lost singly": _then(_then(_at(400), _bursts(0.016)), _lossy(0.35)),
    "400 Hz in 16 ms bursts, half lost singly": _then(_then(_at(400), _bursts(0.016)), _lossy(0.5)),
}
