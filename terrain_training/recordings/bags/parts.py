"""Which files make up one bag, and opening them. metadata.yaml is a help, but a killed recorder writes none."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from terrain_classifier.errors import InputError

from ..recording import TABLE_SUFFIXES, NotImu, refuse_stand_in
from .storage import McapFile, Ros1File, SqliteFile, Storage

METADATA = "metadata.yaml"
STORAGES: dict[str, Callable[[Path, ExitStack], Storage]] = {".db3": SqliteFile, ".mcap": McapFile, ".bag": Ros1File}
COMPRESSED = ".zstd"
UNFINISHED_ROS1 = ".bag.active"
# Nanoseconds from the end of one part to the start of the next. Separate recordings lie further apart.
_LEAST_STEP, _MOST_STEP = -1e9, 5e9


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return _is_part(path) or path.name.endswith(UNFINISHED_ROS1) or (path.name == METADATA and is_bag(path.parent))
    if (path / METADATA).is_file():
        return any(map(_is_part, path.iterdir())) or (not _recordings_in(path) and bool(_listed_in(path / METADATA)))
    return is_plain_folder_of_parts(path) and _continue_each_other(_parts_in(path))


def is_plain_folder_of_parts(path: Path) -> bool:
    """Whether it has no metadata, and no recordings but files that are numbered as the parts of one."""
    if not path.is_dir() or (path / METADATA).exists():
        return False
    series = set(map(_series, _recordings_in(path)))
    return len(series) == 1 and None not in series


def parts_of(path: Path) -> tuple[list[Path], list[str]]:
    """The bag's files in order, and the names of those that its metadata lists in vain."""
    path.stat()
    if path.name.endswith(UNFINISHED_ROS1):
        raise NotImu("its recorder never finished it: run `rosbag reindex` on it, and rename it to end in .bag")
    if path.name == METADATA:
        path = path.parent
    if not path.is_dir():
        return [path], []
    listed = [path / name for name in _listed_in(path / METADATA)]
    if present := [file for file in listed if file.is_file()]:
        return present, [file.name for file in listed if file not in present]
    if not (found := _parts_in(path)):
        names = ", ".join(file.name for file in listed[:3])
        raise InputError(f"it holds only {METADATA}, and its messages are in {names}: copy the bag's whole folder")
    return found, []


@contextmanager
def opened(parts: list[Path]) -> Iterator[list[Storage]]:
    try:
        with ExitStack() as stack:
            yield _open_all(parts, stack)
    except (InputError, ImportError, PermissionError):
        raise
    except Exception as error:  # Each storage and compression library has its own errors for bad bytes.
        raise damaged(parts[0], str(error) or type(error).__name__) from error


def damaged(part: Path, cause: str) -> InputError:
    """`ros2 bag reindex` only writes the metadata anew, which is not needed here."""
    repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(part.suffix.lower())
    remedy = f"try `{repair}`, or copy it from the robot again" if repair else "copy it from the robot again"
    return InputError(f"the bag cannot be read ({cause}): {remedy}")


def _open_all(parts: list[Path], stack: ExitStack) -> list[Storage]:
    storages: list[Storage] = []
    for part in parts:
        try:
            storages.append(_open(part, stack))
        except (ImportError, PermissionError):
            raise
        except Exception:
            # A recorder that is killed just as it splits leaves a last part with nothing in it.
            if not storages or part != parts[-1]:
                raise
            storages[-1].cut_short = True
    return storages


def _open(part: Path, stack: ExitStack) -> Storage:
    refuse_stand_in(part)
    if part.suffix.lower() == COMPRESSED:
        import zstandard

        unpacked = Path(stack.enter_context(TemporaryDirectory()), part.stem)
        with part.open("rb") as source, unpacked.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        part = unpacked
    return STORAGES[part.suffix.lower()](part, stack)


def _recordings_in(folder: Path) -> list[Path]:
    """Whatever could be or hold one."""
    visible = (child for child in folder.iterdir() if not child.name.startswith("."))
    return [each for each in visible if each.is_dir() or _is_part(each) or each.suffix.lower() in TABLE_SUFFIXES]


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == COMPRESSED else path


def _is_part(path: Path) -> bool:
    return _uncompressed(path).suffix.lower() in STORAGES and not path.name.startswith(".") and not path.is_dir()


def _series(file: Path) -> str | None:
    """What the parts of one recording share: run for run_7.db3, and for 7_run_2026_01_31-12_00_00.mcap."""
    stem = _uncompressed(file).stem
    match = re.fullmatch(r"\d+_(.+)_\d{4}(?:[-_]\d\d){5}", stem) or re.fullmatch(r"(.+)_\d+", stem)
    return match[1] if match and _is_part(file) else None


def _parts_in(folder: Path) -> list[Path]:
    """By number, so that run_10 follows run_9. A part that was still being compressed counts once."""
    parts = {_uncompressed(file): file for file in sorted(folder.iterdir(), reverse=True) if _is_part(file)}
    return sorted(parts.values(), key=lambda file: naturally(file.name))


def naturally(name: str) -> str:
    """A key by which run_2 sorts before run_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _listed_in(metadata: Path) -> list[str]:
    import yaml

    # Without a usable list, the folder's own files are the parts.
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        content = yaml.load(metadata.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return [PurePath(name).name for name in content["rosbag2_bagfile_information"]["relative_file_paths"]]
    return []


def _continue_each_other(parts: list[Path]) -> bool:
    """People also number separate drives run_1, run_2. Only a recorder compresses parts."""
    if len(parts) == 1 or any(part.suffix.lower() == COMPRESSED for part in parts):
        return True
    try:
        with opened(parts) as storages:
            times = [storage.times() for storage in storages if storage.counts.total()]
    except InputError:
        return False
    return all(_LEAST_STEP <= start - end <= _MOST_STEP for (_, end), (start, _) in pairwise(times))
