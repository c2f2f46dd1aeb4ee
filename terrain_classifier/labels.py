"""Surface names, and the three words that are not surfaces."""

import re
import unicodedata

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
