"""From recordings, the labels that they have so far and perhaps a model's opinion, to a draft of labels.csv."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from terrain_classifier import Estimate
from terrain_classifier.labels import NO_DATA, STATIONARY, UNKNOWN
from terrain_classifier.numerics import SURE
from terrain_classifier.reasons import Reason

from ..dataset.cutter import why_too_slow
from ..outputs import as_csv, name_cell
from ..recordings import Recording, Span
from ..recordings.health import why_unusable
from ..recordings.label_spans import is_garbled
from ..recordings.label_table import BY_PLACE, SLACK, LabelRow
from .places import carried_by_place
from .segmentation import Group, NoGroup, find_stretches
from .windows import SHORTEST_STOP, WINDOW, Windowed

# Seconds after a change for which the estimates still speak of the ground before it.
SETTLING = 3.0
_AT_EVERY_START_AND_STOP = (Reason.FILLING, Reason.BARELY_MOVING, Reason.NOT_MOVING)


class Stretch(NamedTuple):
    start: int
    stop: int
    """Samples of the recording."""
    group: Group
    label: str
    source: str


class DoubtKind(Enum):
    CONTRADICTED = "contradicted"
    STRANGE = "strange"
    UNREADABLE = "unreadable"
    DOUBTFUL = "doubtful"


class Doubt(NamedTuple):
    """The time in one stretch that naming it, or correcting its label, would settle."""

    seconds: float
    kind: DoubtKind
    """The commonest."""
    detail: str
    """The surface that the model names, or its reason for naming none."""
    first: int
    """The sample at which it begins."""


def review(
    recording: Recording, stretches: Sequence[Stretch], estimates: Sequence[Estimate]
) -> Iterator[tuple[str, Doubt | None]]:
    """For each stretch, the suggested label and the doubt."""
    telling = [estimate for estimate in estimates if estimate.cause not in _AT_EVERY_START_AND_STOP]
    samples = np.array([estimate.stamp_index for estimate in telling])
    for stretch in stretches:
        settled = min(stretch.start + SETTLING * recording.rate, (stretch.start + stretch.stop) / 2)
        within = telling[slice(*samples.searchsorted([settled, stretch.stop]))]
        if not within or stretch.group in (NoGroup.STOP, NoGroup.BORDER):
            yield "", None
        else:
            yield _suggested(within), _doubt(within, stretch, recording.seconds / len(estimates))


def _suggested(estimates: Sequence[Estimate]) -> str:
    """What most of the estimates say, if that can be a label."""
    counts = Counter(estimate.label for estimate in estimates if estimate.label != NO_DATA)
    return next((label for label, count in counts.items() if 2 * count > counts.total() and label != UNKNOWN), "")


def _doubt(estimates: Sequence[Estimate], stretch: Stretch, seconds_each: float) -> Doubt | None:
    doubted = [(kind, estimate) for estimate in estimates if (kind := _kind(estimate, stretch))]
    # Any jolt brings doubt for as long as the estimates take to settle.
    if len(doubted) * seconds_each < SETTLING and 2 * len(doubted) < len(estimates):
        return None
    commonest = Counter(kind for kind, _ in doubted).most_common(1)[0][0]
    alike = [estimate for kind, estimate in doubted if kind is commonest]
    detail = Counter(estimate.reason or estimate.label for estimate in alike).most_common(1)[0][0]
    return Doubt(len(doubted) * seconds_each, commonest, detail, alike[0].stamp_index or 0)


def _kind(estimate: Estimate, stretch: Stretch) -> DoubtKind | None:
    if not estimate.reason and estimate.confidence >= SURE:
        return DoubtKind.CONTRADICTED if stretch.label not in ("", estimate.label) else None
    # The user has said what this ground is, so only training is left to do.
    if stretch.label and not stretch.source:
        return None
    return {UNKNOWN: DoubtKind.STRANGE, NO_DATA: DoubtKind.UNREADABLE, STATIONARY: None}.get(
        estimate.label, DoubtKind.DOUBTFUL
    )


COLUMNS = ("recording", "start", "end", "label", "suggested", "group", "source")
# Seconds. A slow robot takes up to this long over what is left empty around a border.
LONGEST_BORDER = 8.0
MOST_PRIORITIES = 10

_Period = TypeVar("_Period", Span, LabelRow)


class Given(NamedTuple):
    """What is known of a recording beforehand."""

    own: Sequence[Span]
    """The user's labels. One that is empty was left so on purpose."""
    carried: Sequence[Span] = ()
    ungrouped: Sequence[Span] = ()


