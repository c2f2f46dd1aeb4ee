"""`terrain map` on made-up sites, whose ground shakes as held-out recordings of BorealTC do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier import Classifier, Model
from terrain_classifier.files import shipped
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.imu import Array
from terrain_classifier.numerics import runs
from terrain_training.site import COSTMAP_DELAY, ROBOT_WIDTH
from terrain_training.site.ground import Ground
from terrain_training.site.margins import Robot
from terrain_training.site.mask import own_grid, speed_mask
from terrain_training.site.path import believed_path
from terrain_training.site.track import Track, track_of

from .common import percent, show
from .datasets import evaluated, held_out
from .made_up_site import RATE, Site, Vibrations

ROBOT = Robot(load_profiles(shipped("config/gait_profiles.yaml")), 1.0, ROBOT_WIDTH, COSTMAP_DELAY)
# Metres from any patch, beyond which firm ground should be free.
CLEAR = 3.0
SITES_A_FOLD = 4


class Condition(NamedTuple):
    name: str
    passes: int = 3
    speed: float = 1.0
    pose_error: float = 0.1
    fresh: bool = False
    """Whether the patches are there on the last pass only."""


CONDITIONS = (
    Condition("three passes at 1 m/s, pose error 0.1 m"),
    Condition("at 0.5 m/s", speed=0.5),
    Condition("at 2 m/s", speed=2.0),
    Condition("pose error 0.3 m", pose_error=0.3),
    Condition("one pass", passes=1),
    Condition("the patches are new on the third pass", fresh=True),
)


class Outcome(NamedTuple):
    too_fast: list[bool]
    """For each entry into ice or snow."""
    free: list[bool]
    """For each point of clear firm ground."""
    border_errors: list[float]


def run(data: Path) -> None:
    folds, rows = folds_of(data), []
    for condition in CONDITIONS:
        outcomes = [
            [outcome_on(Site(100 * fold + seed), *folds[fold], condition) for seed in range(SITES_A_FOLD)]
            for fold in range(len(folds))
        ]
        rows.append([condition.name, *figures([outcome for of_fold in outcomes for outcome in of_fold])])
        if condition is CONDITIONS[0]:
            by_fold = [[fold, *figures(of_fold)] for fold, of_fold in enumerate(outcomes)]
    header = ["entries too fast", "clear firm ground left free", "median border error, m"]
    show("Made-up sites, with held-out vibration", ["mapped from", *header], rows)
    show("The first row, by fold", ["fold", *header], by_fold)


def folds_of(data: Path) -> list[tuple[Model, Vibrations]]:
    """Each fold's model, with the recordings that it never saw."""
    folds: dict[Model, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for model, recording in held_out(evaluated(data, "borealtc")):
        folds[model][recording.label].append(recording.samples)
    return list(folds.items())


def outcome_on(site: Site, model: Model, vibrations: Vibrations, condition: Condition) -> Outcome:
    return later_passes(site, Ground(list(tracks_on(site, model, vibrations, condition)), ROBOT))


def figures(outcomes: Sequence[Outcome]) -> list[str]:
    too_fast, free, border_errors = map(np.concatenate, zip(*outcomes, strict=True))
    return [f"{too_fast.sum()} of {len(too_fast)}", percent(free.mean()), f"{np.median(border_errors):.2f}"]


def tracks_on(site: Site, model: Model, vibrations: Vibrations, condition: Condition) -> Iterator[Track]:
    for day in range(condition.passes):
        patches = [] if condition.fresh and day < condition.passes - 1 else site.patches
        recording = site.drive(day, condition.speed, condition.pose_error, vibrations, patches)
        assert recording.pose
        path = believed_path(recording.pose, recording.elapsed, RATE)
        yield track_of(recording, path, Classifier(model).push(recording.stamps, recording.samples), model)


def later_passes(site: Site, ground: Ground) -> Outcome:
    """A pass in each direction at the top speed, with the mask as the only warning."""
    grid, outcome = own_grid(ground), Outcome([], [], [])
    mask = np.asarray(speed_mask(ground, grid))
    for backwards in (False, True):
        xy = site.route(ROBOT.top_speed, backwards)
        columns, rows = grid.pixels(xy).astype(int).T
        cells, spacing = mask[rows, columns], ROBOT.top_speed / RATE
        limits = np.where(cells > 0, cells / 100 * ROBOT.nav2_max_speed, ROBOT.top_speed)
        clear = np.all([patch.distance(xy) > CLEAR for patch in site.patches], axis=0)
        outcome.free.extend((cells[clear] == 0).tolist())
        for patch in site.patches:
            entry, profile = int(np.argmax(patch.distance(xy) < 0)), ROBOT.profiles.of(patch.surface)
            if patch.surface in ("ice", "snow"):
                speed = _speed_after(limits[:entry], spacing, profile.max_acceleration)
                outcome.too_fast.append(speed > profile.max_speed + 1e-6)
            outcome.border_errors.append(_border_error(cells, entry, spacing))
    return outcome


def _speed_after(limits: Array, spacing: float, braking: float) -> float:
    """Each limit arrives as late as the costmap can make it, and the robot brakes as gently as on the patch."""
    speed = ROBOT.top_speed
    for limit in limits[: -round(ROBOT.costmap_delay * ROBOT.top_speed / spacing)].tolist():
        speed = max(limit, max(0, speed**2 - 2 * braking * spacing) ** 0.5) if limit < speed else limit
    return speed


def _border_error(cells: Array, entry: int, spacing: float) -> float:
    """From the true border to the nearest one that the mask implies: where a limit begins, plus its margin."""
    margins = {ROBOT.percent(surface): ROBOT.margin(surface) for surface in (*ROBOT.profiles.surfaces, "unknown")}
    lowered = [run.start for run in runs(cells)[1:] if 0 < cells[run.start] < (cells[run.start - 1] or 100)]
    return min((abs((start - entry) * spacing + margins[cells[start]]) for start in lowered), default=np.inf)
