"""`terrain label`: its draft, going on from labels, a model's opinions, and labels by place."""

import csv
import json
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from bag_files import write_bag
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import rumble, vibration, write_csv

from benchmarks import labelling as benchmark
from terrain_classifier.classifier import Estimate
from terrain_training.labelling import page
from terrain_training.labelling.draft import Given, as_table, draft, priorities, why_no_draft
from terrain_training.labelling.segmentation import NoGroup
from terrain_training.options import ReadOptions
from terrain_training.recordings import Pose, Recording
from terrain_training.recordings.collect import read_whole
from terrain_training.recordings.recording import Span


def standing(seconds, rate=100):
    return np.random.default_rng(0).normal(0, 0.001, (round(seconds * rate), 6)) + [0, 0, 0, 0, 0, 9.81]


def ground(*kinds, seconds=20, rate=100):
    return np.vstack([rumble(kind, seconds, 0, rate) for kind in kinds])


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def at(rows, seconds, column="label", recording=None):
    mine = (row for row in rows if recording in (None, row["recording"]))
    return next((row[column] for row in mine if float(row["start"]) <= seconds < float(row["end"])), None)


@pytest.fixture
def label(terrain, tmp_path):
    """Labels tmp_path/bags; gives the draft's rows and the messages."""

    def run(*options):
        status, _, err = terrain("label", tmp_path / "bags", "-o", tmp_path / "out", *options)
        assert status == 0, err
        return rows_of(tmp_path / "out" / "labels.csv"), err

    return run


@pytest.mark.parametrize("rate", [40, 100, 250, 400])
def test_changes_are_found_at_any_rate_and_like_ground_is_grouped(label, tmp_path, rate):
    write_csv(tmp_path / "bags" / "run.csv", ground(0, 2, 0, 2, rate=rate), rate)
    rows, _ = label()
    assert list(rows[0]) == ["recording", "start", "end", "label", "suggested", "group", "source"]
    assert [float(row["end"]) for row in rows] == pytest.approx([20, 40, 60, 80], abs=0.7)
    assert [row["group"] for row in rows] in (list("1212"), list("2121"))
    assert not any(row["label"] or row["suggested"] for row in rows)


def test_stops_are_set_aside_whether_the_robot_is_still_or_trots_in_place(label, tmp_path):
    samples = np.vstack([ground(0), standing(10), ground(0, 1, 0)])
    write_csv(tmp_path / "bags" / "run.csv", samples, speed=np.repeat([1, 0, 1, 0, 1], [2000, 1000, 2000, 2000, 2000]))
    rows, _ = label()
    assert [bool(at(rows, seconds, "group")) for seconds in (10, 25, 40, 60, 80)] == [True, False, True, False, True]


def test_lost_samples_bad_values_and_silences_cost_no_stretch(random):
    samples, stamps = ground(0, 2, 2), np.arange(6000) / 100 + np.repeat([0, 500], [4000, 2000])
    samples[random.choice(6000, 60), random.choice(6, 60)] = np.nan
    kept = random.random(6000) > 0.2
    (drafted,) = draft([Recording(None, stamps[kept], samples[kept])])
    assert [row.start for row in drafted.rows] == pytest.approx([0, 20, 540], abs=0.7)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from([None, 0, 3]), st.floats(0.3, 9)), min_size=1, max_size=6),
    st.sampled_from([12, 50, 99.7, 125, 833]),
)
def test_the_rows_of_any_drive_cover_it_and_make_a_page(pieces, rate):
    parts = [standing(seconds, rate) if kind is None else rumble(kind, seconds, 0, rate) for kind, seconds in pieces]
    samples = np.vstack(parts)
    recording = Recording(None, np.arange(len(samples)) / rate, samples)
    assume(not why_no_draft(recording))
    (drafted,) = draft([recording])
    assert drafted.rows[0].start == 0 and drafted.rows[-1].end == pytest.approx(len(samples) / rate, abs=0.01)
    assert all(one.start < one.end == other.start for one, other in pairwise(drafted.rows))
    assert "<title>" in page.render([drafted], (), ReadOptions())


