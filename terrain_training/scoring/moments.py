"""Where to look in the recordings: each dangerous error, and each stretch that looks mislabelled."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import NamedTuple

import numpy as np

from terrain_classifier.numerics import SURE

from ..recordings import Recording
from .driving import Driven
from .evaluation import Evaluation
from .forecast import Replay

DANGEROUS, MISLABELLED = "dangerous", "mislabelled"
# Seconds. Errors with no more than this between them are one.
PAUSE = 3.0
# A stretch looks mislabelled if one other surface gets this mean share of the vote for this many seconds,
FIRM_VOTE, LASTING = 0.6, 8.0
# though no more than this share of the label's other windows is taken for that surface.
SELDOM = 0.15


class Moment(NamedTuple):
    kind: str
    recording: str
    """With `start` and `end`, as a table of labels gives them: in seconds from the start of the file."""
    start: float
    end: float
    surface: str
    """As labelled."""
    taken_for: str
    gait: str | None
    """The one that was too loose, if there are profiles."""
    speed: float | None
    """What was driven, in m/s."""


class _Error(NamedTuple):
    """One estimate's. The time counts from the first sample of the labelled stretch's file."""

    time: float
    said: str
    gait: str | None
    speed: float


def moments(evaluation: Evaluation, replays: Sequence[Replay] | None) -> list[Moment]:
    """The dangerous ones first, and of each kind the longest. `replays` are of its runs, then its untaught ones."""
    found = [*_dangerous(evaluation, replays), *_mislabelled(evaluation)]
    return sorted(found, key=lambda moment: (moment.kind != DANGEROUS, moment.start - moment.end))


def _dangerous(evaluation: Evaluation, replays: Sequence[Replay] | None) -> Iterator[Moment]:
    """A test drives each second twice, whole and spliced, so errors are gathered by recording and then joined."""
    errors = defaultdict(list)
    for run, index, gait in _dangerous_estimates([*evaluation.runs, *evaluation.untaught_runs], replays):
        estimate = run.estimates[index]
        start, piece = next(each for each in reversed(run.pieces) if each[0] <= estimate.stamp)
        elapsed = estimate.stamp - start
        speed = piece.mean_speed(sample := min(int(elapsed * piece.rate), len(piece.stamps) - 1), sample + 1)
        errors[_file_name(piece), piece.label].append(_Error(piece.seconds_in + elapsed, estimate.label, gait, speed))

    hop = evaluation.examples.cutter.hop_seconds
    for (name, surface), own in errors.items():
        own.sort(key=lambda error: error.time)
        for indices in _episodes(np.array([error.time for error in own])):
            times, said, gaits, speeds = zip(*(own[index] for index in indices), strict=True)
            when = round(times[0] - hop, 1), round(times[-1], 1)
            gait = mode([each for each in gaits if each] or [None])
            yield Moment(DANGEROUS, name, *when, surface, mode(said), gait, _known(np.mean(speeds)))


def _dangerous_estimates(
    runs: list[Driven], replays: Sequence[Replay] | None
) -> Iterator[tuple[Driven, int, str | None]]:
    """Settled ones in too loose a gait, with that gait. Without profiles, those that are sure and wrong."""
    for number, run in enumerate(runs):
        for index in np.flatnonzero(run.settled).tolist():
            if replays is None:
                if run.estimates[index].confidence >= SURE and run.estimates[index].label != run.truth[index]:
                    yield run, index, None
            elif replays[number][index].looser:
                yield run, index, replays[number][index].chosen.gait


def _mislabelled(evaluation: Evaluation) -> Iterator[Moment]:
    """By the plain vote of the model that never saw the stretch, which no caution lowers."""
    examples, moving = evaluation.examples, evaluation.examples.moving[evaluation.rows]
    # Shuffled splits score a window several times.
    rows, first = np.unique(evaluation.rows[moving], return_index=True)
    votes = evaluation.votes[moving][first]
    owner, truth, said = examples.recording[rows], examples.y[rows], votes.argmax(axis=1)
    for index, other in np.unique(np.column_stack([owner, said])[said != truth], axis=0):
        recording, own = examples.recordings[index], np.flatnonzero(owner == index)
        windows, taken = examples.facts[rows[own]], np.flatnonzero(said[own] == other)
        elapsed = recording.seconds_in + recording.stamps[[windows["start"], windows["end"] - 1]] - recording.stamps[0]
        for episode in _episodes(elapsed[0, taken] - np.arange(len(taken)) * examples.cutter.window_seconds):
            begin, end = taken[episode[[0, -1]]]
            stretch = own[begin : end + 1]
            if len(stretch) * examples.cutter.window_seconds < LASTING or votes[stretch, other].mean() < FIRM_VOTE:
                continue
            elsewhere = np.delete(said, stretch)[np.delete(truth, stretch) == truth[own[0]]]
            if (elsewhere == other).sum() <= SELDOM * len(elsewhere):
                when = round(float(elapsed[0, begin]), 1), round(float(elapsed[1, end]), 1)
                speed = _known(recording.mean_speed(windows["start"][begin], windows["end"][end]))
                surfaces = recording.label, examples.classes[other]
                yield Moment(MISLABELLED, _file_name(recording), *when, *surfaces, None, speed)


def _episodes(times: np.ndarray) -> list[np.ndarray]:
    """The indices of rising times, split at each pause."""
    return np.split(np.arange(len(times)), np.flatnonzero(np.diff(times) > PAUSE) + 1)


def _file_name(recording: Recording) -> str:
    """The stretch monday#2 lies in monday."""
    return recording.name if recording.name.endswith(recording.path.name) else re.sub(r"#\d+$", "", recording.name)


def _known(speed: float) -> float | None:
    return round(float(speed), 2) if np.isfinite(speed) else None
