"""`terrain map`, from recordings to files. The vibration is the simulator's."""

import shutil

import numpy as np
import pytest
import yaml
from bag_files import POSE_WITH_COVARIANCE, write_bag
from PIL import Image
from support import ROOT, rumble, vibration, write_csv

# Metres along x, at 1 m/s.
LENGTH, ICE_FROM, ICE_TO = 30, 12, 18
ICE_MARGIN = 3.42
TIMES = np.arange(LENGTH * 100) / 100


@pytest.fixture(scope="module")
def shaking(shipped):
    ice = (TIMES >= ICE_FROM) & (TIMES < ICE_TO)
    return np.where(ice[:, None], *(vibration(shipped, label, len(TIMES)) for label in ("ice", "asphalt")))


@pytest.fixture
def map_of(terrain, tmp_path):
    def run(*arguments):
        options = "--gait-profiles", ROOT / "config" / "gait_profiles.yaml", "--nav2-max-speed", 1
        return terrain("map", *arguments, "-o", tmp_path / "map", *options)

    return run


@pytest.fixture
def drive(tmp_path, shaking):
    return write_csv(tmp_path / "drives" / "run.csv", shaking, x=TIMES, y=2.0)


def limited(folder, y=2.0):
    """Reads the mask as Nav2 does. Gives, for each limit along this line, from which x to which it holds."""
    settings = yaml.safe_load((folder / "map" / "speed_mask.yaml").read_text())
    with Image.open(folder / "map" / settings["image"]) as image:
        assert settings["mode"] == "raw" and image.mode == "L"
        row = np.asarray(image)[::-1][int((y - settings["origin"][1]) / settings["resolution"])]
    x = settings["origin"][0] + (np.arange(len(row)) + 0.5) * settings["resolution"]
    return {int(cell): (x[row == cell].min(), x[row == cell].max()) for cell in set(row) - {0}}


def around(start, stop, margin=ICE_MARGIN):
    return pytest.approx((start - margin, stop + margin), abs=0.4)


def bag(path, samples, backwards=False, **extras):
    """The robot drives along odom's y, which is the map's x."""
    along = [(time, 0.0, time - LENGTH if backwards else -time, 0.0) for time in TIMES[::5].tolist()]
    tf = {("map", "odom"): [(time, 0.0, 2.0, np.pi / 2) for time in range(LENGTH + 1)], ("odom", "base_link"): along}
    return write_bag(path, samples, **({"tf": tf} | extras))


@pytest.mark.parametrize("backwards", [False, True])
def test_ice_is_put_where_it_was_felt(map_of, tmp_path, shaking, backwards):
    status, output, messages = map_of(bag(tmp_path / "run", shaking, backwards))
    assert (status, messages) == (0, "") and limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)}
    assert "| ice " in output and limited(tmp_path, y=5.8) == {}


def test_tables_whose_clocks_start_afresh_are_in_the_order_of_their_names(map_of, tmp_path, shipped, shaking):
    for number, start in [(7, 0.02), (8, 0.01), (9, 0.03), (10, 0)]:
        samples = shaking if number == 10 else vibration(shipped, "asphalt", len(TIMES), number)
        write_csv(tmp_path / "drives" / f"pass{number}.csv", samples, start=start, x=TIMES, y=2.0)
    assert map_of(tmp_path / "drives")[0] == 0 and limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)}


def test_the_parameters_join_the_mask_to_the_adapter(map_of, tmp_path, drive):
    map_of(drive)
    nodes = yaml.safe_load((tmp_path / "map" / "nav2_params.yaml").read_text())
    speed_filter = nodes.pop("global_costmap")["global_costmap"]["ros__parameters"]["speed_filter"]
    mask, info, manager, adapter = (node["ros__parameters"] for node in nodes.values())
    assert mask["yaml_filename"] == str(tmp_path / "map" / "speed_mask.yaml") and mask["frame_id"] == "map"
    assert mask["topic_name"] == info["mask_topic"] and info["filter_info_topic"] == speed_filter["filter_info_topic"]
    assert (info["type"], info["base"], info["multiplier"]) == (1, 0, 1) and manager["node_names"] == list(nodes)[:2]
    assert speed_filter["speed_limit_topic"] == "/speed_limit_in" and repr(adapter["nav2_max_speed"]) == "1.0"


def test_a_stop_counts_once_whatever_shakes_the_robot(map_of, tmp_path, shipped):
    asphalt, hum = vibration(shipped, "asphalt", 2000), vibration(shipped, "ice", 6000)
    write_csv(tmp_path / "a.csv", asphalt, x=TIMES[:2000], y=2.0)
    x = np.concatenate([TIMES[:1000], np.full(len(hum), 10), TIMES[1000:2000]])
    write_csv(tmp_path / "b.csv", np.vstack([asphalt[:1000], hum, asphalt[1000:]]), start=100, x=x, y=2.0)
    assert map_of(tmp_path / "a.csv", tmp_path / "b.csv")[0] == 0 and limited(tmp_path) == {}


