"""The page's tables. Each is without rows where there is nothing to show."""

import numpy as np

from terrain_classifier.numerics import SURE

from ..dataset import speeds
from ..scoring.driving import SETTLING_SECONDS
from ..scoring.findings import Findings
from . import gait
from .model import views_of
from .table import Table, percent
from .words import marked

_PRF = ("precision", "recall", "f1")
WORST_RECORDINGS = 10


def on_the_robot(findings: Findings) -> list[Table]:
    """What a controller would receive and do, the dangerous errors first."""
    taught, untaught = [_settled(findings), _both_sides(findings), _published(findings)], [_untaught(findings)]
    if forecast := findings.gait:
        taught = [gait.dangerous(forecast), gait.time_in_gaits(forecast), gait.against_the_surface(forecast), *taught]
        if unknown := forecast["untaught"]:
            untaught.append(gait.dangerous(unknown, "untaught ground"))
            untaught.append(gait.time_in_gaits(unknown, "Time in each gait on untaught ground"))
    return [each._replace(title=marked(findings, each.title)) for each in (*taught, *untaught)]


def on_speeds(findings: Findings) -> list[Table]:
    rows = speeds.table_rows(findings.model.speeds, findings.labels)
    note = "A model cannot be trusted to notice a surface at a speed at which it never met that surface."
    covered = Table("Trained speeds", speeds.TABLE_HEADER, rows, note)
    return [covered, gait.beyond_training(findings.gait)] if findings.gait else [covered]


def recorded(findings: Findings) -> Table:
    remarks = dict.fromkeys(findings.model.modest, "modest: never sure")
    remarks |= {label: "untaught" for label in findings.recorded if label not in findings.evaluation.examples.classes}
    rows = [
        [label, entry["drives"], f"{entry['minutes']:.1f}", remarks.get(label, "")]
        for label, entry in findings.recorded.items()
    ]
    note = "A drive is one outing. Its laps, pieces and copies count once."
    return Table("What was recorded", ["surface", "drives", "minutes", ""], rows, note)


def worst_recordings(findings: Findings) -> Table:
    evaluation, examples = findings.evaluation, findings.evaluation.examples
    owners, wrong = examples.recording[evaluation.rows], evaluation.predicted != evaluation.truth
    indices, counts = np.unique(owners[wrong], return_counts=True)
    rows = []
    for index in indices[np.argsort(-counts, kind="stable")[:WORST_RECORDINGS]]:
        recording, own = examples.recordings[index], owners == index
        taken_for = examples.classes[np.bincount(evaluation.predicted[own & wrong]).argmax()]
        rows.append([recording.name, recording.label, f"{wrong[own].sum()} of {own.sum()}", taken_for])
    note = "Check their labels first. If those are right, record more like them."
    return Table(
        marked(findings, "Worst recordings"), ["recording", "surface", "wrong windows", "taken for"], rows, note
    )


def surfaces(findings: Findings) -> Table:
    summary = findings.evaluation.summary
    rows = [
        [label, *(entry[key] for key in (*_PRF, "specificity", "windows"))]
        for label, entry in summary["surfaces"].items()
    ]
    rows.append(["weighted mean", *(summary[f"weighted_{key}"] for key in _PRF), "", summary["windows"]])
    note = (
        "1 is perfect. Precision: how often this name is right when given. Recall: how much of the surface is found. "
        "F1 combines the two. Specificity: how much other ground is not given this name."
    )
    header = ["surface", "precision", "recall", "F1", "specificity", "windows"]
    return Table(marked(findings, "The vote by surface"), header, rows, note)


def members(findings: Findings) -> Table:
    summary, keys = findings.evaluation.summary, ("accuracy", "macro_f1", "sensitivity", "specificity")
    rows = []
    for name, weight in findings.evaluation.weights.items():
        scores = summary["members"].get(name, dict.fromkeys(keys, ""))
        if weight > 0 or name in summary["members"]:
            rows.append(
                [name, weight, *(scores[key] for key in keys), ", ".join(views_of(findings.model).get(name, []))]
            )
    rows.append(["vote", 1.0, *(summary[key] for key in keys), ""])
    note = (
        "The model is a weighted vote of several classifiers, its members. Each reads some views: ways to describe "
        "a window in numbers. Macro-F1 and sensitivity are the means of F1 and recall over the surfaces."
    )
    header = ["member", "weight", "accuracy", "macro-F1", *keys[2:], "views"]
    return Table(marked(findings, "Members and weights"), header, rows, note)


