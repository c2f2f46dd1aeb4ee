"""Each verdict, on both sides of each limit, and a report whose statements agree."""

import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from judged import SHORT, SURFACES, UNSURE, assessed, flawless, profiles_of, said

from terrain_training.report.model import ANSWERS
from terrain_training.report.result import result_of
from terrain_training.report.summary import describe, reasons
from terrain_training.scoring.assessment import Flaw, is_worse


def on(surface, *shares, **length):
    return flawless() | {surface: [said(*shares, **length)] * 3}


def unsure_for(share):
    return {surface: [said((surface, 1 - share), (UNSURE, share))] * 3 for surface in SURFACES}


PROFILES, ALIKE = profiles_of(grass=0.6, ice=0.3, road=1.0), profiles_of(grass=0.5, ice=0.5, road=0.5)
HOLED = {"grass": [(0.0, 1.0)], "ice": [(0.0, 0.4)], "road": [(0.0, 1.0)]}
FOOLED = {"grass": 0.0, "ice": 0.26, "road": 0.0}
SAND = {"sand": [said(("road", 0.3), (UNSURE, 0.7))]}
ICE_FOR_ROAD, ROAD_FOR_ICE = on("ice", ("ice", 0.8), ("road", 0.2)), on("road", ("road", 0.8), ("ice", 0.2))
LISTED = {"mistakes": {"ice": {"road": 0.2}}}
CASES = {
    "flawless": ({}, "ready", []),
    "flawless, with profiles": ({"profiles": PROFILES}, "ready", []),
    "10% wrong on one": ({"drives": on("ice", ("ice", 0.905), ("road", 0.095))}, "ready", []),
    "more on one": ({"drives": on("ice", ("ice", 0.895), ("road", 0.105))}, "unsafe", [Flaw.TOO_FAST]),
    "a mistake that the file lists": ({"drives": ICE_FOR_ROAD, **LISTED}, "limited", [Flaw.HELD_BACK]),
    "a dangerous mistake": ({"drives": ICE_FOR_ROAD, "profiles": PROFILES}, "unsafe", [Flaw.TOO_FAST]),
    "the same, listed": ({"drives": ICE_FOR_ROAD, "profiles": PROFILES, **LISTED}, "limited", [Flaw.HELD_BACK]),
    "a mistake that only slows": ({"drives": ROAD_FOR_ICE, "profiles": PROFILES, "trained_here": True}, "ready", []),
    "a mistake within one gait": ({"drives": ICE_FOR_ROAD, "profiles": ALIKE, "trained_here": True}, "ready", []),
    "sure on sand": ({"drives": flawless() | SAND}, "unsafe", [Flaw.FOOLED]),
    "fast on sand": ({"drives": flawless() | SAND, "profiles": PROFILES}, "unsafe", [Flaw.FOOLED]),
    "sure on sand, declared away": ({"drives": SAND, "all_ground_taught": True}, "unsafe", [Flaw.FOOLED]),
    "an older file that says unsafe": ({"verdict": "unsafe", "mistakes": None}, "unsafe", [Flaw.FILE_IS_UNSAFE]),
    "seen drives": ({"optimistic": "it saw them"}, "unproven", [Flaw.OPTIMISTIC]),
    "only sand": ({"drives": {"sand": [said((UNSURE, 1))]}}, "unproven", [Flaw.FEW_DRIVES]),
    "two drives": ({"drives": flawless(2)}, "unproven", [Flaw.FEW_DRIVES]),
    "one untested": ({"drives": flawless(3, ["road", "ice"])}, "unproven", [Flaw.FEW_DRIVES]),
    "25% sure": ({"drives": unsure_for(0.75)}, "limited", [Flaw.HELD_BACK]),
    "less sure": ({"drives": unsure_for(0.76)}, "timid", [Flaw.LITTLE_GAIN]),
    "capped to a crawl": ({"profiles": PROFILES, "speeds": {"ice": [(0, 0.3)]}}, "timid", [Flaw.LITTLE_GAIN]),
    "never sure of one": ({"drives": on("ice", (UNSURE, 1), length=SHORT)}, "limited", [Flaw.HELD_BACK]),
    "holes": ({"speeds": HOLED}, "limited", [Flaw.HELD_BACK]),
    "fooled in training": ({"untaught": FOOLED, "trained_here": True}, "limited", [Flaw.UNTAUGHT_GROUND]),
    "never tried": ({"untaught": {}, "trained_here": True}, "limited", [Flaw.UNTAUGHT_GROUND]),
    "tried in the test": ({"untaught": {}, "drives": flawless() | {"sand": [said((UNSURE, 1))]}}, "ready", []),
    "all ground taught": ({"untaught": {}, "all_ground_taught": True}, "ready", []),
    "all taught, fooled": ({"untaught": FOOLED, "all_ground_taught": True}, "ready", []),
}


@pytest.mark.parametrize(("case", "verdict", "causes"), CASES.values(), ids=CASES)
def test_each_verdict_has_its_cause_and_its_sentence(case, verdict, causes):
    assessment = assessed(**case)
    assert (assessment.verdict, list(assessment.flaws)) == (verdict, causes)
    (sentence,) = reasons(assessment)
    for surfaces in assessment.flaws.values():
        assert len(surfaces) == len(SURFACES) or all(surface in sentence for surface in surfaces)


def test_a_model_that_was_never_judged_counts_as_unproven():
    assert is_worse("unsafe", None) and is_worse(None, "timid") and is_worse("limited", "ready")
    assert not is_worse("unproven", None) and not is_worse("ready", "ready")


LABELS = st.sampled_from([*SURFACES, UNSURE])
MODELS = st.fixed_dictionaries(
    {
        "profiles": st.sampled_from([PROFILES, PROFILES, ALIKE, None]),
        "speeds": st.sampled_from([{}, HOLED, dict.fromkeys(SURFACES, [(0.0, 0.15)])]),
        "mistakes": st.sampled_from([{}, None, LISTED["mistakes"]]),
        "verdict": st.sampled_from([None, None, "unsafe"]),
        "modest": st.sampled_from([[], [], ["road"]]),
    }
)


@settings(max_examples=25, phases=[Phase.generate])
@given(st.tuples(LABELS, LABELS, LABELS), st.sampled_from([0, 0.05, 0.5, 1]), st.sampled_from([2, 3, 3]), MODELS)
def test_no_two_statements_of_a_report_disagree(others, share, count, model):
    usual = {surface: UNSURE if surface in model["modest"] else surface for surface in SURFACES}
    drives = {
        surface: [said((usual[surface], 1 - share), (other, share), length=SHORT)] * count
        for surface, other in zip(SURFACES, others, strict=True)
    }
    assessment = assessed(drives, **model)
    text, result = describe(assessment), result_of(assessment)
    tops, verdict = result["top_speeds"], result["verdict"]
    assert ANSWERS[verdict] in text and all(line in text for line in result["verdict_because"])
    assert not re.search(r"% +\| never sure", text)
    assert verdict != "ready" or not (result["plan"] or any(top["held_by"] for top in tops.values()))
    assert verdict == "unsafe" or not (model["verdict"] == "unsafe" and model["mistakes"] is None)
    if gains := result["gains"]:
        alone = gains["alone"]
        assert f"{alone['times_cautious']:.2f} times (gain {alone['gain']:.2f})" in text
        assert verdict not in ("limited", "ready") or alone["gain"] >= 0.25 and alone["times_cautious"] > 1
        assert all(speed <= tops[label]["speed"] + 1e-9 for label, speed in alone["mean_speeds"].items())