def test_another_robots_drive_is_cautious_throughout_and_says_why(map_of, tmp_path):
    status, _, messages = map_of(write_csv(tmp_path / "run.csv", rumble(0, LENGTH, 0), x=TIMES, y=2.0))
    assert status == 0 and limited(tmp_path) == {25: around(0, LENGTH, 3.475)}
    assert "100% of its ground is unknown" in messages and "vibration" in messages


def test_given_labels_win_and_stay_text(map_of, tmp_path, drive):
    drive.rename(drive.with_name("<b>run.csv"))
    labels = tmp_path / "labels.csv"
    labels.write_text("recording,start,end,label\n<b>run,10,20,Asphalt\n<b>run,24,25,Wet Leaves\n")
    shutil.copy(drive.with_name("<b>run.csv"), drive.with_name("<i>copy.csv"))
    status, _, messages = map_of(drive.parent, "--labels", labels)
    assert status == 0 and limited(tmp_path) == {25: around(24, 25, 3.475)}
    assert "wet_leaves has no profile" in messages and "is a copy of <b>run" in messages
    page = (tmp_path / "map" / "index.html").read_text()
    assert "&lt;b&gt;run" in page and "<b>" not in page and page.count("<img") == 4


@pytest.mark.parametrize(("folder", "limits"), [("monday", {30}), ("Snow", {60})])
def test_a_folder_is_a_label_only_if_it_names_a_surface(map_of, tmp_path, shaking, folder, limits):
    write_csv(tmp_path / "drives" / folder / "run.csv", shaking, x=TIMES, y=2.0)
    assert map_of(tmp_path / "drives")[0] == 0 and set(limited(tmp_path)) == limits


def test_the_mask_is_like_the_sites_map(map_of, tmp_path, drive):
    Image.new("L", (400, 161), 254).save(tmp_path / "site.pgm")
    (tmp_path / "site.yaml").write_text("image: site.pgm\nresolution: 5e-2\norigin: [5.03, -1, 0]\nnegate: 0\n")
    status, _, messages = map_of(drive, "--like", tmp_path / "site.yaml")
    assert status == 0 and "outside the map of --like" in messages
    settings = yaml.safe_load((tmp_path / "map" / "speed_mask.yaml").read_text())
    assert (settings["resolution"], settings["origin"]) == (0.05, [5.03, -1, 0])
    with Image.open(tmp_path / "map" / settings["image"]) as image:
        assert image.size == (400, 161) and limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("image: site.pgm\nresolution: 0.05\norigin: [500, 500, 0]", "outside the map of --like"),
        ("image: gone.pgm\nresolution: 0.05\norigin: [0, 0, 0]", "gone.pgm"),
        ("image: huge.pgm\nresolution: 0.05\norigin: [0, 0, 0]", "the limit for a mask"),
        ("image: site.pgm\nresolution: 0\norigin: [0, 0, 0]", "not a map"),
        ("P5 10 10 255", "not a map"),
    ],
)
def test_a_wrong_site_map_is_refused(map_of, tmp_path, drive, text, said):
    Image.new("L", (40, 40)).save(tmp_path / "site.pgm")
    (tmp_path / "huge.pgm").write_text("P5 90000 90000 255\n")
    (tmp_path / "site.yaml").write_text(text)
    status, _, messages = map_of(drive, "--like", tmp_path / "site.yaml")
    assert status == 1 and said in messages and not (tmp_path / "map").exists()


def test_an_edited_mask_is_not_overwritten(map_of, tmp_path, drive):
    assert map_of(drive)[0] == map_of(drive)[0] == 0
    path = tmp_path / "map" / "speed_mask.png"
    with Image.open(path) as image:
        image.point(lambda cell: cell // 2).save(path)
    status, _, messages = map_of(drive)
    assert status == 1 and "speed_mask.png" in messages and set(limited(tmp_path)) == {15}
    assert map_of(drive, "--force")[0] == 0 and set(limited(tmp_path)) == {30}


@pytest.mark.parametrize(
    ("tf", "said"),
    [
        ({}, "no pose"),
        ({("odom", "base_link"): [(t, t, 0.0, 0.0) for t in range(6)]}, "starts afresh"),
        ({("map", "base_link"): [(t, t / 40, 0.0, 0.0) for t in range(6)]}, "does not move"),
    ],
)
def test_a_drive_without_a_place_is_named_and_costs_no_other(map_of, tmp_path, drive, shaking, tf, said):
    lost = write_bag(drive.with_name("lost"), shaking[:500], tf=tf)
    status, _, messages = map_of(lost)
    assert status == 1 and "nothing to map" in messages and said in messages and not (tmp_path / "map").exists()
    status, _, messages = map_of(drive.parent)
    assert status == 0 and messages.startswith("lost: it is left out") and set(limited(tmp_path)) == {30}


def test_a_jump_between_sparse_poses_is_left_out_and_named(map_of, tmp_path, shaking):
    poses = [(time, time, 2.0 + 40 * (time < 5), 0.0) for time in range(LENGTH + 1)]
    run = write_bag(tmp_path / "run", shaking, poses={"/amcl_pose": (POSE_WITH_COVARIANCE, "map", poses)})
    status, _, messages = map_of(run, "--pose-topic", "/amcl_pose")
    assert status == 0 and "jumps (40 m at 5.0 s), so 0.0 to 4.0 s is left out" in messages
    assert limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)}
