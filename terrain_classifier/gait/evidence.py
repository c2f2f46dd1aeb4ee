"""What one estimate allows. Probabilities are summed by limit, so doubt between two firm surfaces costs nothing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Generic

from ..classifier import Estimate
from .profiles import P

Results = Sequence[tuple[str, float]]
"""(label, probability) pairs, the decision first."""

# Sums of probabilities meet a threshold as they would on paper.
ROUNDING = 1e-9


class Chances(Generic[P]):
    def __init__(self, results: Results, by_surface: Mapping[str, P], cautious: P) -> None:
        self._named = [(by_surface.get(label, cautious), score) for label, score in results if score > 0]
        # What the surfaces leave over is the chance of untaught ground or of a faulty driver.
        remainder = 1 - sum(score for _, score in results)
        self._all = [*self._named, (cautious, remainder)] if remainder > ROUNDING else self._named

    def allowed(self, confidence: float) -> P:
        """The highest limits that suit the ground with at least this probability."""
        return _first_to_reach(self._all, 1 - confidence + ROUNDING)

    def demanded(self, plausible: float) -> P | None:
        """The lowest limits that named surfaces call for with at least this probability, if they reach it."""
        if not self._named or sum(score for _, score in self._named) < plausible - ROUNDING:
            return None
        return _first_to_reach(self._named, plausible - ROUNDING)


def ranked(estimate: Estimate) -> Results:
    """As `terrain/classification` carries it: the decision, then the other surfaces by probability."""
    others = [item for item in estimate.probabilities.items() if item[0] != estimate.label]
    return [(estimate.label, estimate.confidence), *sorted(others, key=lambda item: -item[1])]


def are_probabilities(results: Results) -> bool:
    return bool(results) and all(0 <= score <= 1 + ROUNDING for _, score in results)


def _first_to_reach(chances: list[tuple[P, float]], risk: float) -> P:
    """Each limit at the value where the probabilities, added up from the strictest, reach `risk`."""
    count = len(chances[0][0].limits)
    limits = [_quantile([(profile.limits[i], score) for profile, score in chances], risk) for i in range(count)]
    # The gait is that of the profile at the same place in the order by speed; of equal ones, the likeliest.
    order = sorted({profile.limits for profile, _ in chances})
    place = _quantile([(order.index(profile.limits), score) for profile, score in chances], risk)
    equals = [chance for chance in chances if order.index(chance[0].limits) == place]
    return max(equals, key=lambda chance: chance[1])[0].with_limits(limits)


def _quantile(chances: Iterable[tuple[float, float]], risk: float) -> float:
    value, total = math.nan, 0.0
    for value, score in sorted(chances):
        total += score
        if total >= risk:
            return value
    return value