@pytest.mark.parametrize("start", [0, 3, 1.7e9])
def test_the_draft_is_taken_as_it_is_and_trains_nothing_until_it_is_filled_in(label, terrain, tmp_path, start):
    names = ['=cmd, "a".csv', " b\x1b.csv", "day/run.csv", "run.csv"]
    for name in names:
        write_csv(tmp_path / "bags" / name, np.vstack([standing(6), ground(0, 2, seconds=10)]), start=start)
    rows, err = label()
    table = tmp_path / "out" / "labels.csv"
    assert "folders (day) were not taken for surfaces" in err
    assert not any(row["recording"].startswith("=") or row["label"] for row in rows)
    assert "fill in its label column" in terrain("evaluate", tmp_path / "bags", "--labels", table)[2]

    with table.open("w", newline="") as stream:
        filled = ({**row, "label": row["group"] and f"ground {int(float(row['start']) > 10)}"} for row in rows)
        csv.writer(stream).writerows([rows[0], *(row.values() for row in filled)])
    recordings = read_whole([tmp_path / "bags"], ReadOptions(labels=table))
    assert [[span.label for span in each.spans] for each in recordings] == [["ground_0", "ground_1"]] * len(names)
    assert [each.spans[1].start for each in recordings] == pytest.approx([1600] * len(names), abs=70)


def test_it_goes_on_from_labels_and_never_replaces_an_edited_table(label, tmp_path):
    write_csv(tmp_path / "bags" / "run.csv", ground(0, 2, 0))
    assert label() == label()
    table, edited = tmp_path / "out" / "labels.csv", "recording;start;end;label\nrun;0:05;0:21;Wet Floor\n"
    table.write_text(edited)
    for options in ([], ["--force"], ["--labels", table]):
        assert "labels-2.csv" in label(*options)[1] and table.read_text() == edited
    rows = rows_of(table.with_stem("labels-2"))
    assert [(row["start"], row["label"]) for row in rows[:3]] == [("0.000", ""), ("5.000", "wet_floor"), ("21.000", "")]
    assert all(one["end"] == other["start"] for one, other in pairwise(rows)) and len(rows) == 4


def test_a_line_of_the_table_leaves_the_other_labels_of_its_recording(label, tmp_path):
    write_csv(tmp_path / "bags" / "run.csv", ground(0, 2), label=np.repeat(["grass", "sand"], 2000))
    (table := tmp_path / "mine.csv").write_text("recording,start,end,label\nrun,5,10,mud\n")
    rows, _ = label("--labels", table)
    assert [at(rows, seconds) for seconds in (2, 7, 15, 30)] == ["grass", "mud", "grass", "sand"]


def test_a_page_of_someone_elses_is_not_replaced(terrain, tmp_path):
    (page := tmp_path / "index.html").write_text("My site")
    status, _, err = terrain("label", tmp_path / "nothing", "-o", tmp_path)
    assert status == 1 and "--force" in err and page.read_text() == "My site"


def test_folders_are_labels_once_they_are_known_to_be_surfaces(label, tmp_path):
    for kind, name in enumerate(("ice", "monday")):
        write_csv(tmp_path / "bags" / name / "run.csv", rumble(kind, 10, 0))
    assert {row["label"] for row in label()[0]} == {""}
    assert {row["label"] for row in label("--label-folder", "outer")[0]} == {"ice", "monday"}


def test_what_cannot_be_labelled_is_named_and_the_rest_goes_on(label, terrain, tmp_path):
    write_csv(tmp_path / "bags" / "short.csv", rumble(0, 1, 0))
    write_csv(tmp_path / "bags" / "slow.csv", rumble(0, 60, 0, rate=5), rate=5)
    write_bag(tmp_path / "bags" / "looped", rumble(0, 6, 0), stamps=10 + np.arange(600) % 300 / 100)
    assert terrain("label", tmp_path / "bags", "-o", tmp_path / "out")[0] == 1 and not (tmp_path / "out").exists()
    write_csv(tmp_path / "bags" / "brief.csv", rumble(0, 2.1, 0))
    write_csv(tmp_path / "bags" / "parked.csv", standing(10))
    rows, err = label()
    assert [row["recording"] for row in rows] == ["brief.csv"]
    assert all(words in err for words in ("too short", "too slow", "jump back"))


def test_a_pose_topic_that_gives_no_pose_is_named(label, tmp_path):
    write_bag(tmp_path / "bags" / "run", ground(0, seconds=5))
    assert "none on /amcl_pose" in label("--pose-topic", "/amcl_pose")[1]


