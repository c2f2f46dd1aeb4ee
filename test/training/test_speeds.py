"""The speeds that training covered, and the holes between them."""

import numpy as np
import pytest

from terrain_training.dataset.speeds import covered_speeds, holes, table_rows

HOP = 0.32


def held(speed, seconds):
    return np.full(round(seconds / HOP), speed)


def ramp(start, stop, seconds):
    return np.linspace(start, stop, round(seconds / HOP))


def covered(*legs):
    speeds = np.concatenate(legs)
    return covered_speeds(np.zeros(len(speeds), dtype=int), speeds, HOP, ["ice"]).get("ice")


def test_held_speeds_count_and_the_ramps_between_them_do_not():
    assert covered(held(0.3, 30), ramp(0.3, 1, 3), held(1.0, 8), ramp(1, 1.6, 3)) == [(0.3, 0.3), (1.0, 1.0)]


@pytest.mark.parametrize("slip", [held(2.0, 4), held(0.58, 2)])
def test_a_slipping_wheel_does_not_raise_the_top(slip):
    assert covered(held(0.509, 60), slip) == [(0.5, 0.5)]


def test_a_slow_sweep_is_one_range_inside_what_was_driven():
    ((low, high),) = covered(ramp(0.2, 1.2, 200))
    assert 0.2 <= low < 0.23 and 1.17 < high <= 1.2


def test_reversing_counts_and_unknown_speeds_do_not():
    assert covered(held(-0.4, 10), held(np.nan, 60)) == [(0.4, 0.4)]
    assert covered(held(0.4, 2), held(np.nan, 60)) is None


def test_a_surface_with_no_held_speed_still_gets_a_modest_top():
    ((_, high),) = covered(ramp(0, 2, 10))
    assert 0.9 < high <= 1


def test_each_surface_has_its_own_speeds_and_standing_has_none():
    y, speeds = np.repeat([0, 1, 2], 20), np.repeat([0.2, 0.9, 0.0], 20)
    found = covered_speeds(y, speeds, HOP, ["ice", "road", "stationary"])
    assert found == {"ice": [(0.2, 0.2)], "road": [(0.9, 0.9)]}


def test_holes_say_what_to_record():
    driven = {"ice": [(0.2, 0.3), (0.7, 0.7)], "road": [(0.2, 1.0)], "snow": [(0.25, 0.95)]}
    assert holes(driven) == [("ice", [(0.3, 0.7), (0.7, 1.0)])]
    assert table_rows(driven, ["mud", "stationary"]) == [
        ["ice", "0.20 to 0.30, 0.70", "0.30 to 0.70, 0.70 to 1.00"],
        ["mud", "unknown", "0.20 to 1.00"],
        ["road", "0.20 to 1.00", "none"],
        ["snow", "0.25 to 0.95", "none"],
    ]
    assert table_rows({}, ["ice"]) == []
