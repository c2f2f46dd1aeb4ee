"""Old against new, in words. What got worse comes first."""

from collections.abc import Iterator
from typing import NamedTuple

from ..scoring.assessment import Assessment
from ..scoring.comparison import Change, Comparison
from ..scoring.verdict import UNSAFE, is_worse
from .table import Table
from .words import Section, counted, listed

_MEASURES = {"sure_and_wrong": "sure and wrong", "sure_and_right": "sure and right", "recall": "windows right"}
_CHANCE = {True: "more than chance", False: "could be chance", None: "too few drives to tell from chance"}
# What fits on one screen, of what got worse and of what got better.
MOST_CHANGES = 5


class Named(NamedTuple):
    name: str
    assessment: Assessment


def comparison_sections(old: Named, new: Named, comparison: Comparison, brief: bool) -> list[Section]:
    """`brief` cuts the lists short, for the terminal."""
    mark = " (optimistic)" * comparison.optimistic

    def section(question: str, facts: Iterator[str], changes: list[Change]) -> Section:
        lines = list(map(_change, changes[: MOST_CHANGES if brief else None]))
        if len(lines) < len(changes):
            lines.append(f"And {len(changes) - len(lines)} more, in the table below.")
        lines[:0] = facts
        return Section(f"{question}{mark}{'' if lines else ' Nothing.'}", lines)

    worse, better = ([each for each in comparison.changes if getattr(each, way)] for way in ("worse", "better"))
    before, after = old.assessment, new.assessment
    return [
        section(f"What got worse from {old.name} to {new.name}?", _losses(before, after), worse),
        section("What got better?", _gains(before, after), better),
        Section(f"Surface by surface{mark}", list(_caveats(old, new, comparison)), _table(before, after, comparison)),
    ]


def _losses(old: Assessment, new: Assessment) -> Iterator[str]:
    if is_worse(new.ruling.verdict, old.ruling.verdict):
        yield f"The verdict falls from {old.ruling.verdict} to {new.ruling.verdict}."
    if new.findings.model.verdict == UNSAFE != old.findings.model.verdict:
        yield "Its file says unsafe, so the gait adapter raises no limit under it."
    if lost := _only_in(old, new):
        yield f"It no longer knows {listed(lost)}."
    if shy := _only_sure_in(old, new):
        yield f"It is no longer sure of {listed(shy)}."
    if slower := _speed_changes(old, new, rising=False):
        yield f"Lower top speeds, in m/s: {listed(slower)}."


def _gains(old: Assessment, new: Assessment) -> Iterator[str]:
    if is_worse(old.ruling.verdict, new.ruling.verdict):
        yield f"The verdict rises from {old.ruling.verdict} to {new.ruling.verdict}."
    if learnt := _only_in(new, old):
        yield f"It now knows {listed(learnt)}."
    if sure := _only_sure_in(new, old):
        yield f"It can now be sure of {listed(sure)}."
    if faster := _speed_changes(old, new, rising=True):
        yield f"Higher top speeds, in m/s: {listed(faster)}."


def _only_in(one: Assessment, other: Assessment) -> list[str]:
    return [label for label in one.top_speeds if label not in other.top_speeds]


def _only_sure_in(one: Assessment, other: Assessment) -> list[str]:
    return [label for label in other.findings.never_sure if label in one.top_speeds.keys() - one.findings.never_sure]


def _speed_changes(old: Assessment, new: Assessment, rising: bool) -> list[str]:
    shared = [label for label in old.top_speeds if label in new.top_speeds]
    pairs = ((label, old.top_speeds[label].speed, new.top_speeds[label].speed) for label in shared)
    return [f"{label} {a:.2f} to {b:.2f}" for label, a, b in pairs if a and b and (b > a if rising else b < a)]


def _change(change: Change) -> str:
    drives = f"{change.drives_changed} of {counted(change.drives, 'drive')}"
    figures = f"{_MEASURES[change.measure]} {_shares(change)}"
    return f"{change.surface}: {figures}, on {drives}: {_CHANCE[change.beyond_chance]}."


def _shares(change: Change) -> str:
    digits = int(change.measure == "sure_and_wrong")
    return f"{change.old:.{digits}%} to {change.new:.{digits}%}"


def _table(old: Assessment, new: Assessment, comparison: Comparison) -> Table:
    changes = {(change.surface, change.measure): change for change in comparison.changes}
    rows = []
    for surface in sorted({surface for surface, _ in changes}):
        own = [changes.get((surface, measure)) for measure in _MEASURES]
        lacks = [name for name, each in (("old", old), ("new", new)) if surface in each.findings.lacking]
        cells = [_shares(each) + "*" * bool(each.beyond_chance) if each else "" for each in own]
        drives = max(each.drives for each in own if each)
        rows.append([surface, drives, *cells, "both" if len(lacks) == 2 else listed(lacks)])
    note = "Shares of the time on whole recordings. * is more than chance between drives."
    return Table("", ["surface", "drives", *_MEASURES.values(), "untaught in"], rows, note)


def _caveats(old: Named, new: Named, comparison: Comparison) -> Iterator[str]:
    if comparison.optimistic:
        yield "Every drive was trained on by one model or both, which flatters it. Compare them on new drives."
    if comparison.left_out:
        yield f"This leaves out {counted(comparison.left_out, 'recording')} of drives that either model was trained on."
    if any(change.beyond_chance for change in comparison.changes):
        yield "* is more than chance between drives."
    for name, (findings, _, ruling, *_) in (old, new):
        trained = f"; its file says {findings.model.verdict}" if findings.model.verdict else ""
        yield f"{name} (id {findings.model.id}) is {ruling.verdict} on these recordings{trained}."
