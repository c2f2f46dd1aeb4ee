"""What `terrain evaluate` finds, and what it prints of that with `--json`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from ..dataset.speeds import holes
from ..scoring.assessment import Assessment
from ..scoring.comparison import Checkup, Comparison
from ..scoring.driving import calibration_error
from ..scoring.evaluation import Evaluation
from ..scoring.forecast import GaitShares
from .model import views_of
from .summary import Section, as_text, checkup_section, comparison_sections, describe, reasons

Json = dict[str, Any]


class Outcome(NamedTuple):
    """On labelled drives an assessment of each model, and on others a check-up of each."""

    assessments: Sequence[Assessment] = ()
    comparisons: Sequence[Comparison] = ()
    """Of each later model with the first."""
    checkups: Sequence[Checkup] = ()

    def sections(self, brief: bool) -> list[Section]:
        compared = [section for each in self.comparisons for section in comparison_sections(each, brief)]
        return [*compared, *map(checkup_section, self.checkups)]

    def as_text(self) -> str:
        return describe(self.assessments[0]) if len(self.assessments) == 1 else as_text(self.sections(brief=True))

    def as_json(self) -> Json:
        if self.checkups:
            return {"unlabelled": list(map(asdict, self.checkups))}
        if not self.comparisons:
            return result_of(self.assessments[0])
        return {
            "comparisons": list(map(_comparison, self.comparisons)),
            "models": list(map(result_of, self.assessments)),
        }


def result_of(assessment: Assessment) -> Json:
    model, evaluation, sure = assessment.model, assessment.evaluation, list(assessment.sure_on_untaught.values())
    file = {"name": assessment.name, "id": model.id, "verdict": model.verdict, "trained_on": model.trained_on}
    return {
        "model": file if assessment.name else None,
        "gains": assessment.gains and {name: asdict(each) for name, each in assessment.gains._asdict().items()},
        "top_speeds": {label: each._asdict() for label, each in assessment.top_speeds.items()},
        "verdict": assessment.verdict,
        "verdict_because": reasons(assessment),
        "plan": [step._asdict() | {"purpose": step.purpose.name.lower()} for step in assessment.plan],
        "moments": [moment._asdict() for moment in assessment.moments],
        **scores_of(evaluation),
        "recorded": {label: each._asdict() for label, each in assessment.recorded.items()},
        "all_ground_taught": model.all_ground_taught,
        "settled": evaluation.settled and asdict(evaluation.settled),
        "settled_otherwise": evaluation.settled_otherwise and asdict(evaluation.settled_otherwise),
        "untaught": {label: asdict(each) for label, each in evaluation.on_untaught.items()},
        "untaught_sure": {"mean": float(np.mean(sure)), "worst": max(sure)} if sure else None,
        "untaught_in_training": model.header.get("untaught", {}),
        "mistakes": model.mistakes,
        "modest": model.modest,
        "speeds": model.speeds,
        "speed_holes": dict(holes(model.speeds, model.labels)),
        "views": views_of(model),
        "gait": _gait(assessment),
    }


def scores_of(evaluation: Evaluation) -> Json:
    scores: Json = {"windows": len(evaluation.rows)}
    if len(evaluation.rows):
        scores |= asdict(evaluation.scores) | {
            "ece": calibration_error(evaluation.votes.max(axis=1), evaluation.predicted == evaluation.truth),
            "intervals": evaluation.intervals,
            "members": {name: asdict(each) for name, each in evaluation.member_scores.items()},
        }
    return scores | {
        "optimistic": bool(evaluation.optimistic),
        "optimistic_because": evaluation.optimistic,
        "untestable": evaluation.untestable,
        "weights": evaluation.weights,
        "search": evaluation.search,
        "smoothed": evaluation.smoothed and asdict(evaluation.smoothed),
    }


def _gait(assessment: Assessment) -> Json | None:
    if assessment.adapter is None:
        return None
    profiles, untaught = assessment.adapter.profiles, assessment.untaught_gait
    return _forecast(assessment.gait) | {
        "beyond_training": [
            {"surface": label, "max_speed": profiles.of(label).max_speed, "held_to": cap.speed, "set_by": cap.set_by}
            for label, cap in assessment.caps.items()
        ],
        "untaught": _forecast(untaught) if untaught.intervals else None,
    }


def _forecast(gait: GaitShares) -> Json:
    surfaces = {
        label: _shares(own)
        | {
            "gait": own.intervals[0].needed.gait,
            "gaits": own.gaits,
            "highest_speed": max(each.max_speed for each in own.intervals),
        }
        for label, own in gait.surfaces.items()
    }
    return {"dangerous": list(map(asdict, gait.dangerous)), **_shares(gait), "surfaces": surfaces}


def _shares(gait: GaitShares) -> Json:
    shares = {
        way + "_settled" * settled: gait.share(way, settled)
        for way in ("looser", "stricter")
        for settled in (False, True)
    }
    return {"seconds": gait.seconds, **shares, "capped": gait.share("capped")}


def _comparison(comparison: Comparison) -> Json:
    changes = [each._asdict() for each in comparison.changes]
    return comparison._asdict() | {"old": comparison.old.name, "new": comparison.new.name, "changes": changes}
