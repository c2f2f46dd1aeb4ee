"""What the node would have published for a whole recording."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from terrain_classifier import Classifier, Estimate, InputError
from terrain_classifier.labels import normalise
from terrain_classifier.numerics import batched
from terrain_classifier.reasons import Reason

from .messages import progress
from .parallel import parallel_map
from .recordings import Recording
from .recordings.label_spans import labelled_spans

BATCHES_AT_ONCE = 20
# An estimate also rests on the windows before its own.
WINDOWS_TO_FORGET = 3


def estimates_of(recording: Recording, classifier: Classifier) -> list[Estimate]:
    """The three steps of `Classifier.push`, with the one that keeps no state done in threads."""
    stamps, estimates = recording.stamps, []
    with progress(f"classifying {recording.name}", len(stamps)) as advance:
        for batches in batched(classifier.cut(stamps, recording.samples), BATCHES_AT_ONCE):
            # This thread waits for them all. Its own steps are small, and would fight them for the interpreter.
            for readings in list(parallel_map(classifier.read, batches)):
                estimates += classifier.follow(readings)
            advance(batches[-1][-1].end - batches[0][0].end)
    if not estimates:
        raise InputError(f"{recording.path}: {len(stamps)} samples are too few: a window is {classifier.model.window}")
    return _refused_beside_second_imu(recording, estimates, classifier.model.window / classifier.model.rate)


def _refused_beside_second_imu(
    recording: Recording, estimates: list[Estimate], window_seconds: float
) -> list[Estimate]:
    if recording.shared is None:
        return estimates
    length = round(WINDOWS_TO_FORGET * window_seconds * recording.rate) + 1
    ends = np.array([each.stamp_index for each in estimates]) + 1
    so_far = np.concatenate([[0], np.cumsum(recording.shared)])
    spoilt = so_far[ends] > so_far[(ends - length).clip(0)]
    return [
        Estimate.reserved(each.stamp, Reason.SECOND_IMU.fault(), stamp_index=each.stamp_index) if is_spoilt else each
        for each, is_spoilt in zip(estimates, spoilt, strict=True)
    ]


def summary(estimates: Sequence[Estimate]) -> str:
    if all(estimate.reason for estimate in estimates):
        reasons = Counter(estimate.reason for estimate in reversed(estimates[len(estimates) // 2 :]))
        return f"no surface was named: {reasons.most_common(1)[0][0]}"
    counts = Counter(estimate.label for estimate in estimates).most_common()
    return ", ".join(f"{count / len(estimates):.0%} {label}" for label, count in counts)


def truth_at(recording: Recording, estimates: Sequence[Estimate]) -> list[str]:
    """The label of each estimate's last sample. Empty where there is none."""
    samples, truth = np.array([estimate.stamp_index for estimate in estimates]), np.full(len(estimates), "", object)
    for label, *bounds in labelled_spans(recording):
        truth[slice(*samples.searchsorted(bounds))] = normalise(label)
    return truth.tolist()
