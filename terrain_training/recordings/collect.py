"""Turns what is in the user's folders into labelled recordings, and leaves out those that do not belong with the rest.

For the times that it lists, a table of labels wins over labels inside a file, and those over the folder's name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from terrain_classifier import InputError, imu
from terrain_classifier.imu import angle_between, nearest_axis
from terrain_classifier.labels import STATIONARY, normalise
from terrain_classifier.reasons import Reason

from ..messages import progress, say_all
from ..options import ReadOptions
from .health import SHORTEST_SAMPLES, STRONG_GYRO, gravity_problem, why_unusable
from .label_spans import Surfaces, labelled_spans, stretches, why_no_label
from .recording import LeftOut, NotImu, Recording, Span
from .sources import Source, count_samples, find_sources, holds_one_drive, read_file, refuse_two_readings

if TYPE_CHECKING:
    from .label_table import LabelTable

MAX_TOTAL_SAMPLES = 40_000_000
# No format stores a sample in fewer, so smaller data need not be counted first.
_LEAST_SAMPLE_BYTES = 12
NO_LABEL = "no label; put it in a surface's folder, list it in --labels, or give it a label column or topic"
NO_SURFACE = "its name is no label, as the other folders' names are none: if it is a surface, give --label-folder outer"


class Unusable(NamedTuple):
    """A recording that is left out for a fault. Too many of these stop training."""

    path: Path
    why: LeftOut
    surfaces: frozenset[str]
    """Those that it is known to hold."""


class Collection(NamedTuple):
    recordings: list[Recording]
    """Each of one surface."""
    skipped: list[LeftOut]
    unreadable: list[Unusable]


def collect(roots: Sequence[Path], options: ReadOptions) -> Collection:
    survey = Survey(roots, options)
    say_all(survey.files.notes + [f"{each.name}: {note}" for each in survey.whole for note in each.notes])
    return survey.for_training()


def read_whole(roots: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """All of `Files.drives` at once."""
    return list(Files(roots, options).drives(limited=True))


def label_table(sources: Sequence[Source], options: ReadOptions) -> "LabelTable | None":
    if options.labels is None:
        return None
    from .label_table import LabelTable  # pandas is slow to load.

    return LabelTable(options.labels, sources)


class Files:
    """The files under the user's paths. Reading them fills `skipped` and `unreadable`."""

    def __init__(self, roots: Sequence[Path], options: ReadOptions) -> None:
        self.roots, self.options = roots, options
        found = find_sources(roots, options.labels)
        self._others = [source.path for source in found if not source.readable]
        self._sources = [source for source in found if source.readable]
        self._table = label_table(self._sources, options)
        if self._table:
            self._sources = self._table.without_false_surfaces(self._sources)
        if options.label_folder is None:
            for root in roots:
                refuse_two_readings([source for source in self._sources if source.path.is_relative_to(root)])
        self.notes: list[str] = self._table.notes if self._table else []
        """On labels that are not used."""
        self.skipped: list[LeftOut] = []
        self.unreadable: list[Unusable] = []

    def read(self, limited: bool, drives_only: bool = False) -> Iterator[Recording]:
        """Whole recordings, with labels as they were written. `limited` is for those who keep them all in memory."""
        sizes = [_bytes_in(source.path) for source in self._sources]
        if limited and sum(sizes) > _LEAST_SAMPLE_BYTES * MAX_TOTAL_SAMPLES:
            _refuse_too_many(sum(count_samples(source.path, self.options) for source in self._sources))
        not_imu, faults = dict.fromkeys(self._others, "neither a bag nor a table"), dict[Source, str]()
        total, companions, has_spans = 0, set[Path](), False
        with progress("reading", sum(sizes)) as advance:
            for source, size in zip(self._sources, sizes, strict=True):
                recordings = []
                try:
                    recordings = read_file(source.path, self.options, drives_only)
                except NotImu as error:
                    not_imu[source.path] = str(error)
                except InputError as error:
                    faults[source] = str(error)
                for recording in (self._labelled(each, source) for each in recordings):
                    if limited:
                        _refuse_too_many(total := total + len(recording.stamps))
                    companions.update(recording.companions)
                    has_spans |= bool(recording.spans)
                    yield recording
                advance(size)
        self.skipped = [LeftOut(str(path), why) for path, why in sorted(not_imu.items()) if path not in companions]
        self.unreadable = [
            Unusable(source.path, LeftOut(str(source.path), why), self._surfaces_in(source, has_spans))
            for source, why in faults.items()
            if source.path not in companions
        ]

    def drives(self, limited: bool) -> Iterator[Recording]:
        """Every drive, labelled or not, uncut and one at a time. Its spans are its labels, under their final names.

        Its own `label` is set only where that is the name of its folder, which may be a day rather than a surface.
        """
        surfaces, notes, count = Surfaces(), list(self.notes), 0
        for recording in self.read(limited, drives_only=True):
            folder = "" if why_no_label(recording.label) else surfaces.named(recording.label, recording)
            spans = [Span(recording.label, 0, len(recording.stamps))] if folder else labelled_spans(recording)
            spans = [span._replace(label=surfaces.named(span.label, recording)) for span in spans]
            notes += [f"{recording.name}: {note}" for note in recording.notes]
            count += 1
            yield replace(recording, label=folder, spans=spans)
        if not count:
            raise self.nothing_read()
        say_all(notes)
        say_all([*(each.why for each in self.unreadable), *self.skipped], "skipped ")

    def nothing_read(self) -> InputError:
        reasons = [*(each.why for each in self.unreadable), *self.skipped]
        return InputError(str(reasons[0]) if reasons else f"no bags or tables in {', '.join(map(str, self.roots))}")

    def _labelled(self, recording: Recording, source: Source) -> Recording:
        if recording.label:
            return recording
        recording = replace(recording, name=source.name)
        recording = self._table.applied(recording) if self._table else recording
        # A label column that is empty throughout says "unlabelled", whatever the folder is called.
        return recording if recording.spans else replace(recording, label=self._folder(source))

    def _folder(self, source: Source) -> str:
        return source.folders[-1 if self.options.label_folder == "inner" else 0] if source.folders else ""

    def _surfaces_in(self, unread: Source, others_have_spans: bool) -> frozenset[str]:
        listed = self._table.labels_of(unread.path) if self._table else []
        # Where files carry their own labels, a folder may well be a day.
        return frozenset(map(normalise, listed or ([] if others_have_spans else [self._folder(unread)]))) - {""}


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())


