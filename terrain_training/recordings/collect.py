"""Turns what is in the user's folders into labelled recordings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise

from ..messages import progress, say_all
from .formats import count_samples, read_all
from .labelling import labelled_spans, stretches, with_final_labels
from .recording import NotImu, ReadOptions, Recording, Span
from .sources import Source, find_sources, refuse_two_readings

if TYPE_CHECKING:
    from .label_table import LabelTable

MAX_TOTAL_SAMPLES = 40_000_000
# No format stores a sample in fewer, so smaller data need not be counted first.
_LEAST_SAMPLE_BYTES = 12
NO_LABEL = "no label; put it in a surface's folder, list it in --labels, or give it a label column or topic"


@dataclass
class Collection:
    recordings: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """One line for each file or stretch that was left out, with the reason."""


@dataclass
class Survey(Collection):
    """Everything that was found, also what training would leave out or stop on."""

    unlabelled: list[Recording] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    label_notes: list[str] = field(default_factory=list)
    """On the lines of --labels that were not used."""
    labelled_inside: bool = False
    whole: list[Recording] = field(default_factory=list)
    """Each file's recording before it is cut by its labels. Its spans are those labels, wherever they came from."""


def collect(roots: Sequence[Path], options: ReadOptions) -> Collection:
    """A table of labels wins over labels inside a file, and those over the name of the folder that it is in."""
    found = survey(roots, options, stop_on_unreadable=True)
    say_all(found.label_notes + found.notes)
    return labelled_only(found, roots, options)


def read_whole(roots: Sequence[Path], options: ReadOptions) -> list[Recording]:
    """Every drive, labelled or not, uncut. Its spans are its labelled stretches, under their surfaces' final names."""
    found = survey(roots, options)
    drives = [recording for recording in found.whole if not recording.ready_cut]
    skipped = found.unreadable + found.skipped
    skipped += [f"{each.path}: it holds separate windows, not a drive" for each in found.whole if each.ready_cut]
    if not drives:
        raise InputError(skipped[0] if skipped else f"no bags or tables in {', '.join(map(str, roots))}")
    say_all(found.label_notes + found.notes)
    say_all(skipped, "skipped ")
    return drives


def survey(roots: Sequence[Path], options: ReadOptions, stop_on_unreadable: bool = False) -> Survey:
    found = Survey()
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
    if sum(sizes) > _LEAST_SAMPLE_BYTES * MAX_TOTAL_SAMPLES:
        _refuse_too_many(sum(_count(source, options) for source in readable))

    left_out = {source.path: f"{source.path}: neither a bag nor a table" for source in sources if not source.readable}
    total, companions = 0, set()
    with progress("reading", sum(sizes)) as advance:
        for source, size in zip(readable, sizes, strict=True):
            recordings = []
            try:
                recordings = read_all(source.path, options)
            except NotImu as reason:
                left_out[source.path] = str(reason)
            except InputError as error:
                if stop_on_unreadable:
                    raise
                found.unreadable.append(str(error))
            for recording in recordings:
                named = recording if recording.label else replace(recording, name=source.name)
                _add(table.applied(named) if table else named, source, options, found)
                companions.add(recording.companion)
                _refuse_too_many(total := total + len(recording.stamps))
            advance(size)
    found.skipped += [line for path, line in sorted(left_out.items()) if path not in companions]
    found.recordings = with_final_labels(found.recordings)
    return found


def labelled_only(found: Survey, roots: Sequence[Path], options: ReadOptions) -> Collection:
    """What training takes of a survey."""
    skipped = found.skipped + [f"{recording.path}: {NO_LABEL}" for recording in found.unlabelled]
    if found.unreadable:
        raise InputError(found.unreadable[0])
    if (named := options.label_column or options.label_topic) and not found.labelled_inside:
        raise InputError(f"no recording has labels in {named!r}: check --label-column or --label-topic")
    if not found.recordings:
        reasons = "".join(f". Skipped {line}" for line in skipped[:3])
        raise InputError(
            f"no labelled recordings in {', '.join(map(str, roots))}: put them in one subfolder per surface, "
            f"as in grass/run1, or give --labels, or add a label column or topic{reasons}"
        )
    if (named := options.speed_column or options.odom_topic) and all(r.speeds is None for r in found.recordings):
        raise InputError(f"no recording has a usable speed in {named!r}: check --speed-column or --odom-topic")
    return Collection(found.recordings, skipped)


def label_table(sources: Sequence[Source], options: ReadOptions) -> "LabelTable | None":
    if options.labels is None:
        return None
    from .label_table import LabelTable  # pandas is slow to load.

    return LabelTable(options.labels, [source.path for source in sources])


def _add(recording: Recording, source: Source, options: ReadOptions, found: Survey) -> None:
    found.notes += [f"{recording.name}: {note}" for note in recording.notes]
    spans, label = labelled_spans(recording), recording.label
    # A label column that is empty throughout says "unlabelled", whatever the folder is called.
    if not label and source.folders and not recording.spans:
        label = source.folders[-1 if options.label_folder == "inner" else 0]
    if label:
        spans = [Span(label, 0, len(recording.stamps))]
        found.recordings.append(replace(recording, label=label))
    elif spans:
        found.labelled_inside = True
        found.recordings += stretches(recording, options.label_margin)
    else:
        found.unlabelled.append(recording)
    found.whole.append(replace(recording, spans=[span._replace(label=normalise(span.label)) for span in spans]))


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())


def _count(source: Source, options: ReadOptions) -> int:
    with suppress(InputError):  # Reading it will say what is wrong.
        return count_samples(source.path, options)
    return 0


def _refuse_too_many(count: int) -> None:
    if count > MAX_TOTAL_SAMPLES:
        raise InputError(f"the recordings hold over {MAX_TOTAL_SAMPLES:,} samples, the limit for one run: use fewer")
