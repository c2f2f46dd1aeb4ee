"""The work of `terrain map`: recordings in, the site's surfaces and its speed mask out."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np
from PIL import Image

from terrain_classifier import Classifier, InputError, Model
from terrain_classifier.gait.model_card import ModelCard, held_back
from terrain_classifier.labels import STATIONARY

from ..classify import estimates_of
from ..messages import say_all
from ..recordings import Recording
from ..recordings.health import unit_warnings, why_unusable
from ..recordings.label_spans import without_doubtful_folders
from .mask import Grid, MapFile, Robot, Zones, own_grid, speed_mask
from .surfaces import SurfaceMap
from .track import Track, track_of

# Metres from the middle of what was driven, along x or y. Any square kilometre lies within it, however it is turned.
REACH = 1500.0


class SiteMap(NamedTuple):
    surfaces: SurfaceMap
    grid: Grid
    mask: Image.Image
    robot: Robot
    model: Model
    like: MapFile | None
    notes: list[str]
    """What was left out or overruled."""


def map_site(
    recordings: Iterable[Recording],
    model: Model,
    robot: Robot,
    like: MapFile | None = None,
    zones: Zones | None = None,
    mounting_rpy: Sequence[float] = (0, 0, 0),
) -> SiteMap:
    """Takes the recordings one at a time, and keeps none of their samples."""
    Classifier(model, mounting_rpy=mounting_rpy)  # Refuses a bad mounting before anything is read.
    notes: list[str] = []
    tracks = list(_tracks(recordings, model, robot, mounting_rpy, notes))
    tracks = on_the_site(tracks, like.grid if like else None, notes) if tracks else []
    if not tracks:
        say_all(notes)
        raise InputError("there is nothing to map, as said above")
    # The map goes by the votes, so its mistakes are those that no doubt of the ground would catch.
    unreliable = held_back(robot.profiles, ModelCard.of(model.assuming(all_ground_taught=True)))
    surfaces = SurfaceMap(tracks, robot.speed, unreliable)
    notes += [*_doubts(surfaces, model, robot, sorted(unreliable)), *surfaces.overruled_labels()]
    say_all(notes)
    grid = like.grid if like else own_grid(surfaces, robot, zones)
    return SiteMap(surfaces, grid, speed_mask(surfaces, robot, grid, zones), robot, model, like, notes)


def _tracks(
    recordings: Iterable[Recording], model: Model, robot: Robot, mounting_rpy: Sequence[float], notes: list[str]
) -> Iterator[Track]:
    first_with: dict[bytes, str] = {}
    for whole in recordings:
        [recording] = without_doubtful_folders([whole], (*model.labels, *robot.profiles.surfaces, STATIONARY))
        try:
            if (fault := recording.why_not_placed or why_unusable(recording)) or not recording.pose:
                raise InputError(fault)
            # A copy would count as a pass of its own.
            arrays = recording.stamps, recording.samples, recording.pose.xy
            fingerprint = b"".join(each[:: len(each) // 100 + 1].tobytes() for each in arrays)
            if (first := first_with.setdefault(fingerprint, recording.name)) != recording.name:
                raise InputError(f"it is a copy of {first}")
            notes += [f"{recording.name}: {warning}" for warning in unit_warnings(recording)]
            estimates = estimates_of(recording, Classifier(model, mounting_rpy=mounting_rpy))
            yield track_of(recording, estimates, model, notes)
        except InputError as error:
            notes.append(f"{recording.name}: it is left out: {error}")


def on_the_site(tracks: Sequence[Track], like: Grid | None, notes: list[str]) -> list[Track]:
    """Leaves out drives in another frame, and poses off the site's map or far from all others. Notes each."""
    frame = mode(track.frame for track in tracks for _ in track.at)
    notes += [
        f"{track.name}: it is left out, because its pose is in {track.frame} and most are in {frame}: choose one "
        "with --map-frame"
        for track in tracks
        if track.frame != frame
    ]
    tracks, kept = [track for track in tracks if track.frame == frame], []
    xy = np.concatenate([track.xy for track in tracks])
    # A step itself, since the median of two far clusters may lie in neither.
    middle = xy[np.abs(xy - np.median(xy, axis=0)).max(axis=1).argmin()]
    low, high = like.corners if like else (middle - REACH, middle + REACH)
    where = "outside the map of --like" if like else f"over {REACH:.0f} m from the middle of the site"
    for track in tracks:
        inside = ((track.xy >= low) & (track.xy < high)).all(axis=1)
        if not inside.all():
            (x, y), times = track.xy[~inside][0], track.at[~inside]
            notes.append(
                f"{track.name}: {1 - inside.mean():.0%} of it, between {times[0]:.1f} and {times[-1]:.1f} s, is left "
                f"out, because it lies {where}, as at x {x:.1f}, y {y:.1f}: check that it was localised in this map"
            )
        if inside.any():
            kept.append(track[inside])
    return kept


def _doubts(surfaces: SurfaceMap, model: Model, robot: Robot, unreliable: Sequence[str]) -> Iterator[str]:
    if lacking := robot.profiles.lacking(surfaces.names[:-1]):
        yield f"--gait-profiles: {', '.join(lacking)} has no profile, so it gets the cautious speed"
    if model.verdict == "unsafe":
        yield "the model's verdict is unsafe: label the routes, or train a better model"
    if model.modest:
        yield f"the model's mistakes on {', '.join(model.modest)} were never measured: label the routes"
    if unreliable:
        yield f"the model may take slower ground for {', '.join(unreliable)}, so only a label makes such ground known"
    undated = [track.name for track in surfaces.tracks if not track.date]
    if undated and len(surfaces.tracks) > 1:
        yield (
            f"recordings whose clocks tell no date, such as {undated[0]}, come first and in the order of their names, "
            f"so {surfaces.tracks[-1].name} counts as the latest: rename them if it is not"
        )
