from dataclasses import asdict

import numpy as np
import pytest
from gaits import PROFILES, THRESHOLDS

from terrain_classifier import Estimate
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.settings import AdapterSettings
from terrain_training.scoring.forecast import AdapterSetup, GaitShares

MODEL = ModelCard(list(PROFILES.surfaces), {"ice": [(0.1, 0.8)], "road": [(0.1, 2.0)]})


ADAPTER = AdapterSetup(PROFILES, AdapterSettings(**asdict(THRESHOLDS)))


def replay(*legs, model=MODEL, confidence=0.9, site=None):
    """Legs of (seconds, true surface, what the classifier says), with an estimate every half second."""
    pairs = [(truth, label) for seconds, truth, label in legs for _ in range(2 * seconds)]
    estimates = [Estimate(i / 2, label, confidence, {label: confidence}) for i, (_, label) in enumerate(pairs, 1)]
    return ADAPTER.replay(model, estimates, np.array([surface for surface, _ in pairs]), site)


@pytest.fixture
def gait():
    return GaitShares(replay((10, "road", "road"), (7, "ice", "road"), (13, "ice", "ice"), (10, "mud", "snow")))


def test_the_shares_are_those_worked_out_on_paper(gait):
    # Looser: 7 s on ice, and 8 s on mud after the 2 s of relaxing. Stricter: 2 s each on road and on mud.
    assert (gait.seconds, gait.share("looser"), gait.share("stricter")) == pytest.approx((40, 15 / 40, 4 / 40))
    assert gait.share("looser", settled=True) == pytest.approx((2 + 5) / (40 - 2 * 5))
    assert gait.surfaces["ice"].gaits == pytest.approx({"trot": 0.35, "creep": 0.65})
    assert gait.surfaces["road"].share("capped") == pytest.approx(0.8)


def test_the_worst_error_comes_first_and_untaught_ground_needs_caution(gait):
    errors = [(e.surface, e.gait, e.safe_speed, e.max_speed, e.capped_speed) for e in gait.dangerous]
    assert errors == [("ice", "trot", 0.1, 1.5, 0.8), ("mud", "walk", 0.3, 0.6, 0.6)]


def test_gain_and_too_fast_are_those_worked_out_on_paper():
    legs = (10, "road", "road"), (2, "ice", "road"), (18, "ice", "ice"), (30, "ice", "stationary")
    found = ADAPTER.gain([replay(*legs, model=ModelCard())] * 2, MODEL.labels)
    # The road gets 1.5 m/s for 8 s of 10, and the ice gets that for 2 s of 20.
    assert (found.gain, found.too_fast, found.too_fast_metres) == pytest.approx((0.8, 0.1, 3.0))


def test_a_model_that_is_never_sure_gains_nothing_alone_and_all_on_a_map():
    legs, labels = ((10, "road", "road"), (1, "ice", "road"), (9, "ice", "ice")), MODEL.labels
    alone, mapped = (
        ADAPTER.gain([replay(*legs, model=ModelCard(), confidence=0.1, site=site)], labels)
        for site in (None, ADAPTER.map_that_misses_the_slowest(labels))
    )
    assert (alone.gain, mapped.gain, mapped.too_fast) == pytest.approx((0, 1, 0.1))


def test_an_older_unsafe_model_gains_nothing():
    assert ADAPTER.gain([replay((10, "road", "road"), model=ModelCard(verdict="unsafe"))], MODEL.labels).gain == 0


def test_without_estimates_there_are_no_figures():
    assert GaitShares(replay()).share("looser") is ADAPTER.gain([replay()], MODEL.labels) is None
