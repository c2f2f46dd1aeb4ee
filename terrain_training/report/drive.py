"""The picture behind `terrain classify --plot`."""

from collections.abc import Hashable, Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from terrain_classifier.classifier import Estimate
from terrain_classifier.files import replacing
from terrain_classifier.gait.governor import Thresholds
from terrain_classifier.gait.profiles import Profile, Profiles
from terrain_classifier.imu import Array
from terrain_classifier.labels import RESERVED, STATIONARY, hex_colour
from terrain_classifier.model import Model
from terrain_classifier.numerics import SURE

from ..messages import say
from ..recordings import Recording
from .fonts import lettering_for

MAX_POINTS = 4000
_INK, _DANGER = "0.15", "#c62828"
_MISMATCHES = {"wrong": "#f0a8a8", "sure and wrong": _DANGER}


class Gaits(NamedTuple):
    """What the gait adapter would do at each estimate."""

    chosen: Sequence[Profile]
    """Before the caps."""
    max_speeds: Sequence[float]
    too_loose: Sequence[bool]
    remark: str

    @property
    def fastest_first(self) -> list[str]:
        ordered = sorted(dict.fromkeys(self.chosen), key=lambda profile: profile.limits, reverse=True)
        return list(dict.fromkeys(profile.gait for profile in ordered))


class Picture(NamedTuple):
    recording: Recording
    estimates: Sequence[Estimate]
    surfaces: Sequence[str]
    """The model's."""
    truth: Sequence[str]
    """At each estimate; empty where there is no label."""
    gaits: Gaits | None


def gaits_along(profiles: Profiles, model: Model, estimates: list[Estimate], truth: Sequence[str]) -> Gaits | None:
    """None for a single estimate, which lasts no time."""
    from ..scoring.driving import Driven  # scikit-learn is slow to load.
    from ..scoring.gait import replay

    if not (moments := list(replay(profiles, Driven(model, [], estimates, np.array(truth)), Thresholds()))):
        return None
    too_loose = [moment.looser and moment.surface not in ("", STATIONARY) for moment in moments]
    remark = "only with allow_unsafe_model" if model.verdict == "unsafe" else ""
    return Gaits([each.chosen for each in moments], [each.max_speed for each in moments], too_loose, remark)


def plot_drive(picture: Picture, path: Path, title: str) -> None:
    """`title` goes into the file's metadata, by which a later run knows that it may replace the file."""
    recording, estimates, surfaces, truth, gaits = picture
    said = [estimate.label for estimate in estimates]
    known, seen = dict.fromkeys([*surfaces, *RESERVED, *filter(None, truth)]), {*said, *truth}
    labels = {label: f"surface {number}" for number, label in enumerate(known, 1) if label in seen}
    names = {name: f"gait {number}" for number, name in enumerate(gaits.fastest_first if gaits else (), 1)}
    families, shown = _legible({recording.name: "the recording"} | names | labels, path)

    heights = {"vibration": 2.4, "bands": 0.9 if any(truth) else 0.3, "confidence": 1.1}
    heights |= {"gait": 0.9, "speed": 1.1} if gaits else {}
    figure = Figure(figsize=(11, 0.8 + sum(heights.values())), layout="constrained")
    axes = dict(
        zip(heights, figure.subplots(len(heights), sharex=True, height_ratios=[*heights.values()]), strict=True)
    )
    times = np.array([estimate.stamp - recording.stamps[0] for estimate in estimates])
    key = {shown[label]: hex_colour(label) for label in labels}

    _vibration(axes["vibration"], recording)
    axes["vibration"].set_title(shown[recording.name], parse_math=False, family=families)
    bands = {"estimate": list(map(hex_colour, said))}
    if any(truth):
        bands["truth"] = [label and hex_colour(label) for label in truth]
        bands["mismatch"] = [_MISMATCHES.get(_mismatch(*pair), "") for pair in zip(estimates, truth, strict=True)]
    _bands(axes["bands"], times, bands)
    axes["confidence"].step(times, [estimate.confidence for estimate in estimates], where="post", color=_INK, lw=1)
    axes["confidence"].axhline(SURE, color="0.5", lw=0.8, ls=":")
    axes["confidence"].set(ylabel="confidence", ylim=(0, 1.02))
    if gaits:
        _gaits(axes["gait"], axes["speed"], times, gaits, shown, families)
    figure.axes[-1].set(xlabel="seconds", xlim=(0, max(times.max(), 1)))

    patches = [Patch(color=colour, label=text) for text, colour in (*key.items(), *_MISMATCHES.items())]
    figure.legend(
        handles=patches[: None if any(truth) else len(key)], loc="outside right upper", prop={"family": families}
    )
    with replacing(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=110, metadata={"Title": title})


