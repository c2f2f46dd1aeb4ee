"""Pictures from a bag's camera."""

import io
import tracemalloc

import numpy as np
import pytest
from bag_files import write_bag
from PIL import Image
from support import rumble

from terrain_training.recordings import ReadOptions, read_recording
from terrain_training.recordings.camera import pictures

SAMPLES = rumble(0, 8, 0)


def frames(encoding, shape=(48, 64)):
    """For four seconds. Red, or the grey, tells the time."""
    colours = {"bgr8": lambda red: (0, 0, red), "mono8": lambda red: (red,)}.get(encoding, lambda red: (red, 0, 0))
    return encoding, [(i / 5, np.tile(np.uint8(colours(10 * i)), (*shape, 1))) for i in range(21)]


def reds(path, samples, **options):
    found = pictures(read_recording(path), samples, ReadOptions(**options), (32, 32))
    shown = [each and Image.open(io.BytesIO(each)) for each in found]
    assert all(each.size == (32, 24) for each in shown if each)
    return [each and round(each.getpixel((5, 5))[0], -1) for each in shown]


@pytest.mark.parametrize(
    ("storage", "encoding"),
    [("sqlite3", "jpeg"), ("mcap", "png"), ("ros1", "rgb8"), ("mcap", "bgr8"), ("sqlite3", "mono8"), ("ros1", "jpeg")],
)
def test_each_moment_gets_its_nearest_frame_whatever_the_imus_clock(tmp_path, storage, encoding):
    path = tmp_path / ("run.bag" if storage == "ros1" else "run")
    write_bag(path, SAMPLES, storage=storage, cameras={"/cam": frames(encoding)}, stamps=50 + np.arange(800) / 200)
    assert reds(path, [309, 0, 311, 790, 311, 420]) == [150, 0, 160, None, 160, 200]


def test_the_colour_camera_is_chosen_and_what_cannot_be_shown_is_said(tmp_path, capsys):
    cameras = {"/a/depth": frames("32FC1"), "/b/color": frames("jpeg")}
    path = write_bag(tmp_path / "run", SAMPLES, cameras=cameras, images=1)
    assert reds(path, [100]) == [50]
    for topic, says in [("a/depth", "encoding is '32FC1'"), ("camera", "no JPEG"), ("c", "choose one of /b/color")]:
        assert reds(path, [0], image_topic=topic) == [None]
        assert says in capsys.readouterr().err
    assert reds(write_bag(tmp_path / "blind", SAMPLES), [100]) == [None]


@pytest.mark.parametrize("storage", ["sqlite3", "mcap", "ros1"])
def test_memory_holds_a_few_frames_at_most(tmp_path, storage):
    path = tmp_path / ("run.bag" if storage == "ros1" else "run")
    picture = np.zeros((480, 640, 3), np.uint8)
    write_bag(path, SAMPLES, storage=storage, cameras={"/cam": ("rgb8", [(i / 5, picture) for i in range(40)])})
    reds(path, [0])
    tracemalloc.start()
    try:
        assert reds(path, range(0, 800, 20)) == [0] * 40
        assert tracemalloc.get_traced_memory()[1] < 15 * picture.nbytes
    finally:
        tracemalloc.stop()
