"""Old against new, in words. What got worse comes first, and only what is more than chance is stated as a fact."""

from collections.abc import Iterator

from ..scoring.assessment import Assessment
from ..scoring.comparison import Change, Comparison
from .summary import Section, counted, listed
from .table import Table

_MEASURES = {"sure_and_wrong": "sure and wrong", "sure_and_right": "sure and right", "recall": "windows right"}
# What fits on one screen, of what got worse and of what got better.
MOST_CHANGES = 5


def comparison_sections(old: Assessment, new: Assessment, comparison: Comparison, brief: bool) -> list[Section]:
    """`brief` cuts the lists short, for the terminal."""
    mark = " (optimistic)" * comparison.optimistic

    def section(question: str, way: str, facts: Iterator[str]) -> Section:
        changes = [each for each in comparison.changes if getattr(each, way) and each.beyond_chance]
        lines = [*facts, *map(_change, changes[: MOST_CHANGES if brief else None])]
        return Section(f"{question}{mark}{'' if lines else ' Nothing that is more than chance.'}", lines)

    return [
        section(f"What got worse from {old.name} to {new.name}?", "worse", _advantages(old, new)),
        section("What got better?", "better", _advantages(new, old)),
        Section(f"Surface by surface{mark}", list(_caveats(old, new, comparison)), _table(old, new, comparison)),
    ]


def _advantages(one: Assessment, other: Assessment) -> Iterator[str]:
    """What the first file has over the second, whichever drives they are tried on."""
    if other.card.is_unsafe and not one.card.is_unsafe:
        yield f"The file {other.name} says unsafe, so the gait adapter raises no limit under it."
    if known := [label for label in one.top_speeds if label not in other.top_speeds]:
        yield f"Only {one.name} knows {listed(known)}."
    if sure := [label for label in other.model.modest if label in one.top_speeds and label not in one.model.modest]:
        yield f"Only {one.name} can be sure of {listed(sure)}."
    pairs = (
        (label, top.speed, other.top_speeds[label].speed)
        for label, top in one.top_speeds.items()
        if label in other.top_speeds
    )
    if faster := [f"{label} {a:.2f} against {b:.2f}" for label, a, b in pairs if a and b and a > b]:
        yield f"{one.name} has the higher top speeds, in m/s: {listed(faster)}."


def _change(change: Change) -> str:
    drives = f"{change.drives_changed} of {counted(change.drives, 'drive')}"
    return f"{change.surface}: {_MEASURES[change.measure]} {_shares(change)}, on {drives}."


def _shares(change: Change) -> str:
    digits = int(change.measure == "sure_and_wrong")
    return f"{change.old:.{digits}%} to {change.new:.{digits}%}"


def _table(old: Assessment, new: Assessment, comparison: Comparison) -> Table:
    changes = {(change.surface, change.measure): change for change in comparison.changes}
    rows = []
    for surface in sorted({surface for surface, _ in changes}):
        own = [changes.get((surface, measure)) for measure in _MEASURES]
        lacks = [name for name, each in (("old", old), ("new", new)) if surface in each.evaluation.untaught]
        cells = [_shares(each) + "*" * bool(each.beyond_chance) if each else "" for each in own]
        drives = max(each.drives for each in own if each)
        rows.append([surface, drives, *cells, "both" if len(lacks) == 2 else listed(lacks)])
    return Table(
        "", ["surface", "drives", *_MEASURES.values(), "untaught in"], rows, "Shares of the time on whole recordings."
    )


def _caveats(old: Assessment, new: Assessment, comparison: Comparison) -> Iterator[str]:
    if comparison.optimistic:
        yield "Every drive was trained on by one model or both, which flatters it. Compare them on new drives."
    if comparison.left_out:
        yield f"This leaves out {counted(comparison.left_out, 'recording')} of drives that either model was trained on."
    for each in (old, new):
        speed = f", at {each.gains.alone.times_cautious:.2f} times the cautious speed" if each.gains else ""
        yield f"{each.name} (id {each.model.id}) is {each.verdict} on these recordings{speed}."
    yield "* is more than chance between drives. Any other change could be chance."
