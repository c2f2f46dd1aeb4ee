"""Where the robot was, from transforms, pose topics and columns."""

import math
import re

import numpy as np
import pytest
from bag_files import ODOMETRY, POSE, POSE_WITH_COVARIANCE, TF, write_bag
from scipy.spatial.transform import Rotation
from support import rumble

from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording
from terrain_training.recordings.pose import NoPose, Pose, checked

SAMPLES = rumble(0, 6, 0)
TIMES = np.arange(len(SAMPLES)) / 100


def every(period, place, until=6.0):
    return [(time, *place(time)) for time in np.arange(0, until + 1e-9, period).round(6).tolist()]


def straight(time):
    return 0.5 * time, 0.0, 0.0


def circle(time):
    """Through the heading of ±π."""
    return math.sin(time), 1 - math.cos(time), time


ODOM = {("odom", "base_link"): every(0.02, straight)}
LOCALISED = {("map", "odom"): every(0.5, lambda time: (10.0, 20.0, math.pi / 2)), **ODOM}
NORTHWARDS = np.column_stack([np.full(len(TIMES), 10.0), 20 + 0.5 * TIMES])
EASTWARDS = np.column_stack([0.5 * TIMES, 0 * TIMES])


def read(path, **options):
    return read_recording(path, ReadOptions(with_pose=True, **options))


@pytest.fixture
def bag(tmp_path):
    return lambda storage="mcap", **extras: write_bag(
        tmp_path / ("run.bag" if storage == "ros1" else "run"), SAMPLES, storage=storage, **extras
    )


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_transforms_at_different_rates_are_chained(bag, storage):
    wheels = {("base_link", f"wheel{'s' * i}"): every(0.1, circle) for i in range(3)}
    recording = read(bag(storage, tf=wheels | LOCALISED))
    assert (recording.pose.frame, recording.why_not_placed, recording.notes) == ("map", None, ())
    np.testing.assert_allclose(recording.pose.xy, NORTHWARDS, atol=1e-6)
    np.testing.assert_allclose(recording.pose.heading, math.pi / 2, atol=1e-6)
    np.testing.assert_array_equal(recording.part(100, 200, "", "").pose.xy, recording.pose.xy[100:200])


def test_the_pose_is_read_only_if_asked_for(bag):
    assert read_recording(bag(tf=LOCALISED)).pose is None


def test_a_chain_is_composed_in_three_dimensions_also_against_its_links(bag):
    tilt, site = Rotation.from_euler("xyz", [20, -30, 40], degrees=True), Rotation.from_euler("x", 180, degrees=True)
    fixed = {("earth", "map"): (1.0, 2.0, 3.0, *site.as_quat()), ("base_footprint", "base_link"): (0.1, 0.0, 0.0)}
    tf = {
        ("earth", "/odom"): every(1, lambda time: (5.0, 6.0, 7.0, *tilt.as_quat())),
        ("odom", "base_footprint"): every(0.02, circle),
    }
    pose = read(bag(tf=tf, tf_static=fixed)).pose
    forward = np.column_stack([np.cos(TIMES), np.sin(TIMES), 0 * TIMES])
    in_odom = np.column_stack([np.sin(TIMES), 1 - np.cos(TIMES), 0 * TIMES]) + 0.1 * forward
    np.testing.assert_allclose(pose.xy, site.inv().apply(tilt.apply(in_odom) + 4)[:, :2], atol=1e-3)
    x, y, _ = (site.inv() * tilt).apply(forward).T
    assert np.abs(np.angle(np.exp(1j * pose.heading) / (x + 1j * y))).max() < 1e-3


@pytest.mark.parametrize("stamps", [TIMES + 86_400, TIMES * 0, TIMES % 3], ids=["own clock", "zero", "starts over"])
def test_an_imu_on_another_clock_is_placed_by_the_bags(bag, stamps):
    np.testing.assert_allclose(read(bag(tf=LOCALISED, stamps=stamps)).pose.xy, NORTHWARDS, atol=1e-5)


