"""Turns what is in the user's folders into labelled recordings."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise

from ..messages import progress, say_all
from .label_spans import Surfaces, labelled_spans, stretches, why_no_label
from .recording import NotImu, ReadOptions, Recording, Span
from .sources import Source, count_samples, find_sources, read_all, read_recording, refuse_two_readings

if TYPE_CHECKING:
    from .label_table import LabelTable

MAX_TOTAL_SAMPLES = 40_000_000
# No format stores a sample in fewer, so smaller data need not be counted first.
_LEAST_SAMPLE_BYTES = 12
NO_LABEL = "no label; put it in a surface's folder, list it in --labels, or give it a label column or topic"


class Unusable(NamedTuple):
    path: Path
    line: str
    """Its name, what is wrong, and the remedy."""
    surfaces: frozenset[str]
    """Those that it is known to hold."""


@dataclass
class Collection:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """One line for each file or stretch that was left out, with the reason."""
    unreadable: list[Unusable] = field(default_factory=list)


@dataclass
class Survey(Collection):
    """Everything that was found, also what training would leave out or stop on."""

    unlabelled: list[Recording] = field(default_factory=list)
    whole: list[Recording] = field(default_factory=list)
    """Each file's recording before it is cut by its labels, which are as they were written."""
    label_notes: list[str] = field(default_factory=list)
    """On the lines of --labels that were not used."""
    labelled_inside: bool = False
    misnamed: str = ""
    """Why a label cannot be used."""


def collect(roots: Sequence[Path], options: ReadOptions) -> Collection:
    """A table of labels wins over labels inside a file, and those over the name of the folder that it is in."""
    found = survey(roots, options)
    say_all(found.label_notes + [line for recording in found.whole for line in _notes(recording)])
    return labelled_only(found, roots, options)


def each_whole(roots: Sequence[Path], options: ReadOptions) -> Iterator[Recording]:
    """Every drive, labelled or not, uncut and one at a time. Its spans are its labels, under their final names.

    Its own `label` is set only where that is the name of its folder, which may be a day rather than a surface.
    """
    return _drives(roots, options, limited=False)


