"""`terrain inspect`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict

from terrain_classifier import InputError, Model

from ..dataset.inspection import Health, Inspection, inspect_recording, inspect_recordings
from ..messages import condensed, printable
from ..options import ReadOptions, chosen
from ..recordings.sources import holds_one_drive
from ..report.markup import stopwatch, text_table
from ..report.model import describe_model, model_facts


def run(arguments: Namespace) -> None:
    paths, reading = arguments.paths, chosen(vars(arguments), ReadOptions)
    if any(path.suffix.lower() == ".npz" for path in paths):
        if len(paths) > 1:
            raise InputError("inspect takes one model, or any number of recordings: name the model alone")
        model = Model.load(paths[0])
        print(json.dumps(model_facts(model), indent=2) if arguments.json else printable(describe_model(model)))
    elif len(paths) == 1 and holds_one_drive(paths[0]):
        health = inspect_recording(paths[0], reading)
        print(json.dumps(asdict(health), indent=2) if arguments.json else printable(_recording_text(health)))
    else:
        found = inspect_recordings(paths, reading)
        print(json.dumps(asdict(found), indent=2) if arguments.json else printable(_several_text(found)))


def _health_table(healths: Sequence[Health]) -> list[str]:
    columns = {"recording": [each.name for each in healths]}
    if any(each.label for each in healths):
        columns["label"] = [each.label for each in healths]
        columns["from"] = [stopwatch(each.start) for each in healths]
        columns["to"] = [stopwatch(each.end) for each in healths]
    columns |= {
        "minutes": [f"{each.minutes:.1f}" for each in healths],
        "Hz": [f"{each.rate:.1f}" for each in healths],
        "gaps": [f"{each.gaps}" for each in healths],
        "lost": [f"{each.lost_samples}" for each in healths],
        "still s": [f"{each.stationary_seconds:.0f}" for each in healths],
        "clipped": [f"{each.clipped_samples}" for each in healths],
        "gravity": [f"{each.gravity_axis} {each.gravity:.2f}" for each in healths],
    }
    if any(each.speed_range for each in healths):
        columns["m/s"] = [" to ".join(f"{speed:.2f}" for speed in each.speed_range or []) for each in healths]
    if any(each.pose for each in healths):
        columns["pose in"] = [each.pose.frame if each.pose else "" for each in healths]
    warnings = [f"{each.name}: {warning}" for each in healths for warning in each.warnings]
    return [text_table(list(columns), list(zip(*columns.values(), strict=True))), *condensed(warnings)]


def _recording_text(health: Health) -> str:
    lines = _health_table([health])
    if rows := [[each.label, stopwatch(each.start), stopwatch(each.end)] for each in health.stretches]:
        lines += ["", text_table(["label", "from", "to"], rows), ""]
    return "\n".join([*lines, *(f"labelled {label} for {seconds:.0f} s" for label, seconds in health.labels.items())])


def _several_text(found: Inspection) -> str:
    lines = [*_health_table(found.recordings), *condensed(found.notes)]
    lines += [*(f"skipped {line}" for line in condensed(found.skipped + found.unreadable)), ""]
    rows = [
        [label, totals.recordings, f"{totals.minutes:.1f}", f"{totals.stationary_seconds:.0f}"]
        for label, totals in found.surfaces.items()
    ]
    if rows:
        lines.append(text_table(["surface", "recordings", "minutes", "still s"], rows))
    if found.problem:
        return "\n".join([*lines, f"Training would stop: {found.problem}"])
    return "\n".join([*lines, f"These recordings agree, for a model at {found.model_rate:g} Hz."])
