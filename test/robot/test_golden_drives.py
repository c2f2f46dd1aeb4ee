"""Every stored model gives the answers that it gave when it was released."""

import golden
import numpy as np
import pytest

from terrain_classifier import Classifier, Model
from terrain_classifier.labels import RESERVED

each_stored_model = pytest.mark.parametrize("path", golden.stored_models(), ids=lambda path: path.stem)


@each_stored_model
@pytest.mark.parametrize("chunk", [50, 100_000])
def test_a_stored_model_repeats_its_golden_drive(path, chunk):
    classifier, (stamps, samples) = Classifier(Model.load(path)), golden.read_input(path)
    chunks = [slice(start, start + chunk) for start in range(0, len(stamps), chunk)]
    estimates = [estimate for rows in chunks for estimate in classifier.push(stamps[rows], samples[rows])]

    stamps, labels, confidences = map(np.array, zip(*golden.read_estimates(path), strict=True))
    assert [estimate.stamp for estimate in estimates] == pytest.approx(stamps, abs=1e-6)
    # Formats 1 and 2 were released refusing the windows over the gap of 15 samples. Those now get their surface.
    closed = [row for row, each in enumerate(estimates) if labels[row] == "no_data" and each.label != "no_data"]
    assert len(closed) == (4 if path.stem.startswith(("format1", "format2")) else 0)
    labels[closed] = labels[[row - 4 for row in closed]]
    assert [estimate.label for estimate in estimates] == labels.tolist()

    # They also kept their evidence through a stop, where it now ages.
    slack = np.full(len(estimates), 2e-3)
    if closed:
        slack[labels.tolist().index("stationary") :] = 0.03
        slack[closed[0] : closed[-1] + 3] = 1
    assert (np.abs([estimate.confidence for estimate in estimates] - confidences) <= slack).all()


@each_stored_model
def test_a_golden_drive_holds_confident_surfaces_a_stop_and_a_gap(path):
    estimates = golden.read_estimates(path)
    assert len({label for _, label, confidence in estimates if confidence >= 0.8}) >= 2
    assert {"stationary", "no_data"} <= {label for _, label, _ in estimates[10:] if label in RESERVED}
