"""Smoothing and the rules of confidence, on observations that are written by hand."""

import numpy as np
import pytest
from terrain_classifier.confidence import STRANGE_PATIENCE, Judge
from terrain_classifier.model.trust import Trust
from terrain_classifier.smoothing import Smoother

from terrain_classifier.model import Observation
from terrain_classifier.reasons import Fault, Reason

HOP, SECONDS_PER_VOTE, SMOOTHING = 0.32, 0.64, 4.0
TRUST = {
    "calibration.smoothing": [SMOOTHING],
    "calibration.coefficients": [[0.5, 0.5, 0]],
    "calibration.seconds_per_vote": SECONDS_PER_VOTE,
    "calibration.ceilings": [1, 1, 0.7],
    "ground.coefficients": [1, -4, 2],
    "ground.strange_below": 0.05,
    "sensor.reasons": [0, 1],
    "sensor.subjects": [6, 7],
    "sensor.symptom_limits": [4, 4],
    "sensor.overall_limit": 20,
}


def seen(seconds, leader=0, distance=1.0, symptoms=(0, 0), overall=0.0, share=0.96):
    """Windows that vote for `leader` and lie at `distance` from its centre, and far from the others'."""
    chosen = np.arange(3) == leader
    offsets = np.where(chosen, distance, 30.0)[:, None]
    vote = np.where(chosen, share, (1 - share) / 2)
    return [Observation(vote, offsets, np.array([*symptoms, overall]))] * round(seconds / HOP)


def judged(observations):
    trust = Trust({name: np.array(values) for name, values in TRUST.items()}, classes=3, departures=3)
    smoother, judge = Smoother(3, SMOOTHING, HOP, SECONDS_PER_VOTE), Judge(trust, SMOOTHING, HOP)
    return [judge(smoother.update(observation)) for observation in observations]


def refused(outcomes):
    return [outcome.reason for outcome in outcomes if isinstance(outcome, Fault)]


def test_more_smoothing_is_steadier_and_later():
    def steps_to_switch(smoothing):
        smoother = Smoother(3, smoothing, HOP, SECONDS_PER_VOTE)
        leaders = [smoother.update(each).leader for each in seen(16, 0, share=0.7) + seen(16, 1, share=0.7)]
        return leaders.index(1) - 49

    assert 1 == steps_to_switch(0) < steps_to_switch(4) < steps_to_switch(60)


def test_firm_votes_on_taught_ground_are_sure_up_to_the_surfaces_ceiling():
    assert 0.95 < judged(seen(10))[-1][0] < 1
    assert 0.65 < judged(seen(10, leader=2))[-1][2] < 0.7


def test_doubt_of_the_ground_goes_to_no_other_surface():
    taught, doubted = judged(seen(10))[-1], judged(seen(10, distance=2))[-1]
    assert sum(doubted) < 0.5 and all(after < before for before, after in zip(taught, doubted, strict=True))


def test_ground_that_stays_strange_is_refused_and_has_no_probability_before_that():
    outcomes, patience = judged(seen(10, distance=5)), int(STRANGE_PATIENCE / HOP)
    assert max(map(sum, outcomes[:patience])) < 0.05
    assert refused(outcomes) == [Reason.STRANGE_GROUND] * (len(outcomes) - patience)


def test_changes_of_surface_are_strange_too_briefly_to_be_refused():
    legs = [seen(1.6, leader, distance=40) + seen(6, 1 - leader) for leader in (0, 1, 0, 1)]
    outcomes = judged([observation for leg in legs for observation in leg])
    assert not refused(outcomes) and min(map(sum, outcomes)) < 0.05 and outcomes[-1][0] > 0.9


@pytest.mark.parametrize(
    ("symptoms", "overall", "reason", "words"),
    [
        ((8, 0), 9, Reason.FILTERED, "gyro"),
        ((0, 8), 9, Reason.NOISY, "accelerometer"),
        ((1, 1), 40, Reason.CHANGED_SPECTRUM, "spectrum"),
    ],
)
def test_a_lasting_departure_of_the_sensor_is_refused_by_its_symptom(symptoms, overall, reason, words):
    last = judged(seen(10, symptoms=symptoms, overall=overall))[-1]
    assert last.reason is reason and words in last.text


def test_a_bump_is_no_fault_of_the_sensor_and_a_strained_sensor_is_not_sure():
    assert judged(seen(10) + seen(0.64, symptoms=(0, 8), overall=9))[-1][0] > 0.9
    assert 0.2 < judged(seen(30, symptoms=(3.6, 0), overall=4))[-1][0] < 0.5
