"""Inputs that could pass for something else: each is read rightly, or named with its true cause."""

import csv
import json
import re
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from bag_files import IMU, ODOMETRY, write_bag
from support import ROOT, rumble, vibration

from terrain_classifier.errors import InputError
from terrain_classifier.model import Model
from terrain_training.cli import main
from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording
from terrain_training.recordings.health import why_unusable

SAMPLES, OTHER = rumble(0, 10, 0), rumble(0, 10, 1)
TIMES = np.arange(len(SAMPLES)) / 100
HEADER = "time,wx,wy,wz,ax,ay,az"


def write_rows(path, header, *columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as stream:
        stream.write(f"{header}\n" if header else "")
        csv.writer(stream).writerows(np.column_stack(columns).tolist())
    return path


@pytest.fixture
def inspect(capsys):
    def run(*arguments):
        status, said = main(["inspect", *map(str, arguments), "--json"]), capsys.readouterr()
        return said.err if status else json.loads(said.out)

    return run


def warnings_of(facts):
    return " ".join(facts["warnings"])


def odometry(twist):
    def events(make):
        at = [(time, make.pose(ODOMETRY, time, "odom", (0.5 * time, 0, 0), (twist(time), 0))) for time in TIMES[::5]]
        return [(time, "/odom", ODOMETRY, message) for time, message in at]

    return events


@pytest.mark.parametrize("size", [1e-12, 1e-3])
def test_a_dead_twist_is_no_speed_in_a_bag_or_a_table(tmp_path, inspect, size):
    write_rows(
        tmp_path / "odom.csv",
        "time,pose.pose.position.x,pose.pose.position.y,twist.twist.linear.x",
        TIMES,
        TIMES / 2,
        0 * TIMES,
        0 * TIMES + size,
    )
    table = write_rows(tmp_path / "imu.csv", HEADER, TIMES, SAMPLES)
    for path in (table, write_bag(tmp_path / "bag", SAMPLES, more=odometry(lambda time: size))):
        facts = inspect(path)
        assert facts["speed_range"] is None and "twist" in warnings_of(facts)


def test_a_twist_that_dies_leaves_the_speed_unknown_from_there(tmp_path):
    speeds = read_recording(write_bag(tmp_path / "bag", SAMPLES, more=odometry(lambda time: 0.5 * (time < 7)))).speeds
    assert (speeds[:690] == 0.5).all() and np.isnan(speeds[800:]).all()


def test_odometry_that_was_echoed_without_a_header_gives_speed_and_pose(tmp_path):
    stamps = [[str(int(time)), str(round(time % 1 * 1e9))] for time in TIMES + 100]
    imu, odom = np.zeros((len(TIMES), 37)), np.zeros((len(TIMES), 85))
    imu[:, 13:16], imu[:, 25:28] = SAMPLES[:, :3], SAMPLES[:, 3:]
    odom[:, 0], odom[:, 6], odom[:, 43] = TIMES / 2, 1, 0.5
    write_rows(tmp_path / "odom.csv", "", stamps, [["odom", "base_link"]] * len(TIMES), odom)
    recording = read_recording(
        write_rows(tmp_path / "imu.csv", "", stamps, ["imu"] * len(TIMES), imu), ReadOptions(with_pose=True)
    )
    assert (recording.speeds == 0.5).all() and not recording.notes
    assert (recording.pose.frame, recording.pose.lasts) == ("odom", False)
    np.testing.assert_allclose(recording.pose.xy[:, 0], TIMES / 2, atol=1e-9)


def test_tables_named_after_their_topics_belong_together_and_an_unmatched_option_is_named(tmp_path, inspect):
    write_rows(tmp_path / "odom.csv", "Time,twist.twist.linear.x", TIMES, 0 * TIMES + 0.5)
    path = write_rows(tmp_path / "imu-data.csv", HEADER, TIMES, SAMPLES)
    assert inspect(path)["speed_range"] == [0.5, 0.5]
    bag, alone = write_bag(tmp_path / "bag", SAMPLES), write_rows(tmp_path / "run.csv", HEADER, TIMES, SAMPLES)
    for each in (path, alone, bag):
        assert "--speed-column" in warnings_of(inspect(each, "--speed-column", "pace"))
    assert "no Odometry on /wheels" in warnings_of(inspect(bag, "--odom-topic", "wheels"))
    assert "'ground': check --label-column" in warnings_of(inspect(alone, "--label-column", "ground"))


@pytest.mark.parametrize(
    ("held", "channels", "says"),
    [
        (5, slice(6), "gyro and accelerometer gave only 20 Hz"),
        (1.6, slice(3, 6), "its accelerometer gave only 6[23] Hz"),
    ],
)
def test_held_values_are_named_with_their_true_rate(tmp_path, inspect, held, channels, says):
    samples = SAMPLES.copy()
    samples[:, channels] = SAMPLES[(np.arange(len(SAMPLES)) / held).astype(int), channels]
    assert re.search(says, warnings_of(inspect(write_rows(tmp_path / "run.csv", HEADER, TIMES, samples))))


def test_a_coarse_sensor_at_rest_holds_no_values(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.35, SAMPLES.shape).round() / 100 + [0, 0, 0, 0, 0, 9.8]
    assert not read_recording(write_rows(tmp_path / "run.csv", HEADER, TIMES, samples)).notes


def test_the_advice_on_units_restores_the_samples(tmp_path, inspect):
    path = write_rows(tmp_path / "run.csv", HEADER, TIMES, SAMPLES * np.repeat([1000, 1000 / 9.80665], 3))
    assert re.search("--accel-unit mg.*--gyro-unit deg/s or mrad/s", warnings_of(inspect(path)))
    read = read_recording(path, ReadOptions(gyro_unit="mrad/s", accel_unit="mg"))
    np.testing.assert_allclose(read.samples, SAMPLES, rtol=1e-3)
    counts = write_rows(tmp_path / "counts.csv", HEADER, TIMES, SAMPLES * np.repeat([1, 1670], 3))
    assert re.search("another unit: convert it to m/s²", warnings_of(inspect(counts)))
    assert "--" not in warnings_of(inspect(write_bag(tmp_path / "free", SAMPLES - SAMPLES.mean(axis=0))))


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("plot.csv", "elapsed time,timestamp,topic,value\n0,1,/imu.angular_velocity.x,2\n", "Foxglove"),
        ("g.csv", "time,gFx,gFy,gFz,TgF\n0,0,0,1,1\n", "Physics Toolbox, and has no gyro"),
        ("gyro.csv", "time,wx,wy,wz\n0,0,0,1\n", "no column for acceleration x"),
        ("notes.csv", "day,weather\n1,rain\n", "no gyro or acceleration"),
        *(
            (name, "version https://git-lfs.github.com/spec/v1\n", "git lfs pull")
            for name in ("a.mcap", "a.bag", "a.csv")
        ),
        *((name, "", "it is empty") for name in ("a.mcap", "a.db3")),
        ("a.mcap", "\x89MCAP0\r\n", "record it again"),
        ("metadata.yaml", "rosbag2_bagfile_information:\n  relative_file_paths: [run_0.mcap]\n", "in run_0.mcap"),
    ],
)
def test_what_cannot_be_read_gets_no_advice_that_cannot_help(tmp_path, inspect, name, text, says):
    (tmp_path / name).write_bytes(text.encode("latin-1"))
    message = inspect(tmp_path if name == "metadata.yaml" else tmp_path / name).replace(str(tmp_path), "")
    assert says in message and "--" not in message and "reindex" not in message


