"""The report: one HTML page that needs no other file. It opens with the terminal's screen.

No chart holds a surface's name: the page adds those, so that the browser draws any script.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import confusion_matrix, roc_curve

from terrain_classifier.features.spectral import SEGMENT, welch
from terrain_classifier.labels import palette
from terrain_classifier.numerics import SURE

from ..dataset import speeds
from ..dataset.examples import Examples
from ..fitting.sampling import evenly
from ..outputs import REPORT_TITLE
from ..scoring.assessment import Assessment
from ..scoring.driving import reliability
from ..scoring.evaluation import Evaluation, WindowScores
from ..scoring.forecast import SETTLING_SECONDS
from .markup import Table, bullets, cells, chapter, chart, matrix, page, percent, table, tag
from .model import views_of
from .summary import Section, headline, marked, opening, subject

WORST_RECORDINGS = 10
SPECTRUM_WINDOWS = 300


def render(assessment: Assessment) -> str:
    evaluation = assessment.evaluation
    provenance = "Every score is from drives that the scoring model never saw."
    if evaluation.optimistic:
        provenance = f"The scores are optimistic: {evaluation.optimistic}."
    if evaluation.untestable:
        provenance += f" They leave out {', '.join(evaluation.untestable)}, of which no drive could be held out."
    colours = palette([*assessment.model.labels, *assessment.recorded])
    on_the_robot = (_too_loose(assessment), _on_each_surface(assessment), _changes(assessment), _untaught(assessment))
    parts = [
        *_opening(assessment),
        chapter("On the robot", provenance, (_scores(assessment, each) for each in on_the_robot)),
        chapter("The recordings", "What they cover, and what they lack.", _recordings(assessment, colours)),
    ]
    if len(evaluation.rows):
        window = f"A window is {evaluation.examples.cutter.window_seconds:.2f} s of samples, here judged by itself."
        parts.append(chapter("Single windows", f"{window} {headline(assessment)}", _windows(assessment, colours)))
        parts.append(chapter("Inside the model", "You need none of this to deploy it.", _inside(assessment)))
    return page(REPORT_TITLE, parts)


def render_sections(sections: Sequence[Section], models: Sequence[Assessment] = ()) -> str:
    each_alone = (part for each in models for part in (tag("h2", each.name), *_opening(each)))
    return page(REPORT_TITLE, [*map(_answer, sections), *each_alone])


def _opening(assessment: Assessment) -> list[str]:
    return [tag("p", subject(assessment), "note"), *map(_answer, opening(assessment, brief=False))]


def _answer(section: Section) -> str:
    grid = cells(section.table) + tag("p", section.table.note, "note") if section.table else ""
    return f'<div class="answer {section.style}">{tag("h3", section.title)}{bullets(section.lines)}{grid}</div>'


def _scores(assessment: Assessment, content: Table) -> str:
    return table(content._replace(title=marked(assessment, content.title)))


def _too_loose(assessment: Assessment) -> Table:
    header = [
        "true surface",
        "gait",
        "safe m/s",
        "allowed m/s",
        "share of its time",
        "seconds",
        "of them, after the delay",
    ]
    rows = [
        [
            e.surface,
            e.gait,
            f"{e.safe_speed:.2f}",
            f"{e.capped_speed:.2f}",
            percent(e.share),
            f"{e.seconds:.1f}",
            f"{e.settled_seconds:.1f}",
        ]
        for e in (*assessment.gait.dangerous, *assessment.untaught_gait.dangerous)
    ]
    note = (
        "An IMU cannot look ahead, so the robot enters each surface in the gait of the last. "
        f"The first {SETTLING_SECONDS:g} s count as that delay; later seconds are mistakes. A gait counts even where a "
        "cap keeps its speed safe, so these shares can exceed the time that is driven too fast."
    )
    return Table("A gait too loose for the ground", header, rows, note)


def _on_each_surface(assessment: Assessment) -> Table:
    rows = []
    for name, each in assessment.by_surface.items():
        unsure = max(0.0, 1 - each.sure_and_right - each.sure_and_wrong - each.reserved_share)
        shares = map(percent, (each.sure_and_right, unsure, each.reserved_share))
        rows.append([name, percent(each.sure_and_wrong), each.taken_for or "", *shares])
    header = ["true surface", "sure and wrong", "taken for", "sure and right", "unsure", "no surface"]
    note = f"Shares of time, from {SETTLING_SECONDS:g} s after a change. Sure is a confidence of {SURE:g} or more."
    return Table("What the node says on each surface", header, rows, note)


def _changes(assessment: Assessment) -> Table:
    rows = []
    if smoothed := assessment.evaluation.smoothed:
        rows.append(["delay, median / 95th percentile", f"{smoothed.median_delay:.1f} s / {smoothed.p95_delay:.1f} s"])
        rows.append(["needless changes of label a minute", f"{smoothed.flips_per_minute:.1f}"])
    if assessment.gains:
        rows.append(["changes of gait a minute", f"{assessment.gains.alone.changes_per_minute:.1f}"])
    note = "Pieces of the scored drives, joined so that the surface changes, and run through the node's own code."
    return Table("When the surface changes", ["figure", "value"], rows, note)


def _untaught(assessment: Assessment) -> Table:
    driven = assessment.evaluation.on_untaught
    rows = [
        [label, percent(share), driven[label].taken_for or "" if driven else ""]
        for label, share in assessment.sure_on_untaught.items()
    ]
    source = "Surfaces that the model lacks" if driven else "Each surface under a small model trained without it"
    note = f"{source}. Every name that it gives there is wrong, so it should seldom be sure."
    return Table("Untaught ground", ["surface", "sure", "taken for" if driven else ""], rows, note)


def _recordings(assessment: Assessment, colours: dict[str, str]) -> Iterator[str]:
    model, examples = assessment.model, assessment.evaluation.examples
    rows = [[label, each.drives, f"{each.minutes:.1f}"] for label, each in assessment.recorded.items()]
    note = "A drive is one outing. Its laps, pieces and copies count once."
    yield table(Table("What was recorded", ["surface", "drives", "minutes"], rows, note))
    note = "A model cannot be trusted to notice a surface at a speed at which it never met that surface."
    yield table(Table("Trained speeds", speeds.TABLE_HEADER, speeds.table_rows(model.speeds, model.labels), note))
    yield _scores(assessment, _worst_recordings(assessment))
    if spectra := spectra_of(examples):
        note = "Power spectral density: the median and the middle half. Surfaces whose bands overlap feel alike."
        for sensor, name in enumerate(("gyro", "accelerometer")):
            draw = partial(spectrum, spectra=spectra, sensor=sensor, rate=examples.cutter.rate, colours=colours)
            yield chart(f"Vibration in the {name}", note, draw, {label: colours[label] for label in spectra})


def _worst_recordings(assessment: Assessment) -> Table:
    evaluation, examples = assessment.evaluation, assessment.evaluation.examples
    owners, wrong = examples.recording[evaluation.rows], evaluation.predicted != evaluation.truth
    indices, counts = np.unique(owners[wrong], return_counts=True)
    rows = []
    for index in indices[np.argsort(-counts, kind="stable")[:WORST_RECORDINGS]]:
        recording, own = examples.recordings[index], owners == index
        taken_for = examples.classes[np.bincount(evaluation.predicted[own & wrong]).argmax()]
        rows.append([recording.name, recording.label, f"{wrong[own].sum()} of {own.sum()}", taken_for])
    note = "Check their labels first. If those are right, record more like them."
    return Table("Worst recordings", ["recording", "surface", "wrong windows", "taken for"], rows, note)


def _windows(assessment: Assessment, colours: dict[str, str]) -> Iterator[str]:
    evaluation, classes = assessment.evaluation, assessment.evaluation.examples.classes
    counts, scores = (
        confusion_matrix(evaluation.truth, evaluation.predicted, labels=range(len(classes))),
        evaluation.scores,
    )
    note = "Each row is one true surface. Two that are mixed up and share a gait can share a label."
    yield matrix(marked(assessment, "Confusion matrix"), note, classes, counts)
    rows = [[label, *astuple(each)] for label, each in scores.surfaces.items()]
    rows.append(["weighted mean", *_weighted(scores), "", len(evaluation.rows)])
    header = ["surface", "precision", "recall", "F1", "specificity", "windows"]
    yield _scores(assessment, Table("The vote by surface", header, rows, "1 is perfect."))
    note = (
        "Is a confidence of 0.9 right nine times in ten? Below the dotted line, less often. Larger dots are commoner."
    )
    yield chart(marked(assessment, "Calibration"), note, partial(calibration, evaluation=evaluation))
    if len(scores.surfaces) > 1:
        note = "Each surface against the rest. The top left corner is perfect, and the dotted line is guessing."
        draw = partial(roc, evaluation=evaluation, colours=colours)
        yield chart(marked(assessment, "ROC curves"), note, draw, {label: colours[label] for label in scores.surfaces})


def _weighted(scores: WindowScores) -> tuple[float, float, float]:
    return scores.weighted_precision, scores.weighted_recall, scores.weighted_f1


def _inside(assessment: Assessment) -> Iterator[str]:
    evaluation, views = assessment.evaluation, views_of(assessment.model)
    members, weights = evaluation.member_scores, evaluation.weights | {"vote": 1.0}
    rows: list[list[object]] = [
        [
            name,
            weights[name],
            each.accuracy,
            each.macro_f1,
            each.sensitivity,
            each.specificity,
            ", ".join(views.get(name, [])),
        ]
        for name, each in (members | {"vote": evaluation.scores}).items()
    ]
    note = "The model is a weighted vote of several classifiers, its members. Each reads some blocks of features."
    header = ["member", "weight", "accuracy", "macro-F1", "sensitivity", "specificity", "features"]
    yield _scores(assessment, Table("Members and weights", header, rows, note))

    # The shape of the NHEL paper's Table 5.
    triples = {
        label: [astuple(each.surfaces[label])[:3] for each in members.values()] for label in evaluation.scores.surfaces
    }
    triples["weighted mean"] = list(map(_weighted, members.values()))
    rows = [[label, *("{:.2f} {:.2f} {:.2f}".format(*each) for each in own)] for label, own in triples.items()]
    yield _scores(assessment, Table("Precision, recall and F1 of each member", ["surface", *members], rows))

    rows = [
        [f"{step['exponent']:g}", " + ".join(step["members"]), step["accuracy"]]
        for step in evaluation.search.get("path", [])
    ]
    note = "The best group of members at each step, on the training folds."
    yield _scores(assessment, Table("WHAVE's search path", ["exponent", "members", "accuracy"], rows, note))
    if "history" in evaluation.search:
        note = "The search for the weights. This is its own measure of progress, and no held-out score."
        yield chart("GA-CG's convergence", note, partial(convergence, evaluation=evaluation))


def spectra_of(examples: Examples) -> dict[str, np.ndarray]:
    """For each class that moves, the (quartile, sensor, frequency) power of its windows."""
    spectra = {}
    for index, label in enumerate(examples.classes):
        if len(rows := np.flatnonzero(examples.moving & (examples.y == index))):
            windows = examples.samples_of(rows[evenly(len(rows), SPECTRUM_WINDOWS)]).swapaxes(1, 2)
            density = welch(windows).reshape(len(windows), 2, 3, -1).sum(axis=2) / examples.cutter.rate
            spectra[label] = np.quantile(density, [0.25, 0.5, 0.75], axis=0)
    return spectra


def spectrum(axes: Axes, spectra: dict[str, np.ndarray], sensor: int, rate: float, colours: dict[str, str]) -> None:
    frequency = np.fft.rfftfreq(SEGMENT, 1 / rate)
    for label, quartiles in spectra.items():
        low, middle, high = quartiles[:, sensor]
        axes.semilogy(frequency, middle, color=colours[label])
        axes.fill_between(frequency, low, high, color=colours[label], alpha=0.12, lw=0)
    axes.set(xlabel="Hz", ylabel=("(rad/s)²/Hz", "(m/s²)²/Hz")[sensor])


def roc(axes: Axes, evaluation: Evaluation, colours: dict[str, str]) -> None:
    for index, label in enumerate(evaluation.examples.classes):
        if 0 < (is_it := evaluation.truth == index).mean() < 1:
            false, true, _ = roc_curve(is_it, evaluation.votes[:, index])
            axes.plot(false, true, color=colours[label])
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="share of other ground taken for it", ylabel="share of the surface found")


def convergence(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot(evaluation.search["history"], label=["best", "population mean"])
    axes.set(xlabel="generation", ylabel="F1 on the training folds")
    axes.legend()


def calibration(axes: Axes, evaluation: Evaluation) -> None:
    right = evaluation.predicted == evaluation.truth
    curves = {"single windows": np.array(reliability(evaluation.votes.max(axis=1), right))}
    if evaluation.smoothed:
        curves["as published"] = np.array(evaluation.smoothed.reliability)
    for name, curve in curves.items():
        # A handful of windows says nothing about a share.
        counts, claimed, observed = curve[:, curve[0] >= min(10, max(curve[0]))]
        axes.plot(claimed, observed, label=name)
        axes.scatter(claimed, observed, s=10 + 300 * counts / counts.sum())
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.axvline(SURE, color="grey", lw=0.8, label=f"sure, from {SURE:g}")
    axes.set(xlabel="confidence", ylabel="share right")
    axes.legend()
