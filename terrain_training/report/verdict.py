"""Can I deploy this? The rules behind the answer."""

from enum import Enum
from typing import NamedTuple

from ..scoring.drives import SURE
from .findings import Findings
from .table import percent

# Shares of the settled time, over all surfaces and on any one, for which a model may mislead the robot.
MOST_WRONG, MOST_WRONG_ON_ONE = 0.015, 0.05
MOST_SURE_ON_UNTAUGHT = 0.25
# A model that is sure and right less often than this gains little over the cautious gait.
LEAST_USEFUL = 0.4
# Fewer drives of a surface say little about the next one.
LEAST_DRIVES = 3


class Verdict(Enum):
    """From worst to best. In lower case, the names are those of `--json`."""

    UNSAFE = "No, not yet."
    UNPROVEN = "These recordings cannot tell."
    TIMID = "You can, but it will gain you little."
    LIMITED = "Yes, within limits."
    READY = "Yes. Watch its first drives."


class Ruling(NamedTuple):
    verdict: Verdict
    reasons: list[str]


def ruling(findings: Findings) -> Ruling:
    """The first verdict for which there is a reason."""
    rules = [
        (Verdict.UNSAFE, _unsafe),
        (Verdict.UNPROVEN, _unproven),
        (Verdict.TIMID, _timid),
        (Verdict.UNPROVEN, _too_small_a_test),
        (Verdict.LIMITED, _limited),
    ]
    for verdict, rule in rules:
        if reasons := rule(findings):
            return Ruling(verdict, reasons)
    return Ruling(Verdict.READY, ["On drives that it never saw, it was mostly sure, and seldom misled the robot."])


def _unsafe(findings: Findings) -> list[str]:
    """With profiles, a mistake counts only if it loosens the gait."""
    if findings.gait:
        scores, key, fault = findings.gait, "looser_settled", "The gait is too loose"
    else:
        scores, key, fault = findings.settled or {"surfaces": {}}, "sure_and_wrong", "It is sure and wrong"
    reasons = [
        findings.marked(f"{fault} {percent(entry[key])} of the time on {surface}")
        + f". The limit is {MOST_WRONG_ON_ONE:.0%}."
        for surface, entry in scores["surfaces"].items()
        if (entry[key] or 0) > MOST_WRONG_ON_ONE
    ]
    if not reasons and (scores.get(key) or 0) > MOST_WRONG:
        reasons = [
            findings.marked(f"{fault} {percent(scores[key])} of the time") + f". The limit is {percent(MOST_WRONG)}."
        ]
    if not findings.trained_here and (fooling := fooling_ground(findings)):
        reasons.append(f"It was never taught {', '.join(fooling)}, and is often sure that this is a surface it knows.")
    return reasons


def _unproven(findings: Findings) -> list[str]:
    evaluation = findings.evaluation
    if evaluation.optimistic:
        return [f"The scores are optimistic: {evaluation.optimistic}. New drives will score lower."]
    if not len(evaluation.rows):
        return [f"No recording is of a surface that the model knows ({', '.join(findings.labels)})."]
    if findings.settled is None:
        return ["The recordings are too short to replay as drives, so only single windows were scored."]
    if bolder := findings.modest_in_the_test:
        return [
            f"With a drive held out, too few of {', '.join(bolder)} were left for a model to be sure there. "
            "The model of all the drives can be, and how often it is then wrong is not measured."
        ]
    return []


def _timid(findings: Findings) -> list[str]:
    if findings.settled is None or (share := findings.settled["sure_and_right"]) >= LEAST_USEFUL:
        return []
    return [f"It is sure and right only {share:.0%} of the time. Below {SURE:g}, the gait adapter does not speed up."]


def _too_small_a_test(findings: Findings) -> list[str]:
    """A drive or two can show that a finished model is bad, but not that it is good."""
    if findings.trained_here or not (few := _on_few_drives(findings)):
        return []
    return [f"A test needs {LEAST_DRIVES} drives of a surface or more. This one has fewer of {', '.join(few)}."]


def _limited(findings: Findings) -> list[str]:
    few = _on_few_drives(findings)
    limits = {
        "It was not tested on {}.": findings.untested,
        "It is never sure of {}.": findings.modest,
        "The scores of {} rest on very few drives.": [label for label in few if label not in findings.untested],
        "It was not trained at every speed on {}.": [hole.surface for hole in findings.speed_holes],
        "Keep it on the surfaces that it knows: trained without {}, it was often sure there.": fooling_ground(findings),
    }
    return [limit.format(", ".join(surfaces)) for limit, surfaces in limits.items() if surfaces]


def _on_few_drives(findings: Findings) -> list[str]:
    return [label for label in findings.labels if 0 < findings.recorded.get(label, {}).get("drives", 0) < LEAST_DRIVES]


def fooling_ground(findings: Findings) -> list[str]:
    return [label for label, entry in findings.untaught.items() if entry["sure_and_wrong"] > MOST_SURE_ON_UNTAUGHT]
