"""What `train` and `evaluate` print, and with which their pages open: of one model, or of an old against a new."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from terrain_classifier.gait.model_card import caps
from terrain_classifier.labels import STATIONARY
from terrain_classifier.numerics import SURE

from ..messages import MOST_LISTED, listed, printable
from ..scoring.assessment import LEAST_DRIVES, MOST_TOO_FAST, Assessment, Flaw, Gains, PlannedDrive, Purpose
from ..scoring.comparison import Change, Checkup, Comparison
from ..scoring.forecast import SETTLING_SECONDS
from ..scoring.moments import DANGEROUS, MISLABELLED, Moment
from .markup import Table, percent, text_table
from .model import ANSWERS, DEPLOY

# From this share of estimates that name no surface, their commonest reason is given.
MANY_REFUSALS = 0.2
# What fits on one screen: of a list of drives or changes, and of each kind of moment.
MOST_ITEMS, MOST_MOMENTS = 4, 2

_PURPOSES = {
    Purpose.TEACH: "the model was never taught it",
    Purpose.PROOF: f"it needs {LEAST_DRIVES} drives that can be held out",
    Purpose.SAFETY: "it is taken for other ground",
    Purpose.SPEED: "its trained speeds set a cap",
    Purpose.SURER: "the model is seldom sure there",
    Purpose.COVERAGE: "only other surfaces were driven at these speeds",
}


class Section(NamedTuple):
    """A question and its answer, for the terminal or the page."""

    title: str
    lines: Sequence[str] = ()
    table: Table | None = None
    """Comes after the lines."""
    style: str = ""
    """On the page."""


def as_text(sections: Iterable[Section]) -> str:
    def text(section: Section) -> str:
        grid = [text_table(section.table.header, section.table.rows)] if section.table and section.table.rows else []
        return "\n".join([printable(section.title), *(f"- {printable(line)}" for line in section.lines), *grid])

    return "\n\n".join(map(text, sections))


def describe(assessment: Assessment) -> str:
    return as_text([Section(f"{subject(assessment)} {headline(assessment)}"), *opening(assessment, brief=True)])


def opening(assessment: Assessment, brief: bool) -> list[Section]:
    """`brief` cuts the lists short, for the terminal."""
    verdict = Section(
        f"{DEPLOY} {ANSWERS[assessment.verdict]}", reasons(assessment), style=f"verdict {assessment.verdict}"
    )
    return [verdict, _speed(assessment, brief), _risk(assessment, brief), _next_steps(assessment, brief)]


def marked(assessment: Assessment, text: str) -> str:
    """For every title of scores."""
    return f"{text} (optimistic)" if assessment.evaluation.optimistic else text


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def subject(assessment: Assessment) -> str:
    model, examples = assessment.model, assessment.evaluation.examples
    dated = f", {model.trained_on}" if model.trained_on else ""
    name = f"{assessment.name} (id {model.id}{dated})" if assessment.name else "A trial, with no model saved"
    minutes, drives = sum(each.minutes for each in assessment.recorded.values()), len(np.unique(examples.drive))
    use = "Trained" if assessment.trained_here else "Tested"
    data = f"{minutes:.1f} minutes from {counted(drives, 'drive')}"
    return f"{name}: {len(model.labels)} surfaces at {model.rate:g} Hz. {use} on {data}."


def headline(assessment: Assessment) -> str:
    """The score of single windows."""
    evaluation = assessment.evaluation
    if not len(evaluation.rows):
        return "No recording is of a surface that the model knows."
    scores = evaluation.scores
    figures = f"accuracy {scores.accuracy:.3f}, macro-F1 {scores.macro_f1:.3f} on {len(evaluation.rows)} windows"
    if evaluation.optimistic:
        return f"OPTIMISTIC {figures}."
    low, high = evaluation.intervals["accuracy"]
    # With a handful of drives the bootstrap has too little to draw from.
    enough = all(assessment.recorded[label].drives >= LEAST_DRIVES for label in scores.surfaces)
    return f"Held-out {figures}" + (f" (95% interval of accuracy: {low:.2f} to {high:.2f})." if enough else ".")


def reasons(assessment: Assessment) -> list[str]:
    lines = [_reason(assessment, flaw, surfaces) for flaw, surfaces in assessment.flaws.items()]
    return lines or ["On drives that it never saw, nothing held it back, and it seldom let the robot go too fast."]


def _reason(assessment: Assessment, flaw: Flaw, surfaces: list[str]) -> str:
    names = listed(surfaces)
    if flaw is Flaw.TOO_FAST:
        shares = listed(f"{percent(assessment.too_fast[label])} of the time on {label}" for label in surfaces)
        fault = "The gait is too loose" if assessment.adapter else "It is sure and wrong"
        return f"{fault} {shares}, not counting the delay. The limit is {MOST_TOO_FAST:.0%}."
    if flaw is Flaw.UNTAUGHT_GROUND and not assessment.sure_on_untaught:
        return "It was never tried on untaught ground. If there is none, say --all-ground-taught."
    if flaw is Flaw.LITTLE_GAIN and not assessment.gains:
        return f"It is sure and right only {assessment.usefulness:.0%} of the time, and the robot speeds up only then."
    return {
        Flaw.FILE_IS_UNSAFE: "Its file says unsafe, so the gait adapter raises no limit under it: train it again.",
        Flaw.FOOLED: f"It was never taught {names}, and often takes that for a surface that it knows.",
        Flaw.OPTIMISTIC: f"The scores are optimistic: {assessment.evaluation.optimistic}. New drives will score lower.",
        Flaw.FEW_DRIVES: f"A verdict needs {LEAST_DRIVES} held-out drives of each surface. It has fewer of {names}.",
        Flaw.LITTLE_GAIN: f"It gets only {assessment.usefulness:.0%} of the speed that there is to gain.",
        Flaw.HELD_BACK: f"It needs more drives on {names}: see below.",
        Flaw.UNTAUGHT_GROUND: f"Keep it on taught ground: without being taught {names}, it is often sure there.",
    }[flaw]


def _speed(assessment: Assessment, brief: bool) -> Section:
    rows = [[label, *_speed_cells(assessment, label)] for label in assessment.top_speeds]
    if brief and len(rows) > MOST_LISTED:
        rows[MOST_LISTED - 1 :] = [[f"and {len(rows) - MOST_LISTED + 1} more", "", "", ""]]
    header = [
        "surface",
        *(("top speed", "time at it") if assessment.adapter else ("trained up to", "sure and right")),
        "held back",
    ]
    note = f'Shares of time, from {SETTLING_SECONDS:g} s after a change. "Sure" is a confidence of {SURE:g} or more.'
    lines = list(_gains(assessment, assessment.gains) if assessment.gains else _sureness(assessment))
    if (settled := assessment.evaluation.settled) and settled.reserved_share >= MANY_REFUSALS:
        lines.append(f"It names no surface {settled.reserved_share:.0%} of the time: {settled.commonest_reason}")
    return Section(marked(assessment, "How much faster than always cautious?"), lines, Table("", header, rows, note))


def _gains(assessment: Assessment, gains: Gains) -> Iterator[str]:
    alone, taught, mapped = (f"{each.times_cautious:.2f} times (gain {each.gain or 0:.2f})" for each in gains)
    yield f"{alone}, of a possible {gains.alone.ideal_times_cautious:.2f}, with equal time on each surface."
    otherwise = "" if assessment.model.all_ground_taught else f"With --all-ground-taught: {taught}. "
    yield f"{otherwise}On a trusted site map: {mapped}."


def _sureness(assessment: Assessment) -> Iterator[str]:
    if (own := assessment.evaluation.settled) and (other := assessment.evaluation.settled_otherwise):
        side = "Without" if assessment.model.all_ground_taught else "With"
        otherwise = f"{side} --all-ground-taught: {other.sure_and_right:.0%}"
        yield f"It is sure and right {own.sure_and_right:.0%} of the time. {otherwise}."
    if assessment.adapter is None:
        yield "The robot speeds up only when it is sure. --gait-profiles gives the speed, and the metres too fast."


def _speed_cells(assessment: Assessment, label: str) -> list[str]:
    top, adapter = assessment.top_speeds[label], assessment.adapter
    causes = ["never sure"] * top.never_sure + ["no profile"] * bool(adapter and adapter.profiles.lacking([label]))
    if top.held_by and assessment.is_capped(label):
        causes.append(f"from {top.profile_speed:.2f} by the speeds driven on {top.held_by}")
    elif top.held_by:
        causes.append(f"{top.held_by} is taken for it")
    elif not causes and label in assessment.seldom_sure:
        causes.append("seldom sure")
    speed = "no odometry" if top.speed is None else f"{top.speed:.2f} m/s"
    # Beside "never sure", a share would only count the cautious gait.
    share = "" if top.never_sure else "not scored" if top.share is None else f"{top.share:.0%}"
    return [speed, share, "; ".join(causes)]


def _risk(assessment: Assessment, brief: bool) -> Section:
    lines, gains, settled = [], assessment.gains, assessment.evaluation.settled
    if assessment.evaluation.optimistic:
        lines.append("These scores cannot tell. On new drives it may miss slow ground altogether: trust no map yet.")
    elif gains and assessment.adapter and gains.alone.too_fast_metres is not None:
        alone, taught, mapped = (f"{each.too_fast_metres:.2f} m" for each in gains)
        slowest = listed(assessment.adapter.slowest(assessment.model.labels))
        otherwise = "" if assessment.model.all_ground_taught else f"With --all-ground-taught: {taught}. "
        lines.append(
            f"{alone} at each entry into {slowest}, which is {percent(gains.alone.too_fast)} of the time there."
        )
        lines.append(
            f"{otherwise}Where a trusted map lacks it: {mapped}, and a hazard that was never taught is mostly missed."
        )
    elif settled:
        lines.append(f"It is sure and wrong {percent(settled.sure_and_wrong)} of the time, not counting the delay.")
    if sure := assessment.sure_on_untaught:
        ground = "On untaught ground" if assessment.evaluation.untaught else "On a surface left out of training"
        worst, mean = max(sure, key=sure.__getitem__), np.mean(list(sure.values()))
        at_worst = f"; at worst {sure[worst]:.0%}, on {worst}" if sure[worst] else ""
        lines.append(f"{ground} it is sure {mean:.0%} of the time{at_worst}.")
    if assessment.model.all_ground_taught:
        lines.append("All ground is declared taught. On any other, expect it to be sure and wrong.")
    lines += _moments(assessment, DANGEROUS, brief)
    return Section(marked(assessment, "How far too fast?"), lines or ["These recordings cannot tell."], style="long")


def _next_steps(assessment: Assessment, brief: bool) -> Section:
    """A likely mislabel comes first, since more driving would not mend it."""
    plan, lines = assessment.plan[: MOST_ITEMS if brief else None], _moments(assessment, MISLABELLED, brief)
    if plan:
        lines.append(
            f"{'Then' if lines else 'Most'}: {plan[0].surface}, since {_PURPOSES[plan[0].purpose]}. "
            "Record each row below as a drive of its own, and train again."
        )
    if any(step.above_profile for step in plan):
        lines.append("A speed marked * is above that surface's own limit: drive so only where a slip does no harm.")
    rows = [[step.surface, _speeds(step), _PURPOSES[step.purpose], _unlocks(step)] for step in plan]
    lines += _remarks(assessment)
    grid = Table("", ["drive on", "for a minute at", "because", "lifts to, m/s"], rows) if rows else None
    return Section("What holds it back?", lines or ["Nothing. Try a new site with `evaluate --model`."], grid)


def _speeds(step: PlannedDrive) -> str:
    if step.speed is None:
        return "its usual speeds"
    return f"{step.from_speed:.2f} to {step.speed:.2f} m/s{'*' * step.above_profile}"


def _unlocks(step: PlannedDrive) -> str:
    alone = listed(f"{label} {speed:.2f}" for label, speed in step.unlocks.items())
    return alone or ("only with other drives" if step.purpose is Purpose.SPEED else "")


def _remarks(assessment: Assessment) -> Iterator[str]:
    model, idling = assessment.model, assessment.evaluation.on_untaught.get(STATIONARY)
    if idling and idling.sure_and_wrong:
        yield f"The model takes idling for a surface. Train again with the {STATIONARY} recordings added."
    if len(model.labels) < 3 and not (assessment.sure_on_untaught or model.all_ground_taught):
        yield "Record a third surface too: with two, training cannot try the model on untaught ground."
    if assessment.adapter:
        profiles = assessment.adapter.profiles
        turns = caps(profiles, assessment.card.turn_rates, "max_turn_rate")
        if slow := sorted({cap.set_by for surface, cap in turns.items() if surface in model.labels}):
            yield f"Turning is capped too. To lift that, turn faster than before on {listed(slow)}."
        if unused := profiles.unused(model.labels):
            yield f"The profiles name {listed(unused)}, which the model does not know."
    if not model.speeds:
        yield "Record odometry too. The gait adapter then keeps to the speeds that you drove."


def _moments(assessment: Assessment, kind: str, brief: bool) -> list[str]:
    found = [each for each in assessment.moments if each.kind == kind]
    lines = list(map(_moment, found[: MOST_MOMENTS if brief else None]))
    if len(lines) < len(found):
        lines[-1] += f" --report lists {len(found) - len(lines)} more."
    return lines


def _moment(moment: Moment) -> str:
    start, end = ("{}:{:02d}".format(*divmod(seconds, 60)) for seconds in (int(moment.start), math.ceil(moment.end)))
    where = f"{moment.recording}, {start} to {end}"
    if moment.kind == MISLABELLED:
        like = "idling" if moment.taken_for == STATIONARY else moment.taken_for
        return f"Check the label of {where}: labelled {moment.surface}, but feels like {like}."
    if moment.gait is None:
        return f"{where}: sure that {moment.surface} is {moment.taken_for}."
    said = "" if moment.taken_for == moment.surface else f", taken for {moment.taken_for}"
    return f"{where}: gait {moment.gait} on {moment.surface}{said}."


def checkup_section(checkup: Checkup) -> Section:
    held_out = "" if checkup.held_out_sure_share is None else f", against {checkup.held_out_sure_share:.0%} in training"
    lines = [f"It is sure {checkup.sure_share:.0%} of the time{held_out}."]
    if checkup.reserved_share >= MANY_REFUSALS:
        lines.append(f"It names no surface {checkup.reserved_share:.0%} of the time: {checkup.commonest_reason}")
    if checkup.mean_speed is None:
        lines.append("Give --gait-profiles to see the speed that the gait adapter would have allowed.")
    else:
        forecast = f", against {checkup.held_out_mean_speed:.2f} in training" if checkup.held_out_mean_speed else ""
        lines.append(f"The gait adapter would have allowed {checkup.mean_speed:.2f} m/s on average{forecast}.")
        lines.append(
            f"It keeps the cautious {checkup.cautious_speed:.2f} m/s {checkup.cautious_share:.0%} of the time."
        )
    answers = {
        True: "Yes: it is sure less than half as often. Label these drives with `terrain label`, and add them.",
        False: "No need, as far as drives without labels can tell: they do not show its mistakes.",
        None: "Its file has no held-out figures to compare with.",
    }
    title = f"{checkup.name}, on {checkup.minutes:.1f} minutes of motion without labels. Train again?"
    return Section(f"{title} {answers[checkup.train_again]}", lines)


_MEASURES = {"sure_and_wrong": "sure and wrong", "sure_and_right": "sure and right", "recall": "windows right"}


def comparison_sections(comparison: Comparison, brief: bool) -> list[Section]:
    """`brief` cuts the lists short, for the terminal."""
    old, new, mark = comparison.old, comparison.new, " (optimistic)" * comparison.optimistic

    def section(question: str, way: str, facts: Iterator[str]) -> Section:
        changes = [each for each in comparison.changes if getattr(each, way) and each.beyond_chance]
        lines = [*facts, *map(_change, changes[: MOST_ITEMS if brief else None])]
        return Section(f"{question}{mark}{'' if lines else ' Nothing that is more than chance.'}", lines)

    return [
        section(f"What got worse from {old.name} to {new.name}?", "worse", _advantages(old, new)),
        section("What got better?", "better", _advantages(new, old)),
        Section(f"Surface by surface{mark}", list(_caveats(comparison)), _table(comparison)),
    ]


def _advantages(one: Assessment, other: Assessment) -> Iterator[str]:
    """What the first file has over the second, whichever drives they are tried on."""
    if other.card.is_unsafe and not one.card.is_unsafe:
        yield f"The file {other.name} says unsafe, so the gait adapter raises no limit under it."
    if known := [label for label in one.top_speeds if label not in other.top_speeds]:
        yield f"Only {one.name} knows {listed(known)}."
    if sure := [label for label in other.model.modest if label in one.top_speeds and label not in one.model.modest]:
        yield f"Only {one.name} can be sure of {listed(sure)}."
    pairs = (
        (label, top.speed, other.top_speeds[label].speed)
        for label, top in one.top_speeds.items()
        if label in other.top_speeds
    )
    if faster := [f"{label} {a:.2f} against {b:.2f}" for label, a, b in pairs if a and b and a > b]:
        yield f"{one.name} has the higher top speeds, in m/s: {listed(faster)}."


def _change(change: Change) -> str:
    drives = f"{change.drives_changed} of {counted(change.drives, 'drive')}"
    return f"{change.surface}: {_MEASURES[change.measure]} {_shares(change)}, on {drives}."


def _shares(change: Change) -> str:
    digits = int(change.measure == "sure_and_wrong")
    return f"{change.old:.{digits}%} to {change.new:.{digits}%}"


def _table(comparison: Comparison) -> Table:
    changes = {(change.surface, change.measure): change for change in comparison.changes}
    rows = []
    for surface in sorted({surface for surface, _ in changes}):
        own = [changes.get((surface, measure)) for measure in _MEASURES]
        lacks = [name for name in ("old", "new") if surface in getattr(comparison, name).evaluation.untaught]
        cells = [_shares(each) + "*" * bool(each.beyond_chance) if each else "" for each in own]
        drives = max(each.drives for each in own if each)
        rows.append([surface, drives, *cells, "both" if len(lacks) == 2 else listed(lacks)])
    return Table(
        "", ["surface", "drives", *_MEASURES.values(), "untaught in"], rows, "Shares of the time on whole recordings."
    )


def _caveats(comparison: Comparison) -> Iterator[str]:
    if comparison.optimistic:
        yield "Every drive was trained on by one model or both, which flatters it. Compare them on new drives."
    if comparison.left_out:
        yield f"This leaves out {counted(comparison.left_out, 'recording')} of drives that either model was trained on."
    for each in (comparison.old, comparison.new):
        speed = f", at {each.gains.alone.times_cautious:.2f} times the cautious speed" if each.gains else ""
        yield f"{each.name} (id {each.model.id}) is {each.verdict} on these recordings{speed}."
    yield "* is more than chance between drives. Any other change could be chance."
