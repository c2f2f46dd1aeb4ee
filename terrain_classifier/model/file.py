"""The `.npz` container: a JSON header and plain arrays, never a pickle."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import replacing
from ..imu import Array
from .migration import MIGRATIONS, contents_digest

FORMAT = "terrain_classifier"
VERSION = 4
MAX_BYTES = 128 * 2**20
MAX_ARRAYS = 256


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, allow_nan=False)
    contents: dict[str, Any] = {"header": np.frombuffer(text.encode(), dtype=np.uint8), **arrays}
    with replacing(path) as stream:
        np.savez_compressed(stream, **contents)


def read(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and arrays in today's format, whichever release wrote them."""
    header, arrays = _unpacked(path)
    for version in range(header.pop("version"), VERSION):
        header, arrays = MIGRATIONS[version](header, arrays)
    return header, arrays


def model_id(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    """Eight characters that tell models apart. A migrated model keeps the id that it had, until it is altered."""
    digest = contents_digest(header, arrays)
    return header.get("former_ids", {}).get(digest, digest)


def _unpacked(path: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    if not path.is_file():
        raise InputError("no such file")
    too_large = InputError(f"it is over the limit of {MAX_BYTES >> 20} MiB, packed or unpacked")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    if not zipfile.is_zipfile(path):
        raise InputError("it is truncated, or not an .npz file")
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
            entries = archive.zip.infolist()
            if len(entries) > MAX_ARRAYS or sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise too_large
            if "header" not in archive.files:
                raise InputError("it has no header, so `terrain train` did not write it")
            header = _checked(json.loads(archive["header"].tobytes()))
            return header, {name: np.asarray(archive[name]) for name in archive.files if name != "header"}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each have their own errors for bad bytes.
        raise InputError(f"it is damaged or holds a pickle ({error})") from error


def _checked(header: Any) -> dict[str, Any]:
    if not isinstance(header, dict) or header.pop("format", None) != FORMAT:
        raise InputError("its header is foreign, so `terrain train` did not write it")
    version = header.get("version")
    if type(version) is not int or not 1 <= version <= VERSION:
        raise InputError(f"it has format {version} and this release reads 1 to {VERSION}; upgrade the package")
    return header
