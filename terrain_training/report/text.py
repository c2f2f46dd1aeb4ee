"""What `terrain train` and `terrain evaluate` print."""

import json

from . import tables
from .decision import DEPLOY, Answer, decide, headline, subject
from .findings import Findings
from .table import Table, table
from .verdict import ruling


def describe(findings: Findings) -> str:
    verdict, reasons, answers = decide(findings)
    opening = [Answer(f"{DEPLOY} {verdict.value}", reasons), *answers]
    blocks = ["\n".join([question, *(f"- {line}" for line in sentences)]) for question, sentences in opening]
    shown = [*tables.on_the_robot(findings), *tables.on_speeds(findings), *_window_tables(findings)]
    blocks += [f"{each.title}\n{table(each.header, each.rows)}" for each in shown if each.rows]
    # By now the opening has scrolled off a terminal.
    return "\n\n".join([subject(findings), *blocks, f"{headline(findings)}\n{DEPLOY} {verdict.value} See the top."])


def as_json(findings: Findings) -> str:
    verdict, reasons = ruling(findings)
    return json.dumps({"verdict": verdict.name.lower(), "verdict_because": reasons} | findings.summary, indent=2)


def _window_tables(findings: Findings) -> list[Table]:
    if not len(findings.evaluation.rows):
        return []
    surfaces, members, path = tables.surfaces(findings), tables.members(findings), tables.search_path(findings)
    if findings.options.recipe.papers_tables:
        return [tables.members_by_surface(findings), members, surfaces, path]
    return [surfaces, members, path]
