"""The report: one HTML page that needs no other file. The decision comes first, and the searches last."""

from collections.abc import Iterator
from functools import partial

from ..scoring import metrics
from . import charts, tables
from .decision import DEPLOY, decide, headline, subject
from .findings import Findings
from .markup import STYLE, bullets, chapter, chart, matrix, table, tag

# By this title a later run knows that it may replace the file.
TITLE = "Terrain model report"


def render(findings: Findings, learning_curve: dict[float, float]) -> str:
    evaluation, (verdict, reasons, answers) = findings.evaluation, decide(findings)
    provenance = "Every score is from drives that the scoring model never saw."
    if evaluation.optimistic:
        provenance = f"The scores are optimistic: {evaluation.optimistic}."
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"{tag('title', TITLE)}<style>{STYLE}</style>{tag('h1', TITLE)}{tag('p', subject(findings), 'note')}",
        f'<div class="verdict {verdict.name.lower()}">{tag("h2", f"{DEPLOY} {verdict.value}")}{bullets(reasons)}</div>',
        *(tag("h3", question) + bullets(sentences) for question, sentences in answers),
        chapter("On the robot", provenance, map(table, tables.on_the_robot(findings))),
        chapter("The recordings", "What they cover, and what they lack.", _recordings(findings, learning_curve)),
    ]
    if len(evaluation.rows):
        window = f"A window is {evaluation.examples.cutter.window_seconds:.2f} s of samples, here judged by itself."
        parts.append(chapter("Single windows", f"{window} {headline(findings)}", _windows(findings)))
        parts.append(chapter("Inside the model", "You need none of this to deploy it.", _inside(findings)))
    return "\n".join([*parts, "</html>\n"])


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
        yield chart(findings.marked("Would more data help?"), "If it still climbs on the right, yes.", draw)


def _windows(findings: Findings) -> Iterator[str]:
    evaluation, classes = findings.evaluation, findings.evaluation.examples.classes
    counts = metrics.confusion(evaluation.truth, evaluation.predicted, len(classes))
    note = "Each row is one true surface, and shows what its windows were called."
    yield matrix(findings.marked("Confusion matrix"), note, classes, counts)
    yield table(tables.surfaces(findings))
    note = (
        "Is a confidence of 0.9 right nine times in ten? Below the dotted line, less often. Larger dots are commoner."
    )
    yield chart(findings.marked("Calibration"), note, partial(charts.calibration, evaluation=evaluation))
    if len(scored := [label for label, row in zip(classes, counts, strict=True) if row.any()]) > 1:
        note = "Each surface against the rest. The top left corner is perfect, and the dotted line is guessing."
        yield chart(findings.marked("ROC curves"), note, partial(charts.roc, evaluation=evaluation), scored)


def _inside(findings: Findings) -> Iterator[str]:
    evaluation = findings.evaluation
    yield table(tables.members(findings))
    yield chart("Weights", "Each member's say in the vote.", partial(charts.weights, evaluation=evaluation))
    yield table(tables.search_path(findings))
    if "history" in evaluation.search:
        note = "The search for those weights. This is its own measure of progress, and no held-out score."
        yield chart("GA-CG's convergence", note, partial(charts.convergence, evaluation=evaluation))
