"""What should I record or merge next?"""

from itertools import combinations

from terrain_classifier.labels import STATIONARY

from ..scoring import metrics
from .findings import Findings

ENOUGH_DRIVES = 5
# Two surfaces feel alike if, on average, this share of each one's windows is taken for the other.
ALIKE_SHARE = 0.1
GOOD_F1 = 0.9
MOST_PAIRS = 3


def advice(findings: Findings) -> list[str]:
    lines = _more_drives(findings) if findings.trained_here else _after_a_test(findings)
    lines += [hole.advice for hole in findings.speed_holes]
    if any(hole.missing[0] == (0, 0) for hole in findings.speed_holes):
        lines.append("A speed of 0.00 m/s means turning or stepping on the spot.")
    if not findings.speeds:
        lines.append("Train with odometry in the recordings. The gait adapter then keeps to the speeds that you drove.")
    lines += [_merge_or_record(findings, *pair) for pair in _alike_pairs(findings)] or _weakest(findings)
    return lines or ["Nothing is lacking here. Try a new site with `terrain evaluate --model`."]


def _more_drives(findings: Findings) -> list[str]:
    fewest_first = sorted((findings.recorded[label]["drives"], label) for label in findings.labels)
    scarce = [f"{ENOUGH_DRIVES - drives} more of {label}" for drives, label in fewest_first if drives < ENOUGH_DRIVES]
    if not scarce:
        return []
    return [
        f"Record separate drives, each at another place or speed: {', '.join(scarce)}. "
        "Laps and pieces of one drive count as one."
    ]


def _after_a_test(findings: Findings) -> list[str]:
    lines = []
    if findings.evaluation.optimistic:
        lines.append("Record new drives, and evaluate the model on those alone.")
    if ground := [label for label in findings.untaught if label != STATIONARY]:
        lines.append(f"If the robot will meet {', '.join(ground)}, train again with these recordings added.")
    if STATIONARY in findings.untaught and findings.untaught[STATIONARY]["taken_for"]:
        lines.append(f"The model takes idling for a surface. Train again with the {STATIONARY} recordings added.")
    if findings.modest:
        lines.append(f"Record more drives of {', '.join(findings.modest)}, up to {ENOUGH_DRIVES}, and train again.")
    if findings.untested:
        lines.append(f"To test the rest of the model, record {', '.join(findings.untested)}.")
    return lines


def _alike_pairs(findings: Findings) -> list[tuple[str, str, float]]:
    """The most mixed-up first."""
    evaluation, labels = findings.evaluation, findings.labels
    if not len(evaluation.rows):
        return []
    matrix = metrics.confusion(evaluation.truth, evaluation.predicted, len(evaluation.examples.classes))
    shares, scored = matrix / matrix.sum(axis=1, keepdims=True).clip(1), matrix.sum(axis=1) > 0
    pairs = [
        (labels[a], labels[b], (shares[a, b] + shares[b, a]) / scored[[a, b]].sum())
        for a, b in combinations(range(len(labels)), 2)
        if scored[a] or scored[b]
    ]
    return sorted((pair for pair in pairs if pair[2] >= ALIKE_SHARE), key=lambda pair: -pair[2])[:MOST_PAIRS]


def _merge_or_record(findings: Findings, one: str, other: str, share: float) -> str:
    fact = findings.marked(f"The model mixes up {one} and {other} in {share:.0%} of their windows")
    if findings.profiles is None:
        return f"{fact}. If one gait suits both, give them one label. Otherwise record more of both."
    if findings.profiles.of(one).limits == findings.profiles.of(other).limits:
        return f"{fact}. Their limits are the same, so you can give them one label."
    return f"{fact}. Record more of both, or give them one label and the stricter profile."


def _weakest(findings: Findings) -> list[str]:
    surfaces = findings.evaluation.summary.get("surfaces", {})
    weak = [label for label in surfaces if surfaces[label]["f1"] < GOOD_F1]
    if not weak:
        return []
    weakest = min(weak, key=lambda label: surfaces[label]["f1"])
    return [f"The weakest surface is {weakest}. Record it at places and speeds that the recordings lack."]
