"""Pictures from a bag's camera."""

import io
import tracemalloc

import numpy as np
import pytest
from bag_files import IMAGE, write_bag
from PIL import Image
from support import rumble

from terrain_training.options import ReadOptions
from terrain_training.recordings import read_recording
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


def still(encoding, pixel, dtype="u1"):
    return encoding, [(i, np.full((48, 64, *np.shape(pixel)), pixel, dtype)) for i in range(8)]


def h264(make):
    video = make.types[IMAGE](make.header(0, "camera"), "h264", np.arange(99, dtype=np.uint8))
    return [(time, "/front/color/h264", IMAGE, video) for time in range(8)]


@pytest.mark.parametrize(
    ("name", "camera", "others"),
    [
        ("/depth_camera/image", still("rgb8", (90, 0, 0)), {"/depth_camera/depth/image": still("32FC1", 1, "f4")}),
        ("/depth_camera/image", still("rgb8", (90, 0, 0)), {"/depth_camera/depth/colour": still("rgb8", (9, 0, 0))}),
        ("/rear", still("yuyv", (90, 128)), {"/front_lidar": still("mono16", 999, "u2"), "/a": still("mono8", 9)}),
        ("/rear", still("mono8", 90), {"/front": still("16UC1", 999, "u2")}),
        ("/front", still("png", (90, 0, 0)), {"/back": still("png", (9, 0, 0))}),
        ("/rear", still("mono8", 90), {"/front": ("rgb8", [(99, np.zeros((48, 64, 3), "u1"))])}),
    ],
    ids=["depth", "coloured depth", "lidar", "grey", "rear", "no frame near"],
)
def test_the_camera_is_chosen_by_what_decodes(tmp_path, capsys, name, camera, others):
    path = write_bag(tmp_path / "run", SAMPLES, storage="mcap", cameras={name: camera, **others}, more=h264)
    assert reds(path, [100]) == [90] and not capsys.readouterr().err


@pytest.mark.parametrize(
    "camera",
    [
        still("mono16", 200 << 8, "<u2"),
        still("mono16", 200 << 8 | 7, ">u2"),
        still("mono16", 200 << 2, "<u2"),
        still("bgr16", (7, 7, 200 << 8 | 7), ">u2"),
        still("bayer_rggb16", 200 << 4, "<u2"),
        still("png", 200 << 4, "<u2"),
        still("uyvy", (128, 200)),
        still("bgra8", (0, 0, 200, 9)),
    ],
    ids=["16 bits", "big-endian", "10 bits", "colour", "bayer", "png", "yuv", "alpha"],
)
def test_deep_and_big_endian_pictures_keep_their_brightness(tmp_path, camera):
    assert reds(write_bag(tmp_path / "run", SAMPLES, storage="mcap", cameras={"/cam": camera}), [100]) == [200]


def test_a_raw_picture_with_too_few_pixels_is_named(tmp_path, capsys):
    def torn(make):
        kind, message = make.picture(0, np.zeros((48, 64, 3), np.uint8), "rgb8")
        message.data = message.data[:-9]
        return [(1, "/cam", kind, message)]

    assert reds(write_bag(tmp_path / "run", SAMPLES, storage="mcap", more=torn), [100]) == [None]
    assert "whole raw image" in capsys.readouterr().err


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
