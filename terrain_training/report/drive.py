"""The picture behind `terrain classify --plot`."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from terrain_classifier.classifier import Estimate
from terrain_classifier.colours import hex_colour
from terrain_classifier.files import replacing
from terrain_classifier.labels import RESERVED

from ..messages import say
from ..recordings import Recording
from .fonts import lettering_for

MAX_POINTS = 4000


def plot_drive(
    recording: Recording, estimates: Sequence[Estimate], labels: Sequence[str], path: Path, title: str
) -> None:
    """`title` goes into the file's metadata, by which a later run knows that it may replace the file."""
    colours = {label: hex_colour(label) for label in (*labels, *RESERVED)}
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    vibration, confidence = figure.subplots(2, 1, sharex=True, height_ratios=[2, 1])
    origin = recording.stamps[0]
    times = np.array([estimate.stamp - origin for estimate in estimates])

    # The lowest and highest value of each bucket keep every jolt in a long drive.
    starts = np.arange(0, len(recording.stamps), max(1, len(recording.stamps) // MAX_POINTS))
    shaking = np.linalg.norm(recording.samples[:, 3:], axis=1)
    extremes = np.column_stack([np.fmin.reduceat(shaking, starts), np.fmax.reduceat(shaking, starts)])
    vibration.plot(np.repeat(recording.stamps[starts] - origin, 2), extremes.ravel(), color="0.15", lw=0.4)
    start = 0
    for label, run in groupby(estimate.label for estimate in estimates):
        stop = start + len(list(run))
        for axes in (vibration, confidence):
            axes.axvspan(times[start], times[min(stop, len(times) - 1)], color=colours[label], alpha=0.35, lw=0)
        start = stop
    confidence.step(times, [estimate.confidence for estimate in estimates], where="post", color="0.15", lw=1)

    seen = {estimate.label for estimate in estimates}
    stand_ins = {label: f"surface {number}" for number, label in enumerate(colours, 1) if label in seen}
    families, shown = _legible({recording.name: "the recording"} | stand_ins, path)
    vibration.set_title(shown[recording.name], parse_math=False, family=families)
    vibration.set(ylabel="|acceleration|, m/s²")
    vibration.margins(x=0)
    confidence.set(xlabel="seconds", ylabel="confidence", ylim=(0, 1.02))
    patches = [Patch(color=colours[label], alpha=0.35, label=shown[label]) for label in stand_ins]
    figure.legend(handles=patches, loc="outside right upper", prop={"family": families})
    with replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=110, metadata={"Title": title})


def _legible(stand_ins: dict[str, str], path: Path) -> tuple[list[str], dict[str, str]]:
    """The font families, and what to draw for each text: itself, or its stand-in if no installed font can."""
    lettering = lettering_for(stand_ins)
    replaced = {text: stand_in for text, stand_in in stand_ins.items() if not lettering.can_draw(text)}
    if replaced:
        key = ", ".join(f"'{stand_in}' for {text}" for text, stand_in in replaced.items())
        say(f"{path}: no installed font has these letters, so it shows {key}: install one, such as fonts-noto")
    return lettering.families, {text: replaced.get(text, text) for text in stand_ins}
