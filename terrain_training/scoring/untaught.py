"""What a model says on ground that it was never taught."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset import folds
from ..dataset.examples import Examples
from ..dataset.folds import Holdout, NestedSplit
from ..dataset.splicing import joined
from ..fitting.models import fit_models
from ..messages import quiet
from ..options import TrainOptions
from ..parallel import run_tasks
from .driving import Driven, drive_all

FEW_FOLDS = 3


def leave_each_out(examples: Examples, holdout: Holdout, options: TrainOptions, like: Model) -> dict[str, Model]:
    """For each surface, a model trained without it. Empty with two surfaces, since one is no model.

    To bound the time, each takes its kind of views from `like`, and is tuned on fewer folds.
    """
    surfaces = [label for label in examples.classes if label != STATIONARY]
    if len(surfaces) < 3:
        return {}
    quick = replace(options, adapted=options.recipe.only(options.recipe.reading(like.header["views"])), jobs=1)
    tasks = [
        partial(
            trained_on, [label for label in examples.classes if label != surface], examples, holdout, quick, FEW_FOLDS
        )
        for surface in surfaces
    ]
    return dict(zip(surfaces, run_tasks(tasks, options.jobs, "training without each surface"), strict=True))


def trained_on(
    classes: Sequence[str], examples: Examples, holdout: Holdout, options: TrainOptions, count: int = folds.FOLDS
) -> Model:
    """The model of all the recordings of these classes, and of no others, tuned on `count` folds at most."""
    some = examples.numbered_by(classes)
    rows = some.y >= 0
    # The user's own folds, unless they are blocks of time, which would then pass for whole drives.
    outer = holdout.everything.inner
    inner = folds.by_drive(some, rows, count, None if outer.unsplittable else outer.of_row % count)
    with quiet(True):
        return fit_models(some, [NestedSplit(folds.Split(rows, ~rows), inner)], options)[0]


def drive_untaught(examples: Examples, models: Mapping[str, Model], jobs: int) -> dict[str, list[Driven]]:
    """Each surface's whole recordings, under the model that lacks it."""
    recordings = [recording for recording in examples.recordings if recording.label in models]
    routes = [(models[recording.label], joined([recording])) for recording in recordings]
    runs = drive_all(routes, jobs, "driving on untaught ground")
    return {surface: [run for run in runs if run.legs[0].label == surface] for surface in models}
