"""Any text table: finds its header, has pandas read the rows below, and turns cells into numbers and times."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from terrain_classifier import InputError
from terrain_classifier.labels import words_only

from ..messages import progress
from ..parallel import parallel_map
from .recording import refuse_stand_in

MAX_GIB = 2
LONGEST_LINE = 65_535
HEADER_WITHIN = 100
MOST_LINES_IN_A_CELL = 1000
# Characters that are parsed at once. Blocks keep the memory low, and let two cores share the work.
BLOCK_LENGTH = 1_500_000
# Before pandas 3.1, the exact parser takes three times as long, and the quick one can miss a number's 17th digit.
EXACT_UP_TO_MIB = 32
_HAS_TWO_PARSERS = pd.__version__.startswith(("2.", "3.0."))
STOPWATCH = r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d+)?)"
_MISSING = ["", "nan", "NaN", "NAN", "-nan", "na", "NA", "n/a", "N/A", "#N/A"]
_UNIT_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us usec μs micros microseconds",
    "ns": "ns nsec nanos nanoseconds",
    "rad/s": "rad_s rad_sec rad_s_1 rads radps rad",
    "mrad/s": "mrad_s mrad_sec mradps",
    "deg/s": "deg_s deg_sec deg_s_1 degs dps degrees_s",
    "m/s2": "m_s2 m_s_2 m_s_s ms2 ms_2 mps2 m_sec2",
    "g": "g",
    "mg": "mg",
    "m/s": "m_s m_s_1 ms_1 m_sec mps",
    "cm/s": "cm_s cmps",
    "mm/s": "mm_s mmps",
    "km/h": "km_h kmh kph kmph",
    "mph": "mph",
    "knots": "knots kn kt",
    "rpm": "rpm",
}
_UNIT_OF = {spelling: unit for unit, spellings in _UNIT_SPELLINGS.items() for spelling in spellings.split()}


class Heading(NamedTuple):
    column: int
    cell: str
    name: str
    unit: str | None
    """A bracketed unit that we do not know stays as written."""


class Line(NamedTuple):
    """One of a table's first lines, split at one separator."""

    number: int
    """Counted from 1."""
    separator: str
    cells: list[str]

    @property
    def headings(self) -> list[Heading]:
        return [Heading(column, cell, *split_unit(cell)) for column, cell in enumerate(self.cells)]


def split_unit(cell: str) -> tuple[str, str | None]:
    """'Gyro X (deg/s)' -> ('gyro_x', 'deg/s')."""
    cell = re.sub("[°º]", "deg", cell)
    if bracket := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*[^\d;()\[\]][^()\[\]]*)[)\]]", cell):
        # A sign that is not UTF-8 is lost, and what is left of °/s or µs would pass for seconds.
        known = None if "\N{REPLACEMENT CHARACTER}" in bracket[2] else _UNIT_OF.get(words_only(bracket[2]))
        return words_only(bracket[1]), known or bracket[2]
    suffixed = re.fullmatch(rf"(.+?)_({'|'.join(_UNIT_OF)})", words_only(cell))
    return (suffixed[1], _UNIT_OF[suffixed[2]]) if suffixed else (words_only(cell), None)


def first_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_GIB * 2**30:
        raise InputError(f"it is over {MAX_GIB} GiB, the limit for a table: split it")
    refuse_stand_in(path)
    with _opened(path) as stream:
        lines = list(islice(_lines(stream), HEADER_WITHIN))
    # A power cut may leave zeros at the end.
    if "\0" in "".join(lines).rstrip("\0"):
        raise InputError("it is not UTF-8 text, but binary or UTF-16: save it as a UTF-8 CSV")
    return lines


def split_lines(lines: list[str], separators: str = ",;\t| ") -> Iterator[Line]:
    """Each line, at each separator that divides it."""
    for (number, line), separator in product(enumerate(lines, 1), separators):
        cells = next(csv.reader([line.strip("\r\n\0")], delimiter=separator, skipinitialspace=True), [])
        if len(cells) > 1:
            yield Line(number, separator, [cell.strip() for cell in cells])


def possible_headers(lines: list[str]) -> Iterator[Line]:
    return (line for line in split_lines(lines) if re.search(r"[^\d\seE,.;|+-]", "".join(line.cells)))


def frames(path: Path, header: Line, types: Mapping[int, str] | str | None = None) -> Iterator[pd.DataFrame]:
    """The rows below the header, block by block and without comments. Columns go by position, rows by line number."""
    size, below = path.stat().st_size, first_lines(path)[header.number :]
    is_exact = _HAS_TWO_PARSERS and size <= EXACT_UP_TO_MIB * 2**20
    parse = partial(
        pd.read_csv,
        sep=header.separator,
        decimal="," if header.separator != "," and re.search(r"\d,\d", "".join(below)) else ".",
        # The spare columns take a separator at the end of a row, and show values that have no heading.
        names=range(max(len(line.cells) for line in (header, *split_lines(below, header.separator))) + 1),
        index_col=False,
        dtype=types,
        na_values=_MISSING,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        **({"float_precision": "round_trip"} if is_exact else {}),
    )
    with progress(f"reading {path.name}", size) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.ParserWarning)
        line = header.number + 1
        try:
            # The exact parser needs the interpreter for each number, so two threads would only hinder each other.
            for frame in parallel_map(parse, _blocks(path, header.number), 1 if is_exact else 2):
                frame.index += line
                line += len(frame)
                yield _checked(frame, len(header.cells))
                advance(BLOCK_LENGTH)
        except pd.errors.ParserError as error:
            problem = f"its rows from line {line} on cannot be told apart ({str(error).strip()})"
            raise InputError(f"{problem}: check its quotes") from error