def test_a_model_suggests_and_puts_first_what_it_contradicts_or_finds_strange(label, shipped, terrain, tmp_path):
    ice, snow = (vibration(shipped, surface, 2000) for surface in ("ice", "snow"))
    write_csv(tmp_path / "bags" / "run.csv", np.vstack([ice, rumble(3, 20, 0), snow, ice, ice[:1000]]))
    (table := tmp_path / "mine.csv").write_text("recording,start,end,label\nrun,0,20,ice\nrun,60,90,asphalt\n")
    rows, _ = label("--model", shipped.path, "--labels", table)
    assert [at(rows, seconds, "suggested") for seconds in (10, 30, 50, 70)] == ["ice", "", "snow", "ice"]
    assert [at(rows, seconds) for seconds in (10, 30, 50, 70)] == ["ice", "", "", "asphalt"]
    assert rows[0]["label"] == "asphalt" and at(rows[:3], 30) is not None
    facts = json.loads(terrain("inspect", tmp_path / "bags", "--labels", tmp_path / "out/labels.csv", "--json")[1])
    assert sorted(facts["surfaces"]) == ["asphalt", "ice"]


def test_at_most_ten_groups_come_first_by_the_doubt_that_naming_them_would_settle():
    def unsure(recording):
        confidence = 0.99 if recording.name == "sure" else 0.5
        return [Estimate(0, "ice", confidence, stamp_index=sample) for sample in range(0, len(recording.stamps), 16)]

    def drive(name, kind, seconds, label=None):
        spans = [Span(label, 0, 100 * seconds)] if label else []
        return Recording(None, np.arange(100 * seconds) / 100, rumble(kind, seconds, 0), spans, name)

    # Each of these is in no group. The short ones make one group, which holds more doubt than any of them.
    alone = [drive(f"alone{seconds}", 0, seconds) for seconds in range(9, 21)]
    given = {each: Given([], ungrouped=[Span("", 0, len(each.stamps))]) for each in alone}
    others = [
        *(drive(f"short{number}", 3, 8) for number in range(5)),
        drive("sure", 1, 25),
        drive("named", 1, 25, "mud"),
    ]
    drafts = draft([*alone, *others], estimate=unsure, given=given)
    first = [[drafts[row.recording].drive.recording.name for row in rows] for rows in priorities(drafts)]
    assert first == [[f"short{number}" for number in range(5)], *([f"alone{seconds}"] for seconds in range(20, 11, -1))]
    assert [row["recording"] for row in csv.DictReader(as_table(drafts).splitlines())][:14] == sum(first, [])


def test_memory_and_the_page_do_not_grow_with_the_camera(label, tmp_path, random):
    noise = random.integers(0, 256, (480, 640, 3), dtype=np.uint8)
    frames = [(seconds, noise) for seconds in np.arange(0, 40, 0.25)]
    write_bag(tmp_path / "bags" / "run", ground(0, 2), cameras={"/camera": ("rgb8", frames)})
    tracemalloc.start()
    label()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    html = (tmp_path / "out" / "index.html").read_text()
    assert peak < len(frames) * noise.nbytes / 2 and len(html) < 400_000 and html.count('"jpeg"') >= 4


def lane(y, spans=(), frame="map"):
    """30 m along x at 1 m/s."""
    stamps = np.arange(3000) / 100
    pose = Pose(np.column_stack([stamps, np.full(3000, y)]), np.zeros(3000), frame, frame != "odom")
    spans = [Span(name, round(100 * start), round(100 * end)) for name, start, end in spans]
    return Recording(None, stamps, rumble(0, 30, 0), spans, pose=pose)


def by_place(*lanes):
    """The last one's labels, in metres."""
    rows, found = draft(lanes, by_place=True)[-1].rows, []
    for row in (row for row in rows if row.stretch.label):
        joins = found and found[-1][0] == row.stretch.label and found[-1][2] == round(row.start, 1)
        found.append((row.stretch.label, found.pop()[1] if joins else round(row.start, 1), round(row.end, 1)))
    return found


def test_by_place_leaves_borders_disagreements_and_other_places_empty():
    taught = lane(0, [("grass", 2, 10), ("sand", 10, 25)])
    assert by_place(taught, lane(0.1)) == [("grass", 2.2, 9.8), ("sand", 10.3, 24.8)]
    assert by_place(taught, lane(0.2, [("mud", 15, 20)]), lane(0))[1:] == [("sand", 10.3, 14.7), ("sand", 20.3, 24.8)]
    assert by_place(taught, lane(0, [("mud", 0, 30)])) == [("mud", 0, 30)]
    assert by_place(taught, lane(0.8)) == by_place(taught, lane(0, frame="other_map")) == []
    assert by_place(lane(0, [("grass", 0, 30)], "odom"), lane(0, frame="odom")) == []


def test_the_ground_around_a_border_takes_no_groups_name():
    [drafted] = draft([lane(0, [("grass", 0, 5), ("sand", 10, 15), ("sand", 20, 30)])])
    unnamed = {round(row.start): row.stretch.group for row in drafted.rows if not row.stretch.label}
    assert unnamed[5] is NoGroup.BORDER and isinstance(unnamed[15], int)