def members_by_surface(findings: Findings) -> Table:
    """The shape of the NHEL paper's Table 5."""
    each = findings.evaluation.summary["members"]
    rows = [
        [label, *(" ".join(f"{member['surfaces'][label][key]:.2f}" for key in _PRF) for member in each.values())]
        for label in findings.evaluation.summary["surfaces"]
    ]
    rows.append(["weighted mean", *(" ".join(f"{m[f'weighted_{key}']:.2f}" for key in _PRF) for m in each.values())])
    return Table(marked(findings, "Precision, recall and F1 of each member"), ["surface", *each], rows)


def search_path(findings: Findings) -> Table:
    steps = findings.evaluation.search.get("path", [])
    rows = [[f"{step['exponent']:g}", " + ".join(step["members"]), step["accuracy"]] for step in steps]
    title = marked(findings, "WHAVE's search path, on its training folds")
    return Table(title, ["exponent", "members", "accuracy"], rows, "The best group of members at each step.")


def _settled(findings: Findings) -> Table:
    settled = findings.settled
    entries = [*settled["surfaces"].items(), ("all surfaces", settled)] if settled else []
    rows = []
    for name, entry in entries:
        right, wrong, reserved = entry["sure_and_right"], entry["sure_and_wrong"], entry["reserved_share"]
        unsure = max(0.0, 1 - right - wrong - reserved)
        taken_for = "" if entry is settled else entry["taken_for"] or ""
        rows.append([name, percent(wrong), taken_for, *map(percent, (right, unsure, reserved))])
    header = ["true surface", "sure and wrong", "taken for", "sure and right", "unsure", "no surface"]
    note = f"Shares of time, from {SETTLING_SECONDS:g} s after a change. Sure is a confidence of {SURE:g} or more."
    return Table("What the node says on each surface", header, rows, note)


def _both_sides(findings: Findings) -> Table:
    rows = []
    if (own := findings.settled) and (other := findings.settled_otherwise):
        sides = (other, own) if findings.model.all_ground_taught else (own, other)
        for name in (*own["surfaces"], None):
            entries = [side["surfaces"][name] if name else side for side in sides]
            shares = (percent(entry[key]) for key in ("sure_and_right", "sure_and_wrong") for entry in entries)
            rows.append([name or "all surfaces", *shares])
    header = ["true surface", "sure and right, without", "with", "sure and wrong, without", "with"]
    note = (
        f"This model is {'with' if findings.model.all_ground_taught else 'without'}. Without it, the model doubts "
        "whatever might be ground that it was never taught. With it, it is surer, on such ground too."
    )
    return Table("Without and with --all-ground-taught", header, rows, note)


def _published(findings: Findings) -> Table:
    rows = []
    if smoothed := findings.evaluation.smoothed:
        rows = [
            ["estimates that name no surface", percent(smoothed["reserved_share"])],
            [f"the rest that are right, from {SETTLING_SECONDS:g} s after a change", percent(smoothed["accuracy"])],
            ["delay, median / 95th percentile", f"{smoothed['median_delay']:.1f} s / {smoothed['p95_delay']:.1f} s"],
            ["needless changes of label a minute", f"{smoothed['flips_per_minute']:.1f}"],
            ["mean gap between confidence and being right", percent(smoothed["ece"])],
            [f"labels at confidence {SURE:g} or more", percent(smoothed["confident_share"])],
            ["wrong among those, the delay included", percent(smoothed["confident_error"])],
        ]
    note = "Pieces of the scored drives, joined so that the surface changes, and run through the node's own code."
    return Table("When the surface changes", ["figure", "value"], rows, note)


def _untaught(findings: Findings) -> Table:
    rows = [
        [label, percent(entry["sure_and_wrong"]), percent(entry["unknown_share"]), entry["taken_for"] or ""]
        for label, entry in findings.untaught.items()
    ]
    if len(rows) > 1 and (sure := findings.untaught_sure):
        rows += [[name, percent(share), "", ""] for name, share in sure.items()]
    source = "Each surface under a model trained without it" if findings.trained_here else "Surfaces the model lacks"
    note = f"{source}. Every name that it gives there is wrong, so it should seldom be sure."
    return Table("Untaught ground", ["surface", "sure", "says unknown", "taken for"], rows, note)
