"""The report's charts. None holds a surface's name: the page adds those, so that the browser draws any script."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from terrain_classifier.features.spectral import SEGMENT, welch
from terrain_classifier.imu import Array
from terrain_classifier.numerics import SURE

from ..dataset.examples import Examples
from ..fitting.sampling import evenly
from ..scoring import metrics
from ..scoring.evaluation import Evaluation

SPECTRUM_WINDOWS = 300


def spectra_of(examples: Examples) -> dict[str, Array]:
    """For each class that moves, the (quartile, sensor, frequency) power of its windows."""
    spectra = {}
    for index, label in enumerate(examples.classes):
        if len(rows := np.flatnonzero(examples.moving & (examples.y == index))):
            windows = examples.samples_of(rows[evenly(len(rows), SPECTRUM_WINDOWS)]).swapaxes(1, 2)
            density = welch(windows).reshape(len(windows), 2, 3, -1).sum(axis=2) / examples.cutter.rate
            spectra[label] = np.quantile(density, [0.25, 0.5, 0.75], axis=0)
    return spectra


def spectrum(axes: Axes, spectra: dict[str, Array], sensor: int, rate: float, colours: dict[str, str]) -> None:
    frequency = np.fft.rfftfreq(SEGMENT, 1 / rate)
    for label, quartiles in spectra.items():
        low, middle, high = quartiles[:, sensor]
        axes.semilogy(frequency, middle, color=colours[label])
        axes.fill_between(frequency, low, high, color=colours[label], alpha=0.12, lw=0)
    axes.set(xlabel="Hz", ylabel=("(rad/s)²/Hz", "(m/s²)²/Hz")[sensor])


def roc(axes: Axes, evaluation: Evaluation, colours: dict[str, str]) -> None:
    for index, label in enumerate(evaluation.examples.classes):
        if 0 < (is_it := evaluation.truth == index).mean() < 1:
            false, true, _ = roc_curve(is_it, evaluation.votes[:, index])
            axes.plot(false, true, color=colours[label])
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="share of other ground taken for it", ylabel="share of the surface found")


def convergence(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot(evaluation.search["history"], label=["best", "population mean"])
    axes.set(xlabel="generation", ylabel="F1 on the training folds")
    axes.legend()


def calibration(axes: Axes, evaluation: Evaluation) -> None:
    right = evaluation.predicted == evaluation.truth
    curves: dict[str, Any] = {"single windows": metrics.reliability(evaluation.votes.max(axis=1), right)}
    if evaluation.smoothed:
        curves["as published"] = evaluation.smoothed.reliability
    for name, curve in curves.items():
        # A handful of windows says nothing about a share.
        counts, claimed, observed = np.array(curve)[:, np.array(curve[0]) >= min(10, max(curve[0]))]
        axes.plot(claimed, observed, label=name)
        axes.scatter(claimed, observed, s=10 + 300 * counts / counts.sum())
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.axvline(SURE, color="grey", lw=0.8, label=f"sure, from {SURE:g}")
    axes.set(xlabel="confidence", ylabel="share right")
    axes.legend()
