"""`terrain map`, from recordings to files. The vibration is the simulator's."""

import re
import shutil
from contextlib import suppress
from functools import partialmethod
from itertools import count
from pathlib import Path

import bag_files
import numpy as np
import pytest
import yaml
from bag_files import POSE_WITH_COVARIANCE, write_bag
from PIL import Image
from support import ROOT, rumble, vibration, write_csv

from terrain_classifier import Model
from terrain_training.outputs import write_folder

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


def mask_row(folder, y):
    """Reads the mask as Nav2 does. Gives the x of each cell along this line, and its value."""
    settings = yaml.safe_load((folder / "map" / "speed_mask.yaml").read_text())
    with Image.open(folder / "map" / settings["image"]) as image:
        assert settings["mode"] == "raw" and image.mode == "L"
        row = np.asarray(image)[::-1][int((y - settings["origin"][1]) / settings["resolution"])]
    return settings["origin"][0] + (np.arange(len(row)) + 0.5) * settings["resolution"], row


def cells_at(folder, *places):
    rows = ((x, *mask_row(folder, y)) for x, y in places)
    return [int(row[np.abs(along - x).argmin()]) for x, along, row in rows]


def limited(folder, y=2.0):
    """For each limit below 100% along this line, from which x to which it holds."""
    x, row = mask_row(folder, y)
    return {int(cell): (x[row == cell].min(), x[row == cell].max()) for cell in set(row) - {0, 100}}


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
    assert cells_at(tmp_path, (4, 2), (4, 2.6), (4, 3), (15, 2.6), (15, 3)) == [100, 100, 0, 30, 25]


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
    assert speed_filter["speed_limit_topic"] == "/site_limit" and repr(adapter["nav2_max_speed"]) == "1.0"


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
    assert "&lt;b&gt;run" in page and "<b>" not in page


def test_a_row_of_labels_corrects_only_its_own_time(map_of, tmp_path, shipped):
    own = [(0, "asphalt"), (ICE_FROM, "ice"), (ICE_TO, "asphalt")]
    run = bag(tmp_path / "run", vibration(shipped, "asphalt", len(TIMES)), labels=own)
    (tmp_path / "labels.csv").write_text("recording,start,end,label\nrun,0:02,0:04,snow\n")
    assert map_of(run, "--labels", tmp_path / "labels.csv")[0] == 0
    assert cells_at(tmp_path, (3, 2), (15, 2), (25, 2)) == [60, 30, 100]


@pytest.mark.parametrize(("folder", "limits"), [("monday", {30}), ("Snow", {25, 60})])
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
    assert status == 1 and "speed_mask.png" in messages and set(limited(tmp_path)) == {15, 50}
    painted = path.read_bytes()
    status, _, messages = map_of(drive, "--force")
    assert status == 0 and set(limited(tmp_path)) == {30} and "--zones" in messages
    assert path.with_name("edited_mask_1.png").read_bytes() == painted
    assert map_of(drive, "--zones", path.with_name("edited_mask_1.yaml"))[0] == 0
    assert cells_at(tmp_path, (4, 2), (15, 2)) == [50, 15] and not path.with_name("edited_mask_2.png").exists()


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


def test_bags_on_simulated_time_are_in_the_order_of_their_names(map_of, tmp_path, shipped, shaking, monkeypatch):
    for day, start in [(1, 500), (2, 700), (3, 40)]:
        monkeypatch.setattr(bag_files, "RECEIVED_AT", start)
        bag(tmp_path / "bags" / f"day{day}", shaking if day == 3 else vibration(shipped, "asphalt", len(TIMES), day))
    status, _, messages = map_of(tmp_path / "bags")
    assert (
        status == 0 and limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)} and "day3 counts as the latest" in messages
    )


def test_recordings_with_dates_are_in_their_order(map_of, tmp_path, shipped, shaking):
    for day, name in enumerate(["wednesday", "thursday", "friday"]):
        samples = shaking if name == "friday" else vibration(shipped, "asphalt", len(TIMES), day)
        write_csv(tmp_path / "drives" / f"{name}.csv", samples, start=1.7e9 + 86_400 * day, x=TIMES, y=2.0)
    assert map_of(tmp_path / "drives")[::2] == (0, "") and limited(tmp_path) == {30: around(ICE_FROM, ICE_TO)}