def _refuse_too_many(count: int) -> None:
    if count > MAX_TOTAL_SAMPLES:
        raise InputError(f"the recordings hold over {MAX_TOTAL_SAMPLES:,} samples, the limit for one run: use fewer")


class Survey:
    """Everything that was found, cut by its labels: also what training would leave out or stop on."""

    def __init__(self, roots: Sequence[Path], options: ReadOptions) -> None:
        self.files = Files(roots, options)
        self.whole = list(self.files.read(limited=True))
        """Each file's recording, with its labels as they were written."""
        if options.label_folder is None and (days := _in_folders_of_days(self.whole, roots)):
            self.whole = [replace(each, label="") if each in days else each for each in self.whole]
            self.files.notes += [f"{name}: {NO_SURFACE}" for name in sorted({each.label for each in days})]
        self.unlabelled = [each for each in self.whole if not each.label and not labelled_spans(each)]
        self.recordings: list[Recording] = []
        """Each of one surface, under its final name."""
        self.misnamed = ""
        """Why a label cannot be used."""
        surfaces = Surfaces()
        for whole in self.whole:
            for part in [whole] if whole.label else stretches(whole, options.label_margin):
                try:
                    self.recordings.append(replace(part, label=surfaces.named(part.label, part)))
                except InputError as error:
                    self.misnamed = self.misnamed or str(error)

    @property
    def unused_label_option(self) -> str:
        options = self.files.options
        named = not any(map(labelled_spans, self.whole)) and (options.label_column or options.label_topic)
        return f"no recording has labels in {named!r}: check --label-column or --label-topic" if named else ""

    def for_training(self) -> Collection:
        files, options = self.files, self.files.options
        skipped = files.skipped + [LeftOut(str(recording.path), NO_LABEL) for recording in self.unlabelled]
        if self.misnamed:
            raise InputError(self.misnamed)
        if files.unreadable and not self.recordings:
            raise files.nothing_read()
        if self.unused_label_option:
            raise InputError(self.unused_label_option)
        if not self.recordings and options.labels:
            raise InputError(f"{options.labels} labels none of these recordings: fill in its label column")
        if not self.recordings:
            reasons = "".join(f". Skipped {each}" for each in skipped[:3])
            raise InputError(
                f"no labelled recordings in {', '.join(map(str, files.roots))}: put them in one subfolder per surface, "
                f"as in grass/run1, or give --labels, or add a label column or topic{reasons}"
            )
        if (named := options.speed_column or options.odom_topic) and all(r.speeds is None for r in self.recordings):
            raise InputError(f"no recording has a usable speed in {named!r}: check --speed-column or --odom-topic")
        return Collection(self.recordings, skipped, files.unreadable)


