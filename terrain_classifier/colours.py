"""A label's colour. It follows from the name alone, so a surface keeps it in every model, picture and marker."""

import hashlib
from itertools import count

from .labels import NO_DATA, STATIONARY, UNKNOWN

FIXED = {
    # Greys are for these alone.
    STATIONARY: "#cccccc",
    UNKNOWN: "#808080",
    NO_DATA: "#1a1a1a",
    # Common surfaces, which must not depend on luck to look different.
    "asphalt": "#2b3a8f",
    "carpet": "#d62839",
    "concrete": "#9b7fd4",
    "dirt": "#7a4419",
    "flooring": "#7a1fd6",
    "grass": "#2e9e3f",
    "gravel": "#f07f13",
    "ice": "#2fd0e6",
    "linoleum": "#a6d629",
    "mud": "#6b7010",
    "rock": "#8c1650",
    "sand": "#f0cc2e",
    "sandy_loam": "#bd8f45",
    "snow": "#3f8cff",
    "stairs": "#e032d2",
    "tiles": "#0d8580",
    "wood": "#f29b94",
}
# Of 255: how far a drawn colour is from grey, and how light it may be to show on both white and black.
_LEAST_CHROMA, _DARKEST, _LIGHTEST = 80, 55, 200


def hex_colour(label: str) -> str:
    """As #rrggbb."""
    return FIXED.get(label) or _drawn(label)


def rgb(label: str) -> tuple[float, float, float]:
    """Red, green and blue, from 0 to 1."""
    red, green, blue = bytes.fromhex(hex_colour(label)[1:])
    return red / 255, green / 255, blue / 255


def _drawn(label: str) -> str:
    draws = (hashlib.sha256(f"surface {attempt}-{label}".encode()).digest()[:3] for attempt in count())
    return f"#{next(filter(_is_vivid, draws)).hex()}"


def _is_vivid(colour: bytes) -> bool:
    red, green, blue = colour
    return max(colour) - min(colour) >= _LEAST_CHROMA and _DARKEST <= 0.3 * red + 0.6 * green + 0.1 * blue <= _LIGHTEST
