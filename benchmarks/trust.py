"""How often the published label is sure and wrong, on drives that each model never saw."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from terrain_classifier.classifier import Estimate
from terrain_classifier.labels import NO_DATA, UNKNOWN, normalise
from terrain_classifier.reasons import Reason
from terrain_training.dataset.splicing import Leg, Route
from terrain_training.recordings import read_recording
from terrain_training.scoring.driving import Driven, drive_all, drive_scores, settled_scores, sureness
from terrain_training.scoring.evaluation import Evaluation

from .changes import DISORDER, DRIVER_FAULTS, LOSSES, ORDINARY, STREAMS, WRONG_SET_UPS, changed
from .common import percent, show
from .datasets import NAMES, Routes, evaluated, held_out, spliced_routes, whole_routes

NEUTRAL = (Reason.UNFAMILIAR, Reason.STRANGE_GROUND, Reason.CHANGED_SPECTRUM, Reason.BARELY_MOVING)
SURE_KEYS = {"sure and right": "sure_and_right", "sure and wrong": "sure_and_wrong", "right": "right"}
DRIVE_KEYS = {
    "reserved": ("reserved_share", ".1%"),
    "accuracy": ("accuracy", ".3f"),
    "median delay, s": ("median_delay", ".2f"),
    "95th-percentile delay, s": ("p95_delay", ".1f"),
    "flips a minute": ("flips_per_minute", ".1f"),
    "sure and right": ("sure_and_right", ".1%"),
    "sure and wrong": ("sure_and_wrong", ".1%"),
}


def run(data: Path) -> None:
    evaluations = {name: evaluated(data, name) for name in NAMES}
    header = [*SURE_KEYS, "reserved", "blames the hardware", "commonest reason"]
    whole = {name: driven(whole_routes(each)) for name, each in evaluations.items()}
    rows = [[NAMES[name], *_sure_cells(runs), _share_of(runs, is_no_data)] for name, runs in whole.items()]
    show("Whole recordings", ["data set", *header, "`no_data`"], rows)
    rows = [[NAMES[name], *_both_ways(each.spliced)] for name, each in evaluations.items()]
    show("Sure and right / sure and wrong, once settled", ["data set", "by default", "`--all-ground-taught`"], rows)

    borealtc, clean = evaluations["borealtc"], sureness(whole["borealtc"]).sure_and_right
    routes, rows = whole_routes(borealtc), []
    for name, change in (ORDINARY | LOSSES).items():
        changed_runs = driven(changed(routes, change))
        rows.append([name, f"{sureness(changed_runs).sure_and_right / clean:.2f}", *_sure_cells(changed_runs)[1:]])
    show("BorealTC on an ordinary robot", ["input", "sure and right, × clean", *header[1:]], rows)
    changes = DISORDER | DRIVER_FAULTS | WRONG_SET_UPS
    rows = [[name, *_sure_cells(driven(changed(routes, change)))] for name, change in changes.items()]
    show("BorealTC under faults", ["fault", *header], rows)

    routes = spliced_routes(borealtc)
    runs = {"BorealTC": borealtc.spliced} | {name: driven(changed(routes, each)) for name, each in STREAMS.items()}
    runs |= {f"smoothing {seconds}": driven(routes, smoothing=seconds) for seconds in (0, 1, 20)}
    runs["DogSurf"] = evaluations["dogsurf"].spliced
    runs["shinwalk, real changes"] = driven(real_routes(evaluations["shinwalk"]))
    show("Changes of surface", ["drive", *DRIVE_KEYS], [[name, *_drive_cells(each)] for name, each in runs.items()])


def driven(routes: Routes, **settings: Any) -> list[Driven]:
    return drive_all(routes, -1, "driving", **settings)


def is_no_data(estimate: Estimate) -> bool:
    return estimate.label == NO_DATA


def blames_hardware(estimate: Estimate) -> bool:
    return estimate.label == UNKNOWN and estimate.cause not in NEUTRAL


def real_routes(evaluation: Evaluation) -> Routes:
    """Whole files whose labels change, with nothing trimmed."""
    routes = []
    for path, model in {recording.path: model for model, recording in held_out(evaluation)}.items():
        whole = read_recording(path)
        stamps = [*whole.stamps, whole.stamps[-1] + 1 / whole.rate]
        legs = [Leg(normalise(span.label), stamps[span.start], stamps[span.stop]) for span in whole.spans]
        routes.append((model, Route(whole.stamps, whole.samples, legs)))
    return routes


def _sure_cells(runs: Sequence[Driven]) -> list[str]:
    shares = sureness(runs)
    causes = Counter(estimate.cause.name for each in runs for estimate in each.estimates if estimate.cause)
    cause = f"`{causes.most_common(1)[0][0]}`" if shares.reserved_share > 0.1 else ""
    cells = [percent(getattr(shares, key)) for key in (*SURE_KEYS.values(), "reserved_share")]
    return [*cells, _share_of(runs, blames_hardware), cause]


def _share_of(runs: Sequence[Driven], counts: Callable[[Estimate], bool]) -> str:
    return percent(float(np.mean([counts(estimate) for run in runs for estimate in run.estimates])))


def _both_ways(runs: Sequence[Driven]) -> list[str]:
    both = filter(None, map(settled_scores, (runs, [run.otherwise() for run in runs])))
    return [f"{each.sure_and_right:.1%} / {each.sure_and_wrong:.1%}" for each in both]


def _drive_cells(runs: Sequence[Driven]) -> list[str]:
    scores = drive_scores(runs)
    assert scores
    return [format(getattr(scores, key), style) for key, style in DRIVE_KEYS.values()]