def named_columns(path: Path, names: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The text of these columns, under their headings as written. A name lists its spellings, as in 'end to stop'."""
    for header in possible_headers(first_lines(path)):
        # People explain a column in brackets, and after them.
        headings = [each._replace(name=words_only(re.split(r"[(\[]", each.cell)[0])) for each in header.headings]
        found = [first_named(headings, spellings.split()) for spellings in (*names, *optional)]
        if all(found[: len(names)]):
            break
    else:
        raise InputError(f"it needs a header with {', '.join(spellings.split()[0] for spellings in names)}")
    rows = pd.concat(frames(path, header, "str")).reindex(columns=[each.column if each else -1 for each in found])
    table = rows.set_axis([each.cell if each else "" for each in found], axis=1).apply(texts)
    required = table.iloc[:, : len(names)]
    return table[(required != "").any(axis=1) & (required != required.columns).any(axis=1)]


def first_named(headings: list[Heading], names: Sequence[str]) -> Heading | None:
    return next((each for name in names for each in headings if each.name == name), None)


def called(headings: list[Heading], typed: str | None) -> list[Heading]:
    """Those that an option names, in any case, with or without their unit."""
    return [each for each in headings if typed and words_only(typed) in (words_only(each.cell), each.name)]


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE and "\0" not in line:
            raise InputError(f"a line has over {LONGEST_LINE:,} characters, the limit: write one sample on each line")
        yield line


def _blocks(path: Path, skipped_lines: int) -> Iterator[io.BytesIO]:
    """Whole rows, in one block at least."""
    with _opened(path) as stream:
        lines = _lines(stream)
        list(islice(lines, skipped_lines))
        while True:
            block = stream.read(BLOCK_LENGTH) + next(lines, "")
            ends_in_quotes = '"' in block and block.count('"') % 2
            for line in islice(lines, MOST_LINES_IN_A_CELL if ends_in_quotes else 0):
                block += line
                if line.count('"') % 2:
                    break
            yield io.BytesIO(block.encode())
            if len(block) < BLOCK_LENGTH:
                return


def _checked(frame: pd.DataFrame, width: int) -> pd.DataFrame:
    if is_text(frame[0]):
        frame = frame[~frame[0].astype(str).str.startswith(("# ", "//"), na=False)]
    for column in frame.columns[width:]:
        if is_filled(frame[column]).any() and (beyond := texts(frame[column]) != "").any():
            problem = f"line {beyond.idxmax()} has more values than the header"
            raise InputError(f"{problem}: if commas are decimal, separate with ';'")
    return frame


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "fiu"


def is_filled(cells: pd.Series) -> np.ndarray:
    return pd.notna(cells.to_numpy())


def is_word(cells: pd.Series) -> np.ndarray:
    """Which cells hold something that is neither a number nor a way to say that there is none."""
    if not is_text(cells):
        return np.zeros(len(cells), dtype=bool)
    return np.isnan(numbers(cells)) & ~texts(cells).str.lower().isin([*_MISSING, "#n/a", "null", "none"]).to_numpy()


def texts(cells: pd.Series) -> pd.Series:
    """Without spaces around them. A missing cell is empty."""
    return cells.astype(object).where(cells.notna(), "").astype(str).str.strip()


def numbers(cells: pd.Series) -> np.ndarray:
    """NaN for a cell that is empty or no number."""
    if is_text(cells):
        cells = pd.to_numeric(texts(cells).str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
    return cells.to_numpy(dtype=float)


def matrix(frame: pd.DataFrame, headings: Sequence[Heading]) -> np.ndarray:
    """(rows, headings) numbers."""
    return np.column_stack([numbers(frame[each.column]) for each in headings])


def is_date_or_time(cell: str) -> bool:
    return re.search(r"\d:\d|\d[-/]\w+[-/]\d|\d\.\d+\.\d", cell) is not None


def seconds(cells: pd.Series) -> np.ndarray:
    """Of h:mm:ss, or since 1970 for dates, which are UTC unless they name a zone. NaN where a cell is neither."""
    example = next(filter(is_date_or_time, cells), "")
    if re.search(r":\d+,\d|\d:\d+:\d+:\d", example):
        # Fractions after a decimal comma, or milliseconds after a third colon, as WitMotion writes them.
        cells = cells.str.replace(r"(:\d+),(?=\d)", r"\1.", regex=True)
        cells = cells.str.replace(r"(\d:\d+:\d+):(\d+)", lambda match: f"{match[1]}.{match[2]:0>3}", regex=True)
    if re.fullmatch(r"[\d:]+([.,]\d+)?", example):
        return cells.str.extract(f"^{STOPWATCH}$").astype(float).fillna({0: 0}).to_numpy() @ np.array([3600, 60, 1])
    form = "ISO8601" if re.fullmatch(r"\d{4}[-/]\d+[-/]\d+[T \d:.+-]*Z?", example) else "mixed"
    is_day_first = re.match(r"\d\d?\.\d|(1[3-9]|[23]\d)[-/]", example) is not None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of the order of day and month, which matters only at midnight.
        dates = pd.to_datetime(cells, format=form, dayfirst=is_day_first, utc=True, errors="coerce")
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)
