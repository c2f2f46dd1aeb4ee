"""Which surfaces feel alike, and whether to merge them."""

from itertools import combinations

from ..scoring import metrics
from ..scoring.findings import Findings
from .words import marked

# Two surfaces feel alike if, on average, this share of each one's windows is taken for the other.
ALIKE_SHARE = 0.1
MOST_PAIRS = 3


def advice(findings: Findings) -> list[str]:
    return [_merge_or_record(findings, *pair) for pair in _alike_pairs(findings)]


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
    fact = marked(findings, f"The model mixes up {one} and {other} in {share:.0%} of their windows")
    if findings.profiles is None:
        return f"{fact}. If one gait suits both, give them one label. Otherwise record more of both."
    if findings.profiles.of(one).limits == findings.profiles.of(other).limits:
        return f"{fact}. Their limits are the same, so you can give them one label."
    return f"{fact}. Record more of both, or give them one label and the stricter profile."
