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
from terrain_training.recordings import Pose
from terrain_training.site.bounds import on_the_site
from terrain_training.site.grid import USUAL_CELLS, fitting
from terrain_training.site.ground import Ground
from terrain_training.site.highlights import disagreements, patches
from terrain_training.site.margins import Robot
from terrain_training.site.mask import own_grid, speed_mask
from terrain_training.site.path import STEP, believed_path
from terrain_training.site.stretches import support
from terrain_training.site.track import Track

SURFACES = ("asphalt", "flooring", "ice", "sandy_loam", "snow")
PROFILES = load_profiles(shipped("config/gait_profiles.yaml"))
ROBOT = Robot(PROFILES, nav2_max_speed=1.0, robot_width=0.6, costmap_delay=1.0)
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
    return Track("", (0, 0), "map", SURFACES, xy, X, seconds, votes, unknown, np.ones(len(X)), named)


def mapped(*laps, robot=ROBOT):
    """The laps are in the order of time. They are handed over backwards."""
    return Ground([replace(each, name=f"lap{n}", began=(n, 0)) for n, each in enumerate(laps)][::-1], robot)


def slow(ground):
    """From where to where each slow surface lies."""
    found = {name: ground.xy[ground.surface == index, 0] for index, name in enumerate(ground.surfaces)}
    return {name: (round(x.min()), round(x.max())) for name, x in found.items() if len(x) and ROBOT.is_slow(name)}


def cells_along(ground, x, y=0.0):
    grid = own_grid(ground)
    columns, rows = grid.pixels(np.column_stack(np.broadcast_arrays(x, y))).astype(int).T
    return np.asarray(speed_mask(ground, grid))[rows, columns].tolist()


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
    assert cells_along(mapped(strange, strange, strange), [11, 30]) == [25, 0]
    assert slow(mapped(CLEAN, CLEAN, lap((10, 20, "unknown")))) == {"unknown": (10, 20)}


def test_a_refused_moment_at_the_edge_of_a_patch_is_part_of_it():
    assert slow(mapped(lap((9, 11, "unknown"), (11, 16, "snow")))) == {"snow": (9, 16)}


def test_unknown_ground_beside_slower_ice_is_not_taken_for_ice():
    robot = replace(ROBOT, profiles=Profiles(replace(PROFILES.cautious, max_speed=0.5), PROFILES.surfaces))
    assert slow(mapped(lap((0, 10, "ice"), (10, 40, "unknown")), robot=robot)) == {"ice": (0, 10), "unknown": (10, 40)}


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


@pytest.mark.parametrize("mistake", ["snow", "unknown"])
def test_a_label_goes_on_correcting_the_same_mistake_but_no_other(mistake):
    corrected, again = lap((10, 20, mistake), labels=[(0, 40, "asphalt")]), lap((9.5, 20.5, mistake))
    assert slow(mapped(corrected, again, again)) == {}
    assert slow(mapped(corrected, again, lap((12, 18, "ice"), (30, 35, "snow")))) == {"ice": (12, 18), "snow": (30, 35)}


def test_the_mask_widens_each_patch_by_its_margin_and_the_lowest_limit_holds():
    ground = mapped(lap((10, 14, "ice"), (14, 25, "snow")))
    # 0.6 m of width, 1 m of delay, and braking from 1 m/s to 0.3 at 0.25 m/s², or to 0.6 at 0.6.
    assert (ROBOT.margin("ice"), ROBOT.margin("snow")) == pytest.approx((3.42, 2.133), abs=1e-3)
    assert cells_along(ground, [6.4, 6.8, 17.2, 17.6, 26.9, 27.3]) == [0, 30, 30, 60, 60, 0]
    assert cells_along(ground, 12, [-3.6, -3.3, 3.3, 3.6]) == [0, 30, 30, 0]


def test_the_robot_crosses_free_cells_before_it_leaves_the_mask():
    ground = mapped(lap((0, 40, "unknown")))
    mask = np.asarray(speed_mask(ground, own_grid(ground)))
    assert mask.max() == 25 and mask[15:-15, 15:-15].sum() == mask.sum()


