"""Assessments of estimates that are written down, so that a verdict's rules can be tried without training."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from terrain_classifier import Estimate
from terrain_classifier.gait.profiles import Profile, Profiles
from terrain_training.dataset.cutter import Cutter
from terrain_training.dataset.examples import FACTS, Examples
from terrain_training.dataset.splicing import Leg
from terrain_training.recordings import Recording
from terrain_training.scoring.assessment import Assessment
from terrain_training.scoring.driving import Driven
from terrain_training.scoring.evaluation import Evaluation
from terrain_training.scoring.forecast import AdapterSetup

SURFACES = ("grass", "ice", "road")
HOP, ESTIMATES = 0.32, 200
# Estimates, where a drive only has to outlast the adapter's wait.
SHORT = 20
UNSURE = "?"


def profiles_of(**speeds):
    """The gaits differ in speed alone. The cautious one goes 0.2 m/s."""
    surfaces = {label: Profile(f"at {speed}", speed, 1, 1, 1, 1) for label, speed in speeds.items()}
    return Profiles(Profile("cautious", 0.2, 1, 1, 1, 1), surfaces)


def stand_in(labels=SURFACES, untaught=None, **attributes):
    """For a model: what is read of one, without its arrays."""
    header = {"untaught": dict.fromkeys(labels, 0.05) if untaught is None else untaught}
    usual = {"speeds": {}, "turn_rates": {}, "modest": [], "verdict": None, "all_ground_taught": False, "id": "0" * 8}
    fixed = {"labels": labels, "classes": labels, "header": header, "weights": {}, "rate": 100, "trained_on": None}
    fixed["voter"] = SimpleNamespace(members={})
    model = SimpleNamespace(**usual | fixed | {"mistakes": {}} | attributes)
    model.assuming = lambda all_ground_taught: model
    return model


def said(*shares, length=ESTIMATES):
    """A drive's labels, from pairs of a label and its share of the time."""
    return [label for label, share in shares for _ in range(round(share * length))]


@cache
def _recording(surface, number):
    """Models are compared on the very same recordings."""
    name, stamps = f"{surface}/run{number}.csv", np.arange(round(ESTIMATES * HOP * 100) + 1) / 100
    return Recording(Path(name), stamps, np.zeros((len(stamps), 6)), name=name, label=surface)


def _driven(model, recording, labels):
    def estimate(index, label):
        name, confidence = (model.labels[0], 0.4) if label == UNSURE else (label, 0.95)
        return Estimate((index + 1) * HOP, name, confidence, dict.fromkeys(model.labels, 0.01) | {name: confidence})

    estimates, legs = list(map(estimate, range(len(labels)), labels)), [Leg(recording.label, 0, recording.seconds)]
    return Driven(model, legs, estimates, np.array([recording.label] * len(labels)), [(0.0, recording)], estimates)


def evaluation_of(model, drives, trained_here=False, **fields):
    """`drives` gives, for each surface, the labels said on each of its drives. Every window's vote is right."""
    runs = [
        _driven(model, _recording(surface, number), labels)
        for surface, own in drives.items()
        for number, labels in enumerate(own)
    ]
    recordings, each = [run.pieces[0][1] for run in runs], np.arange(len(runs))
    y = np.array([model.labels.index(r.label) if r.label in model.labels else -1 for r in recordings])
    windows = np.zeros(len(runs), dtype=FACTS)
    examples = Examples(recordings, list(model.labels), Cutter(100, 128, 32), {}, windows, each, each, y, y >= 0)
    lacking = [label for label in drives if label not in model.labels]
    return Evaluation(
        examples,
        [model],
        rows=each[y >= 0],
        opinions={},
        votes=np.eye(len(model.labels))[y[y >= 0]],
        spliced=[],
        holdout=SimpleNamespace(untestable=[]) if trained_here else None,
        final=model,
        untaught={label: [run for run in runs if run.truth[0] == label] for label in lacking},
        whole=[run for run in runs if run.truth[0] in model.labels],
        **fields,
    )


def flawless(count=3, surfaces=SURFACES):
    return {surface: [said((surface, 1), length=SHORT)] * count for surface in surfaces}


def assessed(drives=None, profiles=None, trained_here=False, optimistic="", **model):
    evaluation = evaluation_of(stand_in(**model), drives or flawless(), trained_here, optimistic=optimistic)
    return Assessment(evaluation, profiles and AdapterSetup(profiles), "a")
