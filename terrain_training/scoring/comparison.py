"""What has changed: from one model to another on the same drives, or from training to new drives without labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from terrain_classifier import Classifier, InputError, Model
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.numerics import SURE, has_halved

from ..classify import estimates_of, summary
from ..recordings import Recording
from .assessment import LEAST_DRIVES
from .driving import sureness
from .evaluation import Evaluation
from .forecast import AdapterSetup

# Shares of a surface's time, each with the sign of a change for the better. `recall` is of single windows.
MEASURES = {"sure_and_wrong": -1, "sure_and_right": 1, "recall": 1}
# Smaller changes are not worth a line.
LEAST_CHANGE = {"sure_and_wrong": 0.005, "sure_and_right": 0.02, "recall": 0.02}
CHANCE = 0.05

Key = tuple[Path, str, int]
Tally = tuple[float, int]
"""A share, and of how many."""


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
    changes: list[Change]
    """For every surface and measure. What got worse comes first, and of that what is beyond chance."""
    left_out: int
    """Recordings of drives that either model was trained on."""
    optimistic: bool
    """Whether there were no others, so that these were compared after all."""


def compare(old: Evaluation, new: Evaluation) -> Comparison:
    examples, before, after = old.examples, dict(_tallies(old)), dict(_tallies(new))
    seen = {_key(each.examples.recordings[index]) for each in (old, new) for index in each.seen}
    keys = list(map(_key, examples.recordings))
    fair = set(keys) - seen or set(keys)
    drive_of = dict(zip(examples.recording.tolist(), examples.drive.tolist(), strict=True))

    paired = defaultdict(list)
    for index, (recording, key) in enumerate(zip(examples.recordings, keys, strict=True)):
        for measure in MEASURES:
            if key in fair and (key, measure) in before and (key, measure) in after:
                paired[recording.label, measure].append((drive_of[index], *before[key, measure], *after[key, measure]))
    changes = [_change(surface, measure, np.array(rows)) for (surface, measure), rows in paired.items()]
    return Comparison(sorted(changes, key=_severity), len(keys) - len(fair), bool(fair & seen))


def _tallies(evaluation: Evaluation) -> Iterator[tuple[tuple[Key, str], Tally]]:
    """Of whole recordings. Spliced drives would differ between models that know different surfaces."""
    for run in (run for run in (*evaluation.whole, *evaluation.untaught_runs) if run.estimates):
        ((_, recording),), shares = run.pieces, sureness([run])
        for measure in ("sure_and_wrong", "sure_and_right"):
            yield (_key(recording), measure), (getattr(shares, measure), len(run.estimates))
    owners, right = evaluation.examples.recording[evaluation.rows], evaluation.predicted == evaluation.truth
    for index in np.unique(owners):
        own = right[owners == index]
        yield (_key(evaluation.examples.recordings[index]), "recall"), (float(own.mean()), len(own))


def _change(surface: str, measure: str, rows: np.ndarray) -> Change:
    """Each row is a recording's drive, its old tally and its new one."""
    drive = np.unique(rows[:, 0], return_inverse=True)[1]
    tallies = rows[:, 1:3].T, rows[:, 3:].T
    old, new = (float(np.average(shares, weights=counts)) for shares, counts in tallies)
    before, after = (np.bincount(drive, shares * counts) / np.bincount(drive, counts) for shares, counts in tallies)
    gain, least, along = MEASURES[measure] * (new - old), LEAST_CHANGE[measure], np.sign(new - old) * (after - before)
    beyond = abs(gain) >= least and _beyond_chance(along) if len(along) >= LEAST_DRIVES else None
    return Change(surface, measure, old, new, gain <= -least, gain >= least, len(along), int((along > 0).sum()), beyond)


def _beyond_chance(differences: np.ndarray) -> bool:
    """A one-sided paired t-test over drives, since the estimates of one drive rise and fall together."""
    margin = stats.t.ppf(1 - CHANCE, len(differences) - 1) * stats.sem(differences)
    return bool(differences.mean() > margin)


def _severity(change: Change) -> tuple[bool, bool, bool, int, float]:
    rank = list(MEASURES).index(change.measure)
    return not change.worse, not change.better, not change.beyond_chance, rank, -abs(change.new - change.old)


def _key(recording: Recording) -> Key:
    return recording.path, recording.name, recording.offset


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
    sure, held_out = (
        float(np.mean([each.confidence >= SURE for each in estimates], where=moving)),
        model.held_out_sure_share,
    )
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
        held_out_sure_share=held_out,
        reserved_share=reasons.total() / float(moving.sum()),
        commonest_reason=max(reasons, key=reasons.__getitem__, default=None),
        mean_speed=mean_speed,
        cautious_speed=adapter.profiles.cautious.max_speed if adapter else None,
        cautious_share=cautious_share,
        held_out_mean_speed=model.header.get("scores", {}).get("mean_speed"),
        train_again=None if held_out is None else has_halved(sure, held_out),
    )