def test_a_pose_that_comes_late_counts_at_its_stamp(bag):
    def late(make):
        return [(time + 0.4, "/pose", POSE, make.pose(POSE, time, "map", at)) for time, *at in every(0.1, straight)]

    np.testing.assert_allclose(read(bag(more=late)).pose.xy, EASTWARDS, atol=1e-6)


def test_a_correction_stays_a_step_and_a_silence_is_unknown(bag):
    tf = {
        ("map", "odom"): every(1, lambda time: (0.0, 1.0 * (time >= 1), 0.0)),
        ("odom", "base_link"): [reading for reading in every(0.02, straight) if not 2 < reading[0] < 5],
    }
    pose = read(bag(tf=tf)).pose
    assert set(pose.xy[:97, 1]) == {0} and set(pose.xy[100:196, 1]) == {1}
    assert pose.known[:196].all() and not pose.known[201:500].any() and pose.known[500:].all()
    np.testing.assert_array_equal(np.isfinite(pose.heading), pose.known)


def test_the_wrong_side_of_a_jump_is_unknown_in_a_bag_and_in_a_table(bag, tmp_path):
    from_bag = read(bag(tf={("map", "odom"): every(1, lambda time: (0.0, 8.0 * (time < 1), 0.0)), **ODOM}))
    assert from_bag.notes == from_bag.pose.notes
    table = write_table(tmp_path / "run.csv", f"{IMU_HEADER},x,y", TIMES, SAMPLES, 0.5 * TIMES, 8.0 * (TIMES < 1))
    for pose in (from_bag.pose, read(table).pose):
        assert re.search(r"jumps \(8.* m at 1.0 s\), so 0.0 to 0.9 s is left out", pose.notes[0])
        assert not pose.known[:100].any() and np.isnan(pose.heading[:100]).all()
        np.testing.assert_allclose(pose.xy[100:], EASTWARDS[100:], atol=1e-6)


def checked_path(x, y):
    """At 100 Hz."""
    return checked(Pose(np.column_stack([x, y]), np.zeros(len(x)), "map", True), np.arange(len(x)) / 100)


def shifted(*shifts, seconds=60):
    """Along x at 1 m/s, with y shifted by (from second, to second, metres)."""
    times = np.arange(seconds * 100) / 100
    y = sum(np.where((times >= start) & (times < stop), metres, 0) for start, stop, metres in shifts)
    return checked_path(times + 0 * y, y)


@pytest.mark.parametrize(
    ("shifts", "seconds", "said"),
    [
        ([(0, 10, 8)], 50, "(8 m at 10.0 s), so 0.0 to 9.9 s is left out"),
        ([(45, 60, -3)], 45, "45.0 to 60.0 s is left out"),
        ([(15, 40, 20)], 35, "15.0 to 40.0 s is left out"),
        ([(20, 20.05, 1e30)], 60, "only the jump itself"),
        ([(20, 22, 1e7), (22, 60, 0.01)], 58, "20.0 to 21.9 s is left out"),
        ([(20, 30, np.nan)], 50, "17% of it has no pose: 20.0 to 29.9 s"),
    ],
)
def test_a_wrong_or_missing_pose_is_unknown_and_named(shifts, seconds, said):
    pose = shifted(*shifts)
    assert np.nanmax(np.abs(pose.xy[:, 1])) < 0.1 and pose.known.sum() / 100 == pytest.approx(seconds, abs=0.2)
    assert said in pose.notes[0]


def test_small_corrections_and_localisations_that_last_are_kept():
    assert shifted((20, 60, 0.8), (40, 60, -1.0)).notes == ()
    assert shifted((310, 700, 3), seconds=700).known.mean() > 0.999


@pytest.mark.parametrize("waited", [100, 400])
def test_standing_before_being_localised_costs_none_of_the_drive(random, waited):
    times = np.arange((waited + 20) * 100) / 100 - waited
    pose = checked_path(*random.normal(0, 0.03, (2, len(times))) + np.where(times < 0, 0, 10 + times / 2))
    np.testing.assert_array_equal(pose.known, times >= 0)


