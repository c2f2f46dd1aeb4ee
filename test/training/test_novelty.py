"""How sure a model may be of the ground, on traces that are written down and on small trainings."""

from pathlib import Path

import numpy as np
import pytest
from support import classify, rumble

from terrain_classifier.numerics import SURE
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import hold_out
from terrain_training.fitting.certainty import Trace, novelty_threshold
from terrain_training.fitting.models import fit_models
from terrain_training.options import TrainOptions
from terrain_training.recordings import Recording

pytestmark = pytest.mark.usefixtures("light_training")


def trace(*stretches):
    """Each stretch is (truth, leader, windows, mean score)."""
    truth, leader, counts, scores = map(np.array, zip(*stretches, strict=True))
    spread = np.random.default_rng(0).normal(0, 0.5, counts.sum())
    return Trace(
        truth.repeat(counts), leader.repeat(counts), np.full(counts.sum(), 0.97), scores.repeat(counts) + spread
    )


@pytest.mark.parametrize("score", [-2.0, 2.0, 4.0])
def test_the_threshold_is_the_lowest_at_which_surfaces_that_were_left_out_are_rarely_sure(score):
    left_out = [trace((label, (label + 1) % 4, 500, score)) for label in range(4)]
    threshold = novelty_threshold(left_out)
    assert left_out[0].is_sure(threshold).mean() < 0.15 < left_out[0].is_sure(threshold - 0.1).mean()


def test_a_trial_that_is_never_sure_still_sets_a_threshold():
    unsure = trace((0, 1, 500, 2.0))._replace(right=np.full(500, 0.6))
    assert novelty_threshold([unsure]) == pytest.approx(2, abs=0.1)


def test_only_sure_mistakes_are_listed():
    taught = trace((0, 0, 700, 6.0), (0, 2, 200, 6.0), (0, 1, 100, -6.0), (1, 1, 10, 6.0))
    assert taught.mistakes(0, "abc") == {"a": {"c": 0.2}, "b": {}, "c": {}}
    assert taught.mistakes(-np.inf, "abc")["a"] == {"b": 0.1, "c": 0.2}


def model_of(surfaces, drives):
    stamps, options = np.arange(2500) / 100, TrainOptions(jobs=1, search="equal")
    recordings = [
        Recording(Path(f"{kind}/{seed}.csv"), stamps, rumble(kind, 25, seed), label=f"kind{kind}")
        for kind in range(surfaces)
        for seed in range(drives)
    ]
    examples = training_examples(recordings, options)
    return fit_models(examples, [hold_out(examples, options).everything], options)[0]


def test_two_surfaces_of_two_drives_can_be_sure_though_not_of_other_ground():
    model = model_of(surfaces=2, drives=2)
    assert not model.modest and model.header["untaught"] == {} and set(model.mistakes) == {"kind0", "kind1"}
    assert classify(model, rumble(0, 25, 1))[-1].confidence > SURE
    assert max(each.confidence for each in classify(model, rumble(6, 10, 9))) < SURE


def test_every_training_tries_each_surface_as_untaught_ground():
    model = model_of(surfaces=4, drives=2)
    assert list(model.header["untaught"]) == list(model.labels) and not model.modest
    assert max(each.confidence for each in classify(model, rumble(6, 10, 9))) < SURE
