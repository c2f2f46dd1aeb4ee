"""`terrain inspect`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from terrain_classifier.errors import InputError
from terrain_classifier.model import Model

from ..dataset.cutter import model_rate
from ..keywords import chosen
from ..messages import condensed, overheard, printable, progress
from ..options import TrainOptions
from ..recordings import ReadOptions, Recording
from ..recordings.collect import NO_LABEL, Survey, labelled_only, survey, unmatched_label_option
from ..recordings.health import health
from ..recordings.sources import holds_one_drive
from ..report.model import describe_model, model_facts
from ..report.table import stopwatch, table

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
    paths, reading = arguments.paths, chosen(vars(arguments), ReadOptions)
    if any(path.suffix.lower() == ".npz" for path in paths):
        if len(paths) > 1:
            raise InputError("inspect takes one model, or any number of recordings: name the model alone")
        model = Model.load(paths[0])
        print(json.dumps(model_facts(model), indent=2) if arguments.json else printable(describe_model(model)))
        return
    if len(paths) == 1 and holds_one_drive(paths[0]):
        facts, words = _recording(paths[0], reading), _recording_text
    else:
        facts, words = _several(paths, reading), _several_text
    print(json.dumps(facts, indent=2) if arguments.json else printable(words(facts)))


def _recording(path: Path, reading: ReadOptions) -> dict[str, Any]:
    found = survey([path], reading)
    if not found.whole:
        raise InputError([*(each.line for each in found.unreadable), *found.skipped][0])
    (recording,) = found.whole
    facts = _health(recording, reading)
    facts["warnings"] += found.label_notes
    facts["warnings"] += filter(None, [found.misnamed, unmatched_label_option(found, reading)])
    if recording.rate:
        try:
            model_rate([recording], None)
        except InputError as error:
            facts["warnings"].append(str(error).removeprefix(f"{recording.path}: "))
    # With one surface, or none, it is no more than a part of what will be trained on.
    if len({part.label for part in found.recordings}) > 1:
        dry_run = _dry_run(found, [path], reading)
        facts["warnings"] += [f"training would leave out {line}" for line in dry_run.skipped] + dry_run.notes
        facts["warnings"] += [f"training would stop: {dry_run.problem}"] if dry_run.problem else []
    return facts


def _several(paths: Sequence[Path], reading: ReadOptions) -> dict[str, Any]:
    found = survey(paths, reading)
    if not found.whole:
        labelled_only(found, paths, reading)
    dry_run = _dry_run(found, paths, reading)
    entries = _health_of_each([*dry_run.recordings, *found.unlabelled], reading)
    surfaces = {}
    for label in sorted({recording.label for recording in dry_run.recordings}):
        own = [entry for entry in entries if entry["label"] == label]
        totals = {key: sum(entry[key] for entry in own) for key in ("minutes", "stationary_seconds")}
        surfaces[label] = {"recordings": len(own), **totals}
    return {
        "surfaces": surfaces,
        "recordings": entries,
        "skipped": dry_run.skipped,
        "unreadable": [each.line for each in found.unreadable],
        "notes": found.label_notes + dry_run.notes,
        "model_rate": dry_run.rate,
        "problem": dry_run.problem,
    }


@dataclass
class _DryRun:
    recordings: list[Recording]
    skipped: list[str]
    notes: list[str] = field(default_factory=list)
    rate: float | None = None
    problem: str = ""


def _dry_run(found: Survey, paths: Sequence[Path], reading: ReadOptions) -> _DryRun:
    """Takes training's own steps, up to the fitting."""
    dry_run = _DryRun(found.recordings, found.skipped)
    if not (found.recordings or found.unreadable or found.misnamed):
        return replace(dry_run, problem=f"each recording has {NO_LABEL}")
    # SciPy and joblib are slow to load, and one recording needs neither.
    from ..dataset.examples import training_examples
    from ..recordings.consistency import screened

    with overheard() as remarks:
        try:
            kept = screened(labelled_only(found, paths, reading))
            dry_run.recordings, dry_run.skipped = kept.recordings, kept.skipped
            examples = training_examples(kept.recordings, TrainOptions(), with_features=False)
            dry_run.recordings, dry_run.rate = examples.recordings, examples.cutter.rate
        except InputError as error:
            dry_run.problem = str(error)
    # The others tell of training's progress.
    remarks = [line for line in remarks if any(each.name in line for each in found.recordings)]
    skipped = [line.removeprefix("skipped ") for line in remarks if line.startswith("skipped ")]
    notes = [line for line in remarks if not line.startswith("skipped ")]
    return replace(dry_run, skipped=dry_run.skipped + skipped, notes=notes)


def _health(recording: Recording, reading: ReadOptions) -> dict[str, Any]:
    """Training needs no pose, so its lack is a warning only for one who asks about it."""
    facts = health(recording)
    if facts["not_placed"] and (reading.pose_topic or reading.map_frame):
        facts["warnings"].append(facts["not_placed"])
    return facts


def _health_of_each(recordings: Sequence[Recording], reading: ReadOptions) -> list[dict[str, Any]]:
    entries = []
    with progress("checking", sum(len(recording.stamps) for recording in recordings)) as advance:
        for recording in recordings:
            entries.append(_health(recording, reading))
            advance(len(recording.stamps))
    return entries


def _health_table(entries: list[dict[str, Any]]) -> list[str]:
    header = ["recording", *_COLUMNS]
    rows = [[entry["name"], *(cell.format(**entry) for cell in _COLUMNS.values())] for entry in entries]
    if any(entry["speed_range"] for entry in entries):
        header.append("m/s")
        for row, entry in zip(rows, entries, strict=True):
            row.append("{:.2f} to {:.2f}".format(*entry["speed_range"]) if entry["speed_range"] else "")
    if any(entry["pose"] for entry in entries):
        header.append("pose in")
        for row, entry in zip(rows, entries, strict=True):
            row.append(entry["pose"]["frame"] if entry["pose"] else "")
    if any(entry["label"] for entry in entries):
        header[1:1] = ["label", "from", "to"]
        for row, entry in zip(rows, entries, strict=True):
            row[1:1] = [entry["label"], stopwatch(entry["start"]), stopwatch(entry["end"])]
    warnings = [f"{entry['name']}: {warning}" for entry in entries for warning in entry["warnings"]]
    return [table(header, rows), *condensed(warnings)]


def _recording_text(facts: dict[str, Any]) -> str:
    lines = _health_table([facts])
    if rows := [[each["label"], stopwatch(each["start"]), stopwatch(each["end"])] for each in facts["stretches"]]:
        lines += ["", table(["label", "from", "to"], rows), ""]
    return "\n".join([*lines, *(f"labelled {label} for {seconds:.0f} s" for label, seconds in facts["labels"].items())])


def _several_text(facts: dict[str, Any]) -> str:
    skipped = dict.fromkeys([*facts["skipped"], *facts["unreadable"]])
    lines = [*_health_table(facts["recordings"]), *condensed(facts["notes"])]
    lines += [*(f"skipped {line}" for line in condensed(skipped)), ""]
    rows = [
        [label, entry["recordings"], f"{entry['minutes']:.1f}", f"{entry['stationary_seconds']:.0f}"]
        for label, entry in facts["surfaces"].items()
    ]
    if rows:
        lines.append(table(["surface", "recordings", "minutes", "still s"], rows))
    if facts["problem"]:
        return "\n".join([*lines, f"Training would stop: {facts['problem']}"])
    return "\n".join([*lines, f"These recordings agree, for a model at {facts['model_rate']:g} Hz."])
