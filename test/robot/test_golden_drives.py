"""Every stored model gives the answers that it gave when it was released."""

import golden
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

    stamps, labels, confidences = map(list, zip(*golden.read_estimates(path), strict=True))
    assert [estimate.stamp for estimate in estimates] == pytest.approx(stamps, abs=1e-6)
    assert [estimate.label for estimate in estimates] == labels
    assert [estimate.confidence for estimate in estimates] == pytest.approx(confidences, abs=2e-3)


@each_stored_model
def test_a_golden_drive_holds_confident_surfaces_a_stop_and_a_gap(path):
    estimates = golden.read_estimates(path)
    assert len({label for _, label, confidence in estimates if confidence >= 0.8}) >= 2
    assert {"stationary", "no_data"} <= {label for _, label, _ in estimates[10:] if label in RESERVED}
