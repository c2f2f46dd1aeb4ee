import json
from itertools import pairwise

import numpy as np
import pytest
from gaits import PROFILES, THRESHOLDS
from support import needs_training

needs_training()

from terrain_classifier import Estimate
from terrain_classifier.gait.model_card import ModelCard
from terrain_training.dataset.splicing import Leg
from terrain_training.report import gait
from terrain_training.scoring.driving import Driven
from terrain_training.scoring.gait import forecast

MODEL = ModelCard(list(PROFILES.surfaces), {"ice": [(0.1, 0.8)], "road": [(0.1, 2.0)]})


def run(*legs, model=MODEL):
    """Legs of (seconds, true surface, what the classifier says), with an estimate every half second."""
    moments = [(truth, label) for seconds, truth, label in legs for _ in range(2 * seconds)]
    estimates = [Estimate(index / 2, label, 0.9, {label: 0.9}) for index, (_, label) in enumerate(moments, 1)]
    truth = [surface for surface, _ in moments]
    starts = [index for index in range(len(truth)) if not index or truth[index] != truth[index - 1]]
    spans = [Leg(truth[start], start / 2 + 0.25, stop / 2 + 0.25) for start, stop in pairwise([*starts, len(truth)])]
    return Driven(model, spans, estimates, np.array(truth))


@pytest.fixture
def summary():
    drive = run((10, "road", "road"), (7, "ice", "road"), (13, "ice", "ice"), (10, "mud", "snow"))
    return forecast(PROFILES, MODEL, [drive], THRESHOLDS)


def test_the_shares_are_those_worked_out_by_hand(summary):
    # Looser: 7 s on ice, and 8 s on mud after the 2 s of relaxing. Stricter: 2 s each on road and on mud.
    assert (summary["seconds"], summary["looser"], summary["stricter"]) == pytest.approx((40, 15 / 40, 4 / 40))
    assert summary["looser_settled"] == pytest.approx((2 + 5) / (40 - 2 * 5))
    assert summary["surfaces"]["ice"]["gaits"] == pytest.approx({"trot": 0.35, "creep": 0.65})
    assert summary["surfaces"]["road"]["capped"] == pytest.approx(0.8)


def test_the_worst_error_comes_first_and_untaught_ground_needs_caution(summary):
    errors = [
        (e["surface"], e["gait"], e["safe_speed"], e["max_speed"], e["capped_speed"]) for e in summary["dangerous"]
    ]
    assert errors == [("ice", "trot", 0.1, 1.5, 0.8), ("mud", "walk", 0.3, 0.6, 0.6)]
    assert summary["without_profile"] == ["mud"] and summary["without_speeds"] == ["floor", "snow"]
    assert summary["beyond_training"][0] == {"surface": "road", "max_speed": 1.5, "held_to": 0.8, "set_by": "ice"}


def test_the_tables_survive_json_and_start_with_the_danger(summary):
    makers = gait.dangerous, gait.against_the_surface, gait.time_in_gaits, gait.beyond_training
    tables = [make(json.loads(json.dumps(summary, allow_nan=False))) for make in makers]
    assert tables == [make(summary) for make in makers]
    assert tables[0][2][0] == ["ice", "trot", "0.10", "1.50", "0.80", "7.0", "2.0", "35.0%"]
    assert all(len(row) == len(header) for _, header, rows, _ in tables for row in rows)


def test_a_run_is_capped_by_the_model_that_judged_it():
    drive = run((10, "road", "road"), model=ModelCard(MODEL.labels, {"ice": [(0.1, 0.5)]}))
    assert forecast(PROFILES, MODEL, [drive], THRESHOLDS)["surfaces"]["road"]["highest_speed"] == 0.5


def test_without_runs_there_are_no_shares():
    assert forecast(PROFILES, MODEL, [run()])["looser"] is None
