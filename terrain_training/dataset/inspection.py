"""What `terrain inspect` finds in recordings: the health of each, and what training would make of them together."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from terrain_classifier import InputError

from ..messages import condensed, progress, quiet
from ..options import ReadOptions, TrainOptions
from ..recordings import LeftOut, Recording
from ..recordings.collect import NO_LABEL, Survey, screened
from ..recordings.health import Health, health
from .cutter import nominal, why_too_slow


@dataclass(frozen=True)
class SurfaceTotals:
    recordings: int
    minutes: float
    stationary_seconds: float


@dataclass(frozen=True)
class Inspection:
    """The fields are the keys of `terrain inspect --json`."""

    surfaces: dict[str, SurfaceTotals]
    recordings: list[Health]
    skipped: list[LeftOut]
    unreadable: list[LeftOut]
    notes: list[str]
    model_rate: float | None
    problem: str
    """Why training would stop. Empty if it would not."""


def inspect_recording(path: Path, reading: ReadOptions) -> Health:
    survey = Survey([path], reading)
    if not survey.whole:
        raise survey.files.nothing_read()
    (recording,) = survey.whole
    too_slow = why_too_slow(nominal(recording.rate)) if recording.rate else None
    warnings = [*survey.files.notes, *filter(None, [survey.misnamed, survey.unused_label_option, too_slow])]
    # With one surface, or none, it is no more than a part of what will be trained on.
    if len({part.label for part in survey.recordings}) > 1:
        dry_run = _dry_run(survey)
        warnings += [f"training would leave out {each}" for each in dry_run.skipped] + dry_run.notes
        warnings += [f"training would stop: {dry_run.problem}"] if dry_run.problem else []
    found = _health(recording, reading)
    return replace(found, warnings=found.warnings + warnings)


def inspect_recordings(paths: Sequence[Path], reading: ReadOptions) -> Inspection:
    survey = Survey(paths, reading)
    if not survey.whole:
        survey.for_training()  # It stops, and says why there is nothing.
    dry_run = _dry_run(survey)
    recordings, healths = [*dry_run.recordings, *survey.unlabelled], []
    with progress("checking", sum(len(recording.stamps) for recording in recordings)) as advance:
        for recording in recordings:
            healths.append(_health(recording, reading))
            advance(len(recording.stamps))
    surfaces = {}
    for label in sorted({recording.label for recording in dry_run.recordings}):
        own = [each for each in healths if each.label == label]
        surfaces[label] = SurfaceTotals(len(own), sum(h.minutes for h in own), sum(h.stationary_seconds for h in own))
    unreadable, notes = [each.why for each in survey.files.unreadable], survey.files.notes + dry_run.notes
    return Inspection(surfaces, healths, dry_run.skipped, unreadable, notes, dry_run.rate, dry_run.problem)


def _health(recording: Recording, reading: ReadOptions) -> Health:
    """Training needs no pose, so its lack is a warning only for one who asks about it."""
    found = health(recording)
    if found.not_placed and (reading.pose_topic or reading.map_frame):
        found.warnings.append(found.not_placed)
    return found


@dataclass
class _DryRun:
    recordings: list[Recording]
    skipped: list[LeftOut]
    notes: list[str] = field(default_factory=list)
    rate: float | None = None
    problem: str = ""


def _dry_run(survey: Survey) -> _DryRun:
    """Takes training's own steps up to the features, or as far as it would get."""
    run = _DryRun(survey.recordings, survey.files.skipped)
    if not (survey.recordings or survey.files.unreadable or survey.misnamed):
        return replace(run, problem=f"each recording has {NO_LABEL}")
    # SciPy is slow to load, and one recording does without it.
    from .examples import cut_for_training, require_enough

    try:
        run.recordings, run.skipped, _ = screened(survey.for_training())
        # A terminal gets a progress bar. A log needs no line about this step.
        with quiet(not sys.stderr.isatty()):
            examples, left_out, notes = cut_for_training(run.recordings, TrainOptions())
        run.skipped, run.notes = run.skipped + left_out, condensed(notes)
        require_enough(examples)
        run.recordings, run.rate = examples.recordings, examples.cutter.rate
    except InputError as error:
        run.problem = str(error)
    return run
