import tracemalloc

import numpy as np
import pytest
from bag_files import write_bag
from support import rumble

from terrain_classifier import InputError
from terrain_training.recordings import ReadOptions, read_recording
from terrain_training.recordings.collect import collect

SAMPLES = rumble(0, 3, 0)


@pytest.mark.parametrize(
    ("storage", "compression", "inside"),
    [
        ("sqlite3", None, ""),
        ("sqlite3", None, "bag.db3"),
        ("sqlite3", "FILE", ""),
        ("sqlite3", "MESSAGE", ""),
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
    assert len(read_recording(write_bag(tmp_path / "usual", SAMPLES, topics=["/a", "/imu/data"])).stamps) == 300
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
    with pytest.raises(InputError, match="cannot be read.*reindex"):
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
