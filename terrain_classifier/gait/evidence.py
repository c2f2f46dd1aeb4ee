"""What one estimate allows. Probabilities are summed by limit, so doubt between two firm surfaces costs nothing."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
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


def among_named(results: Results) -> Results:
    """The probabilities, given that the ground is one of the named surfaces."""
    total = sum(score for _, score in results)
    return [(label, score / total) for label, score in results] if total else results


def ranked(estimate: Estimate) -> Results:
    """As `terrain/classification` carries it: the decision, then the other surfaces by probability."""
    others = [item for item in estimate.probabilities.items() if item[0] != estimate.label]
    return [(estimate.label, estimate.confidence), *sorted(others, key=lambda item: -item[1])]


def are_probabilities(results: Results) -> bool:
    return bool(results) and all(0 <= score <= 1 + ROUNDING for _, score in results)


def _first_to_reach(chances: list[tuple[P, float]], risk: float) -> P:
    """Each limit at the value where the probabilities, added up from the strictest, reach `risk`."""
    profiles, scores = zip(*chances, strict=True)
    orders = _orders(tuple(profile.limits for profile in profiles))
    reached = {order: profiles[_quantile(order, scores, risk)].limits for order in set(orders)}
    # The gait is that of the profile which sets the speed; of equal ones, the likeliest.
    likeliest, _ = max((each for each in chances if each[0].limits == reached[orders[0]]), key=lambda each: each[1])
    if len(reached) == 1:
        return likeliest
    return likeliest.with_limits(reached[order][index] for index, order in enumerate(orders))


@lru_cache(maxsize=1024)
def _orders(limits: tuple[tuple[float, ...], ...]) -> list[tuple[int, ...]]:
    """For each limit, the profiles from the strictest. Usually all limits give the same order."""
    places = range(len(limits))
    return [
        tuple(sorted(places, key=lambda place: (column[place], limits[place]))) for column in zip(*limits, strict=True)
    ]


def _quantile(order: tuple[int, ...], scores: Sequence[float], risk: float) -> int:
    totals = accumulate(scores[place] for place in order)
    return next((place for place, total in zip(order, totals, strict=True) if total >= risk), order[-1])
