"""From recordings to a draft of their labels."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from terrain_classifier.classifier import Estimate

from ..dataset.cutter import LEAST_RATE
from ..recordings import Recording
from ..recordings.health import why_unusable
from ..recordings.label_spans import is_garbled
from ..recordings.label_table import SLACK
from ..recordings.recording import Span
from .opinions import Concern, Opinion, opinions_on
from .places import labelled_by_place
from .stretches import Stretch, find_stretches
from .ticks import WINDOW, Ticks

COLUMNS = ("recording", "start", "end", "label", "suggested", "group")
# Seconds.
SHORTEST_RECORDING = 2.0
# Seconds. A change that was found this near to the end of a label is that same change.
SAME_CHANGE = 2.0
# Seconds. A slow robot takes up to this long over what is left empty around a border.
LONGEST_BORDER = 8.0


class Row(NamedTuple):
    start: float
    end: float
    """Seconds from the start of the recording, as they are written."""
    stretch: Stretch
    suggested: str
    concern: Concern | None


@dataclass(frozen=True)
class Draft:
    """Of one recording. Its rows cover it from end to end."""

    drive: Ticks
    rows: list[Row]
    estimates: Sequence[Estimate]

    @property
    def must_start_at_zero(self) -> bool:
        """Whether times that do not could be mistaken for its stamps."""
        return SLACK < abs(float(self.drive.recording.stamps[0])) <= self.rows[-1].end + SLACK

    def written(self) -> Iterator[Row]:
        """Stops are set aside, unless they have a label."""
        for row in self.rows:
            if row.stretch.label or not row.stretch.is_stop or (self.must_start_at_zero and not row.start):
                yield row


def by_urgency(drafts: Sequence[Draft]) -> list[tuple[Draft, Row]]:
    """The rows of labels.csv: first those that concern the model, then the rest in order."""
    rows = [(each, row) for each in drafts for row in each.written()]
    return sorted(rows, key=lambda pair: (0, *pair[1].concern.urgency) if pair[1].concern else (1,))


def why_no_draft(recording: Recording) -> str | None:
    if problem := why_unusable(recording) or recording.why_untimed:
        return problem
    if is_garbled(recording.name):
        return "its name is not UTF-8 text, so no table can hold it: rename it"
    if recording.rate < LEAST_RATE:
        return f"{recording.rate:.3g} Hz is too slow to sense terrain: record at 100 Hz or more"
    if recording.seconds < SHORTEST_RECORDING or len(recording.stamps) < WINDOW:
        return f"{recording.seconds:.1f} s are too short to label"
    return None


def draft(
    recordings: Sequence[Recording],
    by_place: bool = False,
    estimate: Callable[[Recording], Sequence[Estimate]] | None = None,
) -> list[Draft]:
    """`estimate` runs a model."""
    drives = [Ticks.of(recording) for recording in recordings]
    labels = labelled_by_place(drives) if by_place else [recording.spans for recording in recordings]
    drafts = []
    for drive, found, spans in zip(drives, find_stretches(drives), labels, strict=True):
        stretches = _with_labels(found, spans, drive.recording.rate)
        estimates = estimate(drive.recording) if estimate else []
        opinions = opinions_on(drive, stretches, estimates) if estimates else [Opinion()] * len(stretches)
        times = drive.time_of(np.array([0, *(stretch.stop for stretch in stretches)])).round(3).tolist()
        rows = map(Row, times, times[1:], stretches, *zip(*opinions, strict=True))
        drafts.append(Draft(drive, [row for row in rows if row.end > row.start], estimates))
    return drafts


def _with_labels(found: list[Stretch], spans: Sequence[Span], rate: float) -> list[Stretch]:
    """Cut again where labels start and end. Those cuts are a person's, and win over ours nearby."""
    near = SAME_CHANGE * rate
    theirs = sorted({edge for span in spans for edge in (span.start, span.stop)})
    ours, starts = [stretch.start for stretch in found], [span.start for span in spans]
    apart = (cut for cut in ours if bisect_left(theirs, cut - near) == bisect_right(theirs, cut + near))
    stretches = []
    for start, stop in pairwise(sorted({0, *apart, *theirs, found[-1].stop})):
        stretch = replace(found[bisect_right(ours, (start + stop) // 2) - 1], start=start, stop=stop)
        if (before := bisect_right(starts, start)) and start < spans[before - 1].stop:
            stretch = replace(stretch, label=spans[before - 1].label)
        elif (spans and stop - start <= near) or _is_border(spans, before, rate):
            # What was left empty around a border must not take a group's name.
            stretch = replace(stretch, group=None)
        stretches.append(stretch)
    return stretches


def _is_border(spans: Sequence[Span], gap: int, rate: float) -> bool:
    """Whether the time before the span numbered `gap` is short, and lies between two surfaces."""
    if not 0 < gap < len(spans):
        return False
    before, after = spans[gap - 1], spans[gap]
    return before.label != after.label and after.start - before.stop <= LONGEST_BORDER * rate
