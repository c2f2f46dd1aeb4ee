"""Turns of phrase that every part of the report shares."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..scoring.findings import Findings
from .table import Table


class Section(NamedTuple):
    """A question and its answer, for the terminal or the page."""

    title: str
    lines: Sequence[str]
    table: Table | None = None
    """Comes before the lines."""
    style: str = ""
    """On the page."""


def marked(findings: Findings, text: str) -> str:
    """For every title and sentence that gives a score."""
    return f"{text} (optimistic)" if findings.evaluation.optimistic else text


def listed(names: Iterable[str]) -> str:
    return ", ".join(names)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def clock(seconds: float) -> str:
    """As m:ss, which a table of labels accepts."""
    return f"{int(seconds) // 60}:{int(seconds) % 60:02d}"
