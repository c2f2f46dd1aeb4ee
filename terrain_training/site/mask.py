"""The speed mask: each cell holds a percentage of Nav2's top speed, or 0 for no limit."""

from PIL import Image, ImageDraw

from .grid import Grid, fitting
from .ground import Ground

# Metres of free border beyond what the robot drives between two looks of the costmap.
_SPARE = 1.0


def own_grid(ground: Ground) -> Grid:
    """Nav2 keeps the last limit when the robot leaves a mask, so it must cross free cells first."""
    robot = ground.robot
    widest = max(robot.margin(surface) for surface in ground.surfaces)
    return fitting(ground.xy, widest + robot.top_speed * robot.costmap_delay + _SPARE)


def speed_mask(ground: Ground, grid: Grid) -> Image.Image:
    mask, robot = Image.new("L", grid.size), ground.robot
    # Where margins overlap, the lowest limit is drawn last.
    for surface in sorted(filter(robot.is_slow, ground.surfaces), key=robot.speed, reverse=True):
        steps = ground.surface == ground.surfaces.index(surface)
        grid.draw(mask, ground.xy[steps], robot.margin(surface), robot.percent(surface))
    ImageDraw.Draw(mask).rectangle([0, 0, grid.size[0] - 1, grid.size[1] - 1], outline=0)
    return mask
