import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from bag_files import write_bag
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer
from rosbags.typesys import Stores, get_typestore
from support import rumble

from terrain_classifier import InputError
from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording
from terrain_training.recordings.bags import decode
from terrain_training.recordings.bags.storage import Topic
from terrain_training.recordings.collect import collect
from terrain_training.recordings.sources import find_sources

SAMPLES = rumble(0, 3, 0)


@pytest.mark.parametrize(
    ("storage", "compression", "inside"),
    [
        ("sqlite3", None, ""),
        ("sqlite3", None, "bag.db3"),
        ("sqlite3", "FILE", ""),
        ("sqlite3", "FILE", "bag.db3.zstd"),
        ("sqlite3", "MESSAGE", ""),
        ("sqlite3", "MESSAGE", "bag.db3"),
        ("mcap", "FILE", "bag.mcap.zstd"),
        ("mcap", None, "metadata.yaml"),
        ("mcap", None, "bag.mcap"),
        ("mcap", "STORAGE", "bag.mcap"),
    ],
)
def test_ros_2_bags_as_folders_and_bare_files(tmp_path, storage, compression, inside):
    recording = read_recording(write_bag(tmp_path / "bag", SAMPLES, storage=storage, compression=compression) / inside)
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    np.testing.assert_allclose(recording.stamps, np.arange(300) / 100)


def test_a_split_bag_is_one_recording(tmp_path):
    bag, second = write_bag(tmp_path / "bag", SAMPLES[:100]), write_bag(tmp_path / "more", SAMPLES[100:])
    (second / "more.db3").rename(bag / "more.db3")
    metadata = (bag / "metadata.yaml").read_text()
    (bag / "metadata.yaml").write_text(metadata.replace("  - bag.db3", "  - bag.db3\n  - more.db3"))
    np.testing.assert_array_equal(read_recording(bag).samples, SAMPLES)


def test_several_imu_topics(tmp_path):
    usual = read_recording(write_bag(tmp_path / "usual", SAMPLES, topics=["/a", "/imu/data"]))
    assert len(usual.stamps) == 300
    assert usual.notes == ("its IMU is taken from /imu/data, not /a: --topic chooses another",)
    assert read_recording(usual.path, ReadOptions(topic="a")).notes == ()
    bag = write_bag(tmp_path / "other.bag", SAMPLES, storage="ros1", topics=["/a", "/b"])
    with pytest.raises(InputError, match="one of /a, /b with --topic"):
        read_recording(bag)
    assert len(read_recording(bag, ReadOptions(topic="b")).stamps) == 300


def test_an_absent_gyro_reads_nan(tmp_path):
    samples = read_recording(write_bag(tmp_path / "bag", SAMPLES, no_gyro=True)).samples
    assert np.isnan(samples[:, :3]).all() and np.isfinite(samples[:, 3:]).all()


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_images_are_never_all_in_memory(tmp_path, storage):
    bag = write_bag(
        tmp_path / "camera.bag" if storage == "ros1" else tmp_path / "bag", SAMPLES, 100, storage, images=60
    )
    tracemalloc.start()
    try:
        assert len(read_recording(bag).stamps) == 300
        assert tracemalloc.get_traced_memory()[1] < 20 * 10**6
    finally:
        tracemalloc.stop()


def test_a_truncated_bag_is_refused(tmp_path):
    file = write_bag(tmp_path / "bag", SAMPLES, storage="mcap") / "bag.mcap"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(InputError, match="cut short before its first whole message: record it again"):
        read_recording(file)


def test_a_label_topic_marks_stretches_by_receive_time(tmp_path):
    samples = rumble(0, 40, 0)
    labels = [(5, "Wet Floor"), (8, "wet_floor"), (15, ""), (20, "grass"), (30, "WET-floor")]
    found = collect([write_bag(tmp_path / "drive", samples, labels=labels)], ReadOptions()).recordings
    assert [(each.name, each.label) for each in found] == [
        ("drive#1", "wet_floor"),
        ("drive#2", "grass"),
        ("drive#3", "wet_floor"),
    ]
    for each, (start, stop) in zip(found, [(600, 1400), (2100, 2900), (3100, 4000)], strict=True):
        np.testing.assert_array_equal(each.samples, samples[start:stop])


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_a_killed_recorders_last_messages_are_read_without_touching_its_files(tmp_path):
    whole = write_bag(tmp_path / "whole", SAMPLES) / "whole.db3"
    (killed := tmp_path / "run #1 (50%)").mkdir()
    with closing(sqlite3.connect(whole, isolation_level=None)) as database:
        database.executescript("CREATE TEMP TABLE late AS SELECT * FROM messages WHERE id > 50")
        database.executescript("DELETE FROM messages WHERE id > 50; PRAGMA journal_mode = WAL")
        database.executescript("INSERT INTO messages SELECT * FROM late")
        for ending in ("", "-wal", "-shm"):
            shutil.copy(f"{whole}{ending}", killed / f"run_0.db3{ending}")
    before = contents(killed)
    np.testing.assert_array_equal(read_recording(killed).samples, SAMPLES)
    assert contents(killed) == before
    np.testing.assert_array_equal(read_recording(shutil.copy(whole, killed / "whole.db3")).samples, SAMPLES)


