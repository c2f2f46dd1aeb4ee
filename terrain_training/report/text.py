"""What `terrain train` and `terrain evaluate` print: one screen."""

from collections.abc import Iterable

from ..messages import printable
from ..scoring.assessment import Assessment
from .opening import headline, opening, subject
from .table import table
from .words import Section


def describe(assessment: Assessment, name: str) -> str:
    findings = assessment.findings
    sections = opening(assessment, brief=True)
    return as_text([Section(subject(findings, name), []), *sections, Section(headline(findings), [])])


def as_text(sections: Iterable[Section]) -> str:
    return "\n\n".join(map(_section, sections))


def _section(section: Section) -> str:
    grid = [table(section.table.header, section.table.rows)] if section.table and section.table.rows else []
    bullet = "" if section.style == "plan" else "- "
    return "\n".join([printable(section.title), *grid, *(bullet + printable(line) for line in section.lines)])
