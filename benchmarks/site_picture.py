"""Draws docs/map.png: `TERRAIN_DATA=... python -m benchmarks.site_picture`."""

import os
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch

from terrain_classifier import Model
from terrain_training.report.site_page import limit_layer, surface_layer

from .common import ROOT
from .made_up_site import Site, Vibrations
from .site import USUAL, folds_of, mapped


def draw(model: Model, vibrations: Vibrations) -> None:
    site_map = mapped(site := Site(0), model, vibrations, USUAL)
    layers = {"What three laps felt": surface_layer(site_map.surfaces), "The speed mask": limit_layer(site_map)}
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    figure.suptitle("A made-up site, with real vibration that the model never saw")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True, subplot_kw={"aspect": "equal"})
    surfaces, limits = layers.values()
    left.scatter(*site_map.surfaces.xy.T, s=8, c=[surfaces.key[entry][1] for entry in surfaces.steps])
    colours = np.array([to_rgba("white"), *(to_rgba(colour) for _, colour in limits.key)])
    ranks = np.unique(np.asarray(site_map.mask), return_inverse=True)[1].reshape(site_map.grid.size[::-1])
    right.imshow(colours[ranks], extent=site_map.grid.corners.T.ravel())
    outline = Line2D([], [], color="0.2", linestyle=":", linewidth=1, label="true patch")
    for axes, (title, layer) in zip((left, right), layers.items(), strict=True):
        for patch in site.patches:
            axes.add_patch(Circle(tuple(patch.centre), patch.radius, fill=False, color="0.2", linestyle=":"))
        axes.set(title=title, xlabel="metres")
        entries = [Patch(color=colour, label=name) for name, colour in layer.key]
        axes.legend(handles=[*entries, outline], loc="center", frameon=False, fontsize=9)
    figure.savefig(ROOT / "docs" / "map.png", dpi=100)


if __name__ == "__main__":
    draw(*folds_of(Path(os.environ["TERRAIN_DATA"]))[0])
