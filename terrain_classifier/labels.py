"""Surface names, the three reserved labels, and the colour of each."""

import colorsys
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

STATIONARY = "stationary"
UNKNOWN = "unknown"
NO_DATA = "no_data"
RESERVED = (STATIONARY, UNKNOWN, NO_DATA)

# Signs that tell surfaces apart become words, so that no label is markup or a spreadsheet formula.
_WORD_FOR_SIGN = {
    "le": "<=|≤",
    "ge": ">=|≥",
    "lt": "<(?!-)",
    "gt": "(?<![-=])>",
    "plus": r"\+",
    # A dash before a number, unless it joins that number to a word, as in floor-2.
    "minus": r"(?<![^\s_(\[])[-–](?=\.?\d)|−",
}
# NFKC splits the Thai and Lao vowel AM in two, which nobody types.
_SPLIT_VOWELS = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}


def normalise(label: str) -> str:
    """'Wet Floor' -> 'wet_floor', 'sand<2mm' -> 'sand_lt_2mm'. Empty if the text has no letter or digit."""
    if not words_only(label):
        return ""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", label).lower())
    for parts, vowel in _SPLIT_VOWELS.items():
        text = text.replace(parts, vowel)
    for word, sign in _WORD_FOR_SIGN.items():
        text = re.sub(sign, f" {word} ", text)
    kept = " "
    for character in text:
        marks_a_letter = unicodedata.category(character).startswith("M") and kept[-1] != " "
        kept += character if character.isalnum() or marks_a_letter else " "
    return "_".join(kept.split())


def words_only(text: str) -> str:
    """Lower-case letters and digits joined by underscores, without signs or marks."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", text).lower()).strip("_")


# Greys are for the reserved labels alone.
_GREYS = {STATIONARY: "#cccccc", UNKNOWN: "#808080", NO_DATA: "#1a1a1a"}
# The first are the farthest apart. All show on both white and black.
_COLOURS = {
    "orange": "#f07f13",
    "blue": "#3f8cff",
    "green": "#2e9e3f",
    "red": "#d62839",
    "violet": "#7a1fd6",
    "yellow": "#f0cc2e",
    "cyan": "#2fd0e6",
    "brown": "#7a4419",
    "pink": "#f59ab8",
    "navy": "#2b3a8f",
    "lime": "#a6d629",
    "magenta": "#e032d2",
    "teal": "#0d8580",
    "wine": "#8c1650",
    "olive": "#6b7010",
    "mint": "#6fe8a8",
}
_EXPECTED = {"asphalt": "navy", "dirt": "brown", "grass": "green", "ice": "cyan", "sand": "yellow", "snow": "blue"}


def palette(labels: Iterable[str]) -> dict[str, str]:
    """#rrggbb for these labels and the reserved ones, chosen to be told apart. Their order makes no difference."""
    given = set(labels)
    colours = _GREYS | {label: _COLOURS[colour] for label, colour in _EXPECTED.items() if label in given}
    free = (colour for colour in surface_colours() if colour not in colours.values())
    return colours | dict(zip(sorted(given - colours.keys()), free, strict=False))


def surface_colours() -> Iterator[str]:
    """Without end: after the chosen colours come hues that are a golden angle apart."""
    yield from _COLOURS.values()
    for step in count():
        yield "#" + bytes(round(255 * part) for part in colorsys.hsv_to_rgb(step * 0.381966 % 1, 0.6, 0.8)).hex()
