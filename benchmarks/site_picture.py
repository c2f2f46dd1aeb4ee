"""Draws docs/map.png: `TERRAIN_DATA=... python -m benchmarks.site_picture`."""

import os
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from terrain_classifier import Model
from terrain_training.report.site_pictures import Canvas
from terrain_training.site.ground import Ground
from terrain_training.site.mask import own_grid, speed_mask

from .common import ROOT
from .made_up_site import Site, Vibrations
from .site import CONDITIONS, ROBOT, folds_of, tracks_on


def draw(model: Model, vibrations: Vibrations) -> None:
    site = Site(0)
    ground = Ground(list(tracks_on(site, model, vibrations, CONDITIONS[0])), ROBOT)
    canvas, grid = Canvas(ground, None), own_grid(ground)
    pictures = {
        "What three laps felt": canvas.surfaces(),
        "The speed mask for Nav2": canvas.limits(speed_mask(ground, grid), grid),
    }
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    figure.suptitle("A made-up site, with real vibration that the model never saw")
    outline = Line2D([], [], color="0.2", linestyle=":", linewidth=1, label="true patch")
    for axes, (title, (image, key)) in zip(figure.subplots(1, 2), pictures.items(), strict=True):
        axes.imshow(image, extent=canvas.view.corners.T.ravel())
        for patch in site.patches:
            axes.add_patch(Circle(tuple(patch.centre), patch.radius, fill=False, color="0.2", linestyle=":"))
        axes.set(title=title, xlabel="metres")
        entries = [Patch(color=colour, label=name) for name, colour in key.items()]
        axes.legend(handles=[*entries, outline], loc="center", frameon=False, fontsize=9)
    figure.savefig(ROOT / "docs" / "map.png", dpi=100)


if __name__ == "__main__":
    draw(*folds_of(Path(os.environ["TERRAIN_DATA"]))[0])