class Row(NamedTuple):
    recording: int
    """Its place among the drafts."""
    start: float
    end: float
    """Seconds from the start of the recording, as they are written."""
    stretch: Stretch
    suggested: str
    doubt: Doubt | None


class Draft(NamedTuple):
    """Of one recording. Its rows cover it from end to end."""

    drive: Windowed
    rows: list[Row]
    estimates: Sequence[Estimate]
    is_in_table: bool

    @property
    def must_start_at_zero(self) -> bool:
        """Whether times that do not could be mistaken for its stamps."""
        return SLACK < abs(float(self.drive.recording.stamps[0])) <= self.rows[-1].end + SLACK


def why_no_draft(recording: Recording) -> str | None:
    if problem := why_unusable(recording) or recording.why_untimed or why_too_slow(recording.rate):
        return problem
    if is_garbled(recording.name):
        return "its name is not UTF-8 text, so no table can hold it: rename it"
    # In less, a stop cannot be told from driving.
    if recording.seconds < SHORTEST_STOP or len(recording.stamps) < WINDOW:
        return f"{recording.seconds:.1f} s are too short to label"
    return None


def given_in(table: Mapping[Recording, Sequence[LabelRow]]) -> dict[Recording, Given]:
    """For the recordings that the table lists. If it has groups, a row without one was taken out of its group."""
    has_groups = any(row.group for rows in table.values() for row in rows)
    return {recording: _given(recording, rows, has_groups) for recording, rows in table.items() if rows}


def _given(recording: Recording, rows: Sequence[LabelRow], has_groups: bool) -> Given:
    """Its spans already hold the table's labels, laid over those of its file."""
    edges = sorted({edge for parts in (rows, recording.spans) for part in parts for edge in (part.start, part.stop)})
    # Borders are found afresh, since they move with the labels.
    borders, own, carried, ungrouped = _borders(recording.spans, recording), [], [], []
    for start, stop in pairwise(edges):
        row, labelled = _at(rows, start), _at(recording.spans, start)
        span = Span(labelled.label if labelled else "", start, stop)
        if is_out := has_groups and row and not row.group and span not in borders:
            ungrouped.append(span)
        if labelled and row and row.source == BY_PLACE:
            carried.append(span)
        elif labelled or is_out:
            own.append(span)
    return Given(own, carried, ungrouped)


def draft(
    recordings: Sequence[Recording],
    by_place: bool = False,
    estimate: Callable[[Recording], Sequence[Estimate]] | None = None,
    given: Mapping[Recording, Given] | None = None,
) -> list[Draft]:
    """`estimate` runs a model. `given` takes the place of a recording's spans."""
    given = given or {}
    known = {Windowed(each): given.get(each, Given(each.spans)) for each in recordings}
    carried = carried_by_place({drive: labels.own for drive, labels in known.items()}) if by_place else {}
    drafts: list[Draft] = []
    for (drive, labels), found in zip(known.items(), find_stretches(list(known)), strict=True):
        labels = labels._replace(carried=carried.get(drive, labels.carried))
        stretches = list(_with_labels(found, labels, drive.recording))
        estimates = estimate(drive.recording) if estimate else []
        times = drive.time_of([0, *(stretch.stop for stretch in stretches)]).round(3).tolist()
        parts = zip(pairwise(times), stretches, review(drive.recording, stretches, estimates), strict=True)
        rows = [Row(len(drafts), *period, stretch, *opinion) for period, stretch, opinion in parts]
        drafts.append(Draft(drive, [row for row in rows if row.end > row.start], estimates, drive.recording in given))
    return drafts


