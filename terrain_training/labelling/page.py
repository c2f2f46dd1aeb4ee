"""The page on which the user names the stretches: one HTML file that needs no other."""

import base64
import json
import math
from collections.abc import Sequence
from importlib.resources import files
from itertools import chain, groupby, islice
from string import Template

import numpy as np

from terrain_classifier.imu import ACCELERATION
from terrain_classifier.labels import NO_DATA, RESERVED, UNKNOWN, palette, surface_colours
from terrain_classifier.motion import roughness

from ..dataset.drives import drives_of
from ..options import ReadOptions
from ..outputs import name_cell
from ..recordings.camera import pictures
from ..recordings.label_table import SLACK
from .draft import COLUMNS, SETTLING, DoubtKind, Draft, Row, priorities
from .places import lasting_frame
from .segmentation import MOST_GROUPS, NoGroup
from .windows import Windowed

# In the order in which they run.
SCRIPTS = ("common.js", "work.js", "drawing.js", "panels.js", "commands.js")
BANDS = 32
# Seconds. A camera looks ahead, so it saw the ground before the wheels felt it.
CAMERA_AHEAD = 1.0
# Seconds at the most between pictures, and pixels along their longer side.
PICTURES_APART, PICTURE_SIZE = 10.0, 240
# A title for the list, and a sentence.
_WORDS = {
    DoubtKind.CONTRADICTED: ("{detail}, not {label}?", "the model is sure of {detail}, though the label is {label}"),
    DoubtKind.STRANGE: ("Strange to the model", "the model says that {detail}"),
    DoubtKind.UNREADABLE: ("No data", "the model cannot read the samples, since {detail}"),
    DoubtKind.DOUBTFUL: ("Doubtful: {detail}?", "the model is not sure of {detail}"),
}

Json = dict[str, object]


def render(drafts: Sequence[Draft], model_surfaces: Sequence[str], options: ReadOptions) -> str:
    def read(name: str) -> str:
        return (files(__package__) / name).read_text(encoding="utf-8")

    content = _labels(drafts, model_surfaces) | _signals(drafts, options)
    # No name can end the script element that it stands in.
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Template(read("page.html")).substitute(
        style=read("page.css"), script="\n".join(map(read, SCRIPTS)), draft=data
    )


def _labels(drafts: Sequence[Draft], model_surfaces: Sequence[str]) -> Json:
    rows = [row for each in drafts for row in each.rows]
    surfaces = sorted({*model_surfaces, *(row.stretch.label for row in rows)} - {""})
    colours = palette(surfaces)
    # For the surfaces that the user will add: no more are likely than there are groups.
    spare = islice((colour for colour in surface_colours() if colour not in colours.values()), MOST_GROUPS)
    doubts = {row: _doubt(row, drafts[row.recording].drive) for row in rows if row.doubt}
    return {
        "columns": COLUMNS,
        "stretches": list(map(_stretch, rows)),
        "groups": [*range(1, MOST_GROUPS + 1), *NoGroup],
        "surfaces": surfaces,
        "modelSurfaces": sorted(model_surfaces),
        "reserved": [UNKNOWN, NO_DATA],
        "colours": [*map(colours.get, surfaces), *spare],
        "greys": {label: colours[label] for label in RESERVED},
        "doubts": list(doubts.values()),
        "priorities": [[doubts[row] for row in group] for group in priorities(drafts)],
        "settling": SETTLING,
        "sameChange": SLACK,
    }


def _stretch(row: Row) -> Json:
    return {
        "recording": row.recording,
        "start": row.start,
        "end": row.end,
        "label": row.stretch.label,
        "source": row.stretch.source,
        "group": row.stretch.group,
        "suggested": row.suggested,
    }


def _doubt(row: Row, drive: Windowed) -> Json:
    assert row.doubt
    # Isolated, so that a right-to-left name does not reorder the words around it.
    names = {"detail": f"\u2068{row.doubt.detail}\u2069", "label": f"\u2068{row.stretch.label}\u2069"}
    title, sentence = (words.format_map(names) for words in _WORDS[row.doubt.kind])
    return _stretch(row) | {
        "time": drive.time_of([row.doubt.first]).round(3).item(),
        "seconds": row.doubt.seconds,
        "title": title,
        "sentence": f"For {row.doubt.seconds:.0f} s {sentence}.",
    }


def _signals(drafts: Sequence[Draft], options: ReadOptions) -> Json:
    """On one scale for all recordings, so that like ground looks alike."""
    drives = [each.drive for each in drafts]
    vibrations, spectra = zip(*map(_vibration, drives), strict=True)
    speeds = [None if each.recording.speeds is None else each.recording.speeds[each.middles] for each in drives]
    # Stops would flatten the scale.
    driven = np.vstack([spectrum[drive.moving] for spectrum, drive in zip(spectra, drives, strict=True)])
    quiet, loud = np.quantile(driven if driven.size else np.vstack(spectra), [0.01, 0.995])
    numbers = drives_of([drive.recording for drive in drives]).tolist() if len(drives) > 1 else [0]
    recordings = [
        {
            **_recording(each, options),
            "key": key,
            "drive": number,
            "vibration": _listed(vibration, 3),
            "speeds": None if speed is None else _listed(speed, 2),
            "spectra": base64.b64encode(np.interp(spectrum, [quiet, loud], [0, 255]).astype(np.uint8).data).decode(),
        }
        for each, key, number, vibration, speed, spectrum in zip(
            drafts, _storage_keys(drafts), numbers, vibrations, speeds, spectra, strict=True
        )
    ]
    return {"recordings": recordings, "bands": BANDS, "mostVibration": _top(vibrations), "mostSpeed": _top(speeds)}


