"""From labels as people wrote them to stretches of one surface each."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from terrain_classifier.errors import InputError
from terrain_classifier.labels import NO_DATA, UNKNOWN, normalise

from .recording import Recording, Span

# What only separates words. A point or a comma between two digits does more.
_SEPARATORS = re.compile(r"""[\s_\-–()\[\]"'`]|(?<!\d)[.,:;/]|[.,:;/](?!\d)""")
_SIGNS_KEPT_AS_WORDS = "<>=≤≥+−"


def spelling(label: str) -> tuple[str, str]:
    """A label and the signs that it loses: alike for 'Wet Floor' and 'wet-floor', but not for 'sand*' and 'sand'."""
    text = _SEPARATORS.sub("", unicodedata.normalize("NFKC", label))
    signs = (each for each in text if unicodedata.category(each).startswith(("P", "S")))
    return normalise(label), "".join(sign for sign in signs if sign not in _SIGNS_KEPT_AS_WORDS)


def spans_from_marks(marks: Sequence[tuple[int, str]], length: int) -> list[Span]:
    """Each (first sample, label) holds until the next one that differs."""
    spellings = {text: text and spelling(text) for text in {text for _, text in marks}}
    changes = [mark for i, mark in enumerate(marks) if i == 0 or spellings[mark[1]] != spellings[marks[i - 1][1]]]
    stops = [*(start for start, _ in changes[1:]), length]
    return [Span(text, start, stop) for (start, text), stop in zip(changes, stops, strict=False)]


def held_until_the_next(spans: Sequence[Span]) -> list[Span]:
    return spans_from_marks([(start, label) for label, start, _ in spans if label], spans[-1].stop)


def labelled_spans(recording: Recording) -> list[Span]:
    return [span for span in recording.spans if normalise(span.label)]


def stretches(recording: Recording, margin_seconds: float) -> list[Recording]:
    """One recording for each label inside this one, less a margin at each change."""
    spans, length = labelled_spans(recording), len(recording.stamps)
    margin = round(margin_seconds * recording.rate)
    parts = []
    for number, (label, start, stop) in enumerate(spans, 1):
        start, stop = start + margin * (start > 0), stop - margin * (stop < length)
        name = f"{recording.name}#{number}" if len(spans) > 1 else recording.name
        parts.append(recording.part(start, max(start, stop), name, label))
    return parts


def with_final_labels(recordings: Sequence[Recording]) -> list[Recording]:
    """Normalises the labels, and stops rather than let two surfaces become one."""
    first_of: dict[str, Recording] = {}
    for recording in recordings:
        path, written, label = recording.path, recording.label, normalise(recording.label)
        if label in ("", UNKNOWN, NO_DATA):
            raise InputError(f"{path}: {written!r} is reserved or empty and cannot be a label: rename it")
        if re.search("[\ufffd\udc80-\udcff]", written):
            raise InputError(f"{path}: the label {written!r} is not UTF-8 text: save or rename it as UTF-8")
        other = first_of.setdefault(label, recording)
        if spelling(other.label) != spelling(written):
            raise InputError(
                f"{other.label!r} ({other.name}) and {written!r} ({recording.name}) would both become the surface "
                f"{label}: spell them alike if they are one, or tell them apart with letters or digits"
            )
    return [replace(recording, label=normalise(recording.label)) for recording in recordings]
