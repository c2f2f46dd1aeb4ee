"""Colours that appear together are easy to tell apart."""

import re
from itertools import combinations

import numpy as np
import pytest

from terrain_classifier.labels import RESERVED, palette

OUTDOORS = "asphalt concrete dirt grass gravel ice mud sand snow sandy_loam"
INDOORS = "artificial_grass foam_tiles foamboard laminate linoleum long_carpet osb short_carpet tiles underlay"


def cielab(colour):
    """Another measure than the palette's own. A distance of 2 is just noticeable."""
    srgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    to_xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt(to_xyz @ linear / to_xyz.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("surfaces", [OUTDOORS, INDOORS, "laminate long_carpet", " ".join("abcdefghijklmnop")])
def test_surfaces_and_the_reserved_labels_are_told_apart(surfaces):
    colours = palette(surfaces.split())
    assert set(colours) == {*surfaces.split(), *RESERVED}
    assert min(np.linalg.norm(cielab(a) - cielab(b)) for a, b in combinations(colours.values(), 2)) > 25


def test_any_name_has_a_colour_of_its_own_that_is_no_grey():
    colours = palette(["лёд", "冰", *(f"floor_{number}" for number in range(200))])
    assert len(set(colours.values())) == 205
    for label, colour in colours.items():
        spread = np.ptp(list(bytes.fromhex(colour[1:])))
        assert re.fullmatch("#[0-9a-f]{6}", colour) and (spread == 0 if label in RESERVED else spread > 0.3 * 255)


def test_the_same_labels_get_the_same_colours_in_any_order_with_or_without_the_reserved_ones():
    assert palette(INDOORS.split()) == palette([*RESERVED, *reversed(INDOORS.split()), "osb"])
