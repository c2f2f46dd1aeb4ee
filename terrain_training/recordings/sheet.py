"""Finds the header of a text table, whatever stands above it, and has pandas read the rows below."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

import numpy as np
import pandas as pd

from terrain_classifier.errors import InputError
from terrain_classifier.imu import Array
from terrain_classifier.labels import words_only

from ..messages import progress
from ..parallel import parallel_map
from .recording import refuse_stand_in

MAX_BYTES = 2 * 2**30
HEADER_WITHIN = 100
LONGEST_LINE = 1 << 16
SEPARATORS = (",", ";", "\t", "|", " ")
# Characters that are parsed at once.
BLOCK_LENGTH = 1_500_000
MOST_LINES_IN_A_CELL = 1000
# Before pandas 3.1, the exact parser takes three times as long, and the quick one can miss a number's 17th digit.
EXACT_UP_TO_BYTES = 32 * 2**20
_ALWAYS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_MISSING = ["", "nan", "NaN", "NAN", "-nan", "na", "NA", "n/a", "N/A", "#N/A"]
_NO_NUMBER = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_COMMENT = ("# ", "//")

T = TypeVar("T")


class Head(NamedTuple):
    separator: str
    line: int
    """Counted from 1."""
    cells: list[str]


def first_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES >> 30} GiB, the limit for a table: split it")
    refuse_stand_in(path)
    with _opened(path) as stream:
        lines = [stream.readline(LONGEST_LINE) for _ in range(HEADER_WITHIN)]
    if "\0" in "".join(lines).rstrip("\0"):
        raise InputError("it is not UTF-8 text, but binary or UTF-16: save it as a UTF-8 CSV")
    if any(len(line.rstrip("\0")) == LONGEST_LINE for line in lines) or _has_endless_line(path):
        raise InputError(f"a line has over {LONGEST_LINE - 1:,} characters, the limit: write one sample on each line")
    return lines


def _has_endless_line(path: Path) -> bool:
    """Looks in enough places to find any line that would cost much memory. A power cut may leave zeros at the end."""
    with path.open("rb") as stream:
        for start in range(0, path.stat().st_size, 16 * LONGEST_LINE):
            stream.seek(start)
            piece = stream.readline(4 * LONGEST_LINE)
            if len(piece.rstrip(b"\0")) == 4 * LONGEST_LINE and b"\r" not in piece:
                return True
    return False


def cells_of(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.strip("\r\n\0")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def heads(lines: list[str]) -> Iterator[Head]:
    """Every way to read each line as a header."""
    for (number, line), separator in itertools.product(enumerate(lines, 1), SEPARATORS):
        if separator in line and len(cells := cells_of(line, separator)) > 1:
            yield Head(separator, number, cells)


def find_header(lines: list[str], understand: Callable[[list[str]], T | None]) -> tuple[Head, T] | None:
    worded = (head for head in heads(lines) if re.search(r"[^\d\seE,.;|+-]", "".join(head.cells)))
    return next(((head, found) for head in worded if (found := understand(head.cells)) is not None), None)


def frames(path: Path, head: Head, types: Mapping[int, str] | str | None = None) -> Iterator[pd.DataFrame]:
    """The rows below the header, but for comments. Columns go by position, and rows by line number."""
    size, below = path.stat().st_size, first_lines(path)[head.line :]
    # The spare columns take a separator at the end of a row, and show values that have no heading.
    width = max([len(head.cells), *(len(cells_of(line, head.separator)) for line in below)]) + 1
    exact = {} if _ALWAYS_EXACT or size > EXACT_UP_TO_BYTES else {"float_precision": "round_trip"}
    parse = partial(
        pd.read_csv,
        sep=head.separator,
        decimal="," if head.separator != "," and re.search(r"\d,\d", "".join(below)) else ".",
        names=range(width),
        index_col=False,
        dtype=types,
        na_values=_MISSING,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        **exact,
    )
    with progress(f"reading {path.name}", size) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        line = head.line + 1
        try:
            # The exact parser needs the interpreter for each number, so two threads would only hinder each other.
            for frame in parallel_map(parse, _blocks(path, head.line), 1 if exact else 2):
                frame.index += line
                line += len(frame)
                yield _checked(frame, len(head.cells))
                advance(BLOCK_LENGTH)
        except pd.errors.ParserError as error:
            problem = f"its rows from line {line} on cannot be told apart ({str(error).strip()})"
            raise InputError(f"{problem}: check its quotes") from error


def _blocks(path: Path, skipped_lines: int) -> Iterator[io.BytesIO]:
    """Whole rows, in one block at least."""
    with _opened(path) as stream:
        for _ in range(skipped_lines):
            stream.readline()
        while True:
            block = stream.read(BLOCK_LENGTH) + stream.readline()
            if '"' in block and block.count('"') % 2:
                block += _rest_of_quoted_cell(stream)
            yield io.BytesIO(block.encode())
            if len(block) < BLOCK_LENGTH:
                return


def _rest_of_quoted_cell(stream: TextIO) -> str:
    lines = []
    for line in itertools.islice(stream, MOST_LINES_IN_A_CELL):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _checked(frame: pd.DataFrame, width: int) -> pd.DataFrame:
    if is_text(frame[0]):
        frame = frame[~frame[0].astype(str).str.startswith(_COMMENT, na=False)]
    for column in frame.columns[width:]:
        if is_filled(frame[column]).any() and (beyond := texts(frame[column]) != "").any():
            line = beyond.idxmax()
            raise InputError(f"line {line} has more values than the header: if commas are decimal, separate with ';'")
    return frame


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "fiu"


def is_filled(cells: pd.Series) -> Array:
    return pd.notna(cells.to_numpy())


def texts(cells: pd.Series) -> pd.Series:
    """Without spaces around them. A missing cell is empty."""
    return cells.astype(object).where(cells.notna(), "").astype(str).str.strip()


def numbers(cells: pd.Series) -> Array:
    """NaN for a cell that is empty or no number."""
    if is_text(cells):
        cells = pd.to_numeric(texts(cells).str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
    return cells.to_numpy(dtype=float)


def is_word(cells: pd.Series) -> Array:
    """Which cells hold something that is neither a number nor a way to say that there is none."""
    if not is_text(cells):
        return np.zeros(len(cells), dtype=bool)
    return np.isnan(numbers(cells)) & ~texts(cells).str.lower().isin(_NO_NUMBER).to_numpy()


def named_columns(path: Path, names: Sequence[tuple[str, ...]], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The text of each wanted column under the first of the names that it may go by, with rows by line number."""

    def positions(cells: list[str]) -> list[int] | None:
        headings = [words_only(re.sub(r"[(\[].*", "", cell)) for cell in cells]
        found = [[headings.index(name) for name in spellings if name in headings] for spellings in names]
        return [columns[0] for columns in found] if all(found) else None

    found = find_header(first_lines(path), positions)
    if found is None:
        raise InputError(f"it needs a header with {', '.join(spellings[0] for spellings in names)}")
    head, wanted = found
    rows = pd.concat(frames(path, head, "str"))
    table = pd.DataFrame({spellings[0]: texts(rows[at]) for spellings, at in zip(names, wanted, strict=True)})
    repeats_header = (table == [head.cells[at] for at in wanted]).all(axis=1)
    table = table[(table != "").any(axis=1) & ~repeats_header]
    headings = [words_only(cell) for cell in head.cells]
    table = table.assign(**{name: texts(rows[headings.index(name)]) if name in headings else "" for name in optional})
    table.attrs["headings"] = {spellings[0]: head.cells[at] for spellings, at in zip(names, wanted, strict=True)}
    return table
