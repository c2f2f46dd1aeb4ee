"""Would more recordings help? Accuracy by the share of them that is trained on."""

from dataclasses import replace
from functools import partial

import numpy as np

from terrain_classifier.imu import Array
from terrain_classifier.model import Model

from ..dataset.examples import Examples
from ..fitting.ensemble import fit_ensemble, judge
from ..options import TrainOptions
from ..parallel import run_tasks
from .evaluation import Evaluation

SHARES = (0.25, 0.5)


def learning_curve(evaluation: Evaluation, options: TrainOptions) -> dict[float, float]:
    """Under each fold's own choice of views, calibration and weights. Empty for a finished model."""
    if evaluation.holdout is None:
        return {}
    examples = evaluation.examples
    scored = np.isin(np.arange(len(examples.y)), evaluation.rows)
    folds = zip(evaluation.holdout.nested_splits, evaluation.models, strict=True)
    tested = [(nested.split, model) for nested, model in folds if (nested.split.test & scored).any()]
    tasks = [
        partial(
            _right, examples, _thinned(examples, split.train, share, options.seed), split.test & scored, model, options
        )
        for share in SHARES
        for split, model in tested
    ]
    right = np.reshape(run_tasks(tasks, options.jobs, "learning curve"), (len(SHARES), -1)).sum(axis=1)
    return dict(zip(SHARES, (right / len(evaluation.rows)).tolist(), strict=True)) | {
        1.0: evaluation.summary["accuracy"]
    }


def _right(examples: Examples, train: Array, test: Array, model: Model, options: TrainOptions) -> int:
    views = {name: model.header["views"][name] for name in model.voter.members}
    chosen = replace(options, adapted=options.recipe.only(options.recipe.reading(views)))
    judged = judge(fit_ensemble(examples, train, chosen, checked=False), examples, np.flatnonzero(test), chosen)
    votes = model.voter.soft_vote(judged.opinions)
    return int((votes.argmax(axis=1) == examples.y[judged.rows]).sum())


def _thinned(examples: Examples, mask: Array, share: float, seed: int) -> Array:
    """A share of each surface's drives, or of its time where it has only one."""
    kept, random = np.zeros(len(mask), dtype=bool), np.random.default_rng(seed)
    for label in range(len(examples.classes)):
        own = np.flatnonzero(mask & examples.moving & (examples.y == label))
        drives = random.permutation(np.unique(examples.drive[own]))
        chosen = np.isin(examples.drive[own], drives[: max(1, round(share * len(drives)))])
        kept[own[chosen] if len(drives) > 1 else own[: int(np.ceil(share * len(own)))]] = True
    return kept
