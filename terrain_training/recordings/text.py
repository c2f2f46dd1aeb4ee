"""Rows of cells from a text table, whichever separator it uses and whatever stands above its header."""

import csv
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from terrain_classifier.errors import InputError
from terrain_classifier.labels import normalise

MAX_BYTES = 2 * 2**30
HEADER_WITHIN = 100
SEPARATORS = (",", ";", "\t", "|", " ")

T = TypeVar("T")
Row = tuple[int, list[str]]


class Head(NamedTuple):
    separator: str
    line: int
    """Counted from 1."""
    cells: list[str]


def first_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 30} GiB, the limit for a table: split it")
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = [stream.readline(1 << 16) for _ in range(HEADER_WITHIN)]
    if "\0" in "".join(lines):
        raise InputError("it is not UTF-8 text, but binary or UTF-16: save it as a UTF-8 CSV")
    return lines


def heads(lines: list[str]) -> Iterator[Head]:
    """Every way to read each line as a header."""
    for (number, line), separator in itertools.product(enumerate(lines, 1), SEPARATORS):
        cells = next(csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True), [])
        if len(cells) > 1:
            yield Head(separator, number, [cell.strip() for cell in cells])


def find_header(lines: list[str], understand: Callable[[list[str]], T | None]) -> tuple[Head, T] | None:
    return next(((head, found) for head in heads(lines) if (found := understand(head.cells)) is not None), None)


def rows_below(path: Path, head: Head) -> Iterator[Row]:
    """(line number, cells), without empty rows, comments and repeats of the header."""
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        lines = itertools.islice(stream, head.line, None)
        reader = csv.reader(lines, delimiter=head.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if "".join(cells).strip() and not cells[0].startswith(("# ", "//")) and cells != head.cells:
                    yield head.line + reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"line {head.line + reader.line_num}: {error}: check its quotes") from error


def named_columns(path: Path, names: list[tuple[str, ...]]) -> tuple[list[int], list[list[str]]]:
    """Line numbers, and the cells of each wanted column, which may go by any of its names."""

    def positions(cells: list[str]) -> list[int] | None:
        found = [[i for i, cell in enumerate(cells) if normalise(cell) in spellings] for spellings in names]
        return [columns[0] for columns in found] if all(found) else None

    found = find_header(first_lines(path), positions)
    if found is None:
        raise InputError(f"{path.name} needs a header with {', '.join(spellings[0] for spellings in names)}")
    head, wanted = found
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in wanted]
    for line, cells in rows_below(path, head):
        if len(cells) <= max(wanted):
            raise InputError(f"line {line} of {path.name} has too few values")
        lines.append(line)
        for column, position in zip(columns, wanted, strict=True):
            column.append(cells[position].strip())
    return lines, columns
