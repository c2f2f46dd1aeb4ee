"""The drive plan, in words."""

from collections.abc import Iterator

from terrain_classifier.gait.model_card import turn_caps
from terrain_classifier.labels import STATIONARY

from ..scoring.assessment import Assessment
from ..scoring.findings import Findings
from ..scoring.plan import PlannedDrive, Purpose
from .words import Section, listed

QUESTION = "What should I drive next?"
_PURPOSES = {
    Purpose.TEACH: "the model lacks it",
    Purpose.SAFETY: "it misleads the robot there",
    Purpose.SURE: "lets it be sure there",
    Purpose.PROOF: "the verdict needs it",
    Purpose.SPEED: "a step towards lifting a cap",
    Purpose.SURER: "it is seldom sure there",
    Purpose.COVERAGE: "only other surfaces were driven so",
    Purpose.VARIETY: "it has few drives",
}


def plan_section(assessment: Assessment) -> Section:
    plan, remarks = assessment.plan, list(_remarks(assessment.findings))
    if not plan:
        return Section(f"{QUESTION} No drive is lacking.", remarks or ["Try a new site with `evaluate --model`."])
    lines = [f"{number}. {_step(step)}" for number, step in enumerate(plan, 1)]
    if any(step.above_profile for step in plan):
        lines.append("* is above that surface's own limit: rise slowly, where a slip does no harm, or skip it.")
    return Section(f"{QUESTION} Each as a drive of its own, at a new place:", [*lines, *remarks], style="plan")


def _step(step: PlannedDrive) -> str:
    reasons = [] if step.unlocks and step.purpose is Purpose.SPEED else [_PURPOSES[step.purpose]]
    for speed in sorted(set(step.unlocks.values())):
        reasons.append(f"raises {listed(label for label, to in step.unlocks.items() if to == speed)} to {speed:.2f}")
    return f"{step.surface}, {_speeds(step)}{'*' * step.above_profile}, {step.seconds} s: {'; '.join(reasons)}"


def _speeds(step: PlannedDrive) -> str:
    if step.speed is None:
        return "at its usual speeds"
    if step.speed == 0:
        return "turning on the spot"
    return (
        f"at {step.speed:.2f} m/s"
        if step.from_speed == step.speed
        else f"{step.from_speed:.2f} rising to {step.speed:.2f} m/s"
    )


def _remarks(findings: Findings) -> Iterator[str]:
    if ground := [label for label in findings.lacking if label != STATIONARY]:
        yield f"If the robot will meet {listed(ground)}, train again with these recordings added."
    if findings.lacking.get(STATIONARY):
        yield f"The model takes idling for a surface. Train again with the {STATIONARY} recordings added."
    if len(findings.labels) < 3 and not (findings.tried_untaught or findings.model.all_ground_taught):
        yield "Record a third surface too: with two, training cannot try the model on untaught ground."
    caps = turn_caps(findings.profiles, findings.model.turn_rates) if findings.profiles else {}
    if slow := sorted({cap.set_by for surface, cap in caps.items() if surface in findings.labels}):
        yield f"Turning is capped too. To lift that, turn faster than before on {listed(slow)}."
    if not findings.model.speeds:
        yield "Record odometry too. The gait adapter then keeps to the speeds that you drove."
