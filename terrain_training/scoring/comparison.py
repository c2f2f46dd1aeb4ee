"""What has changed: from one model to another on the same drives, or from training to new drives without labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from terrain_classifier import Classifier, InputError, Model
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.numerics import SURE, has_halved

from ..classify import estimates_of, summary
from ..recordings import Recording
from .assessment import LEAST_DRIVES, Assessment
from .driving import sureness
from .evaluation import Evaluation
from .forecast import AdapterSetup

# Each measure, with the least change for the better that is worth a line. They are shares of a surface's time, but
# `recall` is of single windows.
MEASURES = {"sure_and_wrong": -0.005, "sure_and_right": 0.02, "recall": 0.02}
CHANCE = 0.05


class Change(NamedTuple):
    surface: str
    measure: str
    old: float
    new: float
    worse: bool
    better: bool
    drives: int
    drives_changed: int
    """Those on which it went the same way."""
    beyond_chance: bool | None
    """Whether it is more than the change differs between drives. None if they are too few to tell."""


class Comparison(NamedTuple):
    old: Assessment
    new: Assessment
    changes: list[Change]
    """For every surface and measure. What got worse comes first, and of that what is beyond chance."""
    left_out: int
    """Recordings of drives that either model was trained on."""
    optimistic: bool
    """Whether there were no others, so that these were compared after all."""


def compare(old: Assessment, new: Assessment) -> Comparison:
    """Both must be of the very same recordings."""
    examples, before, after = old.evaluation.examples, dict(_tallies(old.evaluation)), dict(_tallies(new.evaluation))
    seen = {each.examples.recordings[index] for each in (old.evaluation, new.evaluation) for index in each.seen}
    fair = set(examples.recordings) - seen or set(examples.recordings)

    paired = defaultdict(list)
    for index, each in enumerate(examples.recordings):
        drive = examples.drive[examples.recording.searchsorted(index)]
        for measure in MEASURES:
            if each in fair and (each, measure) in before and (each, measure) in after:
                paired[each.label, measure].append((drive, *before[each, measure], *after[each, measure]))
    changes = [_change(surface, measure, np.array(rows)) for (surface, measure), rows in paired.items()]
    return Comparison(old, new, sorted(changes, key=_severity), len(examples.recordings) - len(fair), bool(fair & seen))


def _tallies(evaluation: Evaluation) -> Iterator[tuple[tuple[Recording, str], tuple[float, int]]]:
    """For each recording and measure: a share, and of how many.

    Spliced drives are left out, since they differ between models that know different surfaces.
    """
    for run in (run for run in (*evaluation.whole, *evaluation.untaught_runs) if run.estimates):
        ((_, recording),), shares = run.pieces, sureness([run])
        yield (recording, "sure_and_wrong"), (shares.sure_and_wrong, len(run.estimates))
        yield (recording, "sure_and_right"), (shares.sure_and_right, len(run.estimates))
    owners, right = evaluation.examples.recording[evaluation.rows], evaluation.predicted == evaluation.truth
    for index in np.unique(owners):
        own = right[owners == index]
        yield (evaluation.examples.recordings[index], "recall"), (float(own.mean()), len(own))


def _change(surface: str, measure: str, rows: np.ndarray) -> Change:
    """Each row is a recording's drive, its old tally and its new one."""
    drive = np.unique(rows[:, 0], return_inverse=True)[1]
    tallies = rows[:, 1:3].T, rows[:, 3:].T
    old, new = (float(np.average(shares, weights=counts)) for shares, counts in tallies)
    before, after = (np.bincount(drive, shares * counts) / np.bincount(drive, counts) for shares, counts in tallies)
    # In units of the least change that counts.
    gain, along = (new - old) / MEASURES[measure], np.sign(new - old) * (after - before)
    beyond = abs(gain) >= 1 and _beyond_chance(along) if len(along) >= LEAST_DRIVES else None
    return Change(surface, measure, old, new, gain <= -1, gain >= 1, len(along), int((along > 0).sum()), beyond)


def _beyond_chance(differences: np.ndarray) -> bool:
    """A one-sided paired t-test over drives, since the estimates of one drive rise and fall together."""
    margin = stats.t.ppf(1 - CHANCE, len(differences) - 1) * stats.sem(differences)
    return bool(differences.mean() > margin)


def _severity(change: Change) -> tuple[bool, bool, bool, int, float]:
    rank = list(MEASURES).index(change.measure)
    return not change.worse, not change.better, not change.beyond_chance, rank, -abs(change.new - change.old)


@dataclass(frozen=True)
class Checkup:
    """Of the time in motion. The speeds and the cautious share are None without profiles."""

    name: str
    minutes: float
    sure_share: float
    held_out_sure_share: float | None
    reserved_share: float
    commonest_reason: str | None
    mean_speed: float | None
    cautious_speed: float | None
    cautious_share: float | None
    held_out_mean_speed: float | None
    """What training forecast, if it had profiles."""
    train_again: bool | None
    """None if the file has no held-out share to compare with."""


def check_up(model: Model, name: str, recordings: Sequence[Recording], adapter: AdapterSetup | None) -> Checkup:
    runs = [estimates_of(each, Classifier(model)) for each in recordings if each.seconds > model.window / model.rate]
    estimates = [each for run in runs for each in run]
    moving = np.array([each.is_in_motion for each in estimates], dtype=bool)
    if not moving.any():
        raise InputError(f"these recordings hold no motion to judge{f': {summary(estimates)}' if estimates else ''}")
    sure = float(np.mean([each.confidence >= SURE for each in estimates], where=moving))
    reasons = Counter(each.reason for each in estimates if each.reason and each.is_in_motion)
    mean_speed = cautious_share = None
    if adapter:
        intervals = [each for run in runs for each in adapter.replay(ModelCard.of(model), run, np.full(len(run), ""))]
        mean_speed = float(np.mean([each.max_speed for each in intervals], where=moving))
        cautious_share = float(np.mean([each.chosen == adapter.profiles.cautious for each in intervals], where=moving))
    return Checkup(
        name=name,
        minutes=float(moving.sum()) * Classifier(model).hop_seconds / 60,
        sure_share=sure,
        held_out_sure_share=model.held_out_sure_share,
        reserved_share=reasons.total() / float(moving.sum()),
        commonest_reason=max(reasons, key=reasons.__getitem__, default=None),
        mean_speed=mean_speed,
        cautious_speed=adapter.profiles.cautious.max_speed if adapter else None,
        cautious_share=cautious_share,
        held_out_mean_speed=model.header.get("scores", {}).get("mean_speed"),
        train_again=None if model.held_out_sure_share is None else has_halved(sure, model.held_out_sure_share),
    )
