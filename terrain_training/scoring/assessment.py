"""What a model is worth, and how to make it better."""

from typing import NamedTuple

from .findings import Findings
from .moments import Moment, moments
from .plan import PlannedDrive, drive_plan
from .top_speeds import TopSpeed, top_speeds
from .verdict import Ruling, ruling


class Assessment(NamedTuple):
    findings: Findings
    top_speeds: dict[str, TopSpeed]
    ruling: Ruling
    plan: list[PlannedDrive]
    moments: list[Moment]


def assess(findings: Findings) -> Assessment:
    ruled = ruling(findings)
    found = moments(findings, ruled)
    return Assessment(findings, top_speeds(findings), ruled, drive_plan(findings, ruled, found), found)
