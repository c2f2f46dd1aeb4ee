"""How sure a model may be of the ground, on traces that are written by hand and on small trainings."""

from pathlib import Path

import numpy as np
import pytest
from support import classify, rumble

from terrain_classifier.numerics import SURE
from terrain_training.dataset.examples import training_examples
from terrain_training.dataset.folds import hold_out
from terrain_training.fitting.models import fit_models
from terrain_training.fitting.novelty import Trace, raised_cuts
from terrain_training.options import TrainOptions
from terrain_training.recordings import Recording

FIRST = np.ones(4)


def trace(*stretches):
    """Each stretch is (truth, leader, windows, mean likeness)."""
    truth, leader, counts, likeness = map(np.array, zip(*stretches, strict=True))
    spread = np.random.default_rng(0).normal(0, 0.5, counts.sum())
    return Trace(
        truth.repeat(counts), leader.repeat(counts), np.full(counts.sum(), 0.97), likeness.repeat(counts) + spread
    )


def left_out(likeness):
    return {name: trace((label, (label + 1) % 4, 500, likeness)) for label, name in enumerate("abcd")}


CLEAN = [(label, label, 5000, 6.0) for label in range(4)]


def test_surfaces_that_are_told_apart_keep_the_first_cut():
    np.testing.assert_allclose(raised_cuts(FIRST, trace(*CLEAN), left_out(-2.0)), FIRST, atol=0.05)


@pytest.mark.parametrize("likeness", [2.0, 4.0])
def test_the_cut_rises_until_surfaces_that_were_left_out_are_rarely_sure(likeness):
    cuts = raised_cuts(FIRST, trace(*CLEAN), untaught := left_out(likeness))
    assert np.ptp(cuts) < 1e-3 and cuts[0] == pytest.approx(likeness - 0.1, abs=0.15)
    assert untaught["a"].is_sure(FIRST).mean() > 0.8 and untaught["a"].is_sure(cuts).mean() < 0.5


def test_only_a_surface_that_is_claimed_wrongly_loses_confidence_and_more_so_the_more_often():
    seldom, often = (trace(*CLEAN, (0, 2, windows, 4.0)) for windows in (50, 2000))
    few, many = (raised_cuts(FIRST, each, {}) - FIRST for each in (seldom, often))
    assert 0.5 < few[2] < 1 and many[2] > 2.5 and max(*np.delete(few, 2), *np.delete(many, 2)) < 0.05
    assert often.is_sure_and_wrong(FIRST + many).mean() < 0.4 * often.is_sure_and_wrong(FIRST).mean()


def model_of(surfaces, drives):
    stamps, options = np.arange(2500) / 100, TrainOptions(jobs=1, search="equal")
    recordings = [
        Recording(Path(f"{kind}/{seed}.csv"), stamps, rumble(kind, 25, seed), label=f"kind{kind}")
        for kind in range(surfaces)
        for seed in range(drives)
    ]
    examples = training_examples(recordings, options)
    return fit_models(examples, [hold_out(examples, options).everything], options)[0]


def test_few_surfaces_of_few_drives_are_never_sure_unless_all_ground_is_taught():
    model = model_of(surfaces=2, drives=2)
    assert model.modest == ["kind0", "kind1"] and model.header["untaught"] == {}
    wary, bold = (classify(model.assuming(taught), rumble(0, 10, 9)) for taught in (False, True))
    assert max(each.confidence for each in wary) < SURE < bold[-1].confidence and not model.assuming(True).modest


def test_every_training_tries_each_surface_as_untaught_ground():
    model = model_of(surfaces=4, drives=2)
    assert list(model.header["untaught"]) == list(model.labels) and not model.modest
    assert max(each.confidence for each in classify(model, rumble(6, 10, 9))) < SURE
