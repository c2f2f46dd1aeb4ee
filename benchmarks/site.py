"""`terrain map` on made-up sites, whose ground shakes as held-out recordings of BorealTC do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from terrain_classifier import Classifier, Model
from terrain_classifier.files import shipped
from terrain_classifier.gait.evidence import ranked
from terrain_classifier.gait.governor import Governor, SiteLimit
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.gait.settings import Thresholds
from terrain_classifier.numerics import runs
from terrain_training.messages import quiet
from terrain_training.site import COSTMAP_DELAY, ROBOT_WIDTH
from terrain_training.site.mapping import SiteMap, map_site
from terrain_training.site.mask import FULL_SPEED, Robot

from .common import percent, show
from .datasets import evaluated, held_out
from .made_up_site import RATE, Site, Vibrations, surfaces_at

ROBOT = Robot(load_profiles(shipped("config/gait_profiles.yaml")), 1.0, ROBOT_WIDTH, COSTMAP_DELAY)
# Metres from any patch, beyond which firm ground should not be slowed.
CLEAR = 3.0
SITES_A_FOLD, LAPS_A_FOLD = 4, 2
# On a whole lap: the samples between two commands, and the commands for which one piece of a recording lasts.
COMMAND_SAMPLES, PIECE_COMMANDS = 8, 250


class Condition(NamedTuple):
    name: str
    passes: int = 3
    speed: float = 1.0
    pose_error: float = 0.1
    fresh: bool = False
    """Whether the patches are there on the last pass only."""
    labelled: bool = False
    """Whether the first pass is labelled."""
    with_ice: bool = True


CONDITIONS = (
    Condition("three passes at 1 m/s, pose error 0.1 m"),
    Condition("at 0.5 m/s", speed=0.5),
    Condition("at 2 m/s", speed=2.0),
    Condition("pose error 0.3 m", pose_error=0.3),
    Condition("one pass", passes=1),
    Condition("the patches are new on the third pass", fresh=True),
)
USUAL, LABELLED = CONDITIONS[0], Condition("the first pass is labelled", labelled=True)
BEFORE_THE_FROST = Condition("labelled before there was ice", labelled=True, with_ice=False)


class Setup(NamedTuple):
    """What limits the speed on a whole lap."""

    name: str
    mapped: Condition | None = None
    adapter: Thresholds | None = None
    capped: bool = False
    """Whether the adapter keeps to the speeds that training covered, as it does by default."""


TRUSTING = Thresholds(trust_site_map=True)
SETUPS = (
    Setup("always cautious"),
    Setup("mask alone", USUAL),
    Setup("adapter alone", None, Thresholds()),
    Setup("both", USUAL, Thresholds()),
    Setup("both, with trust_site_map", USUAL, TRUSTING),
    Setup("trusted, one pass labelled", LABELLED, TRUSTING),
    Setup("trusted, one pass labelled, capped to trained speeds", LABELLED, TRUSTING, capped=True),
    Setup("new ice: trusted, one pass labelled", BEFORE_THE_FROST, TRUSTING),
    Setup("new ice: mask alone", BEFORE_THE_FROST),
)


class Outcome(NamedTuple):
    too_fast: list[bool]
    """For each entry into ice or snow."""
    free: list[bool]
    known: list[bool]
    """For each point of clear firm ground: whether it has no limit, and whether it is known to be fast."""
    border_errors: list[float]


def run(data: Path) -> None:
    folds, rows = folds_of(data), []
    for condition in (*CONDITIONS, LABELLED):
        outcomes = [
            [outcome_on(Site(100 * fold + seed), *folds[fold], condition) for seed in range(SITES_A_FOLD)]
            for fold in range(len(folds))
        ]
        rows.append([condition.name, *figures([outcome for of_fold in outcomes for outcome in of_fold])])
        if condition is USUAL:
            by_fold = [[fold, *figures(of_fold)] for fold, of_fold in enumerate(outcomes)]
    header = ["entries too fast", "clear firm ground left free", "known to be fast", "median border error, m"]
    show("Made-up sites, with held-out vibration", ["mapped from", *header], rows)
    show("The first row, by fold", ["fold", *header], by_fold)
    header = ["limited by", "mean speed, m/s", "× cautious", "ice driven too fast", "snow and loam driven too fast"]
    show("Whole laps, margins included", header, [[each.name, *lap_figures(folds, each)] for each in SETUPS])


def folds_of(data: Path) -> list[tuple[Model, Vibrations]]:
    """Each fold's model, with the recordings that it never saw."""
    folds: dict[Model, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for model, recording in held_out(evaluated(data, "borealtc")):
        folds[model][recording.label].append(recording.samples)
    return list(folds.items())


def outcome_on(site: Site, model: Model, vibrations: Vibrations, condition: Condition) -> Outcome:
    return later_passes(site, mapped(site, model, vibrations, condition))


def figures(outcomes: Sequence[Outcome]) -> list[str]:
    too_fast, free, known, border_errors = map(np.concatenate, zip(*outcomes, strict=True))
    entries = f"{too_fast.sum()} of {len(too_fast)}"
    return [entries, percent(free.mean()), percent(known.mean()), f"{np.median(border_errors):.2f}"]


def mapped(site: Site, model: Model, vibrations: Vibrations, condition: Condition) -> SiteMap:
    recordings = []
    for day in range(condition.passes):
        patches = [] if condition.fresh and day < condition.passes - 1 else site.patches
        patches = [patch for patch in patches if condition.with_ice or patch.surface != "ice"]
        recording = site.drive(day, condition.speed, condition.pose_error, vibrations, patches)
        recordings.append(recording if condition.labelled and day == 0 else replace(recording, spans=[]))
    with quiet(True):
        return map_site(recordings, model, ROBOT)


def cells_at(xy: np.ndarray, site_map: SiteMap) -> np.ndarray:
    columns, rows = site_map.grid.pixels(xy).astype(int).T
    return np.asarray(site_map.mask)[rows, columns]


def later_passes(site: Site, site_map: SiteMap) -> Outcome:
    """A pass in each direction at the top speed, with the mask as the only warning."""
    outcome = Outcome([], [], [], [])
    for backwards in (False, True):
        xy = site.route(ROBOT.top_speed, backwards)
        cells, spacing = cells_at(xy, site_map), ROBOT.top_speed / RATE
        limits = np.where(cells > 0, cells / 100 * ROBOT.nav2_max_speed, ROBOT.top_speed)
        clear = np.all([patch.distance(xy) > CLEAR for patch in site.patches], axis=0)
        outcome.free.extend((limits[clear] >= ROBOT.top_speed).tolist())
        outcome.known.extend((cells[clear] == FULL_SPEED).tolist())
        for patch in site.patches:
            entry, profile = int(np.argmax(patch.distance(xy) < 0)), ROBOT.profiles.of(patch.surface)
            if patch.surface in ("ice", "snow"):
                speed = _speed_after(limits[:entry], spacing, profile.max_acceleration)
                outcome.too_fast.append(speed > profile.max_speed + 1e-6)
            outcome.border_errors.append(_border_error(cells, entry, spacing))
    return outcome


def _speed_after(limits: np.ndarray, spacing: float, braking: float) -> float:
    """Each limit arrives as late as the costmap can make it, and the robot brakes as gently as on the patch."""
    speed = ROBOT.top_speed
    for limit in limits[: -round(ROBOT.costmap_delay * ROBOT.top_speed / spacing)].tolist():
        speed = max(limit, max(0, speed**2 - 2 * braking * spacing) ** 0.5) if limit < speed else limit
    return speed


def _border_error(cells: np.ndarray, entry: int, spacing: float) -> float:
    """From the true border to the nearest one that the mask implies: where a limit begins, plus its margin."""
    margins = {ROBOT.percent(surface): ROBOT.margin(surface) for surface in (*ROBOT.profiles.surfaces, "unknown")}
    lowered = [run.start for run in runs(cells)[1:] if 0 < cells[run.start] < (cells[run.start - 1] or 100)]
    return min((abs((start - entry) * spacing + margins[cells[start]]) for start in lowered), default=np.inf)


def lap_figures(folds: Sequence[tuple[Model, Vibrations]], setup: Setup) -> list[str]:
    laps = [
        list(lap(Site(100 * fold + seed), *folds[fold], setup))
        for fold in range(len(folds))
        for seed in range(LAPS_A_FOLD)
    ]
    surfaces, speeds = map(np.array, zip(*(moment for each in laps for moment in each), strict=True))
    too_fast = speeds > np.array([ROBOT.speed(surface) for surface in surfaces]) + 1e-6
    # Shares of the distance, which is the same for every setup.
    shares = [
        np.average(too_fast, weights=speeds * np.isin(surfaces, names)) for names in (["ice"], ["snow", "sandy_loam"])
    ]
    return [f"{speeds.mean():.2f}", f"{speeds.mean() / ROBOT.profiles.cautious.max_speed:.1f}", *map(percent, shares)]


def lap(site: Site, model: Model, vibrations: Vibrations, setup: Setup) -> Iterator[tuple[str, float]]:
    """The surface and the speed at each command. The robot changes speed no faster than the true ground allows."""
    xy, spacing = site.route(ROBOT.top_speed, backwards=False), ROBOT.top_speed / RATE
    ground, poses = surfaces_at(xy, site.patches), site.localised(xy, USUAL.pose_error)
    cells = cells_at(poses, mapped(site, model, vibrations, setup.mapped)) if setup.mapped else np.zeros(len(xy))
    governor = Governor(ROBOT.profiles, setup.adapter, ModelCard.of(model)) if setup.adapter else None
    classifier, cautious, period = Classifier(model), ROBOT.profiles.cautious.max_speed, COMMAND_SAMPLES / RATE
    surface, samples = "", np.empty((0, 6))
    metres = speed = now = looked_at = site_limit = 0.0
    while (place := int(metres / spacing)) < len(xy):
        if ground[place] != surface or not len(samples):
            surface = ground[place]
            samples = site.piece(vibrations[surface], COMMAND_SAMPLES * PIECE_COMMANDS)
        if now >= looked_at + ROBOT.costmap_delay:
            looked_at, site_limit = now, cells[place] / FULL_SPEED * ROBOT.nav2_max_speed
        limit = (site_limit or ROBOT.top_speed) if setup.mapped or governor else cautious
        if governor:
            governor.note_site_limit(SiteLimit(site_limit, ROBOT.nav2_max_speed) if site_limit else None)
            for estimate in classifier.push(now + np.arange(COMMAND_SAMPLES) / RATE, samples[:COMMAND_SAMPLES]):
                governor.observe(now, ranked(estimate))
            limit = min(limit, (governor.profile if setup.capped else governor.uncapped).max_speed)
        change = ROBOT.profiles.of(surface).max_acceleration * period
        speed = min(max(limit, speed - change), speed + change)
        metres, now, samples = metres + speed * period, now + period, samples[COMMAND_SAMPLES:]
        yield surface, speed
