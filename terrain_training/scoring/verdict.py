"""Can I deploy this? The rules behind the answer."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from terrain_classifier.model.file import VERDICTS

from ..options import MOST_WRONG, MOST_WRONG_ON_ONE
from .findings import Findings, Scores

MOST_SURE_ON_UNTAUGHT = 0.25
# A model that is sure and right less often than this gains little over the cautious gait.
LEAST_USEFUL = 0.4
# Fewer drives of a surface say little about the next one.
LEAST_DRIVES = 3
# Of each surface, in a test that is to clear a model which training found unsafe.
LEAST_MINUTES = 1.0

UNSAFE, UNPROVEN, TIMID, LIMITED, READY = VERDICTS


class Flaw(Enum):
    TOO_LOOSE = auto()
    SURE_AND_WRONG = auto()
    FOOLED = auto()
    NOT_CLEARED = auto()
    OPTIMISTIC = auto()
    NO_KNOWN_SURFACE = auto()
    TOO_SHORT = auto()
    BOLDER = auto()
    ALL_MODEST = auto()
    SELDOM_SURE = auto()
    NEVER_SURE = auto()
    SMALL_TEST = auto()
    UNTESTED = auto()
    FEW_DRIVES = auto()
    SPEED_HOLES = auto()
    FOOLED_WHEN_LEFT_OUT = auto()
    UNTAUGHT_NOT_TRIED = auto()


class Objection(NamedTuple):
    flaw: Flaw
    surfaces: Sequence[str] = ()
    """Empty if it is about all of them together."""
    share: float = 0.0
    limit: float = 0.0


class Ruling(NamedTuple):
    verdict: str
    """One of VERDICTS."""
    objections: list[Objection]


def ruling(findings: Findings) -> Ruling:
    """The first verdict for which there is an objection."""
    rules = [(UNSAFE, _unsafe), (UNPROVEN, _unproven), (TIMID, _timid), (UNPROVEN, _small_test), (LIMITED, _limited)]
    for verdict, rule in rules:
        if objections := list(rule(findings)):
            return Ruling(verdict, objections)
    return Ruling(READY, [])


def is_worse(verdict: str | None, other: str | None) -> bool:
    """A model that was never judged is unproven."""
    return VERDICTS.index(verdict or UNPROVEN) < VERDICTS.index(other or UNPROVEN)


def fooling(sure: Mapping[str, float]) -> list[str]:
    """Of untaught surfaces with the share of being sure there, those that pass for taught ones."""
    return [label for label, share in sure.items() if share > MOST_SURE_ON_UNTAUGHT]


def _unsafe(findings: Findings) -> Iterator[Objection]:
    too_loose = _beyond_limits(Flaw.TOO_LOOSE, findings.gait, "looser_settled")
    yield from too_loose
    # Profiles may excuse a mistake in a test. Training's verdict goes into the file, which may meet other profiles.
    if not findings.gait or (findings.trained_here and not too_loose):
        yield from _beyond_limits(Flaw.SURE_AND_WRONG, findings.settled, "sure_and_wrong")
    if surfaces := fooling(findings.lacking):
        yield Objection(Flaw.FOOLED, surfaces)
    if not findings.trained_here and findings.model.verdict == UNSAFE and (surfaces := _thinly_tested(findings)):
        yield Objection(Flaw.NOT_CLEARED, surfaces)


def _beyond_limits(flaw: Flaw, scores: Scores | None, key: str) -> list[Objection]:
    if scores is None:
        return []
    shares = sorted(((entry[key] or 0, surface) for surface, entry in scores["surfaces"].items()), reverse=True)
    on_one = [Objection(flaw, [name], share, MOST_WRONG_ON_ONE) for share, name in shares if share > MOST_WRONG_ON_ONE]
    return on_one or ([Objection(flaw, (), scores[key], MOST_WRONG)] if (scores[key] or 0) > MOST_WRONG else [])


def _thinly_tested(findings: Findings) -> list[str]:
    def is_well_tested(label: str) -> bool:
        return findings.drives_of(label) >= LEAST_DRIVES and findings.recorded[label]["minutes"] >= LEAST_MINUTES

    fair = [] if findings.evaluation.optimistic else filter(is_well_tested, findings.by_surface)
    return sorted({*findings.labels} - {*fair})


def _unproven(findings: Findings) -> Iterator[Objection]:
    if findings.evaluation.optimistic:
        yield Objection(Flaw.OPTIMISTIC)
    elif not len(findings.evaluation.rows):
        yield Objection(Flaw.NO_KNOWN_SURFACE, findings.labels)
    elif findings.settled is None:
        yield Objection(Flaw.TOO_SHORT)
    elif findings.bolder:
        yield Objection(Flaw.BOLDER, findings.bolder)
    elif findings.trained_here and findings.model.modest == findings.labels:
        yield Objection(Flaw.ALL_MODEST)


def _timid(findings: Findings) -> Iterator[Objection]:
    if findings.settled and (share := findings.settled["sure_and_right"]) < LEAST_USEFUL:
        yield Objection(Flaw.SELDOM_SURE, (), share, LEAST_USEFUL)
    if findings.never_sure:
        yield Objection(Flaw.NEVER_SURE, findings.never_sure)


def _small_test(findings: Findings) -> Iterator[Objection]:
    """A drive or two can show that a finished model is bad, but not that it is good."""
    if not findings.trained_here and (few := _on_few_drives(findings)):
        yield Objection(Flaw.SMALL_TEST, few)


def _limited(findings: Findings) -> Iterator[Objection]:
    may_meet_untaught = not findings.model.all_ground_taught
    limits = {
        Flaw.UNTESTED: findings.untested,
        Flaw.FEW_DRIVES: [label for label in _on_few_drives(findings) if label not in findings.untested],
        Flaw.SPEED_HOLES: [hole.surface for hole in findings.speed_holes],
        Flaw.FOOLED_WHEN_LEFT_OUT: fooling(findings.left_out) if may_meet_untaught else [],
    }
    yield from (Objection(flaw, surfaces) for flaw, surfaces in limits.items() if surfaces)
    if may_meet_untaught and not findings.tried_untaught:
        yield Objection(Flaw.UNTAUGHT_NOT_TRIED)


def _on_few_drives(findings: Findings) -> list[str]:
    return [label for label in findings.labels if 0 < findings.drives_of(label) < LEAST_DRIVES]
