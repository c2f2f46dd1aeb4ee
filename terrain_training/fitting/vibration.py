"""A vector-autoregressive fit per surface, from which the simulator makes synthetic vibration."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from terrain_classifier.classifier import Classifier
from terrain_classifier.imu import Array
from terrain_classifier.model import Model
from terrain_classifier.model.arrays import prefixed
from terrain_classifier.synthetic import Vibration

from ..dataset.examples import Examples
from ..dataset.splicing import samples_of, stretches
from .sampling import evenly

ORDER = 12
STRETCH_WINDOWS = 4
CANDIDATES, TRIAL_WINDOWS = 12, 12


def fit_vibration(model: Model, examples: Examples) -> dict[str, Array]:
    """Of several short stretches of each surface, keeps the fit that the model recognises best."""
    length = (STRETCH_WINDOWS - 1) * examples.per_window + 1
    best = []
    for index, label in enumerate(model.labels):
        rows = np.flatnonzero(examples.moving & (examples.y == index))
        runs = [rows[run] for run in stretches(examples, rows)]
        pieces = [run[i : i + length] for run in runs for i in range(0, len(run) - length + 1, length)] or runs
        fits = [_autoregression(samples_of(examples, pieces[i])) for i in evenly(len(pieces), CANDIDATES)]
        best.append(max(fits, key=lambda fit, label=label: _recognition(model, label, fit)))  # type: ignore[misc]
    return _stacked(best)


def _stacked(fits: list[dict[str, Array]]) -> dict[str, Array]:
    return prefixed("synthetic", {name: np.array([fit[name] for fit in fits]) for name in fits[0]})


def _autoregression(samples: Array) -> dict[str, Array]:
    mean, scale = samples.mean(axis=0), samples.std(axis=0) + 1e-9
    standard = (samples - mean) / scale
    past = sliding_window_view(standard[:-1], ORDER, axis=0)[..., ::-1].swapaxes(1, 2).reshape(-1, 6 * ORDER)
    dynamics = np.linalg.solve(past.T @ past + 0.01 * np.eye(6 * ORDER), past.T @ standard[ORDER:])
    noise = np.linalg.cholesky(np.cov((standard[ORDER:] - past @ dynamics).T) + 1e-9 * np.eye(6)).T
    # An unstable fit would grow without bound; pull its poles inside the unit circle.
    radius = np.abs(np.linalg.eigvals(np.hstack([dynamics, np.eye(6 * ORDER, 6 * ORDER - 6)]))).max()
    damping = min(1.0, 0.99 / radius) ** np.arange(1, ORDER + 1)[:, None, None]
    dynamics = damping * dynamics.reshape(ORDER, 6, 6) * scale / scale[:, None]
    return {"dynamics": dynamics, "noise": noise * scale, "means": mean}


def _recognition(model: Model, label: str, fit: dict[str, Array]) -> float:
    count = TRIAL_WINDOWS * model.window
    vibration = Vibration(model.labels, _stacked([fit] * len(model.labels)))
    samples = np.array(list(itertools.islice(vibration.samples(label), count)))
    estimates = Classifier(model, hop=model.window // 2, smoothing=0).push(np.arange(count) / model.rate, samples)
    return sum(estimate.probabilities.get(label, 0.0) for estimate in estimates)
