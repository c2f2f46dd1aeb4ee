"""The page of `terrain map`, which needs no other file."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from terrain_classifier.model import Model

from ..site.grid import Grid
from ..site.ground import Ground
from ..site.highlights import Highlight, disagreements, patches
from ..site.nav2 import MASK_IMAGE
from .markup import bullets, chapter, colour_key, image, page, section, table, tag
from .site_pictures import Canvas, Picture, png
from .table import Table, stopwatch

TITLE = "Terrain site map"
MOST_ROWS = 20
_STYLE = """
.drawing { position: relative; margin: .4em 0 1.6em 2.8em; font-size: .75em; color: #4d5a66 }
.drawing img { display: block; outline: 1px solid #ccd } .drawing span { position: absolute; white-space: nowrap }
.drawing .x { top: 100%; transform: translateX(-50%) } .drawing .y { right: 100%; transform: translate(-.4em, 50%) }
.key i { outline: 1px solid #ccd }
"""


def render(ground: Ground, canvas: Canvas, mask: Image.Image, grid: Grid, model: Model, notes: Sequence[str]) -> str:
    disputed, view = disagreements(ground), canvas.view
    subject = (
        f"{ground.metres.sum():,.0f} m driven in {len(ground.tracks)} recording{'s' * (len(ground.tracks) > 1)}, "
        f"judged by the model {model.id}. Positions are metres in the frame {ground.tracks[0].frame}."
    )
    editing = (
        f"Each slow patch with its margin. To correct it, paint {MASK_IMAGE} in the grey whose value is the "
        f"percentage, or in black for no limit. Its pixels are {grid.resolution:g} m wide."
    )
    slowing = [
        _drawing("Surfaces", "What the passes show together.", canvas.surfaces(), view),
        _drawing("Speed limits", editing, canvas.limits(mask, grid), view),
        table(limits(ground)),
        table(_patches(ground)),
    ]
    checking = [
        _drawing("Passes", "Ground that was never driven has no limit, whatever it is.", canvas.passes(disputed), view),
        _drawing(
            "Roughness", "RMS acceleration along gravity, in m/s². It grows with speed.", canvas.roughness(), view
        ),
        table(_disagreements(ground, disputed)),
    ]
    parts = [
        tag("p", subject, "note"),
        f'<div class="verdict">{bullets(notes)}</div>' if notes else "",
        chapter("Where the robot slows", "The mask only slows it. The classifier still watches the ground.", slowing),
        chapter("How well the site is known", "Drive again where there is doubt, or give labels.", checking),
    ]
    return page(TITLE, parts, _STYLE)


def limits(ground: Ground) -> Table:
    robot, rows = ground.robot, []
    metres = np.bincount(ground.surface, ground.metres, len(ground.surfaces))
    for index in sorted(np.unique(ground.surface), key=lambda index: ground.speeds[index]):
        name = ground.surfaces[index]
        limit = [f"{robot.percent(name)}%", f"{robot.margin(name):.1f}"] if robot.is_slow(name) else ["none", ""]
        rows.append([name, f"{metres[index]:,.0f}", *limit])
    note = "The margin is the robot's width, the way driven until the costmap notices, and the way needed to brake."
    return Table("Limits", ["surface", "driven, m", f"limit, of {robot.nav2_max_speed:g} m/s", "margin, m"], rows, note)


def _patches(ground: Ground) -> Table:
    rows = [
        [ground.surfaces[ground.surface[each.middle]], *_where(ground, each), int(ground.passes.count[each.middle])]
        for each in patches(ground, MOST_ROWS)
    ]
    note = f"The slowest first, and at most {MOST_ROWS}."
    return Table("Slow patches", ["surface", "x", "y", "length, m", "passes"], rows, note)


def _disagreements(ground: Ground, stretches: Sequence[Highlight]) -> Table:
    rows = [
        [
            *(each.recording, stopwatch(each.start), stopwatch(each.end)),
            *(ground.surfaces[named[each.middle]] for named in (ground.felt, ground.surface)),
            *_where(ground, each),
        ]
        for each in stretches[:MOST_ROWS]
    ]
    header = ["recording", "start", "end", "it felt", "the map has", "x", "y", "length, m"]
    note = f"The longest {len(rows)} of {len(stretches)}. To settle one, label the latest pass there, with --labels."
    return Table("Where a pass disagrees", header, rows, note)


def _where(ground: Ground, stretch: Highlight) -> list[str]:
    return [f"{value:.1f}" for value in (*ground.xy[stretch.middle], stretch.metres)]


def _drawing(title: str, note: str, picture: Picture, view: Grid) -> str:
    # A tall site must not fill several screens.
    widest = f"max-width: {80 * view.size[0] / view.size[1]:.0f}vh"
    drawing = image(title, "png", png(picture.image)) + _ticks(view)
    body = f'{colour_key(picture.key)}<div class="drawing" style="{widest}">{drawing}</div>'
    return section(title, note, body, wide=view.size[0] > 0.8 * view.size[1])


def _ticks(view: Grid) -> str:
    least = max(view.size) * view.resolution / 8
    step = min(size for size in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if size >= least)
    return "".join(
        f'<span class="{axis}" style="{side}: {(value - low) / (high - low):.2%}">{value + 0:.10g}</span>'
        for axis, side, (low, high) in zip("xy", ("left", "bottom"), view.corners.T, strict=True)
        for value in step * np.arange(np.ceil(low / step), high / step)
    )
