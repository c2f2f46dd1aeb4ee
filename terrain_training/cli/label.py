"""`terrain label`: reads the recordings, drafts their labels, and writes the page and the table."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from terrain_classifier import Classifier, Estimate, InputError, Model

from ..classify import estimates_of
from ..labelling.draft import (
    Draft,
    Given,
    Stretch,
    as_table,
    draft,
    given_in,
    priorities,
    seconds_in_doubt,
    why_no_draft,
)
from ..labelling.page import render
from ..labelling.places import lasting_frame
from ..labelling.segmentation import NoGroup
from ..messages import listed, printable, say, say_all
from ..options import ReadOptions, chosen
from ..outputs import check_folder, check_own_page, is_edited, write_folder
from ..recordings import Recording
from ..recordings.collect import read_whole
from ..recordings.health import unit_warnings
from ..recordings.label_spans import without_doubtful_folders
from ..recordings.label_table import label_rows

PAGE, TITLE = "index.html", "Terrain labels"


def run(arguments: Namespace) -> None:
    def estimate(recording: Recording) -> list[Estimate]:
        return estimates_of(recording, Classifier(model, mounting_rpy=arguments.mounting_rpy)) if model else []

    folder = arguments.output
    options, model = chosen(vars(arguments), ReadOptions), Model.load(arguments.model) if arguments.model else None
    check_own_page(folder / PAGE, TITLE)
    check_folder(folder, [PAGE], [], arguments.force)

    surfaces, recordings = model.labels if model else (), read_whole(arguments.data, options)
    if options.label_folder is None:
        recordings = _without_day_folders(recordings, surfaces)
    given = given_in(label_rows(options.labels, recordings)) if options.labels else {}
    recordings = _usable(recordings)
    if arguments.by_place:
        _check_places(recordings, given)
    elif options.pose_topic:
        say_all(f"{each.name}: {each.why_not_placed}" for each in recordings if each.pose is None)
    drafts = draft(recordings, arguments.by_place, estimate, given)

    page, table = render(drafts, surfaces, options), _free_table(folder, options.labels)
    write_folder(folder, {PAGE: page.encode(), table.name: as_table(drafts).encode()})
    print(printable(f"{_summary(drafts)}\nOpen {folder / PAGE} in a browser to name them, or fill in {table}."))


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
    frames = set(map(lasting_frame, labelled)) - {None}
    if not frames:
        raise InputError(f"--by-place cannot use {labelled[0].name}: {labelled[0].why_not_placed}")
    left_out = {
        each: each.why_not_placed or f"no labelled drive has its pose in {lasting_frame(each)!r}"
        for each in recordings
        if lasting_frame(each) not in frames
    }
    say_all(f"{recording.name}: left out of --by-place, since {why}" for recording, why in left_out.items())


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


def _summary(drafts: Sequence[Draft]) -> str:
    rows = [row for each in drafts for row in each.rows]
    minutes = dict.fromkeys(("to name", "labelled", "in stops"), 0.0)
    for row in rows:
        state, rate = _state(row.stretch), drafts[row.recording].drive.recording.rate
        minutes[state] = minutes.get(state, 0) + (row.stretch.stop - row.stretch.start) / rate / 60
    stretches = [row.stretch for row in rows if row.stretch.group not in (NoGroup.STOP, NoGroup.BORDER)]
    groups = {stretch.group for stretch in stretches} - {NoGroup.TAKEN_OUT}
    lines = [f"recordings: {len(drafts)}, stretches: {len(stretches)}, groups: {len(groups)}"]
    lines.append("minutes: " + ", ".join(f"{total:.1f} {state}" for state, total in minutes.items()))
    if first := priorities(drafts):
        settled, total = sum(seconds_in_doubt(*group) for group in first), seconds_in_doubt(*rows)
        lines.append(f"groups to look at first: {len(first)}, with {settled:.0f} of the {total:.0f} s in doubt")
    return "\n".join(lines)


def _state(stretch: Stretch) -> str:
    if stretch.group is NoGroup.STOP:
        return "in stops"
    if stretch.label:
        return "labelled by place" if stretch.source else "labelled"
    return "left empty at borders" if stretch.group is NoGroup.BORDER else "to name"
