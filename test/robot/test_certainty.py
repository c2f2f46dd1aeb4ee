"""The rules of confidence, on observations that are written by hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from terrain_classifier.arrays import Arrays
from terrain_classifier.certainty.gate import Gate
from terrain_classifier.certainty.judge import Judge, Observation, Outlier
from terrain_classifier.certainty.novelty import NoveltyThresholds
from terrain_classifier.certainty.sensor import SensorCheck
from terrain_classifier.certainty.smoothing import Calibration, ForwardFilter
from terrain_classifier.motion import Motion
from terrain_classifier.reasons import Fault, Reason

HOP, WINDOW, SECONDS_PER_VOTE, SMOOTHING = 0.32, 1.28, 0.64, 4.0
ARRAYS = {
    "calibration.smoothing": [SMOOTHING],
    "calibration.coefficients": [[0.5, 0.5, 0]],
    "calibration.seconds_per_vote": SECONDS_PER_VOTE,
    "calibration.ceilings": [1, 1, 0.7],
    "gate.usual": 20,
    "gate.cut": 30,
    "gate.gravity": [0, 0, 9.81],
    "gate.max_tilt": 35,
    "ground.coefficients": [1, -4, 2],
    "ground.strange_below": 0.05,
    "ground.shifts": [0, 0, 0],
    "ground.ceiling": 1,
    "sensor.reasons": [0, 1],
    "sensor.subjects": [6, 7],
    "sensor.symptom_limits": [4, 4],
    "sensor.overall_limit": 20,
}


def hops(seconds):
    return round(seconds / HOP)


def seen(seconds, leader=0, distance=1.0, symptoms=(0, 0), overall=0.0, share=0.96):
    """Windows that vote for `leader` and lie at `distance` from its centre, and far from the others'."""
    chosen = np.arange(3) == leader
    offsets = np.where(chosen, distance, 30.0)[:, None]
    vote = np.where(chosen, share, (1 - share) / 2)
    return [Observation(vote, 0.0, offsets, np.array([*symptoms, overall]))] * hops(seconds)


def misfits(seconds, reason=Reason.OTHER_ROBOT, departures=(0, 0, 0)):
    return [Outlier(reason.fault(), np.array(departures, dtype=float))] * hops(seconds)


def stop(seconds):
    return [Motion.STILL] * hops(seconds)


def judged(findings, all_taught=False, changes=None):
    arrays = {name: np.array(values) for name, values in (ARRAYS | (changes or {})).items()}
    limits = SimpleNamespace(
        gate=Gate(Arrays(arrays, "gate"), signature=None),
        calibration=Calibration(Arrays(arrays, "calibration"), classes=3),
        novelty=NoveltyThresholds(Arrays(arrays, "ground"), 3, all_taught),
        sensor=SensorCheck(Arrays(arrays, "sensor"), width=3),
    )
    return list(map(Judge(limits, SMOOTHING, HOP, WINDOW).weigh, findings))


def refused(outcomes):
    return [outcome.reason for outcome in outcomes if isinstance(outcome, Fault)]


def test_more_smoothing_is_steadier_and_later():
    def steps_to_switch(smoothing):
        belief, leaders = ForwardFilter(3, smoothing, HOP, SECONDS_PER_VOTE), []
        for each in seen(16, 0, share=0.7) + seen(16, 1, share=0.7):
            belief.update(each.vote)
            leaders.append(belief.leader)
        return leaders.index(1) - 49

    assert 1 == steps_to_switch(0) < steps_to_switch(4) < steps_to_switch(60)


def test_firm_votes_on_taught_ground_are_sure_up_to_the_surfaces_ceiling():
    assert 0.95 < judged(seen(10))[-1][0] < 1
    assert 0.65 < judged(seen(10, leader=2))[-1][2] < 0.7


def at_gate(seconds, distance):
    return [each._replace(distance=distance) for each in seen(seconds)]


def sure(findings):
    outcomes = judged(findings, changes={"gate.doubtful": 26})
    return [not isinstance(each, Fault) and each[0] >= 0.8 for each in outcomes]


