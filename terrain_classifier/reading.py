"""What each window says by itself. Nothing here depends on an earlier window, so it is done in batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .certainty import Misfit, Observation
from .features import CORE, describe
from .imu import Array, mean_acceleration
from .jolts import without_jolt
from .model import Model
from .reasons import Fault
from .roughness import roughness
from .stillness import Motion, motion_states
from .stream import Window

Finding = Fault | Motion | Misfit | Observation
"""That the samples are unusable, that the robot is not moving, that the gate refuses, or what the model sees."""
_MOTIONS = list(Motion)


class Reading(NamedTuple):
    stamp: float
    stamp_index: int
    restarted: bool
    finding: Finding
    roughness: float | None


def read_windows(model: Model, windows: Sequence[Window], rotation: Array | None) -> list[Reading]:
    usable = np.array([window.samples for window in windows if window.samples is not None])
    results = iter(_findings_and_roughness(model, usable, rotation) if len(usable) else ())
    return [
        Reading(each.stamp, each.stamp_index, each.restarted, *((each.fault, None) if each.fault else next(results)))
        for each in windows
    ]


def _findings_and_roughness(model: Model, windows: Array, rotation: Array | None) -> list[tuple[Finding, float]]:
    windows = windows if rotation is None else windows @ rotation
    findings = _findings(model, windows)
    # A refused window gets a second look without its jolt, if it has one. It must then pass on what is left.
    refused = [row for row, finding in enumerate(findings) if isinstance(finding, Misfit)]
    calmed = {row: calm for row in refused if (calm := without_jolt(windows[row])) is not None}
    if calmed:
        for row, second in zip(calmed, _findings(model, np.array(list(calmed.values()))), strict=True):
            if isinstance(second, Observation):
                findings[row] = second
    return list(zip(findings, roughness(windows, model.rate).tolist(), strict=True))


def _findings(model: Model, windows: Array) -> list[Finding]:
    gate, gravities = model.limits.gate, mean_acceleration(windows)
    motions = motion_states(windows, model.stillness).tolist()
    findings: list[Finding] = [
        Misfit(fault) if fault else _MOTIONS[motion]
        for fault, motion in zip(gate.wrong_gravity(gravities), motions, strict=True)
    ]
    if moving := [row for row, finding in enumerate(findings) if finding is Motion.MOVING]:
        features = describe(windows[moving], model.blocks)
        observations = model.observe(features, gravities[moving])
        refusals = gate.unfamiliar(features[CORE], [seen.distance for seen in observations])
        for row, refusal, seen in zip(moving, refusals, observations, strict=True):
            findings[row] = Misfit(refusal, seen.departures) if refusal else seen
    return findings