def _mismatch(estimate: Estimate, truth: str) -> str:
    if estimate.reason or truth in ("", estimate.label):
        return ""
    return "sure and wrong" if estimate.confidence >= SURE else "wrong"


def _vibration(axes: Axes, recording: Recording) -> None:
    # The lowest and highest value of each bucket keep every jolt in a long drive.
    starts = np.arange(0, len(recording.stamps), max(1, len(recording.stamps) // MAX_POINTS))
    shaking = np.linalg.norm(recording.samples[:, 3:], axis=1)
    extremes = np.column_stack([np.fmin.reduceat(shaking, starts), np.fmax.reduceat(shaking, starts)])
    axes.plot(np.repeat(recording.stamps[starts] - recording.stamps[0], 2), extremes.ravel(), color=_INK, lw=0.4)
    axes.set(ylabel="|acceleration|, m/s²")


def _gaits(rows: Axes, speed: Axes, times: Array, gaits: Gaits, shown: dict[str, str], families: list[str]) -> None:
    """A row for each gait, the fastest on top. It is red while it is too loose for the true surface."""
    colours = [_DANGER if wrong else "0.4" for wrong in gaits.too_loose]
    bands = {
        shown[gait]: [colour if each.gait == gait else "" for each, colour in zip(gaits.chosen, colours, strict=True)]
        for gait in gaits.fastest_first
    }
    _bands(rows, times, bands, family=families)
    remarks = [gaits.remark, "red: too loose for the true surface" * any(gaits.too_loose)]
    rows.set_title("; ".join(filter(None, ["gait", *remarks])), loc="left", fontsize="medium")
    speed.step(times, gaits.max_speeds, where="post", color=_INK, lw=1)
    speed.set(ylabel="limit, m/s", ylim=(0, 1.1 * max(gaits.max_speeds)))


def _bands(axes: Axes, times: Array, rows: dict[str, list[str]], **lettering: Any) -> None:
    """Each row has a colour for each time, or an empty text."""
    for place, colours in enumerate(rows.values()):
        runs = [run for run in _runs(colours) if colours[run[0]]]
        spans = [(times[start], times[min(stop, len(times) - 1)] - times[start]) for start, stop in runs]
        axes.broken_barh(spans, (place - 0.4, 0.8), facecolors=[colours[start] for start, _ in runs])
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False, **lettering)
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _runs(values: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The start and stop of each run of equal values."""
    return list(pairwise([0, *accumulate(len(list(run)) for _, run in groupby(values))]))


def _legible(stand_ins: dict[str, str], path: Path) -> tuple[list[str], dict[str, str]]:
    """The font families, and what to draw for each text: itself, or its stand-in if no installed font can."""
    lettering = lettering_for(stand_ins)
    replaced = {text: stand_in for text, stand_in in stand_ins.items() if not lettering.can_draw(text)}
    if replaced:
        key = ", ".join(f"'{stand_in}' for {text}" for text, stand_in in replaced.items())
        say(f"{path}: no installed font has these letters, so it shows {key}: install one, such as fonts-noto")
    return lettering.families, {text: replaced.get(text, text) for text in stand_ins}
