"""How often the published label is sure and wrong, on drives that each model never saw."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from terrain_classifier.files import shipped
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.labels import normalise
from terrain_training.dataset.splicing import Leg, Route
from terrain_training.recordings import read_recording
from terrain_training.scoring.driving import Driven, drive_all, drive_scores, sureness
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.scoring.gait import forecast

from .changes import DISORDER, DRIVER_FAULTS, STREAMS, WRONG_SET_UPS, changed
from .common import percent, show
from .datasets import NAMES, Routes, evaluated, held_out, spliced_routes, whole_routes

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
    header = [*SURE_KEYS, "reserved", "commonest reason"]
    rows = [[NAMES[name], *_sure_cells(driven(whole_routes(each)))] for name, each in evaluations.items()]
    show("Whole recordings", ["data set", *header], rows)

    borealtc = evaluations["borealtc"]
    changes, routes = DISORDER | DRIVER_FAULTS | WRONG_SET_UPS, whole_routes(borealtc)
    rows = [[name, *_sure_cells(driven(changed(routes, change)))] for name, change in changes.items()]
    show("BorealTC under faults", ["fault", *header], rows)

    routes = spliced_routes(borealtc)
    runs = {"BorealTC": borealtc.spliced} | {name: driven(changed(routes, each)) for name, each in STREAMS.items()}
    runs |= {f"smoothing {seconds}": driven(routes, smoothing=seconds) for seconds in (0, 1, 20)}
    runs["DogSurf"] = evaluations["dogsurf"].spliced
    runs["shinwalk, real changes"] = driven(real_routes(evaluations["shinwalk"]))
    show("Changes of surface", ["drive", *DRIVE_KEYS], [[name, *_drive_cells(each)] for name, each in runs.items()])

    gait = gait_forecast(borealtc.spliced)
    keys = {"looser": "looser", "looser, from 5 s after a change": "looser_settled", "stricter": "stricter"}
    show("The gait adapter on BorealTC", list(keys), [[f"{gait[key]:.2%}" for key in keys.values()]])


def driven(routes: Routes, **settings: Any) -> list[Driven]:
    return drive_all(routes, -1, "driving", **settings)


def gait_forecast(runs: Sequence[Driven]) -> dict[str, Any]:
    """With the example profiles."""
    profiles = load_profiles(shipped("config/gait_profiles.yaml"))
    return forecast(profiles, ModelCard(), runs)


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
    cause = f"`{causes.most_common(1)[0][0]}`" if shares["reserved_share"] > 0.1 else ""
    return [*(percent(shares[key]) for key in (*SURE_KEYS.values(), "reserved_share")), cause]


def _drive_cells(runs: Sequence[Driven]) -> list[str]:
    scores = drive_scores(runs)
    assert scores
    return [format(scores[key], style) for key, style in DRIVE_KEYS.values()]
