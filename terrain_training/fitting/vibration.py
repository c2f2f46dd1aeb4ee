"""A vector-autoregressive fit per surface, from which the simulator makes synthetic vibration."""

import itertools
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from terrain_classifier import Classifier, Model
from terrain_classifier.arrays import prefixed
from terrain_classifier.imu import CHANNELS
from terrain_classifier.synthetic import Vibration

from ..dataset.examples import Examples
from .sampling import evenly

ORDER, WIDTH = 12, len(CHANNELS)
STATE = ORDER * WIDTH
STRETCH_WINDOWS = 8
CANDIDATES, CHECKED_WINDOWS = 12, 12


def fit_vibration(model: Model, examples: Examples) -> dict[str, np.ndarray]:
    """Of several short stretches of each surface, keeps the fit that the model recognises best."""
    best = []
    with threadpool_limits(1):
        for index, label in enumerate(model.labels):
            fits = [_autoregression(samples) for samples in _stretches(examples, examples.y == index)]
            best.append(max(fits, key=partial(_recognition, model, label)))
    return _stacked(best)


def _stretches(examples: Examples, mask: np.ndarray) -> list[np.ndarray]:
    """Samples under a few windows that lie side by side, from several places."""
    runs = [run[:: examples.cutter.per_window] for run in examples.unbroken(np.flatnonzero(mask & examples.moving))]
    whole = [
        run[i : i + STRETCH_WINDOWS] for run in runs for i in range(0, len(run) - STRETCH_WINDOWS + 1, STRETCH_WINDOWS)
    ]
    chosen = [(whole or runs)[index] for index in evenly(len(whole or runs), CANDIDATES)]
    windows = np.split(examples.samples_of(np.concatenate(chosen)), np.cumsum([len(rows) for rows in chosen])[:-1])
    return [np.concatenate(list(each)) for each in windows]


def _stacked(fits: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return prefixed("synthetic", {name: np.array([fit[name] for fit in fits]) for name in fits[0]})


def _autoregression(samples: np.ndarray) -> dict[str, np.ndarray]:
    mean, scale = samples.mean(axis=0), samples.std(axis=0) + 1e-9
    standard = (samples - mean) / scale
    past = sliding_window_view(standard[:-1], ORDER, axis=0)[..., ::-1].swapaxes(1, 2).reshape(-1, STATE)
    dynamics = np.linalg.solve(past.T @ past + 0.01 * np.eye(STATE), past.T @ standard[ORDER:])
    noise = np.linalg.cholesky(np.cov((standard[ORDER:] - past @ dynamics).T) + 1e-9 * np.eye(WIDTH)).T
    # An unstable fit would grow without bound; pull its poles inside the unit circle.
    radius = np.abs(np.linalg.eigvals(np.hstack([dynamics, np.eye(STATE, STATE - WIDTH)]))).max()
    damping = min(1.0, 0.99 / radius) ** np.arange(1, ORDER + 1)[:, None, None]
    dynamics = damping * dynamics.reshape(ORDER, WIDTH, WIDTH) * scale / scale[:, None]
    return {"dynamics": dynamics, "noise": noise * scale, "means": mean}


def _recognition(model: Model, label: str, fit: dict[str, np.ndarray]) -> float:
    count = CHECKED_WINDOWS * model.window
    vibration = Vibration([label], _stacked([fit]))
    samples = np.array(list(itertools.islice(vibration.samples(label), count)))
    estimates = Classifier(model, hop=model.window // 2, smoothing=0).push(np.arange(count) / model.rate, samples)
    return sum(estimate.probabilities.get(label, 0.0) for estimate in estimates)