def _with_labels(found: Mapping[int, Group], given: Given, recording: Recording) -> Iterator[Stretch]:
    """Cut again where labels start and end. Those cuts are the user's, and win over ours nearby."""
    labelled = sorted((span for span in (*given.own, *given.carried) if span.label), key=lambda span: span.start)
    borders, near = _borders(labelled, recording), SLACK * recording.rate
    theirs = sorted({edge for span in (*labelled, *given.ungrouped) for edge in (span.start, span.stop)})
    ours = list(found)
    apart = (cut for cut in ours if bisect_left(theirs, cut - near) == bisect_right(theirs, cut + near))
    kept = (cut for cut in apart if not _at(borders, cut) and not _at(given.ungrouped, cut))
    for start, stop in pairwise(sorted({0, *kept, *theirs, len(recording.stamps)})):
        span, group = _at(labelled, start), found[ours[bisect_right(ours, (start + stop) // 2) - 1]]
        # A stop's row has no group either, where it has a row: if it is labelled or comes first.
        if _at(given.ungrouped, start) and not (group is NoGroup.STOP and (span or not start)):
            group = NoGroup.TAKEN_OUT
        elif _at(borders, start) and group is not NoGroup.STOP:
            group = NoGroup.BORDER
        yield Stretch(start, stop, group, span.label if span else "", BY_PLACE if span in given.carried else "")


def _at(spans: Sequence[_Period], sample: int) -> _Period | None:
    """Of spans in order of time."""
    later = bisect_right(spans, sample, key=lambda span: span.start)
    return spans[later - 1] if later and sample < spans[later - 1].stop else None


def _borders(labelled: Sequence[Span], recording: Recording) -> list[Span]:
    """The gaps beside labels that nobody means to name: short ones between two surfaces, and slivers."""
    length, borders = len(recording.stamps), []
    for before, after in pairwise([Span("", 0, 0), *labelled, Span("", length, length)]):
        longest = LONGEST_BORDER if "" != before.label != after.label != "" else SLACK
        if labelled and 0 < after.start - before.stop <= longest * recording.rate:
            borders.append(Span("", before.stop, after.start))
    return borders


def priorities(drafts: Sequence[Draft]) -> list[list[Row]]:
    """The rows in doubt, group by group, for the groups that hold the most of it. A stretch in no group is its own."""
    groups: dict[int | Row, list[Row]] = defaultdict(list)
    for row in sorted((row for each in drafts for row in each.rows if row.doubt), key=seconds_in_doubt, reverse=True):
        groups[row.stretch.group if isinstance(row.stretch.group, int) else row].append(row)
    return sorted(groups.values(), key=lambda rows: seconds_in_doubt(*rows), reverse=True)[:MOST_PRIORITIES]


def seconds_in_doubt(*rows: Row) -> float:
    return sum(row.doubt.seconds for row in rows if row.doubt)


def as_table(drafts: Sequence[Draft]) -> str:
    """labels.csv: first the priorities, then the rest in order. Stops are left out, unless they have a label."""
    first, lines = [row for rows in priorities(drafts) for row in rows], []
    for row in dict.fromkeys([*first, *(row for each in drafts for row in each.rows)]):
        stretch, its = row.stretch, drafts[row.recording]
        if stretch.label or stretch.group is not NoGroup.STOP or (its.must_start_at_zero and not row.start):
            group = str(stretch.group) if isinstance(stretch.group, int) else ""
            place = name_cell(its.drive.recording.name), f"{row.start:.3f}", f"{row.end:.3f}"
            lines.append((*place, stretch.label, row.suggested, group, stretch.source))
    return as_csv([COLUMNS, *lines])
