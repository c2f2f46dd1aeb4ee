"""ROS refuses a list that mixes whole numbers and decimals, which is how people write angles: [0, 0, 22.5]."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

# On a command line or in YAML, in brackets or as a block, with any comments.
_ANGLES = re.compile(r"mounting_rpy[\"']?\s*:=?(?:[\s\[\],\d.+-]|#.*)*")
_WHOLE_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")


@contextmanager
def with_decimals(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The command line with decimals in `mounting_rpy`. A parameter file that needs them is swapped for a copy."""
    with TemporaryDirectory() as folder:
        mended = list(arguments)
        for index, (option, value) in enumerate(zip(arguments, arguments[1:], strict=False), 1):
            if option in ("-p", "--param"):
                mended[index] = _decimals(value)
            elif option == "--params-file":
                mended[index] = _mended_file(value, Path(folder, f"{index}-{Path(value).name}"))
        yield mended


def _mended_file(path: str, copy: Path) -> str:
    # What is wrong with a file that cannot be read is for ROS to say.
    with suppress(OSError, UnicodeError):
        text = Path(path).read_text(encoding="utf-8")
        if (mended := _decimals(text)) != text:
            copy.write_text(mended, encoding="utf-8")
            return str(copy)
    return path


def _decimals(text: str) -> str:
    return _ANGLES.sub(lambda angles: _WHOLE_NUMBER.sub(r"\g<0>.0", angles[0]), text)
