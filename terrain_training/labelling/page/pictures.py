"""Chooses the camera's pictures for the page."""

import numpy as np

from ...recordings import ReadOptions
from ...recordings.camera import pictures
from ..draft import Draft

# Seconds. A camera looks ahead, so it saw a stretch's ground before the wheels felt it.
AHEAD = 1.0
# Seconds. Further pictures show the rest of a long stretch, and serve those that a person splits off.
SECONDS_APART = 10.0
# Pictures are made smaller to stay within 10 MB an hour, and a little more for each recording.
BYTES_A_SECOND, SPARE_BYTES = 2700, 20_000
SIZES = (320, 240), (224, 168), (144, 108)


def pictures_of(draft: Draft, options: ReadOptions) -> list[tuple[float, bytes]]:
    """JPEGs with their seconds from the recording's start, in order."""
    recording = draft.drive.recording
    ahead, step = round(AHEAD * recording.rate), round(SECONDS_APART * recording.rate)
    stretches = [row.stretch for row in draft.rows]
    moments = (range(each.start, each.start + 1 if each.is_stop else each.stop, step) for each in stretches)
    samples = sorted({max(0, moment - ahead) for within in moments for moment in within})
    budget = BYTES_A_SECOND * recording.seconds + SPARE_BYTES
    for size in SIZES:
        found = zip(samples, pictures(recording, samples, options, size), strict=True)
        kept = {sample: jpeg for sample, jpeg in found if jpeg}
        if sum(map(len, kept.values())) <= budget:
            break
    times = draft.drive.time_of(np.array(list(kept), dtype=int)).round(3).tolist()
    return list(zip(times, kept.values(), strict=True))