def test_a_phones_table_is_read_as_its_message_says(tmp_path, inspect):
    in_g = SAMPLES / np.repeat([1, 9.80665], 3)
    path = write_rows(tmp_path / "run.csv", "time,wx,wy,wz,gFx,gFy,gFz", TIMES, in_g)
    advice = inspect(path).partition(": give ")[2]
    write_rows(path, "time,wx,wy,wz,gFx,gFy,gFz,ax,ay,az", TIMES, in_g, SAMPLES[:, 3:] - [0, 0, 9.81])
    assert advice.strip() in warnings_of(inspect(path))
    facts = inspect(path, *advice.split())
    assert facts["gravity"] == pytest.approx(9.8, abs=0.1) and not facts["warnings"]


def test_rival_columns_of_no_topic_are_chosen_by_name_alone(tmp_path, inspect):
    names = ("gyroRotation{}(rad/s)", "motionRotationRate{}(rad/s)", "accelerometerAcceleration{}(G)")
    header = ",".join(["time", *(name.format(axis) for name in names for axis in "XYZ")])
    message = inspect(write_rows(tmp_path / "run.csv", header, TIMES, SAMPLES[:, :3], SAMPLES))
    assert message.endswith("choose with --columns\n")


def test_a_depth_cameras_halves_are_named_and_its_united_topic_is_taken(tmp_path, inspect):
    def halves(make):
        return [
            (time, topic, IMU, make.imu(time, "imu", sample * mask, False))
            for topic, mask in (("/cam/gyro", np.repeat([1, 0], 3)), ("/cam/accel", np.repeat([0, 1], 3)))
            for time, sample in zip(TIMES[:100], SAMPLES, strict=False)
        ]

    message = inspect(write_bag(tmp_path / "apart", SAMPLES, topics=(), more=halves))
    assert "separate topics, /cam/gyro and /cam/accel" in message and "--topic" not in message
    assert inspect(write_bag(tmp_path / "all", SAMPLES, topics=("/cam/imu",), more=halves))["samples"] == len(SAMPLES)


