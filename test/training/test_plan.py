"""Top speeds, the drive plan and the moments."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judged import SURFACES, UNSURE, assessed, evaluation_of, flawless, profiles_of, said, stand_in

from terrain_classifier.gait.model_card import caps
from terrain_training.dataset.examples import FACTS
from terrain_training.report.summary import describe
from terrain_training.scoring.assessment import Assessment, Purpose
from terrain_training.scoring.forecast import AdapterSetup

PROFILES = profiles_of(grass=0.6, ice=0.3, road=1.0)
SLOW_ON_ICE = {"grass": [(0.0, 1.0)], "ice": [(0.0, 0.4)], "road": [(0.0, 1.0)]}


def test_a_top_speed_is_what_the_caps_leave_and_the_adapter_gives():
    drives = flawless() | {"road": [said((UNSURE, 0.5), ("road", 0.5))], "ice": [said(("ice", 1))]}
    road, ice = map(assessed(drives, PROFILES, speeds=SLOW_ON_ICE).top_speeds.get, ("road", "ice"))
    assert (road.speed, road.profile_speed, road.held_by, ice.speed, ice.held_by) == (0.4, 1.0, "ice", 0.3, None)
    # The adapter waits for one of the 64 seconds before it relaxes.
    assert (road.share, ice.share) == pytest.approx((31 / 64, 63 / 64), abs=0.01)
    assert assessed(drives, speeds=SLOW_ON_ICE).top_speeds["road"][:2] == (1.0, 0.5)
    assert assessed(drives, PROFILES, modest=["road"]).top_speeds["road"].speed == 0.2


def test_the_screen_says_when_the_robot_gains_nothing():
    crawling = describe(assessed(None, PROFILES, speeds=dict.fromkeys(SURFACES, [(0.0, 0.15)])))
    assert "1.00 times (gain 0.00)" in crawling and "it will gain you little" in crawling
    unsafe = describe(assessed(None, PROFILES, verdict="unsafe", mistakes=None))
    assert "1.00 times (gain 0.00)" in unsafe and "raises no limit" in unsafe and "You can" not in unsafe


def test_the_screen_says_what_training_found_on_untaught_ground():
    text = describe(assessed(trained_here=True, untaught={"grass": 0.0, "ice": 0.3, "road": 0.0}))
    assert "left out of training it is sure 10% of the time; at worst 30%, on ice" in text


def test_the_plan_says_which_speeds_lift_a_cap_and_what_they_unlock():
    (step,) = assessed(flawless(5), PROFILES, True, speeds=SLOW_ON_ICE).plan
    assert step == ("ice", 0.4, 0.8, 60, Purpose.SPEED, {"grass": 0.6, "road": 0.8}, True)


def test_the_plan_puts_first_what_costs_most():
    drives = flawless(5) | {"grass": [said(("grass", 0.8), ("road", 0.2))] * 5, "road": flawless(1)["road"]}
    plan = assessed(drives, PROFILES, True, speeds=SLOW_ON_ICE).plan
    expected = [("grass", Purpose.SAFETY), ("road", Purpose.PROOF), ("ice", Purpose.SPEED)]
    assert [(step.surface, step.purpose) for step in plan] == expected


def test_a_hole_in_a_fast_robots_speeds_is_filled_in_steps():
    (step,) = assessed(speeds={"grass": [(0, 25)], "ice": [(0, 3)], "road": [(0, 25)]}).plan
    assert step[:3] == ("ice", 3, 6)


def test_a_surface_without_a_profile_is_named():
    assert re.search(r"grass +\| 0.20 m/s .* no profile", describe(assessed(None, profiles_of(ice=0.3, road=1.0))))


def test_the_plan_is_empty_when_nothing_lacks_and_teaches_what_a_test_met():
    assert assessed(flawless(5), PROFILES, True, speeds=dict.fromkeys(SURFACES, [(0.0, 1.0)])).plan == []
    plan = assessed(flawless() | {"sand": [said((UNSURE, 1))]}).plan
    assert [(step.surface, step.speed, step.purpose) for step in plan] == [("sand", None, Purpose.TEACH)]


RANGES = st.lists(st.integers(0, 200), min_size=2, max_size=4, unique=True).map(
    lambda ends: [(a / 100, b / 100) for a, b in zip(sorted(ends)[::2], sorted(ends)[1::2], strict=False)]
)


@settings(max_examples=8)
@given(speeds=st.fixed_dictionaries(dict.fromkeys(SURFACES, RANGES)))
def test_following_the_plans_lifts_every_cap_and_no_drive_leaps(speeds):
    for _ in range(8):
        plan = assessed(flawless(1), PROFILES, speeds=speeds).plan
        if not (steps := [step for step in plan if step.speed]):
            break
        for step in steps:
            assert step.from_speed < step.speed <= min(1.0, 2 * step.from_speed)
            speeds = speeds | {step.surface: sorted([*speeds[step.surface], (step.from_speed, step.speed)])}
    assert caps(PROFILES, speeds) == {}


def test_a_dangerous_moment_is_timed_from_the_start_of_its_file():
    drives = flawless() | {"ice": [said(("ice", 0.25), ("road", 0.25), ("ice", 0.5))]}
    evaluation = evaluation_of(stand_in(), drives)
    ((start, recording),) = (run := evaluation.whole[3]).pieces
    stretch = replace(recording, name=f"{recording.name}#2", seconds_in=100.0)
    evaluation.whole[3] = run._replace(pieces=[(start, stretch)])
    evaluation.spliced.append(evaluation.whole[3])
    (moment,) = Assessment(evaluation).moments
    assert moment[:6] == ("dangerous", "ice/run0.csv", 116.0, 132.0, "ice", "road")
    assessment = Assessment(evaluation, AdapterSetup(PROFILES))
    assert "ice/run0.csv, 1:57 to 2:12: gait at 1.0 on ice, taken for road." in describe(assessment)


@pytest.mark.parametrize(
    ("windows", "vote", "drives", "found"), [(10, 0.9, 1, 1), (5, 0.9, 1, 0), (10, 0.55, 1, 0), (20, 0.9, 3, 0)]
)
def test_only_a_long_firm_and_unusual_mistake_looks_mislabelled(windows, vote, drives, found):
    evaluation = evaluation_of(stand_in(), flawless())
    owner, rows = np.repeat(np.arange(9), 50), np.zeros(450, dtype=FACTS)
    rows["start"], rows["moving"] = np.arange(450) % 50 * 128, True
    rows["end"] = rows["start"] + 128
    examples = replace(evaluation.examples, facts=rows, recording=owner, drive=owner, y=owner // 3)
    votes = np.eye(3)[examples.y]
    for drive in range(drives):
        votes[50 * drive + 25 :][:windows] = [1 - vote, vote, 0]
    assessment = Assessment(replace(evaluation, examples=examples, rows=np.arange(450), votes=votes))
    moments = assessment.moments
    assert ("holds it back?\n- Check the label of grass/run0.csv" in describe(assessment)) == bool(found)
    assert [each[:6] for each in moments] == [("mislabelled", "grass/run0.csv", 32.0, 44.8, "grass", "ice")][:found]


def test_the_most_surfaces_and_errors_still_fit_on_a_screen():
    labels = tuple(f"floor_{number}" for number in range(32))
    drives = {label: [said((label, 0.1), (labels[0], 0.1))] for label in labels}
    text = describe(assessed(drives, trained_here=True, labels=labels))
    assert sum(-(-len(line) // 100) or 1 for line in text.splitlines()) <= 40
