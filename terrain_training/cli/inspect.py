"""`terrain inspect`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from terrain_classifier.errors import InputError
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset.rate import LEAST_RATE, model_rate
from ..messages import condensed, progress
from ..options import LEAST_WINDOWS, TrainOptions
from ..recordings import ReadOptions, Recording, read_recording
from ..recordings.collect import NO_LABEL, label_table, labelled_only, survey
from ..recordings.formats import holds_one_drive
from ..recordings.health import health
from ..recordings.sources import find_sources
from ..report.model import describe_model
from ..report.table import table
from .arguments import chosen

_COLUMNS = {
    "minutes": "{minutes:.1f}",
    "Hz": "{rate:.1f}",
    "gaps": "{gaps}",
    "lost": "{lost_samples}",
    "still s": "{stationary_seconds:.0f}",
    "clipped": "{clipped_samples}",
    "gravity": "{gravity_axis} {gravity:.2f}",
}


def run(arguments: Namespace) -> None:
    paths, reading = arguments.paths, chosen(arguments, ReadOptions)
    if any(path.suffix.lower() == ".npz" for path in paths):
        if len(paths) > 1:
            raise InputError("inspect takes one model, or any number of recordings: name the model alone")
        model = Model.load(paths[0])
        print(json.dumps(model.header, indent=2) if arguments.json else describe_model(model))
        return
    if len(paths) == 1 and holds_one_drive(paths[0]):
        facts, words = _recording(paths[0], reading), _recording_text
    else:
        facts, words = _several(paths, reading), _several_text
    print(json.dumps(facts, indent=2) if arguments.json else words(facts))


def _recording(path: Path, reading: ReadOptions) -> dict[str, Any]:
    labels = label_table(find_sources([path]), reading)
    recording = read_recording(path, reading)
    facts = health(labels.applied(recording) if labels else recording)
    if 0 < recording.rate < LEAST_RATE:
        facts["warnings"].append(f"under {LEAST_RATE:g} Hz is too slow to train on: record at 100 Hz or more")
    return facts


def _several(paths: Sequence[Path], reading: ReadOptions) -> dict[str, Any]:
    """Takes training's own steps, as far as they go without cutting windows."""
    from ..recordings.consistency import screened  # SciPy is slow to load, and one recording needs none of it.

    found, rate, problem = survey(paths, reading), None, ""
    if not (found.recordings or found.unlabelled):
        labelled_only(found, paths, reading)
    labelled, skipped = found.recordings, found.skipped
    try:
        kept = screened(labelled_only(found, paths, reading))
        labelled, skipped = kept.recordings, kept.skipped
        rate = model_rate(labelled, None)
    except InputError as error:
        problem = str(error) if found.recordings or found.unreadable else f"each recording has {NO_LABEL}"
    entries = _health_of_each([*labelled, *found.unlabelled])
    surfaces = {}
    for label in sorted({recording.label for recording in labelled}):
        own = [entry for entry in entries if entry["label"] == label]
        totals = {key: sum(entry[key] for entry in own) for key in ("minutes", "stationary_seconds")}
        surfaces[label] = {"recordings": len(own), **totals}
    if rate and not labelled[0].ready_cut:
        problem = _too_little(surfaces, LEAST_WINDOWS * TrainOptions.window / rate)
    lists = {"surfaces": surfaces, "recordings": entries, "skipped": skipped, "unreadable": found.unreadable}
    return lists | {"notes": found.label_notes, "model_rate": rate, "problem": problem}


def _health_of_each(recordings: Sequence[Recording]) -> list[dict[str, Any]]:
    entries = []
    with progress("checking", sum(len(recording.stamps) for recording in recordings)) as advance:
        for recording in recordings:
            entries.append(health(recording))
            advance(len(recording.stamps))
    return entries


def _too_little(totals: dict[str, Any], least: float) -> str:
    moving = {label: 60 * each["minutes"] - each["stationary_seconds"] for label, each in totals.items()}
    moving.pop(STATIONARY, None)
    if len(moving) < 2:
        return "it needs two surfaces or more"
    short = [label for label, seconds in moving.items() if seconds < least]
    return f"it needs over {least:.0f} s of motion on {', '.join(short)}" if short else ""


def _health_table(entries: list[dict[str, Any]]) -> list[str]:
    header = ["recording", *_COLUMNS]
    rows = [[entry["name"], *(cell.format(**entry) for cell in _COLUMNS.values())] for entry in entries]
    if any(entry["speed_range"] for entry in entries):
        header.append("m/s")
        for row, entry in zip(rows, entries, strict=True):
            row.append("{:.2f} to {:.2f}".format(*entry["speed_range"]) if entry["speed_range"] else "")
    warnings = [f"{entry['name']}: {warning}" for entry in entries for warning in entry["warnings"]]
    return [table(header, rows), *condensed(warnings)]


def _recording_text(facts: dict[str, Any]) -> str:
    labels = [f"labelled {label} for {seconds:.0f} s" for label, seconds in facts["labels"].items()]
    return "\n".join([*_health_table([facts]), *labels])


def _several_text(facts: dict[str, Any]) -> str:
    lines = [*_health_table(facts["recordings"]), *condensed(facts["notes"]), *condensed(facts["unreadable"])]
    lines += [*(f"skipped {line}" for line in condensed(facts["skipped"])), ""]
    rows = [
        [label, entry["recordings"], f"{entry['minutes']:.1f}", f"{entry['stationary_seconds']:.0f}"]
        for label, entry in facts["surfaces"].items()
    ]
    if rows:
        lines.append(table(["surface", "recordings", "minutes", "still s"], rows))
    if facts["problem"]:
        return "\n".join([*lines, f"Training would stop: {facts['problem']}"])
    return "\n".join([*lines, f"These recordings agree, for a model at {facts['model_rate']:g} Hz."])