def test_noise_is_no_jump_but_a_second_localisation_and_a_runaway_are(random):
    times = np.arange(30_000) / 100
    assert checked_path(*(times, 0 * times) + random.normal(0, 0.3, (2, len(times)))).notes == ()
    assert np.nanmax(checked_path(times, 4.0 * (times % 0.3 < 0.1)).xy[:, 1]) == 0
    assert np.nanmax(checked_path(times, (times - 200).clip(0) ** 6).xy[:, 1]) < 5
    with pytest.raises(NoPose, match="1,000 m/s"):
        checked_path(1000 * times, 0 * times)


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
@pytest.mark.parametrize("kind", [POSE, POSE_WITH_COVARIANCE, ODOMETRY])
def test_a_pose_topic_serves_where_transforms_reach_no_map(bag, kind, storage):
    poses = {"/where": (kind, "map", every(0.2, straight)), "/goal_pose": (POSE, "map", every(2, circle))}
    recording = read(bag(storage, tf=ODOM, poses=poses))
    assert recording.pose.lasts and "its pose is taken from /where" in recording.notes
    np.testing.assert_allclose(recording.pose.xy, EASTWARDS, atol=1e-6)


def test_a_chosen_topic_is_carried_into_the_map(bag):
    path = bag(tf=LOCALISED, poses={"/visual": (ODOMETRY, "odom", every(0.1, lambda time: (time, 0.0, 0.0)))})
    np.testing.assert_allclose(read(path, pose_topic="visual").pose.xy[:, 1], 20 + TIMES, atol=1e-6)


def test_another_frame_lasts_once_the_user_says_so_but_odom_never(bag):
    path = bag(tf={("world", "odom"): every(1, straight), **ODOM})
    assert "give --map-frame world" in read(path).why_not_placed
    assert read(path, map_frame="world").pose.lasts
    assert not read(path, map_frame="odom").pose.lasts


def test_of_two_robots_the_one_with_the_imu_is_followed(bag):
    tf = {("map", "a/base_link"): every(0.1, circle), ("map", "b/base_link"): every(0.1, straight)}
    np.testing.assert_allclose(read(bag(tf=tf, frame="b/imu")).pose.xy, EASTWARDS, atol=1e-6)


def published(*sources):
    """Each is a topic, and transforms as `write_bag` takes them for /tf."""
    return lambda make: [
        (time, topic, TF, make.types[TF]([make.transform(time, *link, place)]))
        for topic, tf in sources
        for link, readings in tf.items()
        for time, *place in readings
    ]


CIRCLING = {("map", "base_link"): every(0.1, circle)}


@pytest.mark.parametrize(
    ("imu", "sources"),
    [
        ("/b/imu/data", [("/tf", CIRCLING), ("/b/tf", LOCALISED)]),
        ("/imu/data", [("/tf", LOCALISED), ("/b/tf", CIRCLING)]),
        ("/b/sensors/imu", [("/a/tf", CIRCLING), ("/b/tf", LOCALISED)]),
        ("/bb/imu", [("/b/tf", CIRCLING), ("/tf", LOCALISED)]),
        ("/b/imu", [("/tf_static", {("camera", "lens"): [(0, 0.0, 0.0, 0.0)]}), ("/b/tf", LOCALISED)]),
        ("/imu/data", [("/b/tf", LOCALISED)]),
    ],
    ids=["inner", "outer", "beside", "alike names", "a stray static one", "the only one"],
)
def test_the_tf_in_the_imus_namespace_is_followed(bag, imu, sources):
    np.testing.assert_allclose(read(bag(topics=[imu], more=published(*sources))).pose.xy, NORTHWARDS, atol=1e-6)