@pytest.mark.parametrize(
    ("speed", "nav2_max_speed", "percent"), [(0.3, 0.7, 42), (0.29, 1, 29), (0, 1, 1), (0.3, 0.3, 0), (1, 2, 0)]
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
    assert [round(ground.xy[each.middle, 0]) for each in patches(ground, 20)] == [12, 34]
    assert [(each.recording, round(each.start), round(each.end)) for each in disagreements(ground)] == [
        ("lap0", 20, 25)
    ]


def test_a_large_site_gets_coarser_cells():
    yard, field = (fitting(np.array([[0, 0], [side, side]]), 5) for side in (100, 1000))
    assert (yard.resolution, field.resolution) == (0.1, 0.2) and field.cells < USUAL_CELLS


def test_a_drive_far_away_or_in_another_frame_is_left_out_and_named():
    far, other = replace(CLEAN, name="far", xy=CLEAN.xy + 4e6), replace(CLEAN, name="other", frame="robot2/map")
    kept, notes = on_the_site([far, ICE, other, CLEAN], None)
    assert [len(track) for track in kept] == [len(X)] * 2
    assert [note.split(":")[0] for note in notes] == ["other", "far"] and "x 4000000" in notes[1]


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=7), st.floats(0.1, 3))
def test_support_compares_the_best_stretches_with_yes_and_with_no(evidence, least):
    answers = np.array(list(product((0, 1), repeat=len(evidence))))
    worth = answers @ evidence - least / 2 * np.abs(np.diff(answers)).sum(axis=1)
    best = [worth[yes == 1].max() - worth[yes == 0].max() for yes in answers.T]
    assert support(np.array(evidence), least) == pytest.approx(best)


def path_of(*shifts, seconds=60, speed=1.0):
    """Along x, with y shifted by (from second, to second, metres)."""
    times = np.arange(seconds * 100) / 100
    xy = np.column_stack([speed * times, np.zeros(len(times))])
    for start, stop, metres in shifts:
        xy[(times >= start) & (times < stop), 1] += metres
    return believed_path(Pose(xy, np.zeros(len(xy)), "map", True), times, 100)


@pytest.mark.parametrize(
    ("shifts", "metres", "said"),
    [
        ([(0, 10, 8)], 50, "(8 m at 10.0 s), so 0.0 to 9.9 s is left out"),
        ([(45, 60, -3)], 45, "45.0 to 60.0 s is left out"),
        ([(15, 40, 20)], 35, "15.0 to 40.0 s is left out"),
        ([(20, 20.05, 1e30)], 60, "only the jump itself"),
        ([(20, 22, 1e7), (22, 60, 0.01)], 58, "20.0 to 21.9 s is left out"),
        ([(20, 30, np.nan)], 50, "17% of it has no pose"),
    ],
)
def test_a_wrong_or_missing_pose_is_left_out_and_named(shifts, metres, said):
    path = path_of(*shifts)
    assert np.abs(path.xy[:, 1]).max() < 0.1 and len(path.ticks) * path.tick == pytest.approx(metres, abs=0.2)
    assert said in path.notes[0]


def test_small_corrections_and_localisations_that_last_are_kept():
    assert path_of((20, 60, 0.8), (40, 60, -1.0)).notes == []
    assert len(path_of((310, 700, 3), seconds=700).ticks) == 700 * 20


def test_standing_with_a_jittery_pose_is_one_step(random):
    xy = random.normal(0, 0.05, (6000, 2))
    assert len(believed_path(Pose(xy, np.zeros(len(xy)), "map", True), np.arange(6000) / 100, 100).xy) == 1


def test_noise_is_no_jump_but_a_second_localisation_and_a_runaway_are(random):
    times = np.arange(30_000) / 100

    def path_with(x, y):
        return believed_path(Pose(np.column_stack([x, y]), times, "map", True), times, 100)

    assert path_with(*(times, 0 * times) + random.normal(0, 0.3, (2, len(times)))).notes == []
    assert np.ptp(path_with(times, 4.0 * (times % 0.3 < 0.1)).xy[:, 1]) == 0
    assert path_with(times, (times - 200).clip(0) ** 6).xy[:, 1].max() < 5
    with pytest.raises(InputError, match="1,000 m/s"):
        path_with(1000 * times, 0 * times)
