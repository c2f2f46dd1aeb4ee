"""What the page shows, as plain data. draft.js reads it."""

import base64
import hashlib
import json
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from terrain_classifier.imu import ACCELERATION, Array
from terrain_classifier.labels import FIXED, hex_colour
from terrain_classifier.motion import roughness

from ...recordings import ReadOptions
from ..draft import COLUMNS, Draft, Row, by_urgency
from ..opinions import Oddity
from ..ticks import Ticks
from .pictures import AHEAD, pictures_of

BANDS = 32
# Of each oddity: its title in the list, and its sentence.
_WORDS = {
    Oddity.CONTRADICTED: ("{detail}, not {label}?", "the model is sure of {detail}, though the label is {label}"),
    Oddity.STRANGE: ("Strange for {seconds:.0f} s", "the model says that {detail}"),
    Oddity.UNREADABLE: ("No data for {seconds:.0f} s", "the model cannot read the samples, since {detail}"),
    Oddity.DOUBTFUL: ("Doubtful for {seconds:.0f} s", "the model is not sure of {detail}"),
}

Data = dict[str, Any]


def content(drafts: Sequence[Draft], surfaces: Sequence[str], options: ReadOptions, cell: Callable[[str], str]) -> Data:
    """`surfaces` are a model's, if any. `cell` gives a recording's name as labels.csv has it."""
    stretches = [_stretch(number, row) for number, draft in enumerate(drafts) for row in draft.rows]
    names = sorted({*surfaces, *(stretch["label"] for stretch in stretches)} - {""})
    vibrations, spectra = zip(*(_signals(draft.drive) for draft in drafts), strict=True)
    quiet, loud = _range_of(spectra, [draft.drive.moving for draft in drafts])
    drives = _drive_numbers(drafts)
    recordings = [
        {
            **_recording(draft),
            "cell": cell(draft.drive.recording.name),
            "drive": drive,
            "vibration": _listed(vibration, 3),
            "spectra": _packed(np.interp(spectrum, [quiet, loud], [0, 255]).astype(np.uint8).tobytes()),
            "pictures": [{"time": time, "jpeg": _packed(jpeg)} for time, jpeg in pictures_of(draft, options)],
        }
        for draft, drive, vibration, spectrum in zip(drafts, drives, vibrations, spectra, strict=True)
    ]
    # The browser keeps the work under this name. A model changes no stretch, so it keeps the work too.
    identity = [stretches, [(each["name"], each["vibration"][:100]) for each in recordings]]
    return {
        "id": hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16],
        "columns": COLUMNS,
        "recordings": recordings,
        "stretches": stretches,
        "surfaces": names,
        "colours": {name: hex_colour(name) for name in (*FIXED, *names)},
        "hasModel": bool(surfaces),
        "concerns": [_concern(drafts.index(draft), draft, row) for draft, row in by_urgency(drafts) if row.concern],
        "bands": BANDS,
        "cameraAhead": AHEAD,
        "mostVibration": _top_of(vibrations),
        "mostSpeed": _top_of([each["speeds"] or [] for each in recordings]),
    }


def _drive_numbers(drafts: Sequence[Draft]) -> list[int]:
    if len(drafts) == 1:
        return [0]
    from ...dataset.drives import drives_of  # SciPy's filters are slow to load.

    return drives_of([draft.drive.recording for draft in drafts]).tolist()


def _stretch(recording: int, row: Row) -> Data:
    label, group, stop = row.stretch.label, row.stretch.group, row.stretch.is_stop
    return {"recording": recording, "start": row.start, "end": row.end, "label": label, "group": group, "stop": stop}


def _recording(draft: Draft) -> Data:
    drive, recording = draft.drive, draft.drive.recording
    opinions = [{"start": row.start, "suggested": row.suggested, "concern": _sentence(row)} for row in draft.rows]
    return {
        "name": recording.name,
        "times": _listed(drive.times, 3),
        "tickSeconds": drive.seconds,
        "topFrequency": round(drive.rate / 2),
        "mustStartAtZero": draft.must_start_at_zero,
        "speeds": None if recording.speeds is None else _listed(recording.speeds[drive.middles], 2),
        "path": _path(drive),
        "pathNote": f"{problem[0].upper()}{problem[1:]}." if (problem := recording.why_not_placed) else "",
        "opinions": opinions,
        "estimates": _estimates(draft),
    }


def _signals(drive: Ticks) -> tuple[Array, Array]:
    """Each tick's roughness, and the logarithm of its acceleration's power in each band."""
    vibration, spectra, taper = [], [], np.hanning(drive.window)
    for windows in drive.windows():
        vibration.append(roughness(windows, drive.rate))
        acceleration = windows[..., ACCELERATION].swapaxes(1, 2)
        spectrum = np.fft.rfft((acceleration - acceleration.mean(axis=2, keepdims=True)) * taper)[..., 1:]
        power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1).reshape(len(windows), BANDS, -1).mean(axis=2)
        spectra.append(np.log(power / drive.window + 1e-9))
    return np.concatenate(vibration), np.vstack(spectra, dtype=np.float32)


def _range_of(spectra: Sequence[Array], moving: Sequence[Array]) -> Array:
    """One scale for all recordings, so that like ground looks alike. Stops would flatten it."""
    driven = np.vstack([spectrum[ticks] for spectrum, ticks in zip(spectra, moving, strict=True)])
    return np.quantile(driven, [0.01, 0.995]) + [0, 1e-3] if driven.size else np.array([-10.0, 0.0])


def _top_of(curves: Sequence[Any]) -> float:
    values = np.concatenate([np.array(curve, dtype=float) for curve in curves])
    values = values[values > 0]
    return float(f"{np.quantile(values, 0.99):.2g}") if values.size else 1.0


def _path(drive: Ticks) -> Data | None:
    pose = drive.recording.pose
    if pose is None or not pose.known[drive.middles].any():
        return None
    x, y = pose.xy[drive.middles].T
    bounds = [round(float(bound(values)), 2) for values in (x, y) for bound in (np.nanmin, np.nanmax)]
    return {"x": _listed(x, 2), "y": _listed(y, 2), "bounds": bounds, "frame": pose.frame, "lasts": pose.lasts}


def _estimates(draft: Draft) -> list[Data]:
    """Runs of one label."""
    firsts = [next(run) for _, run in groupby(draft.estimates, lambda estimate: estimate.label)]
    starts = draft.drive.time_of(np.array([estimate.stamp_index for estimate in firsts], dtype=int))
    times = [*_listed(starts, 2), draft.rows[-1].end]
    return [
        {"start": start, "end": end, "label": estimate.label}
        for start, end, estimate in zip(times, times[1:], firsts, strict=False)
    ]


def _concern(recording: int, draft: Draft, row: Row) -> Data:
    assert row.concern
    time = float(draft.drive.time_of(np.array(row.concern.first)))
    return {"recording": recording, "time": time, "title": _worded(_WORDS[row.concern.oddity][0], row)}


def _sentence(row: Row) -> str:
    return _worded(f"For {{seconds:.0f}} s {_WORDS[row.concern.oddity][1]}.", row) if row.concern else ""


def _worded(template: str, row: Row) -> str:
    assert row.concern
    return template.format(detail=row.concern.detail, seconds=row.concern.seconds, label=row.stretch.label)


def _listed(values: Array, decimals: int) -> list[float | None]:
    return np.where(np.isfinite(values), values.astype(float).round(decimals), None).tolist()  # type: ignore[call-overload]


def _packed(data: bytes) -> str:
    return base64.b64encode(data).decode()
