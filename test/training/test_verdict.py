"""Each verdict, on both sides of each limit."""

import pytest
from judged import SURFACES, UNSURE, assessed, flawless, profiles_of, said

from terrain_training.report.verdict import reasons, verdict_section
from terrain_training.scoring.verdict import Flaw, is_worse


def on(surface, *shares):
    return flawless() | {surface: [said(*shares)] * 3}


def everywhere(share, label):
    """Each surface is given `label(surface)` for this share of its time."""
    return {surface: [said((surface, 1 - share), (label(surface), share))] * 3 for surface in flawless()}


def another(surface):
    return "grass" if surface == "road" else "road"


HOLED = {"grass": [(0.0, 1.0)], "ice": [(0.0, 0.4)], "road": [(0.0, 1.0)]}
FOOLED = {"grass": 0.0, "ice": 0.26, "road": 0.0}
SAND = {"sand": [said(("road", 0.26), (UNSURE, 0.74))]}
CASES = {
    "flawless": ({}, "ready", []),
    "5% wrong on one": ({"drives": on("ice", ("ice", 0.955), ("road", 0.045))}, "ready", []),
    "more on one": ({"drives": on("ice", ("ice", 0.945), ("road", 0.055))}, "unsafe", [Flaw.SURE_AND_WRONG]),
    "2% wrong on all": ({"drives": everywhere(0.02, another)}, "unsafe", [Flaw.SURE_AND_WRONG]),
    "sure on sand": ({"drives": flawless() | SAND}, "unsafe", [Flaw.FOOLED]),
    "sure on sand, declared away": ({"drives": SAND, "all_ground_taught": True}, "unsafe", [Flaw.FOOLED]),
    "seen drives": ({"optimistic": "it saw them"}, "unproven", [Flaw.OPTIMISTIC]),
    "only sand": ({"drives": {"sand": [said((UNSURE, 1))]}}, "unproven", [Flaw.NO_KNOWN_SURFACE]),
    "two drives": ({"drives": flawless(2)}, "unproven", [Flaw.SMALL_TEST]),
    "modest everywhere": ({"modest": list(SURFACES), "trained_here": True}, "unproven", [Flaw.ALL_MODEST]),
    "40% sure": ({"drives": everywhere(0.6, lambda _: UNSURE)}, "ready", []),
    "less sure": ({"drives": everywhere(0.61, lambda _: UNSURE)}, "timid", [Flaw.SELDOM_SURE]),
    "never sure of one": ({"drives": on("ice", (UNSURE, 1))}, "timid", [Flaw.NEVER_SURE]),
    "modest, untested": ({"drives": flawless(3, ["road"]), "modest": ["ice"]}, "timid", [Flaw.NEVER_SURE]),
    "one untested": ({"drives": flawless(3, ["road", "ice"])}, "limited", [Flaw.UNTESTED]),
    "trained on few": ({"drives": flawless(2), "trained_here": True}, "limited", [Flaw.FEW_DRIVES]),
    "holes": ({"speeds": HOLED}, "limited", [Flaw.SPEED_HOLES]),
    "fooled in training": ({"untaught": FOOLED, "trained_here": True}, "limited", [Flaw.FOOLED_WHEN_LEFT_OUT]),
    "never tried": ({"untaught": {}, "trained_here": True}, "limited", [Flaw.UNTAUGHT_NOT_TRIED]),
    "tried in the test": ({"untaught": {}, "drives": flawless() | {"sand": [said((UNSURE, 1))]}}, "ready", []),
    "all ground taught": ({"untaught": {}, "all_ground_taught": True}, "ready", []),
    "all taught, fooled": ({"untaught": FOOLED, "all_ground_taught": True}, "ready", []),
    "unsafe, one lucky drive": ({"verdict": "unsafe", "drives": flawless(1)}, "unsafe", [Flaw.NOT_CLEARED]),
    "unsafe, lucky ground": ({"verdict": "unsafe", "drives": flawless(9, ["road"])}, "unsafe", [Flaw.NOT_CLEARED]),
    "unsafe, on its own drives": ({"verdict": "unsafe", "optimistic": "it saw them"}, "unsafe", [Flaw.NOT_CLEARED]),
    "unsafe, and cleared": ({"verdict": "unsafe"}, "ready", []),
}


@pytest.mark.parametrize(("case", "verdict", "causes"), CASES.values(), ids=CASES)
def test_each_verdict_has_its_cause_and_its_sentence(case, verdict, causes):
    findings, _, ruling, *_ = assessed(**case)
    assert (ruling.verdict, [each.flaw for each in ruling.objections]) == (verdict, causes)
    (sentence,) = reasons(findings, ruling)
    assert all(surface in sentence for each in ruling.objections for surface in each.surfaces)


def test_a_test_that_clears_a_model_says_that_its_file_is_unchanged():
    findings, _, ruling, *_ = assessed(verdict="unsafe")
    assert "Its file still says unsafe" in verdict_section(findings, ruling).lines[-1]


def test_profiles_excuse_a_mistake_in_a_test_but_not_in_the_file():
    drives, alike = on("ice", ("ice", 0.8), ("road", 0.2)), profiles_of(grass=0.5, ice=0.5, road=0.5)
    assert assessed(drives, alike).ruling.verdict == "ready"
    findings, _, ruling, _, moments = assessed(drives, alike, trained_here=True)
    assert ruling.verdict == "unsafe" and "These profiles forgive that" in reasons(findings, ruling)[0]
    assert [(each.surface, each.taken_for) for each in moments] == [("ice", "road")] * 3
    (objection,) = assessed(drives, profiles_of(grass=0.5, ice=0.3, road=0.5), trained_here=True).ruling.objections
    assert (objection.flaw, objection.surfaces) == (Flaw.TOO_LOOSE, ["ice"])


def test_a_model_that_was_never_judged_counts_as_unproven():
    assert is_worse("unsafe", None) and is_worse(None, "timid") and is_worse("limited", "ready")
    assert not is_worse("unproven", None) and not is_worse("ready", "ready")