def read_whole(roots: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """All of `each_whole` at once."""
    return list(_drives(roots, options, limited=True))


def survey(roots: Sequence[Path], options: ReadOptions) -> Survey:
    found, surfaces = Survey(), Surfaces()
    found.whole += _read(roots, options, found, limited=True)
    for whole in found.whole:
        parts = [whole] if whole.label else stretches(whole, options.label_margin)
        found.labelled_inside |= bool(parts) and not whole.label
        found.unlabelled += [] if parts else [whole]
        for part in parts:
            try:
                found.recordings.append(replace(part, label=surfaces.named(part.label, part)))
            except InputError as error:
                found.misnamed = found.misnamed or str(error)
    return found


def labelled_only(found: Survey, roots: Sequence[Path], options: ReadOptions) -> Collection:
    """What training takes of a survey."""
    skipped = found.skipped + [f"{recording.path}: {NO_LABEL}" for recording in found.unlabelled]
    if found.misnamed:
        raise InputError(found.misnamed)
    if found.unreadable and not found.recordings:
        raise InputError(found.unreadable[0].line)
    if problem := unmatched_label_option(found, options):
        raise InputError(problem)
    if not found.recordings:
        reasons = "".join(f". Skipped {line}" for line in skipped[:3])
        raise InputError(
            f"no labelled recordings in {', '.join(map(str, roots))}: put them in one subfolder per surface, "
            f"as in grass/run1, or give --labels, or add a label column or topic{reasons}"
        )
    if (named := options.speed_column or options.odom_topic) and all(r.speeds is None for r in found.recordings):
        raise InputError(f"no recording has a usable speed in {named!r}: check --speed-column or --odom-topic")
    return Collection(found.recordings, skipped, found.unreadable)


def unmatched_label_option(found: Survey, options: ReadOptions) -> str:
    named = not found.labelled_inside and (options.label_column or options.label_topic)
    return f"no recording has labels in {named!r}: check --label-column or --label-topic" if named else ""


def label_table(sources: Sequence[Source], options: ReadOptions) -> "LabelTable | None":
    if options.labels is None:
        return None
    from .label_table import LabelTable  # pandas is slow to load.

    return LabelTable(options.labels, sources)


def _drives(roots: Sequence[Path], options: ReadOptions, limited: bool) -> Iterator[Recording]:
    found, surfaces, notes, count = Survey(), Surfaces(), [], 0
    for recording in _read(roots, options, found, limited, drives_only=True):
        spans = labelled_spans(recording)
        if folder := "" if why_no_label(recording.label) else surfaces.named(recording.label, recording):
            spans = [Span(recording.label, 0, len(recording.stamps))]
        spans = [span._replace(label=surfaces.named(span.label, recording)) for span in spans]
        notes += _notes(recording)
        count += 1
        yield replace(recording, label=folder, spans=spans)
    skipped = [each.line for each in found.unreadable] + found.skipped
    if not count:
        raise InputError(skipped[0] if skipped else f"no bags or tables in {', '.join(map(str, roots))}")
    say_all(found.label_notes + notes)
    say_all(skipped, "skipped ")


def _read(
    roots: Sequence[Path], options: ReadOptions, found: Survey, limited: bool, drives_only: bool = False
) -> Iterator[Recording]:
    """Whole recordings, with labels as they were written. What is left out goes into `found`."""
    sources = find_sources(roots, options.labels)
    readable = [source for source in sources if source.readable]
    table = label_table(readable, options)
    if table:
        readable = table.without_false_surfaces(readable)
        found.label_notes = table.notes
    if options.label_folder is None:
        for root in roots:
            refuse_two_readings([source for source in readable if source.path.is_relative_to(root)])
    sizes = [_bytes_in(source.path) for source in readable]
    if limited and sum(sizes) > _LEAST_SAMPLE_BYTES * MAX_TOTAL_SAMPLES:
        _refuse_too_many(sum(_count(source, options) for source in readable))

    left_out = {source.path: f"{source.path}: neither a bag nor a table" for source in sources if not source.readable}
    total, companions, unreadable, has_spans = 0, set[Path](), [], False
    with progress("reading", sum(sizes)) as advance:
        for source, size in zip(readable, sizes, strict=True):
            recordings = []
            try:
                recordings = [read_recording(source.path, options)] if drives_only else read_all(source.path, options)
            except NotImu as reason:
                left_out[source.path] = str(reason)
            except InputError as error:
                unreadable.append((source, str(error)))
            for recording in recordings:
                companions.update(recording.companions)
                _refuse_too_many(total := total + limited * len(recording.stamps))
                recording = _labelled(recording, source, table, options)
                has_spans |= bool(recording.spans)
                yield recording
            advance(size)
    found.skipped += [line for path, line in sorted(left_out.items()) if path not in companions]
    for source, line in (each for each in unreadable if each[0].path not in companions):
        # Where files carry their own labels, a folder may well be a day.
        written = (table.labels_of(source.path) if table else []) or ([] if has_spans else [_folder(source, options)])
        found.unreadable.append(Unusable(source.path, line, frozenset(map(normalise, written)) - {""}))


def _labelled(recording: Recording, source: Source, table: "LabelTable | None", options: ReadOptions) -> Recording:
    if recording.label:
        return recording
    recording = replace(recording, name=source.name)
    recording = table.applied(recording) if table else recording
    # A label column that is empty throughout says "unlabelled", whatever the folder is called.
    return recording if recording.spans else replace(recording, label=_folder(source, options))


def _folder(source: Source, options: ReadOptions) -> str:
    return source.folders[-1 if options.label_folder == "inner" else 0] if source.folders else ""


def _notes(recording: Recording) -> list[str]:
    return [f"{recording.name}: {note}" for note in recording.notes]


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())


def _count(source: Source, options: ReadOptions) -> int:
    with suppress(InputError):  # Reading it will say what is wrong.
        return count_samples(source.path, options)
    return 0


def _refuse_too_many(count: int) -> None:
    if count > MAX_TOTAL_SAMPLES:
        raise InputError(f"the recordings hold over {MAX_TOTAL_SAMPLES:,} samples, the limit for one run: use fewer")
