"""A label's colour follows from its name."""

import math
import re
from itertools import combinations

import pytest

from terrain_classifier.labels import RESERVED, hex_colour, rgb

OUTDOORS = "asphalt concrete dirt grass gravel ice mud sand snow sandy_loam"
INDOORS = "artificial_grass foam_tiles foamboard laminate linoleum long_carpet osb short_carpet tiles underlay"


@pytest.mark.parametrize("surfaces", [OUTDOORS, INDOORS])
def test_ten_surfaces_and_the_reserved_labels_are_told_apart(surfaces):
    assert min(math.dist(rgb(a), rgb(b)) for a, b in combinations([*surfaces.split(), *RESERVED], 2)) > 0.12


def test_any_name_has_a_colour_that_is_no_grey():
    for name in ["лёд", "冰", *(f"floor_{number}" for number in range(200))]:
        assert re.fullmatch("#[0-9a-f]{6}", hex_colour(name)) and max(rgb(name)) - min(rgb(name)) > 0.3
    assert all(len(set(rgb(label))) == 1 for label in RESERVED)


def test_a_colour_is_the_same_in_every_process_and_release():
    assert hex_colour("wet_floor") == "#c56cc0"
