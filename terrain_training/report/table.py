"""Tables, and their form as aligned text, which is valid Markdown too."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ..messages import printable


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    """How to read it."""


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [[cell_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(_padded, line, widths))} |" for line in lines)


def cell_text(cell: object) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def stopwatch(seconds: float) -> str:
    """As m:ss.s, which a table of labels accepts."""
    minutes, tenths = divmod(round(10 * abs(seconds)), 600)
    return f"{'-' * (seconds < 0)}{minutes}:{tenths / 10:04.1f}"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    """In a terminal, a Chinese character takes two columns, and a mark above or below a letter takes none."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)
