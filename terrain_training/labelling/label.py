"""The work of `terrain label`: reads the recordings, drafts their labels, and writes the page and the table."""

from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from terrain_classifier import Classifier, Estimate, InputError, Model

from ..classify import estimates_of
from ..messages import listed, say, say_all
from ..options import ReadOptions
from ..outputs import check_folder, check_own_page, is_edited, write_folder
from ..recordings import Recording
from ..recordings.collect import read_whole
from ..recordings.health import unit_warnings
from ..recordings.label_spans import without_doubtful_folders
from ..recordings.label_table import label_rows
from .draft import Draft, Given, as_table, draft, given_in, why_no_draft
from .page import render

PAGE_FILE, PAGE_TITLE = "index.html", "Terrain labels"


def label(
    data: Sequence[Path],
    folder: Path,
    options: ReadOptions,
    model: Model | None = None,
    mounting_rpy: Sequence[float] = (0, 0, 0),
    by_place: bool = False,
    force: bool = False,
) -> tuple[list[Draft], Path]:
    """Gives the drafts, and the table to which they were written."""

    def estimate(recording: Recording) -> list[Estimate]:
        return estimates_of(recording, Classifier(model, mounting_rpy=mounting_rpy)) if model else []

    check_own_page(folder / PAGE_FILE, PAGE_TITLE)
    check_folder(folder, [PAGE_FILE], [], force)
    surfaces, recordings = model.labels if model else (), read_whole(data, options)
    if options.label_folder is None:
        recordings = _without_day_folders(recordings, surfaces)
    given = given_in(label_rows(options.labels, recordings)) if options.labels else {}
    recordings = _usable(recordings)
    if by_place:
        _check_places(recordings, given)
    elif options.pose_topic:
        say_all(f"{each.name}: {each.why_not_placed}" for each in recordings if each.pose is None)
    drafts = draft(recordings, by_place, estimate, given)

    page, table = render(drafts, surfaces, options), _free_table(folder, options.labels)
    write_folder(folder, {PAGE_FILE: page.encode(), table.name: as_table(drafts).encode()})
    return drafts, table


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
        say(f"folders ({listed(folders)}) were not taken for surfaces: if they are, give --label-folder outer or inner")
    return kept


def _check_places(recordings: Sequence[Recording], given: Mapping[Recording, Given]) -> None:
    labelled = [each for each in recordings if any(span.label for span in given.get(each, Given(each.spans)).own)]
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
