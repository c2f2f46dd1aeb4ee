"""Turns what is in the user's folders into labelled recordings.

For the times that it lists, a table of labels wins over labels inside a file, and those over the folder's name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from terrain_classifier import InputError
from terrain_classifier.labels import normalise

from ..messages import progress, say_all
from ..options import ReadOptions
from .health import Unusable, fit_for_training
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


class Collection(Files):
    """All the files at once, cut by their labels. Later steps narrow `recordings` and add to `skipped`."""

    def __init__(self, roots: Sequence[Path], options: ReadOptions) -> None:
        super().__init__(roots, options)
        self.whole = list(self.read(limited=True))
        """Each file's recording, with its labels as they were written."""
        if options.label_folder is None and (days := _in_folders_of_days(self.whole, roots)):
            self.whole = [replace(each, label="") if each in days else each for each in self.whole]
            self.notes += [f"{name}: {NO_SURFACE}" for name in sorted({each.label for each in days})]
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
        unused = not any(map(labelled_spans, self.whole)) and (options.label_column or options.label_topic)
        self.unused_label_option = (
            f"no recording has labels in {unused!r}: check --label-column or --label-topic" if unused else ""
        )

    @property
    def without_label(self) -> list[LeftOut]:
        return [LeftOut(str(recording.path), NO_LABEL) for recording in self.unlabelled]

    def require_labels(self) -> None:
        """Stops unless there are usable labels, and the speeds that were asked for."""
        options = self.options
        if self.misnamed:
            raise InputError(self.misnamed)
        if self.unreadable and not self.recordings:
            raise self.nothing_read()
        if self.unused_label_option:
            raise InputError(self.unused_label_option)
        if not self.recordings and options.labels:
            raise InputError(f"{options.labels} labels none of these recordings: fill in its label column")
        if not self.recordings:
            reasons = "".join(f". Skipped {each}" for each in (self.skipped + self.without_label)[:3])
            raise InputError(
                f"no labelled recordings in {', '.join(map(str, self.roots))}: put them in one subfolder per surface, "
                f"as in grass/run1, or give --labels, or add a label column or topic{reasons}"
            )
        if (named := options.speed_column or options.odom_topic) and all(r.speeds is None for r in self.recordings):
            raise InputError(f"no recording has a usable speed in {named!r}: check --speed-column or --odom-topic")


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


def read_whole(roots: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """All of `Files.drives` at once."""
    return list(Files(roots, options).drives(limited=True))


def load_recordings(data: Sequence[Path], reading: ReadOptions) -> list[Recording]:
    """Those to train on, each of one surface."""
    found = screened(collect(data, reading))
    say_all(found.skipped, "skipped ")
    return found.recordings


def collect(roots: Sequence[Path], options: ReadOptions) -> Collection:
    found = Collection(roots, options)
    say_all(found.notes + [f"{each.name}: {note}" for each in found.whole for note in each.notes])
    found.require_labels()
    return found


def screened(found: Collection) -> Collection:
    """The same collection, with all that training cannot use now in `skipped`."""
    found.recordings, unfit = fit_for_training(found.recordings, found.unreadable)
    found.skipped += found.without_label + unfit
    return found
