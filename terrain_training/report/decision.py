"""What every report opens with: four questions, answered in plain sentences."""

from datetime import date
from typing import Any, NamedTuple

import numpy as np

from ..scoring.drives import SETTLING_SECONDS, SURE
from .advice import advice
from .findings import Findings
from .table import percent
from .verdict import LEAST_DRIVES, LEAST_USEFUL, Verdict, ruling

MOST_ERRORS = 3
# From this share of estimates that name no surface, their commonest reason is given.
MANY_REFUSALS = 0.2


class Answer(NamedTuple):
    question: str
    sentences: list[str]


class Decision(NamedTuple):
    verdict: Verdict
    reasons: list[str]
    answers: list[Answer]
    """The questions that follow DEPLOY."""


DEPLOY = "Can I deploy this?"


def decide(findings: Findings) -> Decision:
    answers = [
        Answer(
            "What will the robot do?",
            [*_behaviour(findings), *_untested(findings), *_modesty(findings), *_gaits(findings)],
        ),
        Answer("Which errors are dangerous?", [*_dangers(findings), *_untaught(findings)]),
        Answer("What should I record or merge next?", advice(findings)),
    ]
    return Decision(*ruling(findings), answers)


def subject(findings: Findings) -> str:
    examples = findings.evaluation.examples
    minutes = sum(entry["minutes"] for entry in findings.recorded.values())
    drives = len(np.unique(examples.drive))
    return (
        f"{findings.model_name or 'A trial of training, with no model saved'}, {date.today().isoformat()}: "
        f"{', '.join(findings.labels)} at {examples.cutter.rate:g} Hz. "
        f"{'Trained' if findings.trained_here else 'Tested'} on {minutes:.1f} minutes "
        f"from {drives} drive{'s' * (drives != 1)}."
    )


def headline(findings: Findings) -> str:
    """The score of single windows."""
    summary = findings.evaluation.summary
    if not summary["windows"]:
        return "There is no accuracy to give: no recording is of a surface that the model knows."
    figures = f"accuracy {summary['accuracy']:.3f}, macro-F1 {summary['macro_f1']:.3f} on {summary['windows']} windows"
    if findings.evaluation.optimistic:
        return f"OPTIMISTIC {figures}: {findings.evaluation.optimistic}."
    low, high = summary["intervals"]["accuracy"]
    # With a handful of drives the bootstrap has too little to draw from.
    enough = all(findings.recorded[label]["drives"] >= LEAST_DRIVES for label in summary["surfaces"])
    return f"Held-out {figures}" + (f" (95% interval of accuracy: {low:.2f} to {high:.2f})." if enough else ".")


def _behaviour(findings: Findings) -> list[str]:
    lines = [f'The gait adapter speeds up only when the model is "sure": at a confidence of {SURE:g} or more.']
    if (settled := findings.settled) is None:
        return [*lines, "How often that is on the model's own surfaces could not be measured here."]
    lines.append(
        findings.marked(
            f"From {SETTLING_SECONDS:g} s after a change of surface, it is sure and right "
            f"{settled['sure_and_right']:.0%} of the time, and sure and wrong {percent(settled['sure_and_wrong'])}"
        )
        + "."
    )
    if settled["reserved_share"] >= MANY_REFUSALS:
        reason = settled["commonest_reason"]
        lines.append(f"It names no surface {settled['reserved_share']:.0%} of the time. The commonest reason: {reason}")
    if smoothed := findings.evaluation.smoothed:
        delay = f"{smoothed['median_delay']:.1f} s"
        lines.append(findings.marked(f"After half of the changes, it takes {delay} or more to name the surface") + ".")
    capped = {*findings.modest, *findings.modest_in_the_test}
    shy = [label for label, each in settled["surfaces"].items() if each["sure_and_right"] < LEAST_USEFUL]
    if shy := [label for label in shy if label not in capped]:
        lines.append(f"It is seldom sure and right on {', '.join(shy)}.")
    return lines


def _untested(findings: Findings) -> list[str]:
    names = ", ".join(findings.evaluation.untestable)
    return [f"These figures leave out {names}: trained on, but with no drive to hold out."] if names else []


def _modesty(findings: Findings) -> list[str]:
    if not findings.modest:
        return []
    return [
        f"The robot will stay cautious on {', '.join(findings.modest)}. "
        f"There were too few drives to check the confidence on, so it is held below {SURE:g} there."
    ]


def _gaits(findings: Findings) -> list[str]:
    if (gait := findings.gait) is None:
        return ["To forecast its gaits, add --gait-profiles with your profiles file."]
    lines = []
    if gait["looser_settled"] is not None:
        shares = f"{percent(gait['looser_settled'])} of the time, and stricter {gait['stricter_settled']:.0%}"
        lines.append(findings.marked(f"Its gait is looser than the ground allows {shares}") + ".")
    if caps := [f"{cap['surface']} to {cap['held_to']:.2f} m/s" for cap in gait["beyond_training"]]:
        lines.append(f"Some profiles go faster than training did, so the adapter holds {', '.join(caps)}.")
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
    lines = [f"{findings.marked(line)}." for line in errors[:MOST_ERRORS] or [none]]
    return [*lines, _delay(findings)]


def _delay(findings: Findings) -> str:
    """On a surface that lasts seconds, such as stairs, the delay is most of the danger."""
    line = "The robot enters each surface in the gait of the last one, because an IMU cannot look ahead."
    looser = {name: each["looser"] for name, each in findings.gait["surfaces"].items()} if findings.gait else {}
    if not any(looser.values()):
        return line
    worst = max(looser, key=looser.__getitem__)
    cost = findings.marked(f"Counting that delay, the gait was too loose {looser[worst]:.0%} of the time on {worst}")
    return f"{line} {cost}."


def _despite_the_cap(error: dict[str, Any]) -> str:
    if error["capped_speed"] >= error["max_speed"]:
        return ""
    return f". The speed cap held it to {error['capped_speed']:.2f} m/s, but not its turning and acceleration"


def _untaught(findings: Findings) -> list[str]:
    if (sure := findings.untaught_sure) is None:
        return [f"Ground that the model was never taught is not measured: {_why_no_untaught(findings)}."]
    name, worst = max(findings.untaught.items(), key=lambda item: item[1]["sure_and_wrong"])
    ground = "With each surface left out of training in turn" if findings.trained_here else "On untaught ground"
    line = f"{ground}, it was sure of a wrong surface {percent(sure['mean'])} of the time"
    if worst["taken_for"]:
        line += f". The worst is {name} ({percent(sure['worst'])}), mostly taken for {worst['taken_for']}"
    lines = [f"{findings.marked(line)}."]
    if findings.gait and (gait := findings.gait["untaught"]) and gait["looser"] is not None:
        lines.append(
            findings.marked(f"On such ground its gait was too loose {percent(gait['looser'])} of the time") + "."
        )
    return lines


def _why_no_untaught(findings: Findings) -> str:
    if not findings.trained_here:
        return "add a recording of another surface"
    if len(findings.labels) < 3:
        return "two surfaces cannot measure it, since leaving one out leaves no choice. Record a third"
    if not findings.evaluation.examples.cutter.continuous or findings.options.split == "windows":
        return "ready-cut or shuffled windows cannot be replayed as drives"
    return "add --report, which trains once more without each surface"