def _in_folders_of_days(recordings: Sequence[Recording], roots: Sequence[Path]) -> set[Recording]:
    """Those that took the name of a given folder which is no surface: in `surfaces/ tuesday/`, but not in `ice/ snow/`.

    Beside a folder that is not named after what it holds, a folder's name counts only if it is a label elsewhere too.
    """
    names = {root: root.resolve().name for root in roots}
    by_name = {each for each in recordings if each.label in (names.get(each.path), names.get(each.path.parent))}
    known, has_collection = set[str](), False
    for root in roots:
        inside = [each for each in recordings if each.path.is_relative_to(root) and each not in by_name]
        held = {normalise(span.label) for each in inside for span in labelled_spans(each)}
        held |= {normalise(each.label) for each in inside if each.label}
        known |= held
        has_collection |= bool(held) and normalise(names[root]) not in held and not holds_one_drive(root)
    return {each for each in by_name if has_collection and normalise(each.label) not in known}


Problems = Iterator[tuple[Recording, str]]
# Where this share of the files, or half of the time, differs from the rest, nothing tells which side is right.
_AMBIGUOUS_FILES = 1 / 3
# rad/s of gyro steps for each m/s² of acceleration steps. Robots give less, and the same in deg/s gives more.
_MOST_SI_RATIO = 1.0


def load_recordings(data: Sequence[Path], reading: ReadOptions) -> list[Recording]:
    found = screened(collect(data, reading))
    say_all(found.skipped, "skipped ")
    return found.recordings


def screened(found: Collection) -> Collection:
    """Without scraps, copies and whatever would spoil the model. All of that, and the unreadable, is then `skipped`."""
    from .copies import without_repeats  # SciPy is slow to load.

    short = [LeftOut(each.name, "too short") for each in found.recordings if len(each.stamps) < SHORTEST_SAMPLES]
    recordings = [each for each in found.recordings if len(each.stamps) >= SHORTEST_SAMPLES]
    if not recordings:
        raise InputError("every recording is too short: record at least a minute on each surface")
    unusable = list(found.unreadable)
    for check in (_faults, _other_units):
        recordings = _without(dict(check(recordings)), recordings, unusable)
    recordings, repeated = without_repeats(recordings, SHORTEST_SAMPLES)
    for check in (_other_gravity, _other_gyro):
        outliers = dict(check(recordings))
        _refuse_ambiguous(outliers, recordings)
        recordings = _without(outliers, recordings, unusable)
    return Collection(recordings, [*found.skipped, *short, *repeated, *(each.why for each in unusable)], [])


def _without(problems: dict[Recording, str], recordings: list[Recording], unusable: list[Unusable]) -> list[Recording]:
    """Adds them to `unusable`, and stops if too little is left."""
    unusable += [Unusable(each.path, _left_out(each, why), frozenset([each.label])) for each, why in problems.items()]
    kept = [recording for recording in recordings if recording not in problems]
    paths, surfaces = {each.path for each in kept}, {each.label for each in kept} | {STATIONARY}
    if len(lost := {each.path for each in unusable} - paths) > len(paths):
        others = f" ({len(lost)} of {len(lost) + len(paths)} recordings cannot be used)" if len(lost) > 1 else ""
        raise InputError(f"{unusable[0].why}{others}")
    for each in unusable:
        if gone := each.surfaces - surfaces:
            raise InputError(f"{each.why} (without it, nothing is left of {', '.join(sorted(gone))})")
    return kept


