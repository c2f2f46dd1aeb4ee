"""The picture behind `terrain classify --plot`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from terrain_classifier import Estimate
from terrain_classifier.files import replacing
from terrain_classifier.labels import RESERVED, STATIONARY, palette
from terrain_classifier.numerics import SURE, runs

from ..messages import say
from ..outputs import PLOT_TITLE
from ..recordings import Recording
from ..scoring.forecast import Replay

MAX_POINTS = 4000
_INK, _DANGER = "0.15", "#c62828"
_MISMATCHES = {"wrong": "#f0a8a8", "sure and wrong": _DANGER}


def _fastest_first(gaits: Replay) -> list[str]:
    ordered = sorted(dict.fromkeys(each.chosen for each in gaits), key=lambda profile: profile.limits, reverse=True)
    return list(dict.fromkeys(profile.gait for profile in ordered))


def plot_drive(
    path: Path,
    recording: Recording,
    estimates: Sequence[Estimate],
    surfaces: Sequence[str],
    truth: Sequence[str],
    gaits: Replay,
) -> None:
    """`truth` is the label at each estimate, or empty. There are no `gaits` without profiles."""
    said = [estimate.label for estimate in estimates]
    known, seen = dict.fromkeys([*surfaces, *RESERVED, *filter(None, truth)]), {*said, *truth}
    labels = {label: f"surface {number}" for number, label in enumerate(known, 1) if label in seen}
    names = {name: f"gait {number}" for number, name in enumerate(_fastest_first(gaits), 1)}
    families, shown = _legible({recording.name: "the recording"} | names | labels, path)

    heights = {"vibration": 2.4, "bands": 0.9 if any(truth) else 0.3, "confidence": 1.1}
    heights |= {"gait": 0.9, "speed": 1.1} if gaits else {}
    figure = Figure(figsize=(11, 0.8 + sum(heights.values())), layout="constrained")
    axes = dict(
        zip(heights, figure.subplots(len(heights), sharex=True, height_ratios=[*heights.values()]), strict=True)
    )
    times = np.array([estimate.stamp - recording.stamps[0] for estimate in estimates])
    colours = palette(known)
    key = {shown[label]: colours[label] for label in labels}

    _vibration(axes["vibration"], recording)
    axes["vibration"].set_title(shown[recording.name], parse_math=False, family=families)
    bands = {"estimate": [colours[label] for label in said]}
    if any(truth):
        bands["truth"] = [label and colours[label] for label in truth]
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
        # By this title a later run knows that it may replace the file.
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=110, metadata={"Title": PLOT_TITLE})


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


def _gaits(
    rows: Axes, speed: Axes, times: np.ndarray, gaits: Replay, shown: dict[str, str], families: list[str]
) -> None:
    """A row for each gait, the fastest on top. It is red while it is too loose for the true surface."""
    colours = [_DANGER if each.looser and each.surface not in ("", STATIONARY) else "0.4" for each in gaits]
    bands = {
        shown[gait]: [colour if each.chosen.gait == gait else "" for each, colour in zip(gaits, colours, strict=True)]
        for gait in _fastest_first(gaits)
    }
    _bands(rows, times, bands, family=families)
    rows.set_title(
        "gait" + "; red: too loose for the true surface" * (_DANGER in colours), loc="left", fontsize="medium"
    )
    speed.step(times, [each.max_speed for each in gaits], where="post", color=_INK, lw=1)
    speed.set(ylabel="limit, m/s", ylim=(0, None))


def _bands(axes: Axes, times: np.ndarray, rows: dict[str, list[str]], **lettering: Any) -> None:
    """Each row has a colour for each time, or an empty text."""
    for place, colours in enumerate(rows.values()):
        drawn = [run for run in runs(np.array(colours)) if colours[run.start]]
        spans = [(times[run.start], times[min(run.stop, len(times) - 1)] - times[run.start]) for run in drawn]
        axes.broken_barh(spans, (place - 0.4, 0.8), facecolors=[colours[run.start] for run in drawn])
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False, **lettering)
    axes.set_ylim(len(rows) - 0.5, -0.5)


def _legible(stand_ins: dict[str, str], path: Path) -> tuple[list[str], dict[str, str]]:
    """The font families, and what to draw for each text: itself, or its stand-in if no installed font can."""
    families, missing = fonts_for(stand_ins)
    replaced = {text: stand_in for text, stand_in in stand_ins.items() if missing & set(text)}
    if replaced:
        key = ", ".join(f"'{stand_in}' for {text}" for text, stand_in in replaced.items())
        say(f"{path}: no installed font has these letters, so it shows {key}: install one, such as fonts-noto")
    return families, {text: replaced.get(text, text) for text in stand_ins}


def fonts_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """The families to try in turn for each character, and the characters that none has. Matplotlib's own lacks many."""
    usual = font_manager.findfont(font_manager.FontProperties())
    families, missing = [font_manager.get_font(usual).family_name], set("".join(texts)) - _characters(usual)
    for path in sorted(font_manager.findSystemFonts()) if missing else []:
        if missing and (found := missing & _characters(path)):
            font_manager.fontManager.addfont(path)  # It may be newer than Matplotlib's list.
            families.append(font_manager.get_font(path).family_name)
            missing -= found
    return families, missing


def _characters(path: str) -> set[str]:
    with suppress(OSError, RuntimeError):  # FreeType cannot open every font.
        if (font := font_manager.get_font(path)).scalable:
            return set(map(chr, font.get_charmap()))
    return set()
