"""The page of `terrain map`, which needs no other file. site_page.js draws the map, and lists the passes at a click."""

import json
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from terrain_classifier.labels import palette

from ..messages import printable
from ..outputs import as_csv, name_cell
from ..site.mapping import SiteMap
from ..site.mask import FULL_SPEED, Grid, MapFile
from ..site.nav2 import png
from ..site.surfaces import SAME_LANE, Crossing, SurfaceMap
from ..site.track import NEARBY
from .markup import Table, bullets, data_url, page, stopwatch, table, tag

TITLE = "Terrain site map"
# Pixels. A larger image is shrunk to about this.
SIDE = 2400
_HEAT = ("#ffd65c", "#f8a742", "#f07828", "#c84637", "#a01446")
_FAST, _GREY = "#7cc48a", "#7d8a96"
_PASSES = {"one pass": "#a9c6e8", "two passes": "#5b8fc9", "three or more": "#1d4f91", "passes disagree": "#d81b3c"}


class Layer(NamedTuple):
    """One way to colour the map."""

    note: str
    key: Sequence[tuple[str, str]]
    """Names and colours."""
    steps: list[int]
    """Each step's place in the key. Later entries are drawn over earlier ones."""
    image: dict[str, object] | None = None


def render(site: SiteMap, unread: Iterable[object] = ()) -> str:
    """`unread` are remarks on files that could not be read."""
    surfaces, disagreements, notes = site.surfaces, site.surfaces.disagreements(), [*map(str, unread), *site.notes]
    subject = (
        f"{surfaces.metres.sum():,.0f} m driven in {len(surfaces.tracks)} recording{'s' * (len(surfaces.tracks) > 1)}, "
        f"judged by the model {site.model.id}. Positions are metres in the frame {surfaces.tracks[0].frame}."
    )
    parts = [
        tag("p", subject, "note"),
        f'<div class="verdict long">{bullets(map(printable, notes))}</div>' if notes else "",
        _asset("report/site_page.html"),
        table(limits(site)),
        f'<div id="places">{table(_patches(site))}{table(_disagreements(surfaces, disagreements))}</div>',
    ]
    # No name can end the script element that it stands in.
    content = json.dumps(_content(site, disagreements), separators=(",", ":")).replace("<", "\\u003c")
    script = "\n".join([f"const site = {content};", _asset("labelling/common.js"), _asset("report/site_page.js")])
    return page(TITLE, [*parts, f"<script>{script}</script>"], _asset("report/site_page.css"))


def limits(site: SiteMap) -> Table:
    surfaces, robot, rows = site.surfaces, site.robot, []
    for index in sorted(np.unique(surfaces.surface), key=lambda index: surfaces.speeds[index]):
        name, metres = surfaces.names[index], surfaces.metres * (surfaces.surface == index)
        lengths = f"{metres.sum():,.0f}", f"{metres[surfaces.known].sum():,.0f}"
        rows.append([name, *lengths, f"{robot.percent(name)}%", f"{robot.margin(name):.1f}" * robot.is_slow(name)])
    header = ["surface", "driven, m", "known, m", f"limit, of {robot.nav2_max_speed:g} m/s", "margin, m"]
    note = (
        "Ground that is not known gets the cautious speed at most. "
        "The margin is the robot's width, the way driven until the costmap notices, and the way needed to brake."
    )
    return Table("Limits", header, rows, note)


def _patches(site: SiteMap) -> Table:
    surfaces = site.surfaces
    rows = [
        [surfaces.names[surfaces.surface[each.middle]], surfaces.passes.count[each.middle], *_where(surfaces, each)]
        for each in surfaces.patches(site.robot.top_speed)
    ]
    return Table("Slow patches", ["surface", "passes", "length, m", "x", "y"], rows, "Click a row to see its place.")


def _disagreements(surfaces: SurfaceMap, crossings: Iterable[Crossing]) -> Table:
    rows = [
        [
            *(each.recording, stopwatch(each.start), stopwatch(each.end)),
            *(surfaces.names[named[each.middle]] for named in (surfaces.felt, surfaces.surface)),
            *_where(surfaces, each),
        ]
        for each in crossings
    ]
    header = ["recording", "start", "end", "it felt", "the map has", "length, m", "x", "y"]
    return Table("Where a pass disagrees", header, rows, "The longest first. Click a row to settle it.")


def _where(surfaces: SurfaceMap, crossing: Crossing) -> list[str]:
    """The script takes a row's last two cells for its place."""
    return [f"{value:.1f}" for value in (crossing.metres, *surfaces.xy[crossing.middle])]


def _asset(path: str) -> str:
    return (files("terrain_training") / path).read_text(encoding="utf-8")