def test_windows_that_stay_near_the_gates_threshold_are_never_sure():
    assert not any(sure(at_gate(10, 28))) and not any(sure((misfits(1) + at_gate(HOP, 24)) * 10))
    assert sure(at_gate(10, 25))[-1] and sure(at_gate(10, 28) + at_gate(3, 20))[-1]
    assert judged(at_gate(10, 28))[-1][0] > 0.95, "an earlier model has no such threshold"


def test_a_bump_near_the_gates_threshold_or_beyond_it_leaves_no_doubt():
    assert all(sure(at_gate(10, 20) + at_gate(WINDOW, 29) + at_gate(2, 20))[hops(5) :])
    assert sure(at_gate(10, 20) + misfits(WINDOW) + at_gate(HOP, 20))[-1]


def test_doubt_of_the_ground_goes_to_no_other_surface():
    taught, doubted = judged(seen(10))[-1], judged(seen(10, distance=2))[-1]
    assert sum(doubted) < 0.5 and all(after < before for before, after in zip(taught, doubted, strict=True))


def test_ground_that_stays_strange_for_three_seconds_is_refused_and_has_no_probability_before_that():
    outcomes = judged(seen(10, distance=5))
    assert max(map(sum, outcomes[:9])) < 0.05
    assert refused(outcomes) == [Reason.STRANGE_GROUND] * (len(outcomes) - 9)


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


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        (lambda seconds: misfits(seconds, Reason.IN_DEGREES), Reason.IN_DEGREES),
        (lambda seconds: misfits(seconds, Reason.OTHER_ROBOT, (40, 0, 41)), Reason.FILTERED),
        (lambda seconds: [Outlier(Reason.NO_GRAVITY.fault())] * hops(seconds), Reason.NO_GRAVITY),
    ],
)
def test_the_hardware_is_blamed_only_for_what_lasts_two_windows_or_was_there_from_the_start(trouble, reason):
    bumps = judged((seen(8) + trouble(2)) * 5)
    assert set(refused(bumps)) == {Reason.UNFAMILIAR}
    assert refused(judged(seen(8) + trouble(3.2))) == [Reason.UNFAMILIAR] * 7 + [reason] * 3
    assert refused(judged(trouble(1.28))) == [Reason.UNFAMILIAR] * 2 + [reason] * 2


@pytest.mark.parametrize("pause", [stop, misfits])
@pytest.mark.parametrize("before", [{"distance": 9}, {"symptoms": (30, 0), "overall": 31}, {"distance": 0.1}])
def test_evidence_of_the_ground_and_the_sensor_ages_through_a_pause(pause, before):
    after = seen(2, distance=1.5)
    resumed, fresh = judged(seen(20, **before) + pause(120) + after), judged(after)
    np.testing.assert_allclose(resumed[-2:], fresh[-2:], atol=0.03)


def test_a_short_stop_does_not_clear_a_faulty_sensor_and_neither_do_refused_windows():
    faulty = {"symptoms": (8, 0), "overall": 9}
    assert isinstance(judged(seen(20, **faulty) + stop(1) + seen(0.32, **faulty))[-1], Fault)
    flickering = judged((misfits(1.28, departures=(12, 0, 13)) + seen(0.32, **faulty)) * 10)
    assert all(isinstance(each, Fault) or sum(each) < 0.5 for each in flickering[15:])


def test_where_all_ground_is_taught_none_is_strange_or_doubted():
    assert not refused(judged(seen(10, distance=5), all_taught=True))
    capped = {"ground.ceiling": 0.78}
    assert judged(seen(10), False, capped)[-1][0] < 0.8 < judged(seen(10, distance=2), True, capped)[-1][0]


def test_a_shift_lowers_one_surfaces_confidence_and_refuses_nothing():
    shifted = {"ground.shifts": [-9, 0, 0]}
    assert judged(seen(10), changes=shifted)[-1][0] < 0.1 and judged(seen(10, leader=1), changes=shifted)[-1][1] > 0.9
