"""Top speeds, the drive plan and the moments."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judged import SURFACES, UNSURE, assessed, evaluation_of, flawless, profiles_of, said, stand_in

from terrain_classifier.gait.model_card import speed_caps
from terrain_training.dataset.examples import FACTS
from terrain_training.report.text import describe
from terrain_training.scoring.assessment import assess
from terrain_training.scoring.findings import Findings
from terrain_training.scoring.plan import Purpose, drive_plan
from terrain_training.scoring.verdict import Ruling

PROFILES = profiles_of(grass=0.6, ice=0.3, road=1.0)
SLOW_ON_ICE = {"grass": [(0.0, 1.0)], "ice": [(0.0, 0.4)], "road": [(0.0, 1.0)]}


def test_a_top_speed_is_what_the_caps_leave_and_the_adapter_gives():
    drives = flawless() | {"road": [said((UNSURE, 0.5), ("road", 0.5))] * 3}
    road, ice = map(assessed(drives, PROFILES, speeds=SLOW_ON_ICE).top_speeds.get, ("road", "ice"))
    assert (road.speed, road.profile_speed, road.held_by, ice.speed, ice.held_by) == (0.4, 1.0, "ice", 0.3, None)
    # The adapter waits for two of the 64 seconds before it relaxes.
    assert (road.share, ice.share) == pytest.approx((30 / 64, 62 / 64), abs=0.01)
    assert assessed(drives, speeds=SLOW_ON_ICE).top_speeds["road"][:2] == (1.0, 0.5)
    assert assessed(drives, PROFILES, modest=["road"]).top_speeds["road"].speed == 0.2


def test_the_first_line_says_when_the_robot_gains_nothing():
    crawling = dict.fromkeys(SURFACES, [(0.0, 0.15)])
    assert "every surface is held" in describe(assessed(None, PROFILES, speeds=crawling), "a").splitlines()[2]
    assert "Nothing while it is unsafe" in describe(assessed(verdict="unsafe"), "a").splitlines()[2]


def test_the_screen_says_what_training_found_on_untaught_ground():
    text = describe(assessed(trained_here=True, untaught={"grass": 0.0, "ice": 0.3, "road": 0.0}), "a")
    assert "left out of training it is sure 10% of the time, and 30% on ice" in text


def test_the_plan_lifts_a_cap_in_steps_and_says_what_each_unlocks():
    plan = assessed(flawless(5), PROFILES, True, speeds=SLOW_ON_ICE).plan
    assert [step[:3] for step in plan] == [("ice", 0.4, 0.6), ("ice", 0.6, 0.8), ("ice", 0.8, 1.0)]
    assert [step.unlocks for step in plan] == [{"grass": 0.6, "road": 0.6}, {"road": 0.8}, {"road": 1.0}]
    assert all(step.above_profile and step.seconds == 60 for step in plan)


def test_the_plan_puts_first_what_unlocks_most():
    drives = flawless(5) | {"grass": [said(("grass", 0.8), ("road", 0.2))] * 5, "road": flawless(1)["road"]}
    plan = assessed(drives, PROFILES, True, speeds=SLOW_ON_ICE).plan
    purposes = [Purpose.SAFETY, Purpose.SURE, Purpose.PROOF, Purpose.SPEED, Purpose.SPEED]
    assert [(step.surface, step.purpose) for step in plan] == [
        *zip(["grass", "road", "road", "ice", "ice"], purposes, strict=True)
    ]


def test_without_odometry_the_plan_keeps_to_each_surfaces_own_profile():
    assessment = assessed(flawless(4), profiles_of(ice=0.3, road=1.0), True)
    assert [step[:4] for step in assessment.plan] == [
        ("grass", 0.2, 0.2, 60),
        ("ice", 0.2, 0.3, 60),
        ("road", 0.2, 1, 90),
    ]
    assert re.search(r"grass +\| 0.20 m/s .* no profile", describe(assessment, "a"))


def test_the_plan_is_empty_when_nothing_lacks_and_teaches_what_a_test_met():
    assert assessed(flawless(5), PROFILES, True, speeds=dict.fromkeys(SURFACES, [(0.0, 1.0)])).plan == []
    plan = assessed(flawless() | {"sand": [said((UNSURE, 1))]}).plan
    assert [(step.surface, step.speed, step.purpose) for step in plan] == [("sand", None, Purpose.TEACH)] * 2


RANGES = st.lists(st.integers(0, 200), min_size=2, max_size=4, unique=True).map(
    lambda ends: [(a / 100, b / 100) for a, b in zip(sorted(ends)[::2], sorted(ends)[1::2], strict=False)]
)


@pytest.fixture(scope="module")
def well_recorded():
    return Findings(evaluation_of(stand_in(), flawless(5), trained_here=True), PROFILES)


@given(speeds=st.fixed_dictionaries(dict.fromkeys(SURFACES, RANGES)))
def test_following_the_plans_lifts_every_cap_and_no_drive_leaps(well_recorded, speeds):
    for _ in range(6):
        well_recorded.model.speeds = speeds
        plan = drive_plan(well_recorded, Ruling("ready", []), [])
        assert len(plan) <= 5
        for step in plan:
            fastest = max(high for _, high in speeds[step.surface])
            assert step.from_speed <= min(fastest, step.speed) and step.speed <= 1.0
            assert step.speed - fastest <= min(0.2, max(0.1, fastest)) + 1e-9
            speeds = speeds | {step.surface: sorted([*speeds[step.surface], (step.from_speed, step.speed)])}
    assert speed_caps(PROFILES, speeds) == {}


def test_a_dangerous_moment_is_timed_from_the_start_of_its_file():
    drives = flawless() | {"ice": [said(("ice", 0.25), ("road", 0.25), ("ice", 0.5))]}
    evaluation = evaluation_of(stand_in(), drives)
    ((start, recording),) = (run := evaluation.whole[3]).pieces
    stretch = replace(recording, name=f"{recording.name}#2", seconds_in=100.0)
    evaluation.whole[3] = run._replace(pieces=[(start, stretch)])
    evaluation.spliced.append(evaluation.whole[3])
    (moment,) = assess(Findings(evaluation)).moments
    assert moment[:6] == ("dangerous", "ice/run0.csv", 116.0, 132.0, "ice", "road")
    assessment = assess(Findings(evaluation, PROFILES))
    assert "ice/run0.csv, 1:58 to 2:12: gait at 1.0 on ice, taken for road." in describe(assessment, "a")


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
    moments = assess(Findings(replace(evaluation, examples=examples, rows=np.arange(450), votes=votes))).moments
    assert [each[:6] for each in moments] == [("mislabelled", "grass/run0.csv", 32.0, 44.8, "grass", "ice")][:found]


def test_the_most_surfaces_and_errors_still_fit_on_a_screen():
    labels = tuple(f"floor_{number}" for number in range(32))
    drives = {label: [said((label, 0.1), (labels[0], 0.1))] for label in labels}
    text = describe(assessed(drives, trained_here=True, labels=labels), "a")
    assert sum(-(-len(line) // 100) or 1 for line in text.splitlines()) <= 40
