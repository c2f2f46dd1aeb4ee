"""Every stored model gives the answers that it gave when it was released."""

import golden
import numpy as np
import pytest

from terrain_classifier import Classifier, Model
from terrain_classifier.labels import RESERVED

each_stored_model = pytest.mark.parametrize("path", golden.stored_models(), ids=lambda path: path.stem)
BEFORE_FORMAT_3 = [path for path in golden.stored_models() if path.stem.startswith(("format1", "format2"))]
IDS = {
    "format1": "f626112a",
    "format1_borealtc": "ff1c1d4d",
    "format1_paper_rlga": "277e6634",
    "format2_borealtc": "b7caf6d3",
    "format3_borealtc": "0d59ce3d",
    "format3_strided": "c20f112d",
    "format4_borealtc": "b204d0a6",
}


def latest_estimates(path):
    """Release 0.3.0 named the surface over a short gap, and aged the evidence during a stop."""
    return golden.read_estimates(path, "0.3.0" if path in BEFORE_FORMAT_3 else None)


@each_stored_model
@pytest.mark.parametrize("chunk", [50, 100_000])
def test_a_stored_model_repeats_its_golden_drive(path, chunk):
    classifier, (stamps, samples) = Classifier(Model.load(path)), golden.read_input(path)
    chunks = [slice(start, start + chunk) for start in range(0, len(stamps), chunk)]
    estimates = [estimate for rows in chunks for estimate in classifier.push(stamps[rows], samples[rows])]

    stamps, labels, confidences = zip(*latest_estimates(path), strict=True)
    assert [estimate.stamp for estimate in estimates] == pytest.approx(stamps, abs=1e-6)
    assert tuple(estimate.label for estimate in estimates) == labels
    assert [estimate.confidence for estimate in estimates] == pytest.approx(confidences, abs=2e-3)


@pytest.mark.parametrize("path", BEFORE_FORMAT_3, ids=lambda path: path.stem)
def test_an_early_model_differs_from_its_first_release_only_after_a_stop_and_over_a_short_gap(path):
    _, labels, confidences = map(np.array, zip(*golden.read_estimates(path), strict=True))
    _, later_labels, later_confidences = map(np.array, zip(*latest_estimates(path), strict=True))
    gap = np.flatnonzero(labels != later_labels)
    assert len(gap) == 4 and set(labels[gap]) == {"no_data"} and set(later_labels[gap]) == {labels[gap[0] - 1]}

    errors = np.delete(np.abs(later_confidences - confidences), np.arange(gap[0], gap[-1] + 3))
    assert errors[: labels.tolist().index("stationary")].max() <= 2e-3 and errors.max() <= 0.03


@each_stored_model
def test_a_stored_model_keeps_its_id(path):
    assert Model.load(path).id == IDS[path.stem]


@each_stored_model
def test_models_that_answer_differently_have_different_ids(path):
    model = Model.load(path)
    headers = [{}, {"stillness": 2.0}, {"window": 256}, {"rate": 50.0}, {"all_ground_taught": True}]
    altered = [Model(model.header | entries, model.arrays) for entries in headers]
    altered.append(Model(model.header, model.arrays | {"gate.cut": 2 * model.arrays["gate.cut"]}))
    assert altered[0].id == model.id and len({each.id for each in altered}) == len(altered)


@each_stored_model
def test_a_golden_drive_holds_confident_surfaces_a_stop_and_a_gap(path):
    estimates = golden.read_estimates(path)
    assert len({label for _, label, confidence in estimates if confidence >= 0.8}) >= 2
    assert {"stationary", "no_data"} <= {label for _, label, _ in estimates[10:] if label in RESERVED}
