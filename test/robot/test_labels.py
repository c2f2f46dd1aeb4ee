import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier.labels import normalise, words_only

NAMES = {
    "Wet Floor": "wet_floor",
    "floor-2": "floor_2",
    "sand<2mm": "sand_lt_2mm",
    "sand>2mm": "sand_gt_2mm",
    "sand ≤ 2mm": "sand_le_2mm",
    "ice +5": "ice_plus_5",
    "ice -5": "ice_minus_5",
    "-5 ice": "minus_5_ice",
    "मिट्टी": "मिट्टी",
    "น้ำแข็ง": "น้ำแข็ง",
    "Gero\u0308ll": "geröll",
    "snow ❄️": "snow",
}


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_whole(name):
    assert normalise(name) == NAMES[name]


@pytest.mark.parametrize("name", NAMES)
def test_a_label_of_a_format_1_model_can_be_written_as_it_is(name):
    label = words_only(name)
    assert normalise(label) == label


@given(st.text() | st.text("aİ5 -+<=>_.\u0301\u0e33"))
def test_a_label_is_settled_and_safe_in_a_table(name):
    label = normalise(name)
    assert normalise(label) == label and not re.search(r"[-+=@<>,;\"'\s]", label)
