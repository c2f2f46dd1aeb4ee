"""A site's pictures. Pillow draws them, since Matplotlib takes longer to load than all the mapping."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from terrain_classifier.imu import Array
from terrain_classifier.labels import hex_colour

from ..site.grid import Grid, SiteMap
from ..site.ground import Ground
from ..site.highlights import Highlight

# Pixels: a picture's longer side, and the least radius of a step.
SIDE, THINNEST = 1200, 1.5
# The grey in which Nav2 saves what it has not seen.
_UNSEEN = 205
_HEAT = np.array([(255, 214, 92), (240, 120, 40), (160, 20, 70)])
_PATH, _DISAGREEMENT = "#7d8a96", "#d81b3c"
_PASSES = {"one pass": "#a9c6e8", "two passes": "#5b8fc9", "three or more": "#1d4f91"}
_ROUGHNESS_SHADES = 5


class Picture(NamedTuple):
    image: Image.Image
    key: dict[str, str]
    """What each colour means."""


class Canvas:
    """The view that all pictures share: what was driven, and what the site's own map has seen."""

    def __init__(self, ground: Ground, like: SiteMap | None) -> None:
        self._ground = ground
        border = max(map(ground.robot.margin, ground.surfaces))
        corners = np.array([ground.xy.min(axis=0) - border, ground.xy.max(axis=0) + border])
        plan = like.picture(2 * SIDE) if like else None
        if like and plan:
            corners = np.vstack([corners, _seen_corners(plan, like.grid)])
        extent = float(np.ptp(corners, axis=0).max())
        self.view = Grid.around(corners, extent / 50, extent / SIDE)
        shades = self._in_view(plan, like.grid, _UNSEEN) if like and plan else Image.new("L", self.view.size, 255)
        # Pale, so that the colours stand out.
        self._backdrop = shades.point(lambda shade: 100 + 0.6 * shade).convert("RGB")

    def surfaces(self) -> Picture:
        ground, image, key = self._ground, self._backdrop.copy(), {}
        for index in sorted(np.unique(ground.surface), key=lambda index: -ground.speeds[index]):
            colour = key[ground.surfaces[index]] = hex_colour(ground.surfaces[index])
            self._draw(image, ground.surface == index, colour)
        return Picture(image, key)

    def limits(self, mask: Image.Image, grid: Grid) -> Picture:
        ground, image, key = self._ground, self._backdrop.copy(), {}
        self.view.draw(image, ground.xy, self.view.resolution, _PATH)
        cells = self._in_view(mask, grid, 0)
        percents = {ground.robot.percent(ground.surfaces[index]) for index in np.unique(ground.surface)} - {0}
        for percent, colour in zip(sorted(percents), _heat(len(percents))[::-1], strict=True):
            key[f"{percent}%, {percent / 100 * ground.robot.nav2_max_speed:.2f} m/s"] = colour
            image.paste(colour, mask=cells.point([200 * (cell == percent) for cell in range(256)]))
        return Picture(image, key | {"driven": _PATH})

    def roughness(self) -> Picture:
        ground, image, key = self._ground, self._backdrop.copy(), {}
        each = ground.joined("roughness")
        felt = np.isfinite(each)
        mean = ground.passes.sum(np.where(felt, each, 0)) / np.maximum(ground.passes.sum(felt), 1)
        low, high = np.quantile(mean[felt] if felt.any() else mean, [0.02, 0.98]) + 1e-3
        edges = np.geomspace(low, high, _ROUGHNESS_SHADES + 1)[1:-1]
        names = [f"under {edges[0]:.2g}", *(f"from {edge:.2g}" for edge in edges)]
        for shade, (name, colour) in enumerate(zip(names, _heat(_ROUGHNESS_SHADES), strict=True)):
            key[name] = colour
            self._draw(image, felt & (np.searchsorted(edges, mean) == shade), colour)
        return Picture(image, key)

    def passes(self, disagreements: list[Highlight]) -> Picture:
        image, count = self._backdrop.copy(), self._ground.passes.count.clip(max=len(_PASSES))
        for number, colour in enumerate(_PASSES.values(), 1):
            self._draw(image, count == number, colour)
        disputed = np.zeros(len(count), dtype=bool)
        for stretch in disagreements:
            disputed[stretch.steps] = True
        self._draw(image, disputed, _DISAGREEMENT)
        return Picture(image, _PASSES | {"passes disagree": _DISAGREEMENT, "never driven": "#ffffff"})

    def _draw(self, image: Image.Image, steps: Array, colour: str) -> None:
        radius = max(self._ground.robot.robot_width / 2, THINNEST * self.view.resolution)
        self.view.draw(image, self._ground.xy[steps], radius, colour)

    def _in_view(self, image: Image.Image, grid: Grid, beyond: int) -> Image.Image:
        """`image` covers `grid`, at any scale."""
        (left, bottom), (right, top) = (grid.pixels(self.view.corners) * image.size / grid.size).tolist()
        return image.transform(self.view.size, Image.Transform.EXTENT, (left, top, right, bottom), fillcolor=beyond)


def png(image: Image.Image) -> bytes:
    image.save(stream := io.BytesIO(), "PNG", compress_level=3)
    return stream.getvalue()


def _seen_corners(plan: Image.Image, grid: Grid) -> Array:
    left, top, right, bottom = plan.point(lambda shade: shade != _UNSEEN).getbbox() or (0, 0, *plan.size)
    shares = np.array([[left, plan.height - bottom], [right, plan.height - top]]) / plan.size
    return grid.corners[0] + shares * (grid.corners[1] - grid.corners[0])


def _heat(count: int) -> list[str]:
    """From yellow to dark red, which a single one gets."""
    places = np.linspace(1, 0, count)[::-1]
    channels = [np.interp(places, np.linspace(0, 1, len(_HEAT)), channel) for channel in _HEAT.T]
    return [f"#{colour.tobytes().hex()}" for colour in np.column_stack(channels).astype(np.uint8)]