def test_another_robots_pose_and_speed_are_never_borrowed(bag, tmp_path):
    path = bag(
        topics=["/b/imu"],
        more=published(("/tf", CIRCLING), ("/b/tf", ODOM)),
        poses={"/amcl_pose": (POSE, "map", every(0.1, circle))},
        odometry={"/odom": every(0.1, lambda time: (2.0, 0.0))},
    )
    assert (read(path).pose.frame, read(path).speeds) == ("odom", None)
    path = write_bag(tmp_path / "one", SAMPLES, topics=["/a/imu", "/b/imu"], more=published(("/a/tf", LOCALISED)))
    assert read(path, topic="/a/imu").pose.lasts
    assert "not in the namespace of /a/tf" in read(path, topic="/b/imu").why_not_placed


def test_a_static_transform_holds_from_when_it_changes(bag):
    moved = {("map", "odom"): [(0.5, 0.0, 0.0, 0.0), (3.0, 0.0, 1.0, 0.0)]}
    y = read(bag(tf=ODOM, more=published(("/tf_static", moved)))).pose.xy[:, 1]
    assert set(y[:297]) == {0} and set(y[300:]) == {1}


def test_a_map_that_starts_at_the_first_fix_lasts_only_if_the_user_says_so(bag):
    path = bag(tf=LOCALISED, tf_static={("map", "utm"): (-5e5, -5e6, 0.0)})
    assert "give --map-frame utm" in read(path).why_not_placed
    assert read(path, map_frame="map").pose.lasts and read(path, map_frame="utm").pose.lasts
    np.testing.assert_allclose(read(path, map_frame="utm").pose.xy - [5e5, 5e6], NORTHWARDS, atol=1e-6)


@pytest.mark.parametrize("period", [0.03, 1.0])
def test_two_publishers_of_one_transform_are_named_and_a_pose_topic_serves(bag, period):
    second = {("odom", "base_link"): every(period, lambda time: (0.5 * time, 6.0, 0.0))}
    path = bag(tf=LOCALISED, more=published(("/tf", second)), poses={"/ekf": (POSE, "odom", every(0.1, straight))})
    assert re.search("odom to base_link .* 6 m apart, .* two publishers.* --pose-topic", read(path).why_not_placed)
    np.testing.assert_allclose(read(path, pose_topic="ekf").pose.xy, NORTHWARDS, atol=1e-6)


def test_a_localiser_that_slips_once_has_one_publisher(bag):
    pose = read(bag(tf={("map", "odom"): every(0.5, lambda time: (0.0, 8.0 * (2 <= time < 4), 0.0)), **ODOM})).pose
    assert np.nanmax(pose.xy[:, 1]) == 0 and pose.known.mean() > 0.6


def test_a_map_that_is_only_fixed_to_odom_is_remarked_on(bag):
    recording = read(bag(tf=ODOM, tf_static={("map", "odom"): (10.0, 20.0, math.pi / 2)}))
    np.testing.assert_allclose(recording.pose.xy, NORTHWARDS, atol=1e-6)
    assert "nothing localises the robot" in recording.notes[0]


TWO_TOPICS = {name: (POSE, "map", every(0.1, straight)) for name in ("/a", "/b")}


