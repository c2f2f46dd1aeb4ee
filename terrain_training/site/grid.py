"""Where a map's cells lie: as in the site's own map, or around what was driven."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image, ImageChops, ImageDraw

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array

# Metres. A large site gets the finest cells that keep to USUAL_CELLS, since Nav2 holds a mask several times over.
RESOLUTIONS, USUAL_CELLS = (0.1, 0.2, 0.4), 30_000_000
# For the site's own map: a square kilometre at 5 cm, and some room around it.
MAX_CELLS = 500_000_000


class Grid(NamedTuple):
    origin: tuple[float, float, float]
    """The lower left corner, and a yaw that Nav2 ignores."""
    resolution: float
    size: tuple[int, int]
    """Columns and rows."""

    @classmethod
    def around(cls, xy: Array, border: float, resolution: float) -> "Grid":
        low = np.floor((xy.min(axis=0) - border) / resolution)
        columns, rows = (np.ceil((xy.max(axis=0) + border) / resolution) - low).astype(int).tolist()
        left, bottom = (low * resolution).round(6).tolist()
        return cls((left, bottom, 0.0), resolution, (columns, rows))

    @property
    def cells(self) -> int:
        return math.prod(self.size)

    @property
    def corners(self) -> Array:
        """(2, 2): the lower left and the upper right."""
        return np.array(self.origin[:2]) + np.outer([0, self.resolution], self.size)

    def holds(self, xy: Array) -> Array:
        return ((xy >= self.corners[0]) & (xy < self.corners[1])).all(axis=1)

    def pixels(self, xy: Array) -> Array:
        """(n, 2) metres -> columns and rows of the image, whose first row is the top one. Not rounded."""
        return (xy - self.origin[:2]) / self.resolution * [1, -1] + [0, self.size[1]]

    def draw(self, image: Image.Image, xy: Array, radius: float, colour: int | str) -> None:
        """Discs around these points."""
        centres, reach = np.floor(self.pixels(xy)).astype(int), round(radius / self.resolution)
        centres = centres[np.unique(centres @ [1, self.size[0]], return_index=True)[1]]
        pen = ImageDraw.Draw(image)
        for box in np.hstack([centres - reach, centres + reach]).tolist():
            pen.ellipse(box, fill=colour)


def fitting(xy: Array, border: float) -> Grid:
    grids = [Grid.around(xy, border, resolution) for resolution in RESOLUTIONS]
    return next((grid for grid in grids if grid.cells <= USUAL_CELLS), grids[-1])


class SiteMap(NamedTuple):
    """A map as Nav2's map_server takes it."""

    grid: Grid
    image: Path
    negated: bool

    def picture(self, side: int) -> Image.Image:
        """In greys, with dark walls, and shrunk to not much over `side` pixels."""
        with _opened(self.image) as image:
            grey = image if image.mode == "L" else image.convert("L")
            small = grey.reduce(max(1, max(image.size) // side))
        return ImageChops.invert(small) if self.negated else small


def read_site_map(path: Path) -> SiteMap:
    try:
        # Every value stays text, so that 5e-2 is a number here as it is to Nav2.
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader)
        x, y, yaw = map(float, settings["origin"])
        resolution, image = float(settings["resolution"]), path.parent / settings["image"]
        if not (resolution > 0 and math.isfinite(x + y + yaw + resolution)):
            raise ValueError
    except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
        remedy = "name the YAML file with `image`, `resolution` and `origin: [x, y, yaw]`"
        raise InputError(f"{path} is not a map for Nav2's map_server: {remedy}") from error
    with _opened(image) as opened:
        grid = Grid((x, y, yaw), resolution, opened.size)
    if grid.cells > MAX_CELLS:
        raise InputError(f"{path} has over {MAX_CELLS:,} cells, the limit for a mask: leave out --like")
    return SiteMap(grid, image, settings.get("negate") in ("1", "true", "True"))


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    Image.MAX_IMAGE_PIXELS = None  # MAX_CELLS stands in its place.
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}, the image of --like: {error}") from error