def write_parts(folder, scratch, storage, pause=0):
    folder.mkdir(parents=True)
    for number, part in enumerate(np.split(SAMPLES, 12)):
        bag = write_bag(scratch / f"run_{number}", part, storage=storage, start=number * (0.25 + pause))
        (file,) = bag.glob("run_*")
        file.rename(folder / file.name)
    return folder


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_parts_without_metadata_are_one_recording_only_if_they_continue(tmp_path, storage):
    shutil.copytree(write_parts(tmp_path / "data/ice/run", tmp_path / "a", storage), tmp_path / "data/mud")
    write_parts(tmp_path / "data/snow", tmp_path / "c", storage, pause=60)
    for label_folder in ("outer", "inner"):
        found = collect([tmp_path / "data"], ReadOptions(label_folder=label_folder)).recordings
        assert [each.label for each in found] == ["ice", "mud", *["snow"] * 12]
    np.testing.assert_array_equal(found[0].samples, SAMPLES)


def rewritten(bag, path, **settings):
    """The bag's messages as another tool would write them, beside a topic of unknown type."""
    with next(bag.glob("*.mcap")).open("rb") as source, path.open("wb") as target:
        writer = Writer(target, chunk_size=10_000, **settings)
        writer.start("ros2")
        foreign = writer.register_channel("/other", "cdr", writer.register_schema("my/msg/Type", "unknown", b""))
        imu = writer.register_channel("/imu", "cdr", writer.register_schema("sensor_msgs/msg/Imu", "ros2msg", b""))
        for _, _, message in make_reader(source).iter_messages():
            writer.add_message(imu, message.log_time, message.data, message.log_time)
            writer.add_message(foreign, message.log_time, b"?", message.log_time)
        writer.finish()
    return path


@pytest.mark.parametrize(
    "settings",
    [
        {"index_types": IndexType.NONE},
        {"use_chunking": False, "use_statistics": False},
        {"compression": CompressionType.LZ4},
        {"index_types": IndexType.CHUNK},
        {"repeat_channels": False},
        {"repeat_schemas": False},
    ],
    ids=str,
)
def test_an_mcap_needs_no_index_and_no_end(tmp_path, settings):
    path = rewritten(write_bag(tmp_path / "bag", SAMPLES, storage="mcap"), tmp_path / "run.mcap", **settings)
    whole = read_recording(path)
    assert np.array_equal(whole.samples, SAMPLES) and whole.notes == ()
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    cut = read_recording(path)
    assert 150 < len(cut.samples) < 300 and "cut short" in cut.notes[0]
    np.testing.assert_array_equal(cut.samples, SAMPLES[: len(cut.samples)])


def test_an_mcap_that_ends_in_zeros_after_a_power_cut_is_read_up_to_them(tmp_path):
    path = rewritten(write_bag(tmp_path / "bag", SAMPLES, storage="mcap"), tmp_path / "run.mcap")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3] + bytes(20_000))
    samples = read_recording(path).samples
    assert len(samples) > 150 and np.array_equal(samples, SAMPLES[: len(samples)])


@pytest.mark.parametrize("index", [IndexType.ALL, IndexType.NONE])
def test_a_damaged_chunk_is_never_read_as_samples(tmp_path, index):
    bag = write_bag(tmp_path / "bag", SAMPLES, storage="mcap")
    path = rewritten(bag, tmp_path / "run.mcap", compression=CompressionType.NONE, index_types=index)
    path.write_bytes(path.read_bytes().replace(SAMPLES[99, 0].tobytes(), bytes(8)))
    with pytest.raises(InputError, match="cannot be read.*crc"):
        read_recording(path)


def test_metadata_that_names_no_storage_or_a_lost_part(tmp_path):
    metadata = write_bag(tmp_path / "bag", SAMPLES) / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("sqlite3", "''").replace("  - bag.db3", "  - bag.db3\n  - b.db3"))
    recording = read_recording(metadata.parent)
    assert len(recording.stamps) == 300 and recording.notes == ("its part b.db3 is missing",)


def test_zero_stamps_give_way_to_receive_times(tmp_path):
    bag = write_bag(tmp_path / "bag", SAMPLES, stamps=np.zeros(300))
    recording = read_recording(bag)
    assert recording.rate == pytest.approx(100) and "stamps are all zero" in recording.notes[0]
    assert read_recording(bag, ReadOptions(input_rate=50)).rate == pytest.approx(50)


def test_messages_sent_twice_count_once_and_move_no_label(tmp_path):
    twice = np.repeat(np.arange(300), 2)
    recording = read_recording(
        write_bag(tmp_path / "bag", SAMPLES[twice], 200, labels=[(1, "ice")], stamps=twice / 100)
    )
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert recording.spans == [("ice", 100, 300)]


