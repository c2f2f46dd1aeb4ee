"""What the robot will do, and which errors are dangerous: the page's answers beyond its opening."""

from typing import Any

from ..scoring.driving import SETTLING_SECONDS
from ..scoring.findings import Findings
from .advice import advice
from .table import percent
from .words import Section, listed, marked

MOST_ERRORS = 3


def behaviour(findings: Findings) -> list[Section]:
    return [
        Section("What will the robot do?", [*_lag(findings), *_left_out(findings), *_gaits(findings)]),
        Section("Which errors are dangerous?", [*_dangers(findings), *_untaught(findings)]),
        Section("Which surfaces feel alike?", advice(findings)),
    ]


def _lag(findings: Findings) -> list[str]:
    if not (smoothed := findings.evaluation.smoothed):
        return []
    delay = f"{smoothed['median_delay']:.1f} s"
    return [marked(findings, f"After half of the changes, it takes {delay} or more to name the surface") + "."]


def _left_out(findings: Findings) -> list[str]:
    if not (names := listed(findings.evaluation.untestable)):
        return []
    return [f"These figures leave out {names}, and all else on the same drives: trained on, with no drive to hold out."]


def _gaits(findings: Findings) -> list[str]:
    if (gait := findings.gait) is None:
        return ["To forecast its gaits, add --gait-profiles with your profiles file."]
    lines = []
    if gait["looser_settled"] is not None:
        shares = f"{percent(gait['looser_settled'])} of the time, and stricter {gait['stricter_settled']:.0%}"
        lines.append(marked(findings, f"Its gait is looser than the ground allows {shares}") + ".")
    if missing := [label for label in gait["without_profile"] if label in findings.labels]:
        lines.append(f"There is no profile for {', '.join(missing)}, so the cautious one holds there.")
    if gait["unused_profiles"]:
        lines.append(f"The profiles name {', '.join(gait['unused_profiles'])}, which the model does not know.")
    return lines


def _dangers(findings: Findings) -> list[str]:
    if findings.settled is None:
        return []
    if findings.gait:
        errors = [
            f"On {error['surface']}, which allows {error['safe_speed']:.2f} m/s, it was in the gait {error['gait']} "
            f"({error['max_speed']:.2f} m/s) for {error['settled_seconds']:.1f} s, not counting the delay"
            + _despite_the_cap(error)
            for error in findings.gait["dangerous"]
            if error["settled_seconds"]
        ]
        none = f"From {SETTLING_SECONDS:g} s after a change of surface, the gait was never too loose"
    else:
        surfaces = sorted(findings.settled["surfaces"].items(), key=lambda item: -item[1]["sure_and_wrong"])
        errors = [
            f"On {surface} it is sure and wrong {percent(each['sure_and_wrong'])} of the time, mostly saying "
            f"{each['taken_for']}. That is dangerous if {each['taken_for']} has the faster gait"
            for surface, each in surfaces
            if each["taken_for"]
        ]
        none = f"From {SETTLING_SECONDS:g} s after a change of surface, it was never sure and wrong"
    lines = [f"{marked(findings, line)}." for line in errors[:MOST_ERRORS] or [none]]
    return [*lines, _delay(findings)]


def _delay(findings: Findings) -> str:
    """On a surface that lasts seconds, such as stairs, the delay is most of the danger."""
    line = "The robot enters each surface in the gait of the last one, because an IMU cannot look ahead."
    looser = {name: each["looser"] for name, each in findings.gait["surfaces"].items()} if findings.gait else {}
    if not any(looser.values()):
        return line
    worst = max(looser, key=looser.__getitem__)
    cost = marked(findings, f"Counting that delay, the gait was too loose {looser[worst]:.0%} of the time on {worst}")
    return f"{line} {cost}."


def _despite_the_cap(error: dict[str, Any]) -> str:
    if error["capped_speed"] >= error["max_speed"]:
        return ""
    return f". The speed cap held it to {error['capped_speed']:.2f} m/s, but not its turning and acceleration"


def _untaught(findings: Findings) -> list[str]:
    if not findings.untaught or (sure := findings.untaught_sure) is None:
        return [f"No drive was on ground that the model was never taught: {_why_no_untaught(findings)}."]
    name, worst = max(findings.untaught.items(), key=lambda item: item[1]["sure_and_wrong"])
    ground = "Trained once more without each surface" if findings.trained_here else "On untaught ground"
    line = f"{ground}, it was sure of a wrong surface {percent(sure['mean'])} of the time"
    if worst["taken_for"]:
        line += f". The worst is {name} ({percent(sure['worst'])}), mostly taken for {worst['taken_for']}"
    lines = [f"{marked(findings, line)}."]
    if findings.gait and (gait := findings.gait["untaught"]) and gait["looser"] is not None:
        lines.append(
            marked(findings, f"On such ground its gait was too loose {percent(gait['looser'])} of the time") + "."
        )
    return lines


def _why_no_untaught(findings: Findings) -> str:
    if not findings.trained_here:
        return "add a recording of another surface"
    if len(findings.labels) < 3:
        return "two surfaces cannot measure it, since leaving one out leaves no choice. Record a third"
    return "ready-cut or shuffled windows cannot be replayed as drives"