@pytest.mark.parametrize(
    ("extras", "options", "frame", "says"),
    [
        ({}, {}, None, "no pose, because no /tf, pose or odometry .* record /tf and /tf_static"),
        ({"tf": ODOM}, {}, "odom", "only in odom, which starts afresh with each run: record /tf"),
        ({"poses": {"/odom": (ODOMETRY, "odom", every(0.1, straight))}}, {}, "odom", "only in odom"),
        (
            {"tf": {("map", "odom2"): every(1, straight), **ODOM}},
            {},
            "odom",
            "do not join, as nothing links map to odom",
        ),
        ({"tf": {("map", "odom"): every(1, straight)}}, {}, None, "do not join"),
        ({"tf_static": {("map", "base_link"): (1.0, 2.0, 0.0)}}, {}, None, "no moving transform"),
        ({"tf": LOCALISED}, {"map_frame": "site"}, "map", "no frame site"),
        ({"poses": TWO_TOPICS}, {}, None, "choose one of /a, /b with --pose-topic"),
        ({"poses": TWO_TOPICS, "tf": LOCALISED}, {"pose_topic": "c"}, None, "none on /c: choose one of /a, /b"),
        ({"tf": {("map", "base_link"): every(1, lambda time: (0.0, 0.0, 0.0))}}, {}, None, "never changes"),
        (
            {
                "tf": {("odom", "base_footprint"): every(0.1, circle), **LOCALISED},
                "tf_static": {("base_footprint", "base_link"): (0.0, 0.0, 0.0)},
            },
            {},
            None,
            "base_link has two parents, base_footprint and odom",
        ),
        ({"tf": CIRCLING | LOCALISED}, {}, None, "base_link has two parents, map and odom"),
        ({"tf": LOCALISED, "start": 100}, {}, None, "outside the IMU's"),
    ],
)
def test_what_cannot_be_placed_says_why_and_what_to_record(bag, extras, options, frame, says):
    recording = read(bag(**extras), **options)
    assert (recording.pose and recording.pose.frame) == frame
    assert re.search(says, recording.why_not_placed)


def write_table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.6f", ",", header=header, comments="")
    return path


IMU_HEADER, NORTH = "time,wx,wy,wz,ax,ay,az", np.full(len(TIMES), math.pi / 2)


@pytest.mark.parametrize(
    ("header", "columns", "frame", "heading"),
    [
        ("x,y", [NORTHWARDS], "map", np.nan),
        ("X (m),Y (m),Yaw", [NORTHWARDS, NORTH], "map", NORTH),
        ("pos_x [mm],pos_y [mm],heading", [1000 * NORTHWARDS, np.degrees(NORTH)], "map", NORTH),
        ("x_m,y_m,heading (deg)", [NORTHWARDS, 0 * NORTH], "map", np.nan),
        ("odom_x,odom_y", [NORTHWARDS], "odom", np.nan),
        ("odom_x,odom_y,map_x,map_y", [EASTWARDS, NORTHWARDS], "map", np.nan),
    ],
    ids=["plain", "units", "degrees", "a compass", "odom", "both"],
)
def test_columns_give_the_pose(tmp_path, header, columns, frame, heading):
    pose = read(write_table(tmp_path / "run.csv", f"{IMU_HEADER},{header}", TIMES, SAMPLES, *columns)).pose
    assert (pose.frame, pose.lasts) == (frame, frame == "map")
    np.testing.assert_allclose(pose.xy, NORTHWARDS, atol=1e-5)
    np.testing.assert_allclose(pose.heading, heading, atol=1e-5)


@pytest.mark.parametrize(("name", "frame"), [("pose_3.csv", "map"), ("odom_3.csv", "odom")])
def test_a_table_beside_gives_the_pose_and_doubles_take_theirs_along(tmp_path, name, frame):
    write_table(tmp_path / name, "time,x,y", TIMES[::10], NORTHWARDS[::10])
    twice = np.repeat(np.arange(len(TIMES)), 2)
    pose = read(write_table(tmp_path / "imu_3.csv", IMU_HEADER, TIMES[twice], SAMPLES[twice])).pose
    assert pose.frame == frame
    np.testing.assert_allclose(pose.xy[:585], NORTHWARDS[:585], atol=0.005)


def test_a_table_without_a_pose_says_so(tmp_path):
    assert "no x and y columns" in read(write_table(tmp_path / "run.csv", IMU_HEADER, TIMES, SAMPLES)).why_not_placed


def test_inspect_shows_the_frame_and_warns_one_who_asks_for_the_map(bag, terrain):
    path = bag(tf=ODOM)
    assert re.search(r"pose in \|\n.*\n.*\| odom +\|\n$", terrain("inspect", path)[1])
    assert "starts afresh" in terrain("inspect", path, "--map-frame", "map")[1]