@pytest.mark.parametrize("little_endian", [True, False])
def test_bulk_decoding_agrees_with_rosbags_for_every_length_of_frame(tmp_path, little_endian):
    types, messages = get_typestore(Stores.ROS2_HUMBLE), []
    with closing(sqlite3.connect(write_bag(tmp_path / "bag", SAMPLES[:10]) / "bag.db3")) as database:
        for length, (data,) in enumerate(database.execute("SELECT data FROM messages")):
            message = types.deserialize_cdr(data, "sensor_msgs/msg/Imu")
            message.header.frame_id = "f" * length
            messages.append(bytes(types.serialize_cdr(message, "sensor_msgs/msg/Imu", little_endian=little_endian)))
    topic, imus = Topic("/imu", "sensor_msgs/Imu", "cdr"), decode.Imus()
    batch = [(topic, 0, data, 0) for data in messages]
    _, frames = decode.Cursor(batch).header()
    assert frames.tolist() == [b"f" * length for length in range(10)]
    imus.add(batch)
    assert np.array_equal(imus.samples.finished(), SAMPLES[:10])
    assert imus.stamps.finished() == pytest.approx(np.arange(10) / 100)
    with pytest.raises(InputError, match="shorter than its type"):
        imus.add([(topic, 0, messages[0][:-8], 0), batch[1]])


def test_each_part_is_put_in_the_order_of_receipt(tmp_path):
    bag = write_parts(tmp_path / "run", tmp_path / "scratch", "sqlite3")
    for part in bag.iterdir():
        with closing(sqlite3.connect(part, isolation_level=None)) as database:
            database.execute("UPDATE messages SET id = 100 - id WHERE id BETWEEN 5 AND 20")
    recording = read_recording(bag)
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    np.testing.assert_allclose(recording.stamps, np.arange(300) / 100)


def test_broken_odometry_and_transforms_leave_the_imu_usable(tmp_path):
    motion = {"odometry": {"/odom": [(1, 0.5, 0.0)]}, "tf": {("map", "base_link"): [(1, 0.0, 0.0, 0.0)]}}
    file = write_bag(tmp_path / "bag", SAMPLES, **motion) / "bag.db3"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        others = "SELECT id FROM topics WHERE name != '/imu/data'"
        database.execute(f"UPDATE messages SET data = substr(data, 1, 30) WHERE topic_id IN ({others})")
    recording = read_recording(file, ReadOptions(with_pose=True))
    np.testing.assert_array_equal(recording.samples, SAMPLES)
    assert recording.speeds is None and "no readings" in recording.notes[0]
    assert "/odom, /tf are damaged" in recording.why_not_placed


def test_a_database_from_before_foxy_has_no_column_of_publishers(tmp_path):
    file = write_bag(tmp_path / "bag", SAMPLES) / "bag.db3"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("CREATE TABLE old AS SELECT id, name, type, serialization_format FROM topics")
        database.executescript("DROP TABLE topics; ALTER TABLE old RENAME TO topics")
    np.testing.assert_array_equal(read_recording(file).samples, SAMPLES)


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
def test_odometry_gives_speed_and_doubt_about_it_stops_nothing(tmp_path, storage):
    odometry = {"/wheels": [(t / 10, -0.3, 0.4) for t in range(11)], "/lidar": [(0, 0.0, 0.0)]}
    bag = write_bag(tmp_path / ("run.bag" if storage == "ros1" else "run"), SAMPLES, storage=storage, odometry=odometry)
    speeds = read_recording(bag, ReadOptions(odom_topic="wheels")).speeds
    assert speeds[:149] == pytest.approx(0.5) and np.isnan(speeds[152:]).all()
    for topic, words in ((None, "/lidar, /wheels with --odom-topic"), ("lidar", "always 0")):
        recording = read_recording(bag, ReadOptions(odom_topic=topic))
        assert recording.speeds is None and words in recording.notes[0]
    assert read_recording(bag, ReadOptions(imu_only=True)).notes == ()


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_last_part_that_was_hardly_begun_costs_no_other(tmp_path, storage):
    first = next(write_bag(tmp_path / "run_0", SAMPLES, storage=storage).glob("run_0.*"))
    (first.parent / "metadata.yaml").rename(first.parent / "notes.md")
    first.with_stem("run_1").write_bytes(first.read_bytes()[:20])
    recording = read_recording(first.parent)
    assert len(recording.stamps) == 300 and "cut short" in recording.notes[0]


def test_a_database_is_read_up_to_where_it_was_cut(tmp_path):
    file = write_bag(tmp_path / "bag", SAMPLES) / "bag.db3"
    file.write_bytes(file.read_bytes()[: -5 * 4096 - 100])
    recording = read_recording(file)
    assert 200 < len(recording.stamps) < 300 and "cut short" in recording.notes[0]
    np.testing.assert_array_equal(recording.samples, SAMPLES[: len(recording.stamps)])


def test_a_dated_bag_that_is_still_being_recorded_is_no_surface(tmp_path):
    for name in ("2027-01-02_10-49-33", "grass"):
        bag = write_bag(tmp_path / name, SAMPLES)
        (bag / "metadata.yaml").unlink()
        next(bag.iterdir()).rename(bag / f"{name}_0.db3")
    assert [source.folders for source in find_sources([tmp_path])] == [(), ("grass",)]
