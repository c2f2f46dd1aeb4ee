"""Walks the user's folders and turns what is there into labelled recordings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.labels import NO_DATA, UNKNOWN, normalise

from . import NotImu, ReadOptions, Recording, is_bag, read_recording
from .tampere import is_tampere, read_tampere

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_TOTAL_SAMPLES = 40_000_000
MAX_FILES = 20_000


@dataclass
class Collection:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """One line for each file or stretch that was left out, with the reason."""
    labelled_inside: bool = False


def collect(roots: Sequence[Path], options: ReadOptions) -> Collection:
    """Labels inside a file win over the name of the folder that it is in."""
    found, total = Collection(), 0
    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
        # Given one of several folders of recordings, as in `terrain train ice/ snow/`, its name is the surface.
        prefix = Path(root.resolve().name) if len(roots) > 1 and root.is_dir() and not is_bag(root) else Path()
        paths = list(_candidates(root, set()))
        if len(paths) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files, the limit: name the folder of recordings")
        insides = [path.relative_to(root) if path != root else Path(path.name) for path in paths]
        if options.label_folder is None:
            _refuse_two_readings(root, insides)
        for path, inside in zip(paths, insides, strict=True):
            folders = inside.parts[:-1] or (prefix.name,)
            folder = folders[-1] if options.label_folder == "inner" else folders[0]
            recordings = _read(path, (prefix / inside).as_posix(), folder, options, found)
            found.recordings += [_with_checked_label(recording) for recording in recordings]
            total += sum(len(recording.stamps) for recording in recordings)
            if total > MAX_TOTAL_SAMPLES:
                raise InputError(f"{root}: over {MAX_TOTAL_SAMPLES:,} samples, the limit for one run: use fewer")
    if (named := options.label_column or options.label_topic) and not found.labelled_inside:
        raise InputError(f"no recording has labels in {named!r}: check --label-column or --label-topic")
    if not found.recordings:
        reasons = "".join(f". Skipped {line}" for line in found.skipped[:3])
        raise InputError(
            f"no labelled recordings in {', '.join(map(str, roots))}: put them in one subfolder per surface, "
            f"as in grass/run1, or add a label column or topic{reasons}"
        )
    return found


def _refuse_two_readings(root: Path, insides: list[Path]) -> None:
    """monday/grass and grass/slow have the same shape. Numbered folders, such as day1, are never surfaces."""
    pairs = {(inside.parts[0], normalise(inside.parts[-2])) for inside in insides if len(inside.parts) > 2}
    counts = Counter(inner for _, inner in pairs if not re.search(r"\d", inner))
    if len(recurring := sorted(name for name, count in counts.items() if count > 1)) > 1:
        outer = ", ".join(sorted({outer for outer, _ in pairs})[:3])
        raise InputError(
            f"{root}: are the surfaces the outer folders ({outer}) or the inner ones ({', '.join(recurring[:3])})? "
            "Say with --label-folder outer or inner"
        )


def _candidates(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not path.is_dir() or is_bag(path) or is_tampere(path):
        yield path
    elif path.resolve() not in seen:
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "__MACOSX", "~$")):
                yield from _candidates(child, seen | {path.resolve()})


def _read(path: Path, name: str, folder: str, options: ReadOptions, found: Collection) -> list[Recording]:
    if is_tampere(path):
        return read_tampere(path, options.input_rate)
    if not is_bag(path) and path.suffix.lower() not in TABLE_SUFFIXES:
        found.skipped.append(f"{path}: neither a bag nor a table")
        return []
    try:
        recording = read_recording(path, options)
    except NotImu as reason:
        found.skipped.append(str(reason))
        return []
    labelled = [span for span in recording.spans if normalise(span.label)]
    if not labelled:
        # A label column that is empty throughout says "unlabelled", whatever the folder is called.
        if folder and not recording.spans:
            return [replace(recording, name=name, label=folder)]
        found.skipped.append(f"{path}: no label; put it in a surface's folder, or give it a label column or topic")
        return []

    found.labelled_inside = True
    margin, length = round(options.label_margin * recording.rate), len(recording.stamps)
    parts = []
    for number, (label, start, stop) in enumerate(labelled, 1):
        start, stop = start + margin * (start > 0), stop - margin * (stop < length)
        parts.append(recording.part(start, max(start, stop), f"{name}#{number}" if len(labelled) > 1 else name, label))
    return parts


def _with_checked_label(recording: Recording) -> Recording:
    label = normalise(recording.label)
    if label in ("", UNKNOWN, NO_DATA):
        raise InputError(f"{recording.path}: {recording.label!r} is reserved or empty and cannot be a label: rename it")
    return replace(recording, label=label)
