"""Walks the user's folders for the files that may hold recordings, without reading them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise

from .bags.parts import is_plain_folder_of_parts
from .formats import format_of

MAX_FILES = 20_000


class Source(NamedTuple):
    path: Path
    name: str
    """Its path from the folder that was given, which tells it from the others."""
    folders: tuple[str, ...]
    """The folders that could name its surface, from the outside in."""
    readable: bool
    """False for a file of no known format that was merely found in a folder."""


def find_sources(roots: Sequence[Path], leave_out: Path | None = None) -> list[Source]:
    """`leave_out` is a file that is known to be something else, such as the table of labels."""
    sources: dict[Path, Source] = {}
    for root in roots:
        if not root.exists():
            raise InputError(f"{root}: no such file or folder")
        paths = list(islice(_walk(root, set()), MAX_FILES + 1 - len(sources)))
        if len(sources) + len(paths) > MAX_FILES:
            raise InputError(f"{root} holds over {MAX_FILES:,} files, the limit: name the folder of recordings")
        for path in paths:
            if leave_out is None or path.resolve() != leave_out.resolve():
                sources.setdefault(path.absolute(), _source(path, root, among_several=len(roots) > 1))
    return _with_distinct_names(list(sources.values()))


def refuse_two_readings(sources: Sequence[Source]) -> None:
    """monday/grass and grass/slow have the same shape. Numbered folders, such as day1, are never surfaces."""
    pairs = {(each.folders[0], normalise(each.folders[-1])) for each in sources if len(each.folders) > 1}
    counts = Counter(inner for _, inner in pairs if not re.search(r"\d", inner))
    if len(recurring := sorted(name for name, count in counts.items() if count > 1)) > 1:
        outer = ", ".join(sorted({outer for outer, _ in pairs})[:3])
        raise InputError(
            f"are the surfaces the outer folders ({outer}) or the inner ones ({', '.join(recurring[:3])})? "
            "Say with --label-folder outer or inner"
        )


def _walk(path: Path, seen: set[Path]) -> Iterator[Path]:
    if not path.is_dir() or format_of(path):
        yield path
    elif path.resolve() not in seen:
        for child in sorted(path.iterdir()):
            if not child.name.startswith((".", "__MACOSX", "~$")):
                yield from _walk(child, seen | {path.resolve()})


def _source(path: Path, root: Path, among_several: bool) -> Source:
    own_name, inside = root.resolve().name, path.relative_to(root).parts
    # A bag without metadata looks just like a surface's folder that holds one recording.
    may_be_surface = is_plain_folder_of_parts(path)
    if path == root:
        return Source(path, path.name or own_name, (own_name,) if may_be_surface and among_several else (), True)
    # Given one of several folders of recordings, as in `terrain train ice/ snow/`, its name is the surface.
    outside = (own_name,) if among_several else ()
    folders = inside[:-1] or outside
    is_named_as_a_bag = may_be_surface and any(child.name.startswith(f"{path.name}_") for child in path.iterdir())
    if may_be_surface and not (folders and is_named_as_a_bag):
        folders = inside
    return Source(path, "/".join(outside + inside), folders, format_of(path) is not None)


def _with_distinct_names(sources: list[Source]) -> list[Source]:
    """a/run.csv and b/run.csv, given as files, are both run.csv at first."""
    counts = Counter(source.name for source in sources)
    return [each._replace(name=each.path.as_posix()) if counts[each.name] > 1 else each for each in sources]
