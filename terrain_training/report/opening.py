"""What every report opens with: the gain, the verdict, the drive plan and the moments."""

import math
from collections.abc import Iterator

import numpy as np

from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import SURE

from ..scoring.assessment import Assessment
from ..scoring.driving import SETTLING_SECONDS
from ..scoring.findings import Findings, Scores
from ..scoring.moments import DANGEROUS, MISLABELLED, Moment
from ..scoring.top_speeds import TopSpeed
from ..scoring.verdict import LEAST_DRIVES, UNSAFE
from .plan import plan_section
from .table import Table, percent
from .verdict import verdict_section
from .words import Section, clock, counted, marked

# From this share of estimates that name no surface, their commonest reason is given.
MANY_REFUSALS = 0.2
# What fits on one screen.
MOST_SURFACES, MOST_MOMENTS = 10, {DANGEROUS: 2, MISLABELLED: 2}


def opening(assessment: Assessment, brief: bool) -> list[Section]:
    """`brief` cuts the lists short, for the terminal."""
    verdict = verdict_section(assessment.findings, assessment.ruling)
    return [_gain(assessment, brief), verdict, plan_section(assessment), _moments(assessment, brief)]


def subject(findings: Findings, name: str) -> str:
    """`name` is the model file's, or empty if none was saved."""
    examples, model = findings.evaluation.examples, findings.model
    minutes = sum(entry["minutes"] for entry in findings.recorded.values())
    dated = f", {model.trained_on}" if model.trained_on else ""
    return (
        f"{f'{name} (id {model.id}{dated})' if name else 'A trial, with no model saved'}: "
        f"{len(model.labels)} surfaces at {model.rate:g} Hz. "
        f"{'Trained' if findings.trained_here else 'Tested'} on {minutes:.1f} minutes "
        f"from {counted(len(np.unique(examples.drive)), 'drive')}."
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
    enough = all(findings.drives_of(label) >= LEAST_DRIVES for label in summary["surfaces"])
    return f"Held-out {figures}" + (f" (95% interval of accuracy: {low:.2f} to {high:.2f})." if enough else ".")


def _gain(assessment: Assessment, brief: bool) -> Section:
    findings, speeds = assessment.findings, assessment.top_speeds
    without_profile = findings.profiles.lacking(speeds) if findings.profiles else []
    rows = [[label, *_speed_cells(each, label not in without_profile)] for label, each in speeds.items()]
    if brief and len(rows) > MOST_SURFACES:
        rows[MOST_SURFACES - 1 :] = [[f"and {len(rows) - MOST_SURFACES + 1} more", "", "", ""]]
    if findings.profiles:
        header = ["surface", "top speed", "gets it", "held back"]
    else:
        header = ["surface", "trained up to", "sure and right", "held back"]
    note = (
        f"Shares of the time, from {SETTLING_SECONDS:g} s after a change of surface. The gait adapter speeds up only "
        f'when the model is "sure": at a confidence of {SURE:g} or more.'
    )
    title = f"{marked(findings, 'What does the robot gain?')} {_in_short(assessment)}".strip()
    return Section(title, list(_sureness(findings)), Table("", header, rows, note))


def _in_short(assessment: Assessment) -> str:
    findings = assessment.findings
    if (assessment.ruling.verdict if findings.trained_here else findings.model.verdict) == UNSAFE:
        return "Nothing while it is unsafe. With allow_unsafe_model:"
    if findings.profiles is None:
        return "At most this; --gait-profiles gives its speeds."
    fastest = max(each.speed or 0 for each in assessment.top_speeds.values())
    if fastest > (cautious := findings.profiles.cautious.max_speed):
        return ""
    return f"No speed: every surface is held to the cautious one. Sure drives must rise from {cautious:.2f} m/s."


def _speed_cells(top: TopSpeed, has_profile: bool) -> list[str]:
    causes = ["never sure"] * top.never_sure + ["no profile"] * (not has_profile)
    if top.held_by:
        causes.append(f"from {top.profile_speed:.2f} by the speeds driven on {top.held_by}")
    speed = "no odometry" if top.speed is None else f"{top.speed:.2f} m/s"
    return [speed, "not scored" if top.share is None else f"{top.share:.0%}", "; ".join(causes)]


def _sureness(findings: Findings) -> Iterator[str]:
    if (settled := findings.settled) and (otherwise := findings.settled_otherwise):
        other = "Without" if findings.model.all_ground_taught else "With"
        right, wrong = _shares(settled)
        line = marked(findings, f"Sure and right {right} of the time, sure and wrong {wrong}")
        yield f"{line}. {other} --all-ground-taught: {' and '.join(_shares(otherwise))}."
        if settled["reserved_share"] >= MANY_REFUSALS:
            yield f"It names no surface {settled['reserved_share']:.0%} of the time: {settled['commonest_reason']}"
    if findings.model.all_ground_taught:
        yield "All ground is declared taught. On any other, expect it to be sure and wrong."
    elif findings.left_out and not findings.lacking:
        trial = _on_untaught("In a quick trial, on a surface left out of training", findings.left_out)
        yield f"{marked(findings, trial)}."
    if driven := {label: each["sure_and_wrong"] for label, each in findings.untaught.items()}:
        ground = "In full, trained once more without each surface," if findings.trained_here else "On untaught ground"
        yield f"{marked(findings, _on_untaught(ground, driven))}."


def _shares(scores: Scores) -> tuple[str, str]:
    return f"{scores['sure_and_right']:.0%}", percent(scores["sure_and_wrong"])


def _on_untaught(ground: str, sure: dict[str, float]) -> str:
    worst = max(sure, key=sure.__getitem__)
    mean = f"{ground} it is sure {np.mean(list(sure.values())):.0%} of the time"
    if len(sure) == 1:
        return f"{mean} ({worst})"
    return f"{mean}, and {sure[worst]:.0%} on {worst}" if round(sure[worst], 2) else mean


def _moments(assessment: Assessment, brief: bool) -> Section:
    findings, moments = assessment.findings, assessment.moments
    by_kind = {kind: [each for each in moments if each.kind == kind] for kind in MOST_MOMENTS}
    shown = [each for kind, own in by_kind.items() for each in own[: MOST_MOMENTS[kind] if brief else None]]
    title = marked(findings, "Which moments should I look at?")
    if not moments:
        return Section(f"{title} None was found.", [])
    counts = f"{counted(len(by_kind[DANGEROUS]), 'dangerous error')}, {len(by_kind[MISLABELLED])} perhaps mislabelled"
    rest = "; --report lists all" if len(shown) < len(moments) else ""
    return Section(f"{title} {counts}{rest}.", list(map(_moment, shown)), style="long")


def _moment(moment: Moment) -> str:
    where = f"{moment.recording}, {clock(moment.start)} to {clock(math.ceil(moment.end))}"
    if moment.kind == MISLABELLED:
        like = "idling" if moment.taken_for == STATIONARY else moment.taken_for
        return f"{where}: labelled {moment.surface}, but feels like {like}. Check the label."
    if moment.gait is None:
        return f"{where}: sure that {moment.surface} is {moment.taken_for}."
    said = "" if moment.taken_for == moment.surface else f", taken for {moment.taken_for}"
    return f"{where}: gait {moment.gait} on {moment.surface}{said}."
