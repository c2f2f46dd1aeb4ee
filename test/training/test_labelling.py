import json

import numpy as np
import pytest
from bag_files import RECEIVED_AT, write_bag
from support import rumble, write_csv

from terrain_classifier import InputError
from terrain_training import read_recordings
from terrain_training.options import ReadOptions
from terrain_training.recordings.collect import collect
from terrain_training.recordings.label_table import BY_PLACE, label_rows

HEADER = "recording,start,end,label\n"


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    """Ninety seconds each, at 20 Hz. The bag's stamps count from switching on."""
    folder = tmp_path_factory.mktemp("drives")
    write_bag(folder / "day1" / "park", rumble(0, 90, 0, 20), 20, stamps=500 + np.arange(1800) / 20)
    write_bag(folder / "day1" / "sim", rumble(0, 90, 1, 20), 20, stamps=10 + np.arange(1800) / 20)
    for day in ("day1", "day2"):
        write_csv(folder / day / "yard.csv", rumble(1, 90, len(day), 20), 20)
    write_csv(folder / "ice" / "rink.csv", rumble(2, 90, 0, 20), 20)
    return folder


def labelled(roots, tmp_path, text, **options):
    (table := tmp_path / "labels.csv").write_text(text)
    found = collect(roots, ReadOptions(labels=table, label_margin=0, **options)).recordings
    return [(each.label, each.offset, each.offset + len(each.stamps)) for each in found]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "park,10,65.5,Grass\npark,65.5,91,mud",
        HEADER + "day1/park/,1:05.5,,mud\nDAY1\\Park,0:10,00:01:05.5,grass",
        HEADER + "park,510,565.5,grass\npark,565.5,590,mud\npark,565.5,590,mud",
        HEADER + f"park,{RECEIVED_AT + 10},,grass\npark,{RECEIVED_AT * 10**9 + 655 * 10**8},end,mud",
        HEADER + "park,2023-11-14T23:13:30+01:00,1:05.5,grass\npark,2023-11-14 22:14:25.5,,mud",
        "Notes\n\nFile;From (s);To (s);Surface\npark;10;65,5;grass\n;65,5;90;mud\n;;;\n",
    ],
    ids=["seconds", "stopwatch", "stamps", "the recorder's clock", "dates", "a spreadsheet"],
)
def test_a_table_of_labels_may_give_times_in_any_usual_way(drives, tmp_path, text):
    assert labelled([drives / "day1/park"], tmp_path, text) == [("grass", 200, 1310), ("mud", 1310, 1800)]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("park,0,30,grass\npark,25,60,mud", "lines 2 and 3 overlap"),
        ("park,0,2:00,grass", "line 2: a time lies outside day1/park, 120.0 s from its start"),
        ("park,30,20,grass", "line 2 does not end after"),
        ("park,0,soon,grass", "'soon' is not a time"),
        ("park,0,0:75,grass", "'0:75' is not a time"),
        ("sim,20,50,grass", "could be seconds from its start, or its stamps"),
        ("yard,0,30,grass", "yard could be .*day1.* or .*day2"),
        ("prak,0,30,grass", "names none of the recordings"),
    ],
)
def test_a_mistake_in_the_table_is_named(drives, tmp_path, rows, words):
    with pytest.raises(InputError, match=f"labels.csv: .*{words}"):
        labelled([drives], tmp_path, HEADER + rows)


def test_a_name_as_it_is_shown_wins_and_a_last_line_may_be_open(tmp_path):
    for name in ("run.csv", "old/run.csv"):
        write_csv(tmp_path / "data" / name, rumble(0, 5, len(name)))
    (tmp_path / "labels.csv").write_text("recording,start,end,label\n./run.csv,1,,Ice\n")
    old, new = read_recordings(tmp_path / "data", labels=tmp_path / "labels.csv")
    assert (new.name, new.label, new.spans) == ("run.csv", "", [("ice", 100, 500)])
    assert (old.label, old.spans) == ("old", [("old", 0, 500)])


def test_an_unlisted_recording_keeps_its_surfaces_folder_but_not_its_days(drives, tmp_path, capsys):
    rows = "park,0,30,grass\nday2/yard.csv,0,30,mud\nprak,0,30,mud"
    assert [label for label, *_ in labelled([drives], tmp_path, HEADER + rows)] == ["grass", "mud", "ice"]
    assert "line 4: 'prak' is none of these recordings" in capsys.readouterr().err


