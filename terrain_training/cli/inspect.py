"""`terrain inspect`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from terrain_classifier.errors import InputError
from terrain_classifier.labels import STATIONARY
from terrain_classifier.model import Model

from ..dataset.rate import model_rate
from ..options import LEAST_WINDOWS, TrainOptions
from ..recordings import ReadOptions, is_bag, read_recording
from ..recordings.collect import collect
from ..recordings.consistency import screened
from ..recordings.health import health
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
    path, reading = arguments.path, chosen(arguments, ReadOptions)
    if path.suffix.lower() == ".npz":
        facts, words = Model.load(path).header, _model_text
    elif path.is_dir() and not is_bag(path):
        facts, words = _folder(path, reading), _folder_text
    else:
        facts, words = health(read_recording(path, reading)), _recording_text
    print(json.dumps(facts, indent=2) if arguments.json else words(facts))


def _folder(path: Path, reading: ReadOptions) -> dict[str, Any]:
    found, rate, problem = collect([path], reading), None, ""
    try:
        found = screened(found)
        rate = model_rate(found.recordings, None)
    except InputError as error:
        problem = str(error)
    recordings, surfaces = [health(recording) for recording in found.recordings], {}
    for label in sorted({entry["label"] for entry in recordings}):
        own = [entry for entry in recordings if entry["label"] == label]
        totals = {key: sum(entry[key] for entry in own) for key in ("minutes", "stationary_seconds")}
        surfaces[label] = {"recordings": len(own), **totals}
    if rate and not found.recordings[0].ready_cut:
        problem = _too_little(surfaces, LEAST_WINDOWS * TrainOptions.window / rate)
    lists = {"surfaces": surfaces, "recordings": recordings, "skipped": found.skipped}
    return lists | {"model_rate": rate, "problem": problem}


def _too_little(totals: dict[str, Any], least: float) -> str:
    moving = {label: 60 * each["minutes"] - each["stationary_seconds"] for label, each in totals.items()}
    moving.pop(STATIONARY, None)
    if len(moving) < 2:
        return "it needs two surfaces or more"
    short = [label for label, seconds in moving.items() if seconds < least]
    return f"it needs over {least:.0f} s of motion on {', '.join(short)}" if short else ""


def _health_table(entries: list[dict[str, Any]]) -> list[str]:
    rows = [[entry["name"], *(cell.format(**entry) for cell in _COLUMNS.values())] for entry in entries]
    warnings = [f"{entry['name']}: {warning}" for entry in entries for warning in entry["warnings"]]
    return [table(["recording", *_COLUMNS], rows), *warnings]


def _recording_text(facts: dict[str, Any]) -> str:
    labels = [f"labelled {label} for {seconds:.0f} s" for label, seconds in facts["labels"].items()]
    return "\n".join([*_health_table([facts]), *labels])


def _folder_text(facts: dict[str, Any]) -> str:
    rows = [
        [label, entry["recordings"], f"{entry['minutes']:.1f}", f"{entry['stationary_seconds']:.0f}"]
        for label, entry in facts["surfaces"].items()
    ]
    verdict = f"Training would stop: {facts['problem']}" if facts["problem"] else None
    return "\n".join(
        [
            *_health_table(facts["recordings"]),
            *(f"skipped {line}" for line in facts["skipped"]),
            "",
            table(["surface", "recordings", "minutes", "still s"], rows),
            verdict or f"These recordings agree, for a model at {facts['model_rate']:g} Hz.",
        ]
    )


def _model_text(facts: dict[str, Any]) -> str:
    lines = [
        f"surfaces: {', '.join(facts['labels'])}{' (and idling in place)' if facts['idling'] else ''}",
        f"windows: {facts['window']} samples at {facts['rate']:g} Hz, {facts['features']} features",
        f"weights: {', '.join(f'{name} {weight:.2f}' for name, weight in facts['weights'].items())}",
    ]
    try:
        scores = facts["scores"]
        flag = " (optimistic)" if scores["optimistic"] else ""
        lines.append(f"held out: accuracy {scores['accuracy']:.3f}, macro-F1 {scores['macro_f1']:.3f}{flag}")
        lines.append(f"trained on {len(facts['recordings'])} recordings")
    except (KeyError, TypeError, ValueError):
        lines.append("no held-out scores are recorded")
    return "\n".join(lines)
