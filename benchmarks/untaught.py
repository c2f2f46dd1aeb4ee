"""Each surface left out of training in turn: how sure is the model of a name that must be wrong?"""

from functools import partial
from pathlib import Path

import numpy as np

from terrain_classifier.model import Model
from terrain_training.dataset.splicing import spliced_drives
from terrain_training.scoring.driving import Driven, sureness
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.scoring.untaught import drive_untaught, leave_each_out, trained_on

from .common import cached, percent, show
from .datasets import DEFAULTS, NAMES, evaluated
from .trust import driven, gait_forecast

FEW_SURFACES = (("asphalt", "snow"), ("flooring", "ice"), ("ice", "sandy_loam"), ("asphalt", "flooring", "snow"))


def run(data: Path) -> None:
    rows, evaluations = [], {name: evaluated(data, name) for name in NAMES}
    models = {name: cached(f"{name}-left-out", data, partial(left_out, each)) for name, each in evaluations.items()}
    for name, evaluation in evaluations.items():
        rows.append([f"{NAMES[name]}, all but one", *_cells(drive_untaught(evaluation.examples, models[name], -1))])
    borealtc = evaluations["borealtc"]
    assert borealtc.holdout
    for taught in FEW_SURFACES:
        model = cached(
            "-".join(taught), data, partial(trained_on, taught, borealtc.examples, borealtc.holdout, DEFAULTS)
        )
        others = dict.fromkeys((label for label in borealtc.examples.classes if label not in taught), model)
        rows.append([f"BorealTC, {' + '.join(taught)}", *_cells(drive_untaught(borealtc.examples, others, -1))])
    show("Untaught surfaces", ["trained on", "sure, mean", "sure, worst", "the worst", "`unknown`, mean"], rows)

    rows = []
    for surface, model in models["borealtc"].items():
        # The other surfaces were trained on, so the robot arrives as fast as it ever would.
        routes = [(model, route) for route in spliced_drives(borealtc.examples, borealtc.examples.everything, 0)]
        there = gait_forecast(driven(routes))["surfaces"][surface]
        rows.append([surface, percent(1 - there["gaits"].get("cautious", 0)), percent(there["looser_settled"])])
    header = ["untaught surface", "not in the cautious gait", "looser than its own profile, from 5 s after a change"]
    show("The gait adapter on untaught ground", header, rows)


def left_out(evaluation: Evaluation) -> dict[str, Model]:
    assert evaluation.holdout
    return leave_each_out(evaluation.examples, evaluation.holdout, DEFAULTS)


def _cells(runs: dict[str, list[Driven]]) -> list[str]:
    shares = {surface: sureness(own) for surface, own in runs.items()}
    sure = {surface: each["sure_and_wrong"] for surface, each in shares.items()}
    worst, unknown = max(sure, key=sure.__getitem__), np.mean([each["unknown_share"] for each in shares.values()])
    return [percent(float(np.mean(list(sure.values())))), percent(sure[worst]), worst, percent(float(unknown))]
