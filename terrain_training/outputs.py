"""Where a command may write. It checks that before any work is done.

The rule: an input is never replaced, and any other file only if `terrain` wrote it, or with `--force`.
"""

import csv
import hashlib
import io
import mmap
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from terrain_classifier import InputError
from terrain_classifier.files import replacing

ESTIMATE_COLUMNS = ("time", "label", "confidence", "reason")
PLOT_TITLE, REPORT_TITLE = "Drawn by terrain classify", "Terrain model report"
# In an output folder: the digest of each file as we wrote it, one to a line.
_WRITTEN_FILE = ".terrain-written"
# A spreadsheet runs a cell that starts with one of these, or drops it.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", " ")


class Kind(NamedTuple):
    """A kind of file that we write."""

    name: str
    suffixes: tuple[str, ...]
    is_ours: Callable[[Path], bool]


def _holds(path: Path, pattern: str) -> bool:
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.search(pattern.encode(), content))


MODEL = Kind("a terrain model", (".npz",), lambda path: _holds(path, r"gate\.whitener\.npy"))
ESTIMATES = Kind("a table of estimates", (".csv", ".txt"), lambda path: _holds(path, f"^{','.join(ESTIMATE_COLUMNS)},"))
PLOT = Kind("a plot of estimates", (".png", ".svg", ".pdf"), lambda path: _holds(path, PLOT_TITLE))
REPORT = Kind("a terrain report", (".html",), lambda path: _holds(path, f"<title>{REPORT_TITLE}"))


def check_output(path: Path, kind: Kind, inputs: Iterable[Path | None], force: bool) -> None:
    """An input is never replaced. Any other file only if it is of this kind, or with `force`."""
    nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file: name a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to: choose another folder")
    if path.is_dir() or path.suffix.lower() not in kind.suffixes:
        raise InputError(f"{path}: name a file that ends in {' or '.join(kind.suffixes)}")
    if path.exists() and any(other is not None and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is also an input: choose another name")
    if path.exists() and not force and path.stat().st_size and not kind.is_ours(path):
        raise InputError(f"{path} exists and is not {kind.name}: choose another name, or replace it with --force")


def output_for_each(
    target: Path | None, names: Sequence[str], kind: Kind, inputs: Sequence[Path | None], force: bool
) -> Sequence[Path | None]:
    """A checked path for each named recording: `target` itself for one, and files within it for several."""
    if target is None:
        return [None] * len(names)
    if len(names) > 1 and target.suffix.lower() in kind.suffixes and not target.is_dir():
        raise InputError(f"{target}: there are {len(names)} recordings, so name a folder")
    is_file = len(names) == 1 and target.suffix and not target.is_dir()
    paths = [target] if is_file else [target / file for file in _file_names(names, kind.suffixes[0])]
    for path in paths:
        check_output(path, kind, inputs, force)
    return paths


def name_cell(name: str) -> str:
    """A recording's name for a table: the same path, but never a formula."""
    return f"./{name}" if name.startswith(_FORMULA_STARTS) else name


def is_edited(path: Path) -> bool:
    """Whether there is a file here that is not, byte for byte, what `write_folder` wrote."""
    if not path.is_file():
        return path.exists()
    return _written_line(path.name, path.read_bytes()) not in _written_lines(path.parent)


def check_folder(folder: Path, names: Iterable[str], inputs: Sequence[Path | None], force: bool) -> None:
    """Before `write_folder`. A file that someone made or edited is replaced only with `force`, and an input never."""
    for path in (folder / name for name in names):
        unedited = Kind("as terrain wrote it", (path.suffix,), lambda file: not is_edited(file))
        check_output(path, unedited, inputs, force)


def check_own_page(path: Path, title: str) -> None:
    """Two commands write an index.html. Not even `force` replaces the other's, since work on it may be unsaved."""
    if path.is_file() and not is_edited(path) and f"<title>{title}".encode() not in path.read_bytes():
        raise InputError(f"{path} is the page of another terrain command: choose another folder")


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replaces all of these files or none. It notes what they held, since people may go on to edit them."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [line for line in _written_lines(folder) if line.partition(" ")[2] not in files]
    lines += [_written_line(name, content) for name, content in files.items()]
    files = {_WRITTEN_FILE: "".join(f"{line}\n" for line in lines).encode(), **files}
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch, ExitStack() as undo:
        for name, content in files.items():
            with replacing(Path(scratch, name)) as stream:
                stream.write(content)
        # All the old files go before a new one comes, so that not even a killed process leaves some of each.
        moves = [(folder / name, Path(scratch, f"{name}.old")) for name in files if os.path.lexists(folder / name)]
        for source, target in moves + [(Path(scratch, name), folder / name) for name in files]:
            # After a failure or an interrupt, everything is moved back.
            undo.callback(lambda old, new: os.path.lexists(new) and new.replace(old), source, target)
            source.replace(target)
        undo.pop_all()


def _written_line(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {name}"


def _written_lines(folder: Path) -> list[str]:
    record = folder / _WRITTEN_FILE
    return record.read_text(errors="replace").splitlines() if record.is_file() else []


def _file_names(names: Sequence[str], suffix: str) -> list[Path]:
    """run.mcap gives run.csv, or run.mcap.csv if there is also a run.bag. None leads out of its folder."""
    wholes = [Path(*(part for part in Path(name).parts if part not in ("/", ".."))) for name in names]
    stems = Counter(str(whole.with_suffix("")).lower() for whole in wholes)
    files = [
        whole.with_suffix(suffix) if stems[str(whole.with_suffix("")).lower()] == 1 else Path(f"{whole}{suffix}")
        for whole in wholes
    ]
    shared, count = Counter(files).most_common(1)[0]
    if count > 1:
        raise InputError(f"two recordings would both be written to {shared}: rename one, or take them one at a time")
    return files


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