@pytest.mark.parametrize("own", ["topic", "column", "folder", "inner folder"])
@pytest.mark.parametrize("label", ["mud", ""])
def test_a_line_overrides_only_the_time_that_it_covers(tmp_path, own, label):
    data, samples = tmp_path / "data", rumble(0, 10, 0)
    if own == "topic":
        write_bag(data / "run", samples, labels=[(0, "ice")])
    elif own == "column":
        header, *rows = write_csv(data / "run.csv", samples).read_text().splitlines()
        (data / "run.csv").write_text("\n".join([f"{header},label", *(f"{row},ice" for row in rows)]))
    else:
        write_csv(data / ("ice" if own == "folder" else "monday/ice") / "run.csv", samples)
    write_csv(data / ("monday/mud" if own == "inner folder" else "mud") / "other.csv", rumble(1, 3, 0))
    # With nested folders, only a label can tell which of them is the surface.
    text = HEADER + f"run,4,6,{label}" + ("\nrun,0,1,ice" if own == "inner folder" and not label else "")
    found = labelled([data], tmp_path, text, label_folder="inner")
    assert sorted(found) == [("ice", 0, 400), ("ice", 600, 1000), ("mud", 0, 300), *[("mud", 400, 600)] * bool(label)]


@pytest.mark.parametrize(
    ("text", "is_surface"),
    [
        (HEADER + "run,0,4,mud", True),
        (HEADER + "run,0,4,puddle", False),
        (HEADER + "run,0,4,puddle\nrun,4,5,sand", True),
        (HEADER + "run,0,4,mud\nrun,4,5,ice", False),
        ("recording,start,end,label,group\nrun,0,4,mud,1", False),
    ],
    ids=["a correction", "another label", "its own label", "a mixed drive", "a draft"],
)
def test_a_folder_labels_the_rest_only_if_it_is_a_surface(tmp_path, capsys, text, is_surface):
    for seed, name in enumerate(["sand/run", "sand/unlisted", "mud/a", "ice/b"]):
        write_csv(tmp_path / "data" / f"{name}.csv", rumble(0, 6, seed))
    found = labelled([tmp_path / "data"], tmp_path, text)
    assert [stop for label, _, stop in found if label == "sand"] == [600, 600] * is_surface
    assert ("sand is taken for no surface" in capsys.readouterr().err) == (not is_surface and "group" not in text)


def test_training_on_an_unfilled_draft_says_that_its_labels_are_empty(terrain, drives, tmp_path):
    (table := tmp_path / "labels.csv").write_text("recording,start,end,label,suggested,group\nyard,0,30,,ice,1\n")
    status, _, err = terrain("train", drives / "day2", "--labels", table, "-o", tmp_path / "model.npz")
    assert status == 1 and "labels.csv: its labels are empty" in err


def test_rows_keep_their_source_their_group_and_an_empty_label(drives, tmp_path):
    text = "recording,start,end,label,suggested,group,source\npark,30,60,,ice,B,\npark,0,30,Mud,,A,place\n"
    assert labelled([drives / "day1/park"], tmp_path, text) == [("mud", 0, 600)]
    park, rink = read_recordings([drives / "day1/park", drives / "ice/rink.csv"])
    rows = label_rows(tmp_path / "labels.csv", [park, rink])
    assert rows == {park: [(0, 600, "Mud", BY_PLACE, "A"), (600, 1200, "", "", "B")], rink: []}


def test_inspect_takes_the_table(terrain, drives, tmp_path):
    (table := tmp_path / "labels.csv").write_text(HEADER + "park,0,30,grass")
    facts = json.loads(terrain("inspect", drives / "day1/park", "--labels", table, "--json")[1])
    assert facts["labels"] == {"grass": pytest.approx(30)}


def surfaces(tmp_path, names):
    for kind, name in enumerate(names):
        write_csv(tmp_path / name / "run.csv", rumble(kind, 1, 0))
    return {each.label for each in collect([tmp_path], ReadOptions()).recordings}


def test_folders_stay_apart_or_together_as_meant(tmp_path):
    names = ["sand<2mm", "sand>2mm", "ice +5", "ice -5", "कीचड़", "कचड", "Wet Floor", "wet-floor"]
    assert len(surfaces(tmp_path, names)) == 7


@pytest.mark.parametrize("names", [("sand*", "sand"), ("gravel 2.5mm", "gravel 2-5mm"), ("soil ☀", "soil ☂")])
def test_two_names_never_silently_become_one_surface(tmp_path, names):
    with pytest.raises(InputError, match="would both become the surface"):
        surfaces(tmp_path, names)
