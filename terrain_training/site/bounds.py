"""Leaves out what cannot be on the site: drives in another frame, and poses far from all others or off its map."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from terrain_classifier.imu import Array

from .grid import Grid
from .track import Track

# Metres from the middle of what was driven, along x or y. Any square kilometre lies within it, however it is turned.
REACH = 1500.0


def on_the_site(tracks: Sequence[Track], like: Grid | None) -> tuple[list[Track], list[str]]:
    """What is kept, and a remark on each recording that lost something."""
    steps = Counter[str]()
    for track in tracks:
        steps[track.frame] += len(track)
    frame = max(steps, key=steps.__getitem__)
    notes = [
        f"{track.name}: it is left out, because its pose is in {track.frame} and most are in {frame}: choose one "
        "with --map-frame"
        for track in tracks
        if track.frame != frame
    ]
    tracks = [track for track in tracks if track.frame == frame]
    holds = like.holds if like else _near_the_middle(np.concatenate([track.xy for track in tracks]))
    where = "outside the map of --like" if like else f"over {REACH:.0f} m from the middle of the site"

    kept = []
    for track in tracks:
        inside = holds(track.xy)
        if not inside.all():
            (x, y), times = track.xy[~inside][0], track.at[~inside]
            notes.append(
                f"{track.name}: {1 - inside.mean():.0%} of it, between {times[0]:.1f} and {times[-1]:.1f} s, is left "
                f"out, because it lies {where}, as at x {x:.1f}, y {y:.1f}: check that it was localised in this map"
            )
        if inside.any():
            kept.append(track[inside])
    return kept, notes


def _near_the_middle(xy: Array) -> Callable[[Array], Array]:
    # A step itself, since the median of two far clusters may lie in neither.
    middle = xy[np.abs(xy - np.median(xy, axis=0)).max(axis=1).argmin()]
    return lambda points: np.abs(points - middle).max(axis=1) <= REACH