def _storage_keys(drafts: Sequence[Draft]) -> list[str]:
    """By content, since a recording's name depends on the folder that was given. Copies are numbered."""
    keys = [f"terrain label {each.drive.recording.digest} {each.rows[-1].end}" for each in drafts]
    return [f"{key} {keys[: index + 1].count(key)}" for index, key in enumerate(keys)]


def _recording(draft: Draft, options: ReadOptions) -> Json:
    drive, recording = draft.drive, draft.drive.recording
    return {
        "name": recording.name,
        "cell": name_cell(recording.name),
        # Milliseconds, as the browser counts them.
        "tableTime": options.labels.stat().st_mtime * 1000 if options.labels and draft.is_in_table else 0,
        "times": _listed(drive.time_of(drive.starts), 3),
        "hop": drive.hop_seconds,
        "topFrequency": round(drive.rate / 2),
        "mustStartAtZero": draft.must_start_at_zero,
        "path": _path(drive),
        "pathNote": f"{problem[0].upper()}{problem[1:]}." if (problem := recording.why_not_placed) else "",
        "estimates": _estimates(draft),
        "pictures": _pictures(draft, options),
    }


def _vibration(drive: Windowed) -> tuple[np.ndarray, np.ndarray]:
    """Each window's roughness, and the logarithm of its acceleration's power in each band."""
    vibration, spectra, taper = [], [], np.hanning(drive.window)
    for windows in drive.windows():
        vibration.append(roughness(windows, drive.rate))
        acceleration = windows[..., ACCELERATION].swapaxes(1, 2)
        spectrum = np.fft.rfft((acceleration - acceleration.mean(axis=2, keepdims=True)) * taper)[..., 1:]
        power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1).reshape(len(windows), BANDS, -1).mean(axis=2)
        spectra.append(np.log(power / drive.window + 1e-9))
    return np.concatenate(vibration), np.vstack(spectra, dtype=np.float32)


def _top(curves: Sequence[np.ndarray | None]) -> float:
    values = np.concatenate([[], *(curve[curve > 0] for curve in curves if curve is not None)])
    return float(f"{np.quantile(values, 0.99):.2g}") if values.size else 1.0


def _path(drive: Windowed) -> Json | None:
    pose = drive.recording.pose
    if pose is None or not (known := pose.known[drive.middles]).any():
        return None
    xy = pose.xy[drive.middles].round(2)
    return {
        "points": [point if is_known else None for point, is_known in zip(xy.tolist(), known, strict=True)],
        "corners": [xy[known].min(axis=0).tolist(), xy[known].max(axis=0).tolist()],
        "frame": lasting_frame(drive.recording),
    }


def _estimates(draft: Draft) -> list[Json]:
    """Runs of one label."""
    firsts = [next(run) for _, run in groupby(draft.estimates, lambda estimate: estimate.label)]
    times = [*_listed(draft.drive.time_of([each.stamp_index or 0 for each in firsts]), 2), draft.rows[-1].end]
    return [
        {"start": start, "end": end, "label": estimate.label}
        for start, end, estimate in zip(times, times[1:], firsts, strict=False)
    ]


def _pictures(draft: Draft, options: ReadOptions) -> list[Json]:
    """Each with the time at which the robot was on the ground that it shows."""
    recording = draft.drive.recording
    moments = list(chain.from_iterable(_picture_moments(row, recording.rate) for row in draft.rows))
    earlier = [max(0, moment - round(CAMERA_AHEAD * recording.rate)) for moment in moments]
    jpegs = pictures(recording, earlier, options, (PICTURE_SIZE, PICTURE_SIZE))
    found = zip(_listed(draft.drive.time_of(moments), 3), jpegs, strict=True)
    return [{"time": time, "jpeg": base64.b64encode(jpeg).decode()} for time, jpeg in found if jpeg]


def _picture_moments(row: Row, rate: float) -> list[int]:
    """The middles of equal parts: three or more, and an odd number, so that one is the stretch's own middle."""
    start, length = row.stretch.start, row.stretch.stop - row.stretch.start
    is_aside = row.stretch.group in (NoGroup.STOP, NoGroup.BORDER)
    count = 1 if is_aside else max(3, math.ceil(length / rate / PICTURES_APART) | 1)
    return [start + int((part + 0.5) * length / count) for part in range(count)]


def _listed(values: np.ndarray, decimals: int) -> list[float | None]:
    return np.where(np.isfinite(values), values.astype(float).round(decimals), None).tolist()  # type: ignore[call-overload]
