"""Tries untaught ground: each surface in turn is shown to a small model that was fitted without it."""

from dataclasses import replace

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model.voter import calibrated

from ..dataset.examples import Examples
from ..options import TrainOptions
from .ensemble import fit_ensemble, judge
from .held_out import HeldOut, some_runs
from .sampling import evenly
from .voting import Vote

# These bound the time: the surfaces that are tried, the windows of each fit, and the runs that it is shown.
MOST_SURFACES, MOST_WINDOWS, MOST_RUNS = 10, 2000, 20


def leave_surfaces_out(examples: Examples, mask: Array, vote: Vote, options: TrainOptions) -> dict[str, HeldOut]:
    """The strongest member stands for the vote. Empty with two surfaces, since one is no model."""
    surfaces = [label for label in examples.classes if label != STATIONARY]
    if len(surfaces) < 3:
        return {}
    name = options.recipe.strongest
    member = replace(options.recipe.members[name], swarm=False)
    preset = replace(options.recipe, members={**options.recipe.members, name: member}, most_windows=MOST_WINDOWS)
    small = replace(options, adapted=preset.only({name: vote.chosen[name]}), discretize=None)

    def tried(surface: str) -> HeldOut:
        others = examples.numbered_by([label for label in examples.classes if label != surface])
        ensemble = fit_ensemble(others, mask & (others.y >= 0), small, checked=False)
        judged = judge(ensemble, others, np.flatnonzero(some_runs(examples, mask & (others.y < 0), MOST_RUNS)), small)
        votes, place = calibrated(judged.opinions[:, 0], *vote.calibrations[name]), examples.classes.index(surface)
        # With an empty column in its own place, the classes keep their numbers.
        judged = replace(judged, offsets=np.insert(judged.offsets, place, 0, axis=2))
        return judged.held_out(examples, np.insert(votes, place, 0, axis=1))

    return {surfaces[index]: tried(surfaces[index]) for index in evenly(len(surfaces), MOST_SURFACES)}
