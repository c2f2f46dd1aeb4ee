"""Models of one or two drives a surface: is the score marked, the confidence modest, another robot refused?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from terrain_classifier.labels import RESERVED
from terrain_classifier.model import Model
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import hold_out
from terrain_training.dataset.splicing import Leg, Route, joined
from terrain_training.fitting.models import fit_models
from terrain_training.recordings import Recording
from terrain_training.scoring.driving import Driven, sureness

from .common import percent, show
from .datasets import DEFAULTS, recordings
from .trust import driven

DRAWS = 4
# Drives of each surface, and seconds of each drive.
SIZES = ((1, 25), (1, 120), (2, 120))
TESTED_SECONDS = 30


def run(data: Path) -> None:
    rows = []
    for drives, seconds in SIZES:
        models, runs, foreign = [], [], []
        for seed in range(DRAWS):
            model, new = small_model(recordings(data, "borealtc"), drives, seconds, seed)
            models.append(model)
            runs += driven([(model, joined([first(recording, TESTED_SECONDS)])) for recording in new])
            foreign += other_robots(data, model)
        named = [
            (e, truth)
            for each in runs
            for e, truth in zip(each.estimates, each.truth, strict=True)
            if e.label not in RESERVED
        ]
        shares = sureness(runs)
        rows.append(
            [
                f"{drives} of up to {seconds} s",
                f"{sum(bool(model.modest) for model in models)} of {DRAWS}",
                percent(shares.reserved_share),
                f"{np.mean([estimate.label == truth for estimate, truth in named]):.2f}",
                f"{np.mean([estimate.confidence for estimate, _ in named]):.2f}",
                percent(shares.sure_and_wrong),
                percent(sureness(foreign).reserved_share),
            ]
        )
    header = ["drives a surface", "modest", "reserved", "accuracy", "mean confidence", "sure and wrong"]
    show("BorealTC's other drives, under models of little data", [*header, "other robots refused"], rows)


def small_model(found: Sequence[Recording], drives: int, seconds: float, seed: int) -> tuple[Model, list[Recording]]:
    """The model, and the recordings that it never saw."""
    random, chosen = np.random.default_rng(seed), []
    for label in sorted({recording.label for recording in found}):
        own = [recording for recording in found if recording.label == label and recording.seconds > 28]
        chosen += [own[index] for index in random.permutation(len(own))[:drives]]
    examples = training_examples([first(recording, seconds) for recording in chosen], DEFAULTS)
    (model,) = fit_models(examples, [hold_out(examples, DEFAULTS).everything], DEFAULTS)
    return model, [recording for recording in found if recording not in chosen]


def other_robots(data: Path, model: Model) -> list[Driven]:
    """DogSurf, restamped at the model's rate so that only its vibration can give it away."""
    pieces = [first(recording, TESTED_SECONDS).samples for recording in recordings(data, "dogsurf")[::4]]
    return driven(
        [(model, Route(np.arange(len(x)) / model.rate, x, [Leg("", 0, len(x) / model.rate)])) for x in pieces]
    )


def first(recording: Recording, seconds: float) -> Recording:
    return recording.part(0, round(seconds * recording.rate), recording.name, recording.label)