def _content(site: SiteMap, disagreements: Iterable[Crossing]) -> dict[str, object]:
    """What the script needs. The lists of numbers run over the steps."""
    surfaces, margin = site.surfaces, max(map(site.robot.margin, site.surfaces.names))
    layers = {
        "Surfaces": surface_layer(surfaces),
        "Speed limits": limit_layer(site),
        "Passes": _pass_layer(surfaces, disagreements),
        "Roughness": _roughness_layer(surfaces),
    }
    return {
        "layers": {title: layer._asdict() for title, layer in layers.items()},
        "plan": _plan(site.like) if site.like else None,
        "recordings": [_name(track.name) for track in surfaces.tracks],
        "names": [_name(name) | {"slow": site.robot.is_slow(name)} for name in surfaces.names],
        "choices": [_name(name) for name in dict.fromkeys([*surfaces.names[:-1], *site.robot.profiles.surfaces])],
        "recording": surfaces.track_of.tolist(),
        "xy": surfaces.xy.round(2).tolist(),
        "at": surfaces.at.round(2).tolist(),
        **{name: getattr(surfaces, name).astype(int).tolist() for name in ("surface", "felt", "labelled", "known")},
        "nearby": NEARBY,
        "sameLane": SAME_LANE,
        "width": site.robot.width,
        "corners": [(surfaces.xy.min(axis=0) - margin).tolist(), (surfaces.xy.max(axis=0) + margin).tolist()],
    }


def _name(name: str) -> dict[str, object]:
    return {"text": printable(name), "cell": as_csv([[name_cell(name)]])[:-1]}


def surface_layer(surfaces: SurfaceMap) -> Layer:
    shown = sorted(set(surfaces.surface.tolist()), key=lambda index: -surfaces.speeds[index])
    colours = palette(surfaces.names)
    key = [(surfaces.names[index], colours[surfaces.names[index]]) for index in shown]
    return Layer(
        "What the passes and the labels show together.", key, list(map(shown.index, surfaces.surface.tolist()))
    )


def limit_layer(site: SiteMap) -> Layer:
    percents = np.flatnonzero(site.mask.histogram()[1:]) + 1
    # Neighbouring limits, such as 25% and 30%, must look different, so the colours go by rank.
    ranks = np.linspace(len(_HEAT) - 1, 0, max(2, (percents < FULL_SPEED).sum())).round().astype(int)
    colours = {each: _FAST if each == FULL_SPEED else _HEAT[ranks[rank]] for rank, each in enumerate(percents.tolist())}
    by_cell = (ImageColor.getrgb(colours[cell] + "c0" if cell in colours else "#0000") for cell in range(256))
    key = [(f"{each}%, {each / 100 * site.robot.nav2_max_speed:.2f} m/s", colour) for each, colour in colours.items()]
    note = "The mask. Where it has no colour, the map has nothing to say. To add limits of your own, give --zones."
    return Layer(note, key, [], _image(site.mask.copy(), site.grid, by_cell))


def _pass_layer(surfaces: SurfaceMap, disagreements: Iterable[Crossing]) -> Layer:
    steps = surfaces.passes.count.clip(max=len(_PASSES) - 1) - 1
    for crossing in disagreements:
        steps[crossing.steps] = len(_PASSES) - 1
    return Layer("Drive again where there is doubt, or give labels.", list(_PASSES.items()), steps.tolist())


def _roughness_layer(surfaces: SurfaceMap) -> Layer:
    felt = np.isfinite(each := surfaces.joined("roughness"))
    mean = surfaces.passes.sum(np.where(felt, each, 0)) / np.maximum(surfaces.passes.sum(felt), 1)
    low, high = np.quantile(mean[felt] if felt.any() else mean, [0.02, 0.98]) + 1e-3
    edges = np.geomspace(low, high, len(_HEAT) + 1)[1:-1]
    names = ["not felt", f"under {edges[0]:.2g}", *(f"from {edge:.2g}" for edge in edges)]
    key, steps = list(zip(names, (_GREY, *_HEAT), strict=True)), felt * (1 + np.searchsorted(edges, mean))
    return Layer("RMS acceleration along gravity, in m/s². It grows with speed.", key, steps.tolist())


def _image(image: Image.Image, grid: Grid, colours: Iterable[Sequence[int]]) -> dict[str, object]:
    """`colours` are red, green, blue and opacity for each grey of the image, which is changed."""
    image.thumbnail((SIDE, SIDE), Image.Resampling.NEAREST, reducing_gap=None)
    image.putpalette(b"".join(map(bytes, colours)), "RGBA")
    return {
        "source": data_url("png", png(image)),
        "corners": grid.corners.tolist(),
    }


def _plan(file: MapFile) -> dict[str, object]:
    """The site's own map. Pale, so that the colours stand out."""
    pale = [(grey, grey, grey, 255) for grey in (255 - 155 * file.occupancy).astype(int).tolist()]
    return _image(file.greys().reduce(max(file.grid.size) // SIDE + 1), file.grid, pale)
