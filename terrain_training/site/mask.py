"""The speed mask, its grid, and the files in which Nav2's map_server takes the site's own map and the user's zones.

A cell holds a percentage of Nav2's top speed, or 0 where the map has nothing to say.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from terrain_classifier import InputError
from terrain_classifier.gait.profiles import Profiles, loosest
from terrain_classifier.labels import UNKNOWN

from .surfaces import SurfaceMap
from .track import NEARBY

# Metres. A large site gets the finest cells that keep to USUAL_CELLS, since Nav2 holds a mask several times over.
RESOLUTIONS, USUAL_CELLS = (0.1, 0.2, 0.4), 30_000_000
# A square kilometre at 5 cm, and some room around it.
MAX_CELLS = 500_000_000
# Percent of Nav2's top speed.
FULL_SPEED = 100


class Grid(NamedTuple):
    origin: tuple[float, float, float]
    """The lower left corner, and a yaw that Nav2 ignores."""
    resolution: float
    size: tuple[int, int]
    """Columns and rows."""

    @classmethod
    def around(cls, xy: np.ndarray, border: float) -> "Grid":
        for resolution in RESOLUTIONS:
            low = np.floor((xy.min(axis=0) - border) / resolution)
            columns, rows = (np.ceil((xy.max(axis=0) + border) / resolution) - low).astype(int).tolist()
            if columns * rows <= USUAL_CELLS:
                break
        if columns * rows > MAX_CELLS:
            raise InputError(f"the mask would have over {MAX_CELLS:,} cells: check that --zones is of this site")
        left, bottom = (low * resolution).round(6).tolist()
        return cls((left, bottom, 0.0), resolution, (columns, rows))

    @property
    def corners(self) -> np.ndarray:
        """(2, 2): the lower left and the upper right."""
        return np.array(self.origin[:2]) + np.outer([0, self.resolution], self.size)

    def pixels(self, xy: np.ndarray) -> np.ndarray:
        """(n, 2) metres -> columns and rows of the image, whose first row is the top one. Not rounded."""
        return (xy - self.origin[:2]) / self.resolution * [1, -1] + [0, self.size[1]]

    def draw(self, image: Image.Image, xy: np.ndarray, radius: float, value: int) -> None:
        """Discs around these points."""
        centres, reach = np.floor(self.pixels(xy)).astype(int), round(radius / self.resolution)
        centres = centres[np.unique(centres @ [1, self.size[0]], return_index=True)[1]]
        pen = ImageDraw.Draw(image)
        for box in np.hstack([centres - reach, centres + reach]).tolist():
            pen.ellipse(box, fill=value)


class MapFile:
    """A YAML file for map_server."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            # Every value stays text, so that 5e-2 is a number here as it is to Nav2.
            self.settings = yaml.load(path.read_bytes(), yaml.BaseLoader)
            x, y, yaw = map(float, self.settings["origin"])
            resolution, image = float(self.settings["resolution"]), path.parent / self.settings["image"]
            if not (resolution > 0 and math.isfinite(x + y + yaw + resolution)):
                raise ValueError
        except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            remedy = "name the YAML file with `image`, `resolution` and `origin: [x, y, yaw]`"
            raise InputError(f"{path} is not a map for Nav2's map_server: {remedy}") from error
        # A map that was copied from the robot may still name its image by the path there.
        self.image = image if image.exists() else path.parent / image.name
        with self._opened() as opened:
            self.grid = Grid((x, y, yaw), resolution, opened.size)
        if math.prod(self.grid.size) > MAX_CELLS:
            raise InputError(f"{path} has over {MAX_CELLS:,} cells, the limit for a mask: crop it, or leave it out")

    @property
    def occupancy(self) -> np.ndarray:
        """(256,) for each grey, from 0 for free to 1 for occupied."""
        return np.linspace(0, 1, 256)[:: 1 if self.settings.get("negate") in ("1", "true", "True") else -1]

    def greys(self) -> Image.Image:
        """Read afresh each time, since a large map would take much of the memory."""
        with self._opened() as image:
            return image.convert("L")

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        Image.MAX_IMAGE_PIXELS = None  # MAX_CELLS stands in its place.
        try:
            with Image.open(self.image) as opened:
                yield opened
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {self.image}: {error}. Check `image` in {self.path}") from error


class Zones:
    """The user's own speed mask."""

    def __init__(self, file: MapFile) -> None:
        self._file, self._percents = file, _percent_of_each_grey(file)
        if not (box := file.greys().point([each < FULL_SPEED for each in self._percents]).getbbox()):
            raise InputError(f"{file.path} limits nothing: in a raw mask, paint greys of 1 to 99, in 8 bits")
        top_left = file.grid.corners.diagonal()
        self.corners = top_left + np.reshape(box, (2, 2)) * [1, -1] * file.grid.resolution
        """(2, 2): opposite corners of a box around all the zones."""

    def limits_on(self, grid: Grid) -> Image.Image:
        """In percent; FULL_SPEED outside the zones."""
        limits, own = self._file.greys().point(self._percents), self._file.grid
        # A zone that is thinner than our cells must not slip between them.
        if reach := math.ceil(round(grid.resolution / own.resolution, 6)) // 2:
            limits = limits.filter(ImageFilter.MinFilter(2 * reach + 1))
        (left, bottom), (right, top) = own.pixels(grid.corners).tolist()
        return limits.transform(grid.size, Image.Transform.EXTENT, (left, top, right, bottom), fillcolor=FULL_SPEED)


def _percent_of_each_grey(file: MapFile) -> list[int]:
    """As map_server makes a cell of a grey, and the speed filter a limit of a cell."""
    mode = str(file.settings.get("mode", "trinary")).lower()
    # Nav2's own examples take black for the slowest, with a base of 100 and a multiplier of -1. So we cannot guess.
    defaults = {"base": "0", "multiplier": "1", "free_thresh": "0", "occupied_thresh": "1"}
    settings = (defaults if mode == "raw" else {}) | file.settings
    try:
        base, multiplier, free, occupied = (float(settings[name]) for name in defaults)
        if not (math.isfinite(base + multiplier) and (mode == "raw" or free < occupied)):
            raise ValueError
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{file.path} does not say which speed a grey means: beside its two thresholds, write the `base` and "
            "`multiplier` that give percent in your costmap_filter_info_server. Or paint percentages, with `mode: raw`"
        ) from error
    scaled = np.rint(100 * np.interp(file.occupancy, [free, occupied], [0, 1]))
    cells = {"raw": np.arange(256), "scale": scaled}.get(mode, 100 * (file.occupancy > occupied))
    percents = base + multiplier * cells
    return np.where((cells > 0) & (cells <= 100), percents.clip(1, FULL_SPEED), FULL_SPEED).astype(int).tolist()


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
