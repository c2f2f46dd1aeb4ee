"""The few sentences that a user must read: the score, the weakest surface and what to record next."""

from collections import Counter

import numpy as np

from ..scoring import metrics
from ..scoring.evaluation import Evaluation

ENOUGH_RECORDINGS = 5
GOOD_F1 = 0.95


def headline(evaluation: Evaluation) -> str:
    summary = evaluation.summary
    figures = f"accuracy {summary['accuracy']:.3f}, macro-F1 {summary['macro_f1']:.3f} on {summary['windows']} windows"
    if evaluation.optimistic:
        return f"OPTIMISTIC {figures}: {evaluation.optimistic}."
    low, high = summary["intervals"]["accuracy"]
    # With a handful of recordings the bootstrap has too little to draw from.
    enough = len(np.unique(evaluation.examples.recording[evaluation.rows])) >= 3 * len(summary["surfaces"])
    return f"Held-out {figures}" + (f" (95% interval of accuracy: {low:.2f} to {high:.2f})." if enough else ".")


def advice(evaluation: Evaluation) -> list[str]:
    classes, surfaces = evaluation.examples.classes, evaluation.summary["surfaces"]
    weakest = min(surfaces, key=lambda label: surfaces[label]["f1"])
    matrix = metrics.confusion(evaluation.truth, evaluation.predicted, len(classes))
    mixed = (matrix + matrix.T - 2 * np.diag(matrix.diagonal()))[classes.index(weakest)]
    rival = classes[mixed.argmax()]
    figure = f"{'optimistic ' if evaluation.optimistic else ''}F1 {surfaces[weakest]['f1']:.2f}"
    lines = [
        f"Weakest surface: {weakest} ({figure})" + (f", most often mixed up with {rival}." if mixed.any() else ".")
    ]
    lines += [
        f"{label} is trained on, but not testable on a new recording: it has too few to hold one out."
        for label in evaluation.untestable
    ]

    counts = Counter(recording.label for recording in evaluation.examples.recordings)
    scarce = [
        f"{ENOUGH_RECORDINGS - count} more of {label}" for label, count in counts.items() if count < ENOUGH_RECORDINGS
    ]
    if scarce:
        lines.append(f"Record next: {', '.join(scarce)}, each at another place or speed.")
    elif surfaces[weakest]["f1"] < GOOD_F1:
        lines.append(f"Record next: {weakest} and {rival}, at places and speeds that the recordings lack.")
    else:
        lines.append("Record next: nothing is lacking here; try a new site with `terrain evaluate --model`.")
    return lines


def drive_rows(evaluation: Evaluation) -> list[list[str]]:
    if (smoothed := evaluation.smoothed) is None:
        return []
    return [
        ["estimates that name no surface", f"{smoothed['reserved_share']:.1%}"],
        ["accuracy of the rest, from 5 s after a change", f"{smoothed['accuracy']:.3f}"],
        ["delay, median / 95th percentile", f"{smoothed['median_delay']:.1f} s / {smoothed['p95_delay']:.1f} s"],
        ["flips a minute", f"{smoothed['flips_per_minute']:.1f}"],
        ["expected calibration error", f"{smoothed['ece']:.3f}"],
        ["labels at confidence 0.8 or more", f"{smoothed['confident_share']:.1%}"],
        ["wrong among those", f"{smoothed['confident_error']:.1%}"],
    ]


def worst_recordings(evaluation: Evaluation, count: int = 10) -> list[list[object]]:
    """Name, surface, windows, accuracy, and what it is taken for."""
    examples, units = evaluation.examples, evaluation.examples.recording[evaluation.rows]
    rows: list[tuple[float, list[object]]] = []
    for unit in np.unique(units):
        recording, predicted = examples.recordings[unit], evaluation.predicted[units == unit]
        wrong = predicted[predicted != examples.classes.index(recording.label)]
        if len(wrong):
            accuracy, taken_for = 1 - len(wrong) / len(predicted), examples.classes[np.bincount(wrong).argmax()]
            rows.append((accuracy, [recording.name, recording.label, len(predicted), accuracy, taken_for]))
    return [row for _, row in sorted(rows, key=lambda entry: entry[0])[:count]]