def test_by_place_labels_the_next_day_and_says_what_odom_lacks(label, terrain, tmp_path):
    def drive(name, frame, places):
        path = [(seconds, x, 0.0, 0.0) for seconds, x in zip(np.arange(0, 20.1, 0.1), places, strict=True)]
        write_bag(tmp_path / "bags" / name, ground(0, 2, seconds=10), tf={(frame, "base_link"): path})

    drive("monday/out", "map", np.linspace(0, 20, 201))
    drive("tuesday/back", "map", np.linspace(20, 0, 201))
    drive("tuesday/lost", "odom", np.linspace(0, 20, 201))
    (table := tmp_path / "mine.csv").write_text("recording,start,end,label\nout,0,10,grass\nout,10,20,sand\n")
    rows, err = label("--labels", table, "--by-place")
    assert [at(rows, seconds, recording="tuesday/back") for seconds in (5, 10, 15)] == ["sand", "", "grass"]
    assert at(rows, 10, "group", "tuesday/back") == at(rows, 5, recording="tuesday/lost") == ""
    assert "tuesday/lost" in err and "starts afresh" in err and "/tf" in err

    table.write_text("recording,start,end,label\nlost,0,10,grass\n")
    command = "label", tmp_path / "bags", "-o", tmp_path / "other", "--by-place"
    assert "starts afresh" in terrain(*command, "--labels", table)[2]
    assert "needs a labelled drive" in terrain(*command)[2]


def drive_along_x(folder, places, samples):
    path = [(number / 10, x, 0.0, 0.0) for number, x in enumerate(places)]
    write_bag(folder, samples, tf={("map", "base_link"): path})


def test_by_place_carries_nothing_to_the_wrong_side_of_a_jump_of_the_localisation(label, tmp_path):
    metres = np.arange(0, 60.1, 0.1)
    drive_along_x(tmp_path / "bags" / "taught", metres, ground(0, 0, 2))
    # For its first 19 s, on asphalt, it believes that it is on the ice.
    drive_along_x(tmp_path / "bags" / "lost", metres + 40 * (metres < 19), ground(0, 0, 2))
    (table := tmp_path / "mine.csv").write_text("recording,start,end,label\ntaught,0,40,asphalt\ntaught,40,60,ice\n")
    rows, err = label("--labels", table, "--by-place")
    assert [at(rows, seconds, recording="lost") for seconds in (2, 10, 17, 30, 50)] == ["", "", "", "asphalt", "ice"]
    assert "jumps" in err


def test_carried_labels_are_marked_kept_without_by_place_and_follow_a_border_that_moves(label, tmp_path):
    for name in ("taught", "later"):
        drive_along_x(tmp_path / "bags" / name, np.arange(0, 20.1, 0.1), ground(0, 2, seconds=10))
    (table := tmp_path / "mine.csv").write_text("recording,start,end,label\ntaught,0,10,grass\ntaught,10,20,sand\n")
    rows, _ = label("--labels", table, "--by-place")
    assert {(row["recording"], row["source"]) for row in rows if row["label"]} == {("taught", ""), ("later", "place")}
    table.write_text(carried := (tmp_path / "out" / "labels.csv").read_text())
    assert label("--labels", table)[0] == label("--labels", table, "--by-place")[0] == rows

    table.write_text(carried.replace("0.000,10.000", "0.000,15.000").replace("10.000,20.000", "15.000,20.000"))
    rows, _ = label("--labels", table, "--by-place")
    assert [at(rows, seconds, recording="later") for seconds in (5, 10, 13, 15, 17)] == [*["grass"] * 3, "", "sand"]


def test_real_floors_come_apart_into_few_pure_stretches_and_a_few_minutes_into_more(data):
    recordings = read_whole([data / "lodz"], ReadOptions())
    pure, a_minute, groups, right = benchmark.purity([benchmark.joined_from_pieces(recordings, seed=0)])
    assert pure > 0.985 and a_minute < 3.5 and groups <= 40 and right > 0.95
    pure, a_minute, _, _ = benchmark.purity([benchmark.joined_from_pieces(recordings[::8], seed=0)])
    assert pure > 0.96 and 3.5 < a_minute < 6


def test_real_changes_are_found(data):
    pure, a_minute, _, _ = benchmark.purity(read_whole([data / "shinwalk"], ReadOptions()))
    assert pure > 0.94 and a_minute < 3.5
