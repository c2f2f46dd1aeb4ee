"""`terrain label`."""

from argparse import Namespace
from collections.abc import Sequence

from terrain_classifier import Model

from ..labelling.draft import Draft, priorities, seconds_in_doubt
from ..labelling.label import PAGE_FILE, label
from ..labelling.segmentation import NoGroup, Stretch
from ..messages import printable
from ..options import ReadOptions, chosen


def run(arguments: Namespace) -> None:
    options, model = chosen(vars(arguments), ReadOptions), Model.load(arguments.model) if arguments.model else None
    drafts, table = label(
        arguments.data, arguments.output, options, model, arguments.mounting_rpy, arguments.by_place, arguments.force
    )
    print(
        printable(
            f"{_summary(drafts)}\nOpen {arguments.output / PAGE_FILE} in a browser to name them, or fill in {table}."
        )
    )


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