def _left_out(recording: Recording, problem: str) -> LeftOut:
    where = f", from {recording.seconds_in:.0f} s" if recording.offset else ""
    return LeftOut(f"{recording.path}{where}", problem)


def _refuse_ambiguous(outliers: dict[Recording, str], recordings: Sequence[Recording]) -> None:
    files = {each.path for each in recordings}
    # A few stretches of a file do not make it an outlier.
    odd_files = files - {each.path for each in recordings if each not in outliers}
    seconds, odd_seconds = (sum(each.seconds for each in some) for some in (recordings, outliers))
    if outliers and (len(odd_files) >= _AMBIGUOUS_FILES * len(files) or 2 * odd_seconds >= seconds):
        raise InputError(str(_left_out(*next(iter(outliers.items())))))


def _faults(recordings: Sequence[Recording]) -> Problems:
    return ((recording, problem) for recording in recordings if (problem := why_unusable(recording)))


def _other_units(recordings: Sequence[Recording]) -> Problems:
    sizes = np.linalg.norm([recording.gravity for recording in recordings], axis=1)
    # Free acceleration is allowed if every recording has it. Its mean may then pass for gravity in g.
    usual_fault = imu.gravity_fault(float(np.median(sizes)))
    is_free = usual_fault and usual_fault.reason is Reason.NO_GRAVITY and not any(map(imu.has_gravity, sizes))
    for recording in recordings:
        if not is_free and (problem := gravity_problem(recording)):
            yield recording, problem
        elif recording.label != STATIONARY and imu.gyro_fault(recording.samples):
            yield recording, STRONG_GYRO


def _other_gravity(recordings: Sequence[Recording]) -> Problems:
    gravities = np.array([recording.gravity for recording in recordings])
    sizes = np.linalg.norm(gravities, axis=1)
    if not imu.has_gravity(usual_size := float(np.median(sizes))):
        return
    # The most central recording, because a mean of two mountings is neither.
    central = gravities[(gravities @ gravities.mean(axis=0) / sizes).argmax()]
    for recording, size in zip(recordings, sizes, strict=True):
        if max(size / usual_size, usual_size / size) > imu.SCALE_TOLERANCE:
            problem = f"gravity reads {size:.1f}, and {usual_size:.1f} in the others: check the accelerometer's scale"
            yield recording, problem
        elif (tilt := float(angle_between(recording.gravity, central))) > imu.MOUNTING_TOLERANCE:
            axes = f"gravity on {nearest_axis(recording.gravity)}, not {nearest_axis(central)}"
            problem = f"its IMU is mounted differently, {tilt:.0f}° from the others ({axes}): record with one mounting"
            yield recording, problem


def _other_gyro(recordings: Sequence[Recording]) -> Problems:
    """By steps between samples, which turning does not move. Rough ground raises both sensors; degrees, one."""
    if not (recordings := [recording for recording in recordings if recording.label != STATIONARY]):
        return
    finite = (np.nan_to_num(recording.samples, posinf=0, neginf=0) for recording in recordings)
    steps = np.array([np.abs(np.diff(samples, axis=0)).mean(axis=0).reshape(2, 3).sum(axis=1) for samples in finite])
    gyro, acceleration = (steps + 1e-12).T
    sizes = np.column_stack([gyro, gyro / acceleration])
    usual = np.quantile(sizes, 0.5, axis=0, method="lower")
    for recording, (size, ratio) in zip(recordings, sizes / usual, strict=True):
        if ratio > imu.DEGREES_RATIO and size > 3:
            yield recording, STRONG_GYRO
        elif 1e-6 < ratio < 1 / imu.DEGREES_RATIO and size < 1 / 3:
            problem = "its gyro is far weaker than the others'"
            if usual[1] > _MOST_SI_RATIO:
                raise InputError(str(_left_out(recording, f"{problem}: convert them from deg/s")))
            yield recording, f"{problem}: check its unit and scale"
