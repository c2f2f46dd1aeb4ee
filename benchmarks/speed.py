"""The end result: the speed that the gait adapter gains, and the time that it spends too fast."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import Profile, Profiles
from terrain_classifier.gait.settings import AdapterSettings
from terrain_classifier.model import Model
from terrain_training.dataset.examples import Examples
from terrain_training.dataset.splicing import spliced_drives
from terrain_training.scoring.assessment import Assessment, Gains
from terrain_training.scoring.driving import Driven
from terrain_training.scoring.evaluation import Evaluation, drive_untaught
from terrain_training.scoring.forecast import AdapterSetup

from .common import cached, percent, show
from .datasets import NAMES, evaluated, model_of, without_each_surface
from .trust import driven

CAUTIOUS = 0.3
SPEEDS = {
    "borealtc": {"ice": 0.3, "snow": 0.6, "sandy_loam": 0.6, "asphalt": 1.0, "flooring": 1.0},
    "dogsurf": {"ice": 0.3, "wet_floor": 0.6, "tactile_tiles": 1.0, "wood": 1.0},
}
# A small training has this many drives of each surface, and the first minute of each. Its draws are scored together.
FEW_DRIVES, DRAWS = 5, 8


def run(data: Path) -> None:
    rows, untaught = [], []
    for name in SPEEDS:
        evaluation, adapter = evaluated(data, name), adapter_for(name)
        examples = evaluation.examples
        rows.append([NAMES[name], _minutes(examples, examples.everything), *_cells(gains(evaluation, adapter))])
        masks = [few_drives(examples, seed) for seed in range(DRAWS)]
        runs = [
            run
            for seed, mask in enumerate(masks)
            for run in cached(f"{name}-few-{seed}", data, partial(few, examples, mask))
        ]
        title = f"{NAMES[name]}, {FEW_DRIVES} drives a surface"
        rows.append([title, _minutes(examples, masks[0]), *_cells(gains(replace(evaluation, spliced=runs), adapter))])

        models = cached(f"{name}-left-out", data, partial(without_each_surface, evaluation))
        shares = {
            label: above_cautious(drive_untaught(model, examples, -1)[label], adapter)
            for label, model in models.items()
        }
        worst = max(shares, key=shares.__getitem__)
        untaught.append(
            [NAMES[name], percent(float(np.mean(list(shares.values())))), f"{percent(shares[worst])} ({worst})"]
        )
    header = ["data", "minutes", "alone", "all ground taught", "mapped", "metres too fast", "gait changes a minute"]
    show("Gain / too fast", header, rows)
    show("Time above the cautious speed on a surface that was left out", ["data", "mean", "worst"], untaught)


def adapter_for(name: str) -> AdapterSetup:
    """The gaits differ in speed alone, and trained speeds cap none."""

    def profile(speed: float) -> Profile:
        return Profile(f"{speed} m/s", speed, 1, 1, 1, 1)

    profiles = Profiles(profile(CAUTIOUS), {label: profile(speed) for label, speed in SPEEDS[name].items()})
    return AdapterSetup(profiles, AdapterSettings(cap_to_trained_speeds=False))


def gains(evaluation: Evaluation, adapter: AdapterSetup) -> Gains:
    """Each run is held back only by the mistakes of the model that judged it."""
    model = evaluation.models[0]
    found = Assessment(replace(evaluation, final=Model(model.header | {"mistakes": {}}, model.arrays)), adapter).gains
    assert found
    return found


def few_drives(examples: Examples, seed: int) -> np.ndarray:
    """A mask of the rows to train on."""
    random, mask, hop = np.random.default_rng(seed), ~examples.everything, examples.cutter.hop_seconds
    long_enough = np.bincount(examples.recording)[examples.recording] * hop >= 25
    for label in range(len(examples.classes)):
        own = np.unique(examples.recording[long_enough & (examples.y == label)])
        for recording in random.permutation(own)[:FEW_DRIVES]:
            mask[np.flatnonzero(examples.recording == recording)[: round(60 / hop)]] = True
    return mask


def few(examples: Examples, mask: np.ndarray) -> list[Driven]:
    model, unseen = model_of(examples, mask), ~np.isin(examples.drive, examples.drive[mask])
    return driven([(model, route) for route in spliced_drives(examples, unseen, 0)], both_ways=True)


def above_cautious(runs: list[Driven], adapter: AdapterSetup) -> float:
    replays = (adapter.replay(ModelCard.of(run.model), run.estimates, run.truth) for run in runs)
    return float(np.mean([each.max_speed > CAUTIOUS for replay in replays for each in replay if each.moving]))


def _minutes(examples: Examples, mask: np.ndarray) -> str:
    return f"{mask.sum() * examples.cutter.hop_seconds / 60:.0f}"


def _cells(found: Gains) -> list[str]:
    pairs = [f"{each.gain:.2f} / {each.too_fast:.1%}" for each in found]
    return [*pairs, f"{found.alone.too_fast_metres:.2f}", f"{found.alone.changes_per_minute:.1f}"]