def test_stretches_without_imu_or_pose_are_named_and_stay_unknown(map_of, tmp_path, shaking):
    path = write_csv(tmp_path / "run.csv", shaking, x=TIMES, y=np.where((TIMES > 24) & (TIMES < 26.8), np.nan, 2))
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:301] + lines[701:]))
    status, _, messages = map_of(path)
    assert status == 0 and cells_at(tmp_path, (1, 2), (5, 2), (25.4, 2), (29, 2)) == [100, 0, 0, 100]
    for text in (messages, (tmp_path / "map" / "index.html").read_text()):
        assert re.search(r"run.csv: [23]\.\d to 7\.\d s is left out, because the IMU felt no ground", text)
        assert re.search(r"run.csv: 2[34]\.\d to 26\.\d s is left out, because it has no usable pose", text)


def test_an_unsafe_model_is_named_and_only_labels_make_ground_known(map_of, tmp_path, drive, shipped):
    header = {key: value for key, value in shipped.header.items() if key != "mistakes"}
    Model(header | {"verdict": "unsafe"}, shipped.arrays).save(tmp_path / "unsafe.npz")
    (tmp_path / "labels.csv").write_text("recording,start,end,label\nrun,0,5,asphalt\n")
    status, _, messages = map_of(drive, "--model", tmp_path / "unsafe.npz", "--labels", tmp_path / "labels.csv")
    assert status == 0 and "unsafe" in messages and cells_at(tmp_path, (3, 2), (15, 2), (27, 2)) == [100, 25, 0]


def test_an_image_that_is_named_by_its_path_on_the_robot_is_found_beside_the_map(map_of, tmp_path, drive):
    Image.new("L", (400, 100), 254).save(tmp_path / "site.pgm")
    (tmp_path / "site.yaml").write_text(f"image: {tmp_path}/robot/site.pgm\nresolution: 0.1\norigin: [-5, -3, 0]\n")
    assert map_of(drive, "--like", tmp_path / "site.yaml")[0] == 0 and set(limited(tmp_path)) == {30}


def write_zones(folder, settings, grey, background=0):
    """Cells of 2 cm: a zone from x = 2 to 6, one over the ice, one off the route, and a line at x = 27."""
    image = Image.new("L", (2500, 400), background)
    for left, right in [(100, 300), (700, 800), (2200, 2300), (1350, 1351)]:
        image.paste(grey, (left, 0, right, 400))
    image.save(folder / "zones.png")
    (folder / "zones.yaml").write_text(f"image: zones.png\nresolution: 0.02\norigin: [0, 0, 0]\n{settings}")
    return folder / "zones.yaml"


SCALE = "mode: scale\nnegate: 0\nfree_thresh: 0\noccupied_thresh: 1\n"


@pytest.mark.parametrize(
    "zones", [("mode: raw", 40), ("mode: raw", 40, 255), (f"{SCALE}base: 100\nmultiplier: -1", 102, 255)]
)
def test_a_zone_lowers_the_limit_and_never_makes_ground_known(map_of, tmp_path, drive, zones):
    assert map_of(drive, "--zones", write_zones(tmp_path, *zones))[0] == 0
    places = (4, 2), (7, 2), (15, 2), (27.05, 2), (4, 6), (7, 6), (45, 6)
    assert cells_at(tmp_path, *places) == [40, 100, 30, 40, 25, 0, 25]


@pytest.mark.parametrize(
    ("zones", "said"), [((SCALE, 102, 255), "`multiplier`"), (("mode: raw", 200), "limits nothing")]
)
def test_zones_whose_meaning_is_open_are_refused(map_of, tmp_path, drive, zones, said):
    status, _, messages = map_of(drive, "--zones", write_zones(tmp_path, *zones))
    assert status == 1 and said in messages and not (tmp_path / "map").exists()


