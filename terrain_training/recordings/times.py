"""Times that are written out: dates, times of day, and a stopwatch's m:ss."""

import re
import warnings

import numpy as np
import pandas as pd

from terrain_classifier.imu import Array

from . import sheet

STOPWATCH = r"(?:(\d+):)?(\d+):([0-5]?\d(?:\.\d+)?)"
# Seconds since 1970, for the years 2001 to 2096.
_RECENT = (1e9, 4e9)


def is_recent(seconds: float) -> bool:
    return _RECENT[0] < seconds < _RECENT[1]


def is_written_out(cell: str) -> bool:
    return re.search(r"\d:\d|\d[-/]\w+[-/]\d|\d\.\d+\.\d", cell) is not None


def are_written_out(cells: pd.Series) -> bool:
    return sheet.is_text(cells) and any(is_written_out(str(cell)) for cell in cells.iloc[:10])


def seconds(cells: pd.Series) -> Array:
    """Since 1970 for dates, which are UTC unless they name a zone. NaN where a cell is no time."""
    example = next((cell for cell in cells if is_written_out(cell)), "")
    if re.search(r":\d+,\d|\d:\d+:\d+:\d", example):
        # Fractions after a decimal comma, or milliseconds after a third colon, as WitMotion writes them.
        cells = cells.str.replace(r"(:\d+),(?=\d)", r"\1.", regex=True)
        cells = cells.str.replace(r"(\d:\d+:\d+):(\d+)", lambda match: f"{match[1]}.{match[2]:0>3}", regex=True)
    if re.fullmatch(r"[\d:]+([.,]\d+)?", example):
        hours_minutes_seconds = cells.str.extract(f"^{STOPWATCH}$").astype(float).fillna({0: 0})
        return hours_minutes_seconds.to_numpy() @ np.array([3600, 60, 1])
    form = "ISO8601" if re.fullmatch(r"\d{4}[-/]\d+[-/]\d+[T \d:.+-]*Z?", example) else "mixed"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of the order of day and month, which matters only at midnight.
        dates = pd.to_datetime(cells, format=form, dayfirst=_is_day_first(example), utc=True, errors="coerce")
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)


def _is_day_first(cell: str) -> bool:
    return re.match(r"\d\d?\.\d|(1[3-9]|[23]\d)[-/]", cell) is not None
