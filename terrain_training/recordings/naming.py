"""How a line in a table of labels or folds names a recording."""

import os
import unicodedata
from pathlib import Path, PurePosixPath


def as_key(name: str) -> str:
    """A typed path, in any case and with either slash."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).as_posix().lower()


def keys_of(path: Path) -> list[str]:
    """Every ending of a path, the longest first, with and without its suffix."""
    wholes = [PurePosixPath(as_key(str(each))) for each in (Path(os.path.normpath(path.absolute())), path.resolve())]
    wholes += [whole.with_suffix("") for whole in wholes if whole.name and not path.is_dir()]
    return [str(PurePosixPath(*whole.parts[start:])) for whole in wholes for start in range(len(whole.parts))]