NAV2_FILE = """
controller_server: {ros__parameters: {controller_frequency: 20.0}}
gait_adapter: {ros__parameters: {trust_site_map: true}}
speed_costmap_filter_info_server: {ros__parameters: {base: 100.0, multiplier: -1.0}}
global_costmap:
  global_costmap:
    ros__parameters: {plugins: [static_layer], filters: [keepout_filter, speed_filter]}
"""


def test_nav2s_own_parameters_are_kept_and_the_topics_get_the_namespace(map_of, tmp_path, drive):
    (tmp_path / "nav2.yaml").write_text(NAV2_FILE)
    assert map_of(drive, "--nav2-params", tmp_path / "nav2.yaml", "--namespace", "fleet/a200")[0] == 0
    whole, nodes = (yaml.safe_load((tmp_path / "map" / f"{name}_params.yaml").read_text()) for name in ("nav2", "node"))
    costmap = whole["global_costmap"]["global_costmap"]["ros__parameters"]
    assert whole["controller_server"] == {"ros__parameters": {"controller_frequency": 20.0}}
    assert (costmap["plugins"], costmap["filters"]) == (["static_layer"], ["keepout_filter", "speed_filter"])
    assert costmap["speed_filter"]["speed_limit_topic"] == "/fleet/a200/site_limit"
    assert len(nodes) == 4 and all(whole[name.removeprefix("/**/")] == node for name, node in nodes.items())
    info = whole["speed_costmap_filter_info_server"]["ros__parameters"]
    assert (info["base"], info["multiplier"], info["mask_topic"]) == (0, 1, "/fleet/a200/speed_filter_mask")
    assert nodes["/**/gait_adapter"]["ros__parameters"] == {"trust_site_map": True, "nav2_max_speed": 1.0}


@pytest.mark.parametrize("text", ["", "[", "amcl: {}", "global_costmap: {global_costmap: {ros__parameters: 3}}"])
def test_a_file_that_is_not_nav2s_or_a_bad_namespace_is_refused(map_of, tmp_path, text):
    (tmp_path / "nav2.yaml").write_text(text)
    assert "not Nav2's parameter file" in map_of(tmp_path, "--nav2-params", tmp_path / "nav2.yaml")[2]
    assert "not a ROS namespace" in map_of(tmp_path, "--namespace", "my robot")[2]


def test_a_mistake_that_only_doubt_would_catch_keeps_the_map_from_knowing_that_surface(
    map_of, tmp_path, drive, shipped
):
    mistakes = {"alone": {}, "all_ground_taught": {"ice": {"asphalt": 0.2}}}
    Model(shipped.header | {"mistakes": mistakes}, shipped.arrays).save(tmp_path / "weak.npz")
    status, _, messages = map_of(drive, "--model", tmp_path / "weak.npz")
    assert status == 0 and "slower ground for asphalt" in messages and cells_at(tmp_path, (3, 2)) == [0]


def test_the_map_page_is_never_replaced_by_the_labelling_page(map_of, terrain, tmp_path, drive):
    assert map_of(drive)[0] == 0
    status, _, messages = terrain("label", drive, "-o", tmp_path / "map", "--force")
    assert status == 1 and "another folder" in messages


def test_the_labelling_page_is_never_replaced(map_of, terrain, tmp_path, drive):
    assert terrain("label", drive, "-o", tmp_path / "map")[0] == 0
    before = (tmp_path / "map" / "index.html").read_bytes()
    status, _, messages = map_of(drive, "--force")
    assert status == 1 and "another folder" in messages and (tmp_path / "map" / "index.html").read_bytes() == before


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_write_that_fails_at_any_step_leaves_the_old_files(tmp_path, monkeypatch, failure):
    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def fail_at(source, failing, calls, target):
        if next(calls) == failing:
            raise failure
        return move(source, target)

    write_folder(tmp_path, {"mask.png": b"old", "mask.yaml": b"old"})
    before, move = contents(), Path.replace
    for failing in count():
        monkeypatch.setattr(Path, "replace", partialmethod(fail_at, failing, count()))
        with suppress(failure):
            write_folder(tmp_path, dict.fromkeys(["mask.png", "mask.yaml", "index.html"], b"new"))
            break
        assert contents() == before
    assert failing > 3 and contents()["mask.png"] == contents()["mask.yaml"] == b"new"
