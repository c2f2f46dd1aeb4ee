"""What one cell of a header says: a name, and perhaps a unit."""

import re
from typing import NamedTuple

from terrain_classifier.labels import words_only

_SPELLINGS = {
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
_UNIT_OF = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class Heading(NamedTuple):
    column: int
    cell: str
    name: str
    unit: str | None
    """A bracketed unit that we do not know stays as written."""

    def is_called(self, name: str) -> bool:
        return words_only(name) in (words_only(self.cell), self.name)


def headings_of(cells: list[str]) -> list[Heading]:
    return [Heading(column, cell, *split_unit(cell)) for column, cell in enumerate(cells)]


def split_unit(cell: str) -> tuple[str, str | None]:
    """'Gyro X (deg/s)' -> ('gyro_x', 'deg/s')."""
    cell = cell.replace("°", "deg").replace("º", "deg")
    if bracket := re.fullmatch(r"(.+?)\s*[(\[]([^()\[\]]*[^\d;()\[\]][^()\[\]]*)[)\]]", cell):
        # A sign that is not UTF-8 is lost, and what is left of °/s or µs would pass for seconds.
        known = None if "\N{REPLACEMENT CHARACTER}" in bracket[2] else _UNIT_OF.get(words_only(bracket[2]))
        return words_only(bracket[1]), known or bracket[2]
    name = words_only(cell)
    for start in (match.end() for match in re.finditer("_", name)):
        if name[start:] in _UNIT_OF:
            return name[: start - 1], _UNIT_OF[name[start:]]
    return name, None
