"""What `terrain evaluate --json` prints."""

from collections.abc import Sequence
from typing import Any

from ..scoring.assessment import Assessment
from ..scoring.comparison import Comparison
from .comparison import Named
from .model import views_of
from .verdict import reasons


def result_of(assessment: Assessment, name: str) -> dict[str, Any]:
    """`name` is the model file's, or empty if none was saved."""
    findings, top_speeds, ruling, plan, moments = assessment
    model = findings.model
    return {
        "model": {"name": name, "id": model.id, "verdict": model.verdict, "trained_on": model.trained_on}
        if name
        else None,
        "top_speeds": {label: each._asdict() for label, each in top_speeds.items()},
        "verdict": ruling.verdict,
        "verdict_because": reasons(findings, ruling),
        "plan": [step._asdict() | {"purpose": step.purpose.name.lower()} for step in plan],
        "moments": [moment._asdict() for moment in moments],
        **findings.evaluation.summary,
        "recorded": findings.recorded,
        "all_ground_taught": model.all_ground_taught,
        "settled": findings.settled,
        "settled_otherwise": findings.settled_otherwise,
        "untaught_sure": findings.untaught_sure,
        "untaught_in_training": findings.left_out,
        "modest": model.modest,
        "never_sure": findings.never_sure,
        "speeds": model.speeds,
        "speed_holes": dict(findings.speed_holes),
        "views": views_of(model),
        "gait": findings.gait,
    }


def result_of_several(models: Sequence[Named], comparisons: Sequence[Comparison]) -> dict[str, Any]:
    """Each later model is compared with the first."""
    return {
        "comparisons": [
            {"old": models[0].name, "new": new.name, **each._asdict(), "changes": [c._asdict() for c in each.changes]}
            for new, each in zip(models[1:], comparisons, strict=True)
        ],
        "models": [result_of(each.assessment, each.name) for each in models],
    }
