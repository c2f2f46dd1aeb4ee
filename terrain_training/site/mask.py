"""The speed mask. A cell holds a percentage of Nav2's top speed, or 0 where the map has nothing to say."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from terrain_classifier.errors import InputError
from terrain_classifier.gait.profiles import Profiles, loosest
from terrain_classifier.labels import UNKNOWN

from .grid import FULL_SPEED, Grid, Zones
from .surfaces import SurfaceMap
from .track import NEARBY

# Metres.
MAX_MARGIN = 100.0


@dataclass(frozen=True)
class Robot:
    """How fast it may go on each surface, and how far before one it must begin to slow."""

    profiles: Profiles
    nav2_max_speed: float
    width: float
    costmap_delay: float

    def __post_init__(self) -> None:
        widest = max((*self.profiles.surfaces, UNKNOWN), key=self.margin)
        if self.margin(widest) > MAX_MARGIN:
            raise InputError(
                f"the robot would have to slow {self.margin(widest):.0f} m before {widest} ground, and the limit is "
                f"{MAX_MARGIN:.0f} m: check that profile's max_acceleration, and --nav2-max-speed"
            )

    @property
    def top_speed(self) -> float:
        """Nav2 and the gait adapter never allow more, with or without a mask."""
        return min(self.nav2_max_speed, loosest(self.profiles.cautious, *self.profiles.surfaces.values()).max_speed)

    def speed(self, surface: str) -> float:
        return min(self.profiles.of(surface).max_speed, self.top_speed)

    def is_slow(self, surface: str) -> bool:
        return self.speed(surface) < self.top_speed

    def percent(self, surface: str) -> int:
        """A cell of the mask: rounded down, but never to 0."""
        share = self.speed(surface) / self.nav2_max_speed
        return max(1, int(FULL_SPEED * share + 1e-9)) if self.is_slow(surface) else FULL_SPEED

    def margin(self, surface: str) -> float:
        """Metres. It brakes no harder than the surface itself allows, since its edge is not known exactly."""
        braking = (self.top_speed**2 - self.speed(surface) ** 2) / (2 * self.profiles.of(surface).max_acceleration)
        return max(NEARBY, self.width + self.top_speed * self.costmap_delay + braking)


def own_grid(surfaces: SurfaceMap, robot: Robot, zones: Zones | None = None) -> Grid:
    """Nav2 keeps the last limit when the robot leaves a mask, so it must cross cells of 0 first."""
    border = max(map(robot.margin, surfaces.names)) + robot.top_speed * robot.costmap_delay + NEARBY
    return Grid.around(np.vstack([surfaces.xy, zones.corners]) if zones else surfaces.xy, border)


def speed_mask(surfaces: SurfaceMap, robot: Robot, grid: Grid, zones: Zones | None = None) -> Image.Image:
    limits = Image.new("L", grid.size, FULL_SPEED)
    # Where margins overlap, the lowest limit is drawn last.
    for name in sorted(filter(robot.is_slow, surfaces.names), key=robot.speed, reverse=True):
        steps = surfaces.surface == surfaces.names.index(name)
        grid.draw(limits, surfaces.xy[steps], robot.margin(name), robot.percent(name))
    if zones:
        limits = ImageChops.darker(limits, zones.limits_on(grid))
    # An adapter that trusts the mask goes as fast as a cell says. So only known ground may get more than caution.
    cautious = robot.percent(UNKNOWN)
    mask = limits.point([min(limit, cautious) if limit < FULL_SPEED else 0 for limit in range(256)])
    known = Image.new("1", grid.size)
    grid.draw(known, surfaces.xy[surfaces.known], NEARBY, 1)
    mask.paste(limits, mask=known)
    ImageDraw.Draw(mask).rectangle([0, 0, grid.size[0] - 1, grid.size[1] - 1], outline=0)
    return mask
