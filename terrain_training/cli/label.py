"""`terrain label`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from terrain_classifier.classifier import Classifier, Estimate
from terrain_classifier.errors import InputError
from terrain_classifier.model import Model

from ..classify import estimates_of
from ..keywords import chosen
from ..labelling import page
from ..labelling.draft import COLUMNS, Draft, by_urgency, draft, why_no_draft
from ..labelling.page.content import content
from ..messages import printable, say, say_all
from ..outputs import as_csv, check_folder, is_edited, name_cell, write_folder
from ..recordings import ReadOptions, Recording
from ..recordings.collect import read_whole
from ..recordings.health import unit_warnings
from ..recordings.label_spans import without_doubtful_folders

PAGE_FILE = "index.html"


def run(arguments: Namespace) -> None:
    options, folder = chosen(vars(arguments), ReadOptions), arguments.output
    check_folder(folder, [PAGE_FILE], [], arguments.force)
    model = Model.load(arguments.model) if arguments.model else None
    surfaces = model.labels if model else ()

    recordings = _usable(read_whole(arguments.data, options))
    if options.label_folder is None:
        recordings = _without_day_folders(recordings, surfaces)
    if arguments.by_place:
        _check_places(recordings)
    elif options.pose_topic:
        say_all(f"{each.name}: {each.why_not_placed}" for each in recordings if each.pose is None)
    estimate = partial(_estimates, model, arguments.mounting_rpy) if model else None
    drafts = draft(recordings, arguments.by_place, estimate)

    html = page.render(content(drafts, surfaces, options, name_cell))
    table = _free_table(folder, options.labels)
    write_folder(folder, {PAGE_FILE: html.encode(), table.name: as_csv([COLUMNS, *_rows(drafts)]).encode()})
    print(printable(f"{_summary(drafts)}\nOpen {folder / PAGE_FILE} in a browser to name them, or fill in {table}."))


def _usable(recordings: Sequence[Recording]) -> list[Recording]:
    problems = {recording: f"{recording.path}: {why}" for recording in recordings if (why := why_no_draft(recording))}
    if len(problems) == len(recordings):
        raise InputError(problems[recordings[0]])
    say_all(problems.values(), "skipped ")
    usable = [recording for recording in recordings if recording not in problems]
    say_all(f"{recording.name}: {warning}" for recording in usable for warning in unit_warnings(recording))
    return usable


def _without_day_folders(recordings: Sequence[Recording], surfaces: Sequence[str]) -> list[Recording]:
    kept = without_doubtful_folders(recordings, surfaces)
    if folders := sorted({recording.label for recording in kept if recording.label and not recording.spans}):
        names = ", ".join(folders[:3]) + (" and others" if len(folders) > 3 else "")
        say(f"folders ({names}) were not taken for surfaces: if they are, give --label-folder outer or inner")
    return kept


def _check_places(recordings: Sequence[Recording]) -> None:
    labelled = [recording for recording in recordings if recording.spans]
    if not labelled:
        raise InputError("--by-place needs a labelled drive among the recordings: name one, and give --labels")
    frames = {each.pose.frame for each in labelled if each.pose is not None and not each.why_not_placed}
    if not frames:
        raise InputError(f"--by-place cannot use {labelled[0].name}: {labelled[0].why_not_placed}")
    for_each = ((each, each.why_not_placed or _other_frame(each, frames)) for each in recordings)
    say_all(f"{recording.name}: left out of --by-place, since {problem}" for recording, problem in for_each if problem)


def _other_frame(recording: Recording, frames: set[str]) -> str | None:
    assert recording.pose is not None
    frame = recording.pose.frame
    return None if frame in frames else f"no labelled drive has its pose in {frame!r}"


def _estimates(model: Model, mounting: Sequence[float], recording: Recording) -> list[Estimate]:
    return estimates_of(recording, Classifier(model, mounting_rpy=mounting))


def _free_table(folder: Path, given: Path | None) -> Path:
    """labels.csv, unless that holds someone's work or is the input. Not even --force replaces those."""
    first = folder / "labels.csv"
    paths = (first.with_stem(f"labels-{number}") if number > 1 else first for number in count(1))
    unedited = (path for path in paths if not is_edited(path))
    free = next(path for path in unedited if not (given and path.exists() and path.samefile(given)))
    if free != first:
        hint = "" if given else f". To go on from it, add --labels {first}"
        say(f"{first} is kept as it is, and the new draft is {free.name}{hint}")
    return free


def _rows(drafts: Sequence[Draft]) -> Iterator[list[str]]:
    for each, row in by_urgency(drafts):
        name, group = name_cell(each.drive.recording.name), row.stretch.group or ""
        yield [name, f"{row.start:.3f}", f"{row.end:.3f}", row.stretch.label, row.suggested, str(group)]


def _summary(drafts: Sequence[Draft]) -> str:
    rows = [(row, each.drive.recording.rate) for each in drafts for row in each.rows]
    minutes = dict.fromkeys(("to name", "labelled", "in stops"), 0.0)
    for row, rate in rows:
        kind = "in stops" if row.stretch.is_stop else "labelled" if row.stretch.label else "to name"
        minutes[kind] += (row.stretch.stop - row.stretch.start) / rate / 60
    stretches = [row.stretch for row, _ in rows if not row.stretch.is_stop]
    groups = {stretch.group for stretch in stretches} - {None}
    lines = [f"recordings: {len(drafts)}, stretches: {len(stretches)}, groups: {len(groups)}"]
    lines.append("minutes: " + ", ".join(f"{total:.1f} {kind}" for kind, total in minutes.items()))
    if concerns := Counter(row.concern.oddity.value for row, _ in rows if row.concern):
        lines.append("to look at first: " + ", ".join(f"{number} {kind}" for kind, number in concerns.items()))
    return "\n".join(lines)
