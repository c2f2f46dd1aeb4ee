"""Surface names, and the three words that are not surfaces."""

import re
import unicodedata

STATIONARY = "stationary"
UNKNOWN = "unknown"
NO_DATA = "no_data"
RESERVED = (STATIONARY, UNKNOWN, NO_DATA)


def normalise(label: str) -> str:
    """'Wet Floor' -> 'wet_floor'. Empty if the text has no letter or digit."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", label).lower()).strip("_")
