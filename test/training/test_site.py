"""What the map makes of passes. Their votes are made up, so that each rule is tried by itself."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from terrain_classifier.errors import InputError
from terrain_classifier.files import shipped
from terrain_classifier.gait.profiles import Profiles, load_profiles
from terrain_training.site.mapping import on_the_site
from terrain_training.site.mask import USUAL_CELLS, Grid, Robot, own_grid, speed_mask
from terrain_training.site.surfaces import SurfaceMap, support
from terrain_training.site.track import STEP, Track

SURFACES = ("asphalt", "flooring", "ice", "sandy_loam", "snow")
PROFILES = load_profiles(shipped("config/gait_profiles.yaml"))
ROBOT = Robot(PROFILES, nav2_max_speed=1.0, width=0.6, costmap_delay=1.0)
SLOW_ICE = replace(ROBOT, profiles=Profiles(replace(PROFILES.cautious, max_speed=0.5), PROFILES.surfaces))
X = np.arange(0, 40, STEP) + STEP / 2


def lap(*stretches, y=0.0, labels=()):
    """40 m of asphalt at 1 m/s, but for stretches of (from, to, a surface or `unknown` or votes)."""
    votes, unknown = np.tile([0.92, 0.02, 0.02, 0.02, 0.02], (len(X), 1)), np.zeros(len(X))
    for start, stop, felt in stretches:
        steps = (start <= X) & (stop > X)
        shares = felt if isinstance(felt, dict) else dict.fromkeys(SURFACES, 0.02) | {felt: 0.92}
        votes[steps] = [0 if felt == "unknown" else shares.get(surface, 0) for surface in SURFACES]
        unknown[steps] = felt == "unknown"
    named = np.full(len(X), "", dtype=object)
    for start, stop, label in labels:
        named[(start <= X) & (stop > X)] = label
    xy, seconds = np.column_stack([X, np.full(len(X), y)]), np.full(len(X), STEP)
    return Track("", 0, "map", SURFACES, xy, X, seconds, votes, unknown, np.ones(len(X)), named)


def mapped(*laps, robot=ROBOT, held_back=()):
    """The laps are in the order of time. They are handed over backwards."""
    tracks = [replace(each, name=f"lap{n}", date=n) for n, each in enumerate(laps)]
    return SurfaceMap(tracks[::-1], robot.speed, held_back)


def slow(ground):
    """From where to where each slow surface lies."""
    found = {name: ground.xy[ground.surface == index, 0] for index, name in enumerate(ground.names)}
    return {name: (round(x.min()), round(x.max())) for name, x in found.items() if len(x) and ROBOT.is_slow(name)}


def cells_along(ground, x, y=0.0):
    grid = own_grid(ground, ROBOT)
    columns, rows = grid.pixels(np.column_stack(np.broadcast_arrays(x, y))).astype(int).T
    return np.asarray(speed_mask(ground, ROBOT, grid))[rows, columns].tolist()


ICE, CLEAN = lap((10, 14, "ice")), lap()


@pytest.mark.parametrize("felt", ["ice", "snow", "unknown"])
@pytest.mark.parametrize(("which", "where"), list(product(range(3), (0, 20))))
def test_one_doubtful_moment_among_clean_passes_leaves_no_mark(felt, which, where):
    laps = [lap(y=0.3), lap(y=-0.2)]
    laps.insert(which, lap((where, where + (5 if felt == "unknown" else 1.6), felt)))
    assert slow(mapped(*laps)) == {}


def test_the_same_moment_on_every_pass_adds_up():
    moment = lap((20, 20.8, "ice"))
    assert slow(mapped(moment)) == {} and slow(mapped(moment, moment, moment)) == {"ice": (20, 21)}


def test_ice_on_the_latest_pass_marks_whatever_came_before():
    assert slow(mapped(*[CLEAN] * 30, ICE)) == {"ice": (10, 14)}


def test_a_later_pass_that_is_not_sure_does_not_clear_it():
    assert slow(mapped(*[CLEAN] * 5, ICE, lap((9, 15, "unknown")))) == {"ice": (10, 14)}


def test_old_ice_goes_once_most_passes_are_clean():
    assert slow(mapped(ICE, CLEAN)) == slow(mapped(ICE, ICE, CLEAN)) == {"ice": (10, 14)}
    assert slow(mapped(ICE, CLEAN, CLEAN)) == {}


def test_a_lane_further_off_says_nothing_about_this_one():
    assert slow(mapped(ICE, *[lap(y=1.0)] * 5)) == {"ice": (10, 14)}


def test_laps_within_one_recording_are_passes_too():
    fields = ("xy", "at", "seconds", "votes", "unknown", "roughness", "given")
    laps = replace(ICE, **{name: np.concatenate([getattr(e, name) for e in (ICE, CLEAN, CLEAN)]) for name in fields})
    assert set(mapped(laps).passes.count) == {3} and slow(mapped(laps)) == {}


def test_ground_that_stays_unknown_gets_the_cautious_speed():
    strange = lap((10, 13, "unknown"))
    assert cells_along(mapped(strange, strange, strange), [11, 30]) == [25, 100]
    assert slow(mapped(CLEAN, CLEAN, lap((10, 20, "unknown")))) == {"unknown": (10, 20)}


def test_a_refused_moment_at_the_edge_of_a_patch_is_part_of_it():
    assert slow(mapped(lap((9, 11, "unknown"), (11, 16, "snow")))) == {"snow": (9, 16)}


def test_unknown_ground_beside_slower_ice_is_not_taken_for_ice():
    assert slow(mapped(lap((0, 10, "ice"), (10, 40, "unknown")), robot=SLOW_ICE)) == {
        "ice": (0, 10),
        "unknown": (10, 40),
    }


def test_doubt_between_firm_surfaces_is_free_and_between_slow_ones_is_not():
    assert slow(mapped(lap((10, 20, {"asphalt": 0.33, "flooring": 0.32, "snow": 0.35})))) == {}
    torn = {"asphalt": 0.27, "ice": 0.23, "sandy_loam": 0.24, "snow": 0.26}
    assert slow(mapped(lap((10, 20, torn)))) == {"snow": (10, 20)}


def test_labels_win_over_the_model_and_later_labels_over_earlier_ones():
    dry, icy = lap((10, 14, "ice"), labels=[(8, 16, "asphalt")]), lap(labels=[(30, 31, "ice")])
    assert slow(mapped(ICE, ICE, dry)) == {}
    assert slow(mapped(icy, CLEAN, CLEAN)) == {"ice": (30, 31)}
    assert slow(mapped(icy, lap(labels=[(0, 40, "flooring")]))) == {}
    assert cells_along(mapped(lap(labels=[(5, 6, "mud")])), [5.5]) == [25]


def test_an_old_label_does_not_hide_new_ice():
    assert slow(mapped(lap(labels=[(0, 40, "asphalt")]), ICE)) == {"ice": (10, 14)}
    assert slow(mapped(lap(labels=[(0, 40, "asphalt")]), ICE, ICE, CLEAN)) == {"ice": (10, 14)}


@pytest.mark.parametrize("mistake", ["snow", "unknown"])
def test_a_label_goes_on_correcting_the_same_mistake_but_no_other(mistake):
    corrected, again = lap((10, 20, mistake), labels=[(0, 40, "asphalt")]), lap((9.5, 20.5, mistake))
    assert slow(mapped(corrected, again, again)) == {}
    assert slow(mapped(corrected, again, lap((12, 18, "ice"), (30, 35, "snow")))) == {"ice": (12, 18), "snow": (30, 35)}


def test_the_mask_widens_each_patch_by_its_margin_and_the_lowest_limit_holds():
    ground = mapped(lap((10, 14, "ice"), (14, 25, "snow")))
    # 0.6 m of width, 1 m of delay, and braking from 1 m/s to 0.3 at 0.25 m/s², or to 0.6 at 0.6.
    assert (ROBOT.margin("ice"), ROBOT.margin("snow")) == pytest.approx((3.42, 2.133), abs=1e-3)
    assert cells_along(ground, [6.4, 6.8, 17.2, 17.6, 26.9, 27.3]) == [100, 30, 30, 60, 60, 100]
    assert cells_along(ground, 12, [-3.6, -3.3, 3.3, 3.6]) == [0, 25, 25, 0]


def test_the_robot_crosses_free_cells_before_it_leaves_the_mask():
    ground = mapped(lap((0, 40, "unknown")))
    mask = np.asarray(speed_mask(ground, ROBOT, own_grid(ground, ROBOT)))
    assert mask.max() == 25 and mask[15:-15, 15:-15].sum() == mask.sum()


@pytest.mark.parametrize(
    ("speed", "nav2_max_speed", "percent"), [(0.3, 0.7, 42), (0.29, 1, 29), (0, 1, 1), (0.3, 0.3, 100), (1, 2, 100)]
)
def test_a_limit_is_never_rounded_up_or_to_no_limit(speed, nav2_max_speed, percent):
    surfaces = PROFILES.surfaces | {"ice": replace(PROFILES.of("ice"), max_speed=speed)}
    assert Robot(Profiles(PROFILES.cautious, surfaces), nav2_max_speed, 0.6, 1).percent("ice") == percent


def test_an_absurd_braking_distance_is_refused():
    with pytest.raises(InputError, match="max_acceleration"):
        Robot(Profiles(replace(PROFILES.cautious, max_acceleration=1e-5), PROFILES.surfaces), 1, 0.6, 1)


def test_each_patch_and_each_disagreement_is_listed_once():
    both = lap((10, 14, "ice"), (30, 38, "snow"))
    ground = mapped(lap((10, 14, "ice"), (20, 25, "ice"), (30, 38, "snow")), both, both)
    assert [round(ground.xy[each.middle, 0]) for each in ground.patches(1.0)] == [12, 34]
    assert [(each.recording, round(each.start), round(each.end)) for each in ground.disagreements()] == [
        ("lap0", 20, 25)
    ]


def test_a_large_site_gets_coarser_cells():
    yard, field = (Grid.around(np.array([[0, 0], [side, side]]), 5) for side in (100, 1000))
    assert (yard.resolution, field.resolution) == (0.1, 0.2) and np.prod(field.size) < USUAL_CELLS


def test_a_drive_far_away_or_in_another_frame_is_left_out_and_named():
    far, other = replace(CLEAN, name="far", xy=CLEAN.xy + 4e6), replace(CLEAN, name="other", frame="robot2/map")
    kept = on_the_site([far, ICE, other, CLEAN], None, notes := [])
    assert [len(track) for track in kept] == [len(X)] * 2
    assert [note.split(":")[0] for note in notes] == ["other", "far"] and "x 4000000" in notes[1]


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=7), st.floats(0.1, 3))
def test_support_compares_the_best_stretches_with_yes_and_with_no(evidence, least):
    answers = np.array(list(product((0, 1), repeat=len(evidence))))
    worth = answers @ evidence - least / 2 * np.abs(np.diff(answers)).sum(axis=1)
    best = [worth[yes == 1].max() - worth[yes == 0].max() for yes in answers.T]
    assert support(np.array(evidence), least) == pytest.approx(best)


def test_known_ground_gets_its_speed_as_far_as_a_robot_strays_and_other_ground_nothing():
    assert cells_along(mapped(CLEAN), 20, [-0.9, -0.6, 0, 0.6, 0.9]) == [0, 100, 100, 100, 0]


def test_a_margin_allows_no_more_than_caution_on_ground_that_was_never_driven():
    assert cells_along(mapped(lap((10, 20, "snow"))), 15, [0, 0.6, 1, 2, 2.4]) == [60, 60, 25, 25, 0]


def test_a_surface_that_the_model_claims_too_often_is_known_only_by_a_label():
    drive = lap((10, 14, "snow"), (30, 40, "flooring"), labels=[(20, 25, "asphalt")])
    ground = mapped(drive, held_back=("asphalt", "snow"))
    assert cells_along(ground, [5, 9, 12, 18, 22, 27, 35]) == [0, 25, 25, 0, 100, 0, 100]


def test_labelled_ground_is_known_whatever_the_model_makes_of_it():
    labelled = lap((0, 40, "unknown"), labels=[(0, 20, "asphalt"), (20, 40, "snow")])
    ground = mapped(labelled, lap((0, 40, "unknown"), y=0.2), held_back=SURFACES)
    assert cells_along(ground, [10, 30]) == [100, 60] and list(ground.overruled_labels()) == []


@pytest.mark.parametrize("ice", [ICE, lap(labels=[(10, 14, "ice")])])
@pytest.mark.parametrize("order", [1, -1])
def test_a_label_in_the_next_lane_does_not_erase_ice(ice, order):
    ground = mapped(*[ice, lap(y=0.7, labels=[(0, 40, "asphalt")])][::order])
    assert slow(ground) == {"ice": (10, 14)} and cells_along(ground, 12, [0, 0.7]) == [30, 30]


def test_a_pass_between_two_lanes_gets_the_slower_label():
    lanes = lap(labels=[(10, 14, "ice")]), lap(y=1.2, labels=[(0, 40, "asphalt")]), lap(y=0.6)
    ground = mapped(*lanes)
    assert ground.names[ground.surface[ground.spans[2]][np.searchsorted(X, 12)]] == "ice"


@pytest.mark.parametrize("robot", [ROBOT, SLOW_ICE])
@pytest.mark.parametrize("label", ["ice", "asphalt"])
@pytest.mark.parametrize("voted", [None, "ice", "asphalt"])
def test_unknown_never_overrules_a_label(robot, label, voted):
    strange = replace(lap((0, 40, voted or "unknown")), unknown=np.ones(len(X)))
    ground = mapped(lap(labels=[(0, 40, label)]), strange, strange, robot=robot)
    assert {ground.names[index] for index in ground.surface} == {label}


@pytest.mark.parametrize("voted", ["unknown", "asphalt"])
def test_unknown_never_raises_a_limit(voted):
    strange = replace(lap((0, 40, voted)), unknown=np.ones(len(X)))
    moment = lap((20, 20.8, "ice"))
    assert slow(mapped(*[CLEAN] * 5, ICE, strange, robot=SLOW_ICE))["ice"] == (10, 14)
    assert slow(mapped(*[moment] * 3, *[strange] * 4, robot=SLOW_ICE))["ice"] == (20, 21)


def test_a_label_that_yields_is_named_with_the_cause():
    first = lap(labels=[(0, 30, "asphalt"), (30, 30.6, "ice"), (34, 38, "snow")])
    ground = mapped(first, lap(labels=[(29.9, 32, "flooring"), (34.4, 38, "snow"), (33, 34.4, "asphalt")]), ICE)
    assert list(ground.overruled_labels()) == [
        "lap0: its label asphalt from 10.1 to 13.9 s yields to ice, from a later pass",
        "lap0: its label ice from 30.1 to 30.5 s yields to flooring, from a later label",
    ]


def test_each_surface_has_its_own_row_among_the_patches_and_the_disagreements():
    floors = lap((5, 15, "snow"), (15, 25, "sandy_loam"), labels=[(25, 25.6, "ice")])
    ground = mapped(floors, floors)
    listed = [(ground.names[ground.surface[each.middle]], round(each.start)) for each in ground.patches(1.0)]
    assert listed == [("ice", 25), ("sandy_loam", 15), ("snow", 5)]
    ground = mapped(lap((5, 15, "snow"), (15, 23, "sandy_loam"), (23, 29, "ice")), CLEAN, CLEAN)
    assert [ground.names[ground.felt[each.middle]] for each in ground.disagreements()] == ["snow", "sandy_loam", "ice"]