@pytest.mark.parametrize("rows_before", [0, 1000])
@pytest.mark.parametrize("filler", ["1,", "x"])
def test_an_endless_line_is_refused_in_little_memory(tmp_path, rows_before, filler):
    path = write_rows(tmp_path / "run.csv", HEADER, TIMES[:rows_before], SAMPLES[:rows_before])
    with path.open("a") as stream:
        stream.write(filler * 20_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="a line has over 65,535 characters"):
            read_recording(path)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        ("run,0,4,béton\nrun,4,9,pavé", "line 2: the label .* is not UTF-8"),
        ("D:\\logs\\run.csv,0,4,grass\nrun,4,9,gravel", "line 2: .* if it is run.csv, write just that"),
        ("run,0:01:00,0:04:00,grass", "a spreadsheet takes m:ss for h:mm"),
        ("run,0.01,0.04,grass\nrun,0.04,0.09,gravel", "only its first 0.09 s of 10 s are labelled"),
        ("run,0,4,unknown", "reserved"),
        ("run,0,4,sand\nrun,4,9,sand*", "would both become"),
        ("run,0,4,grass\nrun,4,9,gravel", "training would stop: too little motion"),
    ],
)
def test_inspect_of_one_file_names_what_is_wrong_with_its_labels(tmp_path, inspect, lines, says):
    (tmp_path / "labels.csv").write_bytes(f"recording,start,end,label\n{lines}\n".encode("cp1252"))
    facts = inspect(write_rows(tmp_path / "run.csv", HEADER, TIMES, SAMPLES), "--labels", tmp_path / "labels.csv")
    assert re.search(says, str(facts))


def test_inspect_shows_each_stretch_and_no_control_character(tmp_path, capsys):
    path = write_bag(tmp_path / "data" / "a\x1b[2Jb", SAMPLES, labels=[(0, "Grass"), (4, "ice")])
    for given, rows in ((path, r"grass +\| 0:00.0 \| 0:04.0"), (path.parent, r"ice +\| 0:05.0 \| 0:10.0")):
        assert main(["inspect", str(given)]) == 0
        said = capsys.readouterr()
        assert re.search(rows, said.out) and "a\\x1b[2Jb" in said.out and "\x1b" not in said.out + said.err


@pytest.mark.parametrize(("rate", "too_slow"), [(9.99994, False), (9.6, True)])
def test_inspect_and_train_agree_on_what_is_too_slow(tmp_path, inspect, rate, too_slow):
    facts = inspect(write_rows(tmp_path / "run.csv", HEADER, TIMES * 100 / rate, SAMPLES))
    assert ("too slow" in warnings_of(facts)) == too_slow


def second(samples=OTHER, frame="imu", publisher=(), shift=0.0, during=slice(None), delay=0.004):
    rows = list(zip(TIMES + delay, samples, strict=True))[during]
    return lambda make: [
        (time, "/imu/data", IMU, make.imu(time + shift, frame, sample, False), *publisher) for time, sample in rows
    ]


@pytest.mark.parametrize(
    ("storage", "more"),
    [
        ("sqlite3", second(frame="imu2")),
        ("mcap", second(frame="gps_imu", during=slice(0, None, 20))),
        ("ros1", second(publisher=["/other_driver"])),
        ("mcap", second(OTHER / np.repeat([1, 9.8], 3))),
        ("mcap", second(shift=500)),
    ],
    ids=["frames", "a slow one", "connections", "units", "clocks"],
)
def test_a_second_imu_is_found(tmp_path, inspect, storage, more):
    path = write_bag(tmp_path / ("run.bag" if storage == "ros1" else "run"), SAMPLES, storage=storage, more=more)
    assert read_recording(path).shared.mean() > 0.95
    assert "a second IMU" in warnings_of(inspect(path))


@pytest.mark.parametrize(
    "more",
    [second(frame="new", publisher=["/restarted"], delay=9.9), second(SAMPLES, publisher=["/relay"], delay=0)],
    ids=["restarted", "relayed"],
)
def test_one_imu_by_two_connections_is_one(tmp_path, more):
    assert read_recording(write_bag(tmp_path / "run.bag", SAMPLES, storage="ros1", more=more)).shared is None


def test_only_the_stretch_with_a_second_imu_is_unusable(tmp_path):
    recording = read_recording(write_bag(tmp_path / "run", SAMPLES, more=second(frame="b", during=slice(600, 800))))
    assert "same topic, between 6 s and 8 s" in why_unusable(recording)
    assert why_unusable(recording.part(0, 590, "", "")) is None


def test_publishers_that_a_ros_2_recorder_merged_are_remarked_on(tmp_path):
    path = write_bag(tmp_path / "run", SAMPLES)
    with closing(sqlite3.connect(path / "run.db3")) as database, database:
        database.execute("UPDATE topics SET offered_qos_profiles = ?", ["- history: 3\n  reliability: 1\n" * 2])
    assert "/imu/data had 2 publishers" in read_recording(path).notes[0]


def test_classify_names_no_surface_while_a_second_imu_publishes(tmp_path, terrain):
    model = ROOT / "models" / "borealtc.npz"
    samples = vibration(Model.load(model), "snow", 2000)
    path = write_bag(tmp_path / "run", samples, more=second(samples[::-1][:1000], frame="b", during=slice(500, 800)))
    status, table, _ = terrain("classify", path, "--model", model)
    rows = [(float(stamp), label, reason) for stamp, label, _, reason, *_ in list(csv.reader(table.splitlines()))[1:]]
    during = [(label, "second IMU" in reason) for stamp, label, reason in rows if 5.1 < stamp < 9]
    assert status == 0 and set(during) == {("no_data", True)}
    assert rows[-1][1] == "snow"
