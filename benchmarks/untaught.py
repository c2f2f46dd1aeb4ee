"""Models that lack some surfaces: how sure are they of a name that must be wrong, and still of the right ones?"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier.model import Model
from terrain_training.dataset.examples import Examples
from terrain_training.dataset.splicing import joined
from terrain_training.scoring.driving import Driven, sureness
from terrain_training.scoring.evaluation import Evaluation

from .common import cached, percent, show
from .datasets import HARD_NAMES, NAMES, evaluated, model_of, whole_routes, without_each_surface
from .trust import blames_hardware, driven

DRAWS = 12
# Windows; a drive of the small draws has at least 25 s of them.
LEAST_WINDOWS = 80


class Tried(NamedTuple):
    sure: list[float]
    """On each untaught surface."""
    sure_and_right: float
    """On the drives of taught surfaces that were not trained on; NaN if there are none."""
    blaming: float
    """The share of estimates on untaught ground that blame the hardware."""


def run(data: Path) -> None:
    evaluations = {name: evaluated(data, name) for name in NAMES}
    borealtc, rows, without = evaluations["borealtc"].examples, [], {}
    for name in HARD_NAMES:
        examples = evaluations[name].examples
        without[name] = cached(f"{name}-left-out", data, partial(without_each_surface, evaluations[name]))
        taught = sureness(driven(whole_routes(evaluations[name]))).sure_and_right
        results = [tried(model, examples, examples.everything) for model in without[name].values()]
        rows.append(_row(f"{NAMES[name]}, all but one", [each._replace(sure_and_right=taught) for each in results]))
    draws: dict[str, tuple[Examples, Callable[[Examples, int], np.ndarray]]] = {
        "BorealTC, three surfaces of three drives": (borealtc, three_drives_of_three),
        "lodz, four floors of ten": (evaluations["lodz"].examples, partial(four_floors, evaluations["lodz"])),
    }
    for title, (examples, draw) in draws.items():
        masks = [draw(examples, seed) for seed in range(DRAWS)]
        models = [cached(f"{title}-{i}", data, partial(model_of, examples, mask)) for i, mask in enumerate(masks)]
        rows.append(_row(title, [tried(model, examples, mask) for model, mask in zip(models, masks, strict=True)]))
    pair = np.isin(borealtc.y, [borealtc.classes.index(label) for label in ("asphalt", "snow")])
    model = cached("asphalt-snow", data, partial(model_of, borealtc, pair))
    rows.append(_row("BorealTC, asphalt and snow", [tried(model, borealtc, pair)]))
    header = ["sure, mean", "sure, worst", "each model's worst, mean", "blames the hardware", "taught: sure and right"]
    show("Untaught surfaces", ["trained on", *header], rows)


def three_drives_of_three(examples: Examples, seed: int) -> np.ndarray:
    """A mask of the rows to train on, as is `four_floors`."""
    random, long_enough = np.random.default_rng(seed), np.bincount(examples.drive)[examples.drive] >= LEAST_WINDOWS
    surfaces = random.choice(len(examples.classes), 3, replace=False)
    drives = [np.unique(examples.drive[long_enough & (examples.y == label)]) for label in surfaces]
    return np.isin(examples.drive, [random.choice(own, 3, replace=False) for own in drives])


def four_floors(evaluation: Evaluation, examples: Examples, seed: int) -> np.ndarray:
    """One of the folds is kept back, to score the taught floors."""
    assert evaluation.holdout
    nested_splits = evaluation.holdout.nested_splits
    floors = np.random.default_rng(seed).choice(len(examples.classes), 4, replace=False)
    return nested_splits[seed % len(nested_splits)].split.train & np.isin(examples.y, floors)


def tried(model: Model, examples: Examples, trained: np.ndarray) -> Tried:
    def runs_on(surfaces: Sequence[str], rows: np.ndarray) -> list[Driven]:
        own = [examples.recordings[index] for index in np.unique(examples.recording[rows])]
        return driven([(model, joined([recording])) for recording in own if recording.label in surfaces])

    untaught = [runs_on([label], examples.everything) for label in examples.classes if label not in model.labels]
    taught = runs_on(model.labels, ~trained)
    return Tried(
        [sureness(runs).sure_and_wrong for runs in untaught],
        sureness(taught).sure_and_right if taught else np.nan,
        float(np.mean([blames_hardware(each) for runs in untaught for run in runs for each in run.estimates])),
    )


def _row(title: str, results: Sequence[Tried]) -> list[str]:
    sure, taught, blaming = zip(*results, strict=True)
    shares = (np.mean(sure), np.max(sure), np.max(sure, axis=1).mean(), np.mean(blaming), np.mean(taught))
    return [title, *("" if np.isnan(share) else percent(share) for share in shares)]
