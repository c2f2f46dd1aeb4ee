"""`terrain classify`."""

import csv
import io
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from terrain_classifier.classifier import Classifier, Estimate
from terrain_classifier.errors import InputError
from terrain_classifier.files import replacing
from terrain_classifier.model import Model

from ..recordings import ReadOptions, read_recording
from .arguments import chosen
from .outputs import ESTIMATES, PLOT, PLOT_TITLE, check_output

HEADER = ["time", "label", "confidence", "reason"]


def run(arguments: Namespace) -> None:
    check_output(arguments.output, ESTIMATES, [arguments.recording], arguments.force)
    check_output(arguments.plot, PLOT, [arguments.recording], arguments.force)
    model = Model.load(arguments.model)
    classifier = Classifier(model, arguments.hop, arguments.smoothing, arguments.mounting_rpy)
    recording = read_recording(arguments.recording, chosen(arguments, ReadOptions))
    estimates = classifier.push(recording.stamps, recording.samples)
    if not estimates:
        raise InputError(f"{recording.path}: {len(recording.stamps)} samples are too few: a window is {model.window}")

    table = as_csv(estimates, model.labels)
    if arguments.output:
        with replacing(arguments.output) as stream:
            stream.write(table.encode())
    else:
        sys.stdout.write(table)
    print(f"{recording.path}, by {model.path}: {summary(estimates)}", file=sys.stderr)
    if arguments.plot:
        from ..report.drive import plot_drive  # Matplotlib is part of the `train` extra.

        plot_drive(recording, estimates, model.labels, arguments.plot, PLOT_TITLE)


def summary(estimates: Sequence[Estimate]) -> str:
    if all(estimate.reason for estimate in estimates):
        reasons = Counter(estimate.reason for estimate in reversed(estimates[len(estimates) // 2 :]))
        return f"no surface was named: {reasons.most_common(1)[0][0]}"
    counts = Counter(estimate.label for estimate in estimates).most_common()
    return ", ".join(f"{count / len(estimates):.0%} {label}" for label, count in counts)


def as_csv(estimates: Sequence[Estimate], labels: Sequence[str]) -> str:
    """Labels hold letters, their marks, digits and underscores only, so no cell can be a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*HEADER, *labels])
    for estimate in estimates:
        shares = [f"{estimate.probabilities[label]:.6f}" if estimate.probabilities else "" for label in labels]
        writer.writerow(
            [f"{estimate.stamp:.6f}", estimate.label, f"{estimate.confidence:.6f}", estimate.reason, *shares]
        )
    return text.getvalue()
