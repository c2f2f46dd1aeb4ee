"""The report: one HTML page that needs no other file. The gain comes first, and the searches last."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..scoring import metrics
from ..scoring.assessment import Assessment
from ..scoring.findings import Findings
from . import charts, tables
from .behaviour import behaviour
from .comparison import Named
from .markup import bullets, chapter, chart, matrix, page, plain_table, table, tag
from .opening import headline, opening, subject
from .words import Section, marked

# By this title a later run knows that it may replace the file.
TITLE = "Terrain model report"


def render(assessment: Assessment, name: str, learning_curve: dict[float, float]) -> str:
    findings, evaluation = assessment.findings, assessment.findings.evaluation
    provenance = "Every score is from drives that the scoring model never saw."
    if evaluation.optimistic:
        provenance = f"The scores are optimistic: {evaluation.optimistic}."
    answers = [f"<section>{_answer(each)}</section>" for each in behaviour(findings) if each.lines]
    parts = [
        *_opening(assessment, name),
        chapter("On the robot", provenance, [*answers, *map(table, tables.on_the_robot(findings))]),
        chapter("The recordings", "What they cover, and what they lack.", _recordings(findings, learning_curve)),
    ]
    if len(evaluation.rows):
        window = f"A window is {evaluation.examples.cutter.window_seconds:.2f} s of samples, here judged by itself."
        parts.append(chapter("Single windows", f"{window} {headline(findings)}", _windows(findings)))
        parts.append(chapter("Inside the model", "You need none of this to deploy it.", _inside(findings)))
    return page(TITLE, parts)


def render_comparison(sections: Sequence[Section], models: Sequence[Named]) -> str:
    each_alone = (part for name, assessment in models for part in (tag("h2", name), *_opening(assessment, name)))
    return page(TITLE, [*map(_answer, sections), *each_alone])


def _opening(assessment: Assessment, name: str) -> list[str]:
    return [tag("p", subject(assessment.findings, name), "note"), *map(_answer, opening(assessment, brief=False))]


def _answer(section: Section) -> str:
    grid = plain_table(section.table) if section.table else ""
    return f'<div class="answer {section.style}">{tag("h3", section.title)}{grid}{bullets(section.lines)}</div>'


def _recordings(findings: Findings, learning_curve: dict[float, float]) -> Iterator[str]:
    yield from map(table, [tables.recorded(findings), *tables.on_speeds(findings), tables.worst_recordings(findings)])
    examples = findings.evaluation.examples
    if spectra := charts.spectra_of(examples):
        note = "Power spectral density: the median and the middle half. Surfaces whose bands overlap feel alike."
        for sensor, name in enumerate(("gyro", "accelerometer")):
            draw = partial(charts.spectrum, spectra=spectra, sensor=sensor, rate=examples.cutter.rate)
            yield chart(f"Vibration in the {name}", note, draw, spectra)
    if learning_curve:
        draw = partial(charts.learning, curve=learning_curve)
        yield chart(marked(findings, "Would more data help?"), "If it still climbs on the right, yes.", draw)


def _windows(findings: Findings) -> Iterator[str]:
    evaluation, classes = findings.evaluation, findings.evaluation.examples.classes
    counts = metrics.confusion(evaluation.truth, evaluation.predicted, len(classes))
    note = "Each row is one true surface, and shows what its windows were called."
    yield matrix(marked(findings, "Confusion matrix"), note, classes, counts)
    yield table(tables.surfaces(findings))
    note = (
        "Is a confidence of 0.9 right nine times in ten? Below the dotted line, less often. Larger dots are commoner."
    )
    yield chart(marked(findings, "Calibration"), note, partial(charts.calibration, evaluation=evaluation))
    if len(scored := [label for label, row in zip(classes, counts, strict=True) if row.any()]) > 1:
        note = "Each surface against the rest. The top left corner is perfect, and the dotted line is guessing."
        yield chart(marked(findings, "ROC curves"), note, partial(charts.roc, evaluation=evaluation), scored)


def _inside(findings: Findings) -> Iterator[str]:
    evaluation = findings.evaluation
    yield table(tables.members(findings))
    yield chart("Weights", "Each member's say in the vote.", partial(charts.weights, evaluation=evaluation))
    yield table(tables.members_by_surface(findings))
    yield table(tables.search_path(findings))
    if "history" in evaluation.search:
        note = "The search for those weights. This is its own measure of progress, and no held-out score."
        yield chart("GA-CG's convergence", note, partial(charts.convergence, evaluation=evaluation))
