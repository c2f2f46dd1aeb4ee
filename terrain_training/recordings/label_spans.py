"""From labels as people wrote them to stretches of one surface each."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace

from terrain_classifier import InputError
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


def labelled_spans(recording: Recording) -> list[Span]:
    return [span for span in recording.spans if normalise(span.label) or is_garbled(span.label)]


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


class Surfaces:
    """Gives labels their final names, and stops rather than let two surfaces become one."""

    def __init__(self) -> None:
        self._first_of: dict[str, tuple[str, str]] = {}

    def named(self, written: str, recording: Recording) -> str:
        if problem := why_no_label(written):
            raise InputError(f"{recording.path}: {problem}")
        label = normalise(written)
        other, other_name = self._first_of.setdefault(label, (written, recording.name))
        if other != written and spelling(other) != spelling(written):
            raise InputError(
                f"{other!r} ({other_name}) and {written!r} ({recording.name}) would both become the surface "
                f"{label}: spell them alike if they are one, or tell them apart with letters or digits"
            )
        return label


def why_no_label(written: str) -> str | None:
    if is_garbled(written):
        return f"the label {written!r} is not UTF-8 text: save or rename it as UTF-8"
    if normalise(written) in ("", UNKNOWN, NO_DATA):
        return f"{written!r} is reserved or empty and cannot be a label: rename it"
    return None


def is_garbled(text: str) -> bool:
    return re.search("[\ufffd\udc80-\udcff]", text) is not None


def with_final_labels(recordings: Sequence[Recording]) -> list[Recording]:
    surfaces = Surfaces()
    return [replace(recording, label=surfaces.named(recording.label, recording)) for recording in recordings]


def without_doubtful_folders(recordings: Sequence[Recording], surfaces: Collection[str]) -> list[Recording]:
    """Unlabelled bags lie in folders such as monday. So a folder is a label only if it is known to name a surface."""
    known = {*surfaces, *(span.label for each in recordings if not each.label for span in each.spans)}
    return [replace(each, spans=[]) if each.label and each.label not in known else each for each in recordings]
