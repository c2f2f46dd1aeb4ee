"""The report's charts. Each draws on a figure that it is given."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from terrain_classifier.features.fourier import SEGMENT, welch

from ..fitting.sampling import evenly
from ..scoring import metrics
from ..scoring.evaluation import Evaluation
from .colours import surface_colour


def confusion(figure: Figure, evaluation: Evaluation) -> None:
    classes, axes = evaluation.examples.classes, figure.subplots()
    matrix = metrics.confusion(evaluation.truth, evaluation.predicted, len(classes))
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in zip(*np.nonzero(matrix), strict=True):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{shares[row, column]:.0%}", ha="center", va="center", color=colour, fontsize=9)
    axes.set_xticks(range(len(classes)), classes, rotation=30, ha="right")
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="called", ylabel="truly")


def spectra(figure: Figure, evaluation: Evaluation) -> None:
    examples, panels = evaluation.examples, figure.subplots(1, 2)
    frequency = np.fft.rfftfreq(SEGMENT, 1 / examples.cutter.rate)
    for index, label in enumerate(examples.classes):
        rows = np.flatnonzero(examples.moving & (examples.y == index))
        if len(rows) == 0:
            continue
        windows = examples.samples_of(rows[evenly(len(rows), 300)]).swapaxes(1, 2)
        density = welch(windows).reshape(len(windows), 2, 3, -1).sum(axis=2) / examples.cutter.rate
        low, middle, high = np.quantile(density, [0.25, 0.5, 0.75], axis=0)
        for sensor, axes in enumerate(panels):
            axes.semilogy(frequency, middle[sensor], color=surface_colour(index), label=label)
            axes.fill_between(frequency, low[sensor], high[sensor], color=surface_colour(index), alpha=0.12, lw=0)
    panels[0].set(xlabel="Hz", title="gyro, (rad/s)²/Hz")
    panels[1].set(xlabel="Hz", title="acceleration, (m/s²)²/Hz")
    panels[0].legend(fontsize=8)


def roc(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    for index, label in enumerate(evaluation.examples.classes):
        if 0 < (is_it := evaluation.truth == index).mean() < 1:
            false, true, _ = roc_curve(is_it, evaluation.votes[:, index])
            axes.plot(false, true, color=surface_colour(index), label=f"{label} (AUC {auc(false, true):.2f})")
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(fontsize=8)


def weights(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(evaluation.weights), list(evaluation.weights.values())), fmt="%.2f", padding=2)
    axes.invert_yaxis()
    axes.set(xlabel="weight", xlim=(0, 1.1))


def convergence(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    axes.plot(evaluation.search["history"], label=["best", "population mean"])
    axes.set(xlabel="generation", ylabel="F1 on the training folds")
    axes.legend()


def calibration(figure: Figure, evaluation: Evaluation) -> None:
    axes = figure.subplots()
    curves = {"plain vote": metrics.reliability(evaluation.votes.max(axis=1), evaluation.predicted == evaluation.truth)}
    if evaluation.smoothed:
        curves["as published"] = evaluation.smoothed["reliability"]
    for name, curve in curves.items():
        # A handful of windows says nothing about a share.
        counts, claimed, observed = np.array(curve)[:, np.array(curve[0]) >= min(10, max(curve[0]))]
        axes.plot(claimed, observed, label=name)
        axes.scatter(claimed, observed, s=10 + 300 * counts / counts.sum())
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="confidence", ylabel="share right")
    axes.legend()


def learning(figure: Figure, curve: dict[float, float]) -> None:
    axes = figure.subplots()
    axes.plot([100 * share for share in curve], list(curve.values()), marker="o")
    axes.set(xlabel="% of the recordings trained on", ylabel="accuracy", xlim=(0, 105))
