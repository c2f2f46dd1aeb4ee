"""Has a fault lasted long enough to send someone after the hardware?"""

import math

from ..reasons import Fault, Reason

# In windows. A bump stays in sight for one window and a little more.
LASTING = 2.0
# A fault that has been there from the start interrupted nothing, so it is named sooner.
FROM_THE_START = 0.7

_BLAMELESS = (Reason.UNFAMILIAR, Reason.STRANGE_GROUND)


class Blame:
    """Each reason's tally is the time in which it was found, less the time in which it was not."""

    def __init__(self, hop_seconds: float, window_seconds: float) -> None:
        self._step = hop_seconds / window_seconds
        self.reset()

    def reset(self) -> None:
        self._tallies: dict[Reason, float] = {}
        self._age = 0.0

    def wait(self) -> None:
        """A hop passes without a fault."""
        self._age = math.inf
        if self._tallies:
            self._fade()

    def update(self, fault: Fault) -> Fault:
        """The fault if it has lasted, and until then a reason that blames nothing."""
        tally = min(self._tallies.get(fault.reason, 0.0) + self._step, 2 * LASTING)
        self._fade()
        self._tallies[fault.reason], self._age = tally, self._age + self._step
        lasted = tally >= min(LASTING, max(self._age, FROM_THE_START))
        return fault if lasted or fault.reason in _BLAMELESS else Reason.UNFAMILIAR.fault()

    def _fade(self) -> None:
        self._tallies = {reason: tally - self._step for reason, tally in self._tallies.items() if tally > self._step}
