"""The decision, in the text, the JSON and the page. The signals are made up, and back no figure of accuracy."""

import base64
import contextlib
import io
import json
import re
import warnings
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
from support import HEADER, rumble, write_csv

from terrain_classifier import Model
from terrain_training.cli import main
from terrain_training.report import fonts, page
from terrain_training.report.table import table

ICE, GRASS, ROAD = "बर्फ़", "หญ้า", "road"
KINDS = {ICE: 0, GRASS: 1, ROAD: 2}
SPEEDS = {ICE: 0.4, GRASS: 0.4, ROAD: 0.9}
QUESTIONS = ["Can I deploy this?", "What will the robot do?", "Which errors are dangerous?", "What should I record"]


def record(path, samples, speed=0.4, start=0.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = np.column_stack([start + np.arange(len(samples)) / 100, samples, np.full(len(samples), speed)])
    np.savetxt(path, columns, fmt="%.5f", delimiter=",", header=f"{HEADER},speed", comments="")


def new_drives(folder, kinds, count=1):
    for label, kind in kinds.items():
        for seed in range(count):
            record(folder / label / f"new{seed}.csv", rumble(kind, 22, 100 + seed))
    return folder


def write_profiles(path, speeds):
    def profile(gait, speed):
        others = dict.fromkeys(("max_sideways_speed", "max_turn_rate", "max_acceleration", "max_turn_acceleration"), 1)
        return {"gait": gait, "max_speed": speed, **others}

    surfaces = {label: profile(f"<b>{speed}", speed) for label, speed in speeds.items()}
    path.write_text(json.dumps({"cautious": profile("cautious", 0.2), "surfaces": surfaces}))
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for label, kind in KINDS.items():
        for seed in range(4):
            record(folder / "data" / label / f"run{seed}.csv", rumble(kind, 22, seed), SPEEDS[label])
    profiles = write_profiles(folder / "gaits.yaml", {ICE: 0.3, GRASS: 0.4, ROAD: 1.0, "lava": 0.3})
    model, options = folder / "robot.npz", ["--report", folder, "--gait-profiles", profiles]
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(each) for each in ("train", folder / "data", "-o", model, *options)]) == 0
    html = (folder / "report.html").read_text(encoding="utf-8")
    return SimpleNamespace(data=folder / "data", model=model, profiles=profiles, text=out.getvalue(), page=html)


@pytest.fixture
def evaluate(terrain, trained):
    """The JSON of the trained model on other recordings."""
    return lambda *arguments: json.loads(terrain("evaluate", "--model", trained.model, "--json", *arguments)[1])


def test_both_open_with_the_decision_and_name_their_subject(trained):
    for words in (trained.text, trained.page):
        places = [words.index(each) for each in ("robot.npz", *QUESTIONS, "Time in each gait", "Members and weights")]
        assert places == sorted(places)
        assert "at 100 Hz. Trained on 4.4 minutes from 12 drives" in words and "0.8 or more" in words
        assert re.search(r"robot\.npz, \d{4}-\d\d-\d\d", words) and "optimistic" not in words.lower()
    assert re.findall("<h3>(.*?)</h3>", trained.page)[-1].startswith("GA-CG")
    assert date.today().isoformat() not in json.dumps(Model.load(trained.model).header)


def test_the_page_stands_alone_and_leaves_names_to_the_browser(trained):
    assert "<title>Terrain model report" in trained.page
    assert "&lt;b&gt;0.3" in trained.page and "<b>" not in trained.page
    assert f"<th>{ICE}</th>" in trained.page and f"</i> {GRASS}</span>" in trained.page
    links = re.findall(r'(?:src|href)="([^"]*)"', trained.page)
    assert links and all(link.startswith("data:image/svg+xml;base64,") for link in links)
    # Matplotlib notes each text that it draws in a comment.
    drawn = "".join(base64.b64decode(link.partition(",")[2]).decode() for link in links)
    assert "<!-- generation -->" in drawn and ICE not in drawn and f"<!-- {ROAD}" not in drawn


def test_each_surface_is_tried_as_untaught_ground(trained):
    rows = trained.text.partition("\nUntaught ground\n")[2].partition("\n\n")[0].splitlines()[2:]
    assert [row.split()[1] for row in rows] == [*sorted(KINDS), "mean", "worst"]
    assert "With each surface left out of training in turn" in trained.page


def test_speeds_profiles_and_views_are_shown(terrain, trained):
    for words in (trained.text, trained.page):
        assert f"Record {ICE} at 0.90 m/s" in words and "the adapter holds road to 0.40 m/s" in words
        assert "Counting that delay, the gait was too loose" in words
        assert "The profiles name lava, which the model does not know" in words
    views = Model.load(trained.model).header["views"]["xgboost"]
    assert re.search(rf"\| xgboost .*\| {', '.join(views)} +\|", trained.text)
    assert re.search(r"\| road +\| 0\.90 +\| 0\.40 +\|", terrain("inspect", trained.model)[1])


def test_a_sound_model_is_cleared_but_for_its_holes(evaluate, tmp_path):
    summary = evaluate(new_drives(tmp_path, KINDS, count=3))
    assert summary["verdict"] == "limited" and summary["settled"]["sure_and_wrong"] == 0
    assert summary["verdict_because"] == [f"It was not trained at every speed on {', '.join(sorted(KINDS))}."]


def test_a_sure_mistake_is_unsafe_unless_it_leaves_the_gait_alone(evaluate, trained, tmp_path):
    data = new_drives(tmp_path / "data", {ICE: KINDS[ROAD], GRASS: KINDS[GRASS]})
    assert evaluate(data)["verdict"] == "unsafe"
    summary = evaluate(data, "--gait-profiles", trained.profiles)
    worst = summary["gait"]["dangerous"][0]
    assert (summary["verdict"], worst["surface"], worst["max_speed"], worst["capped_speed"]) == ("unsafe", ICE, 1, 0.4)
    alike = write_profiles(tmp_path / "alike.yaml", dict.fromkeys(KINDS, 0.4))
    assert evaluate(data, "--gait-profiles", alike)["verdict"] != "unsafe"


def test_a_model_that_refuses_the_robot_is_of_little_use(terrain, trained, tmp_path):
    record(tmp_path / ROAD / "upside_down.csv", rumble(KINDS[ROAD], 22, 100) * [1, -1, -1, 1, -1, -1])
    out = terrain("evaluate", tmp_path, "--model", trained.model)[1]
    assert "it will gain you little" in out and "It names no surface 100% of the time" in out


def test_untaught_ground_alone_is_reported(terrain, evaluate, trained, tmp_path):
    data = new_drives(tmp_path / "data", {"mud": KINDS[ROAD]})
    summary = evaluate(data, "--gait-profiles", trained.profiles)
    assert (summary["windows"], summary["verdict"], summary["untaught"]["mud"]["taken_for"]) == (0, "unsafe", ROAD)
    assert summary["gait"]["untaught"]["dangerous"][0]["safe_speed"] == 0.2
    out = terrain("evaluate", data, "--model", trained.model, "--report", tmp_path)[1]
    for words in (out, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "mostly taken for road" in words and "Untaught ground" in words


def test_idling_that_passes_for_a_surface_is_named(terrain, trained, tmp_path):
    out = terrain("evaluate", new_drives(tmp_path, {"stationary": KINDS[ROAD]}), "--model", trained.model)[1]
    assert "takes idling for a surface" in out and "will meet stationary" not in out


def test_scores_on_the_training_drives_are_marked_everywhere(terrain, trained, tmp_path):
    options = "--model", trained.model, "--gait-profiles", trained.profiles, "--report", tmp_path
    out = terrain("evaluate", trained.data, *options)[1]
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    titles = {*re.findall(r"(?m)^([A-Z].*)\n\|", out), *re.findall("<h3>([^<?]*)</h3>", html)}
    no_scores = ("Trained speeds", "Limits beyond", "What was recorded", "Vibration", "Weights", "GA-CG")
    assert len(titles) > 10 and all("(optimistic)" in title or title.startswith(no_scores) for title in titles)
    assert "These recordings cannot tell" in out and "never saw" not in html and "Held-out" not in out + html


def test_pieces_of_one_drive_give_a_modest_model_that_outlives_its_report(terrain, capsys, tmp_path, monkeypatch):
    for kind, label in enumerate(("grass", "mud")):
        for number, piece in enumerate(np.split(rumble(kind, 45, 0), 3)):
            record(tmp_path / "data" / label / f"part{number}.csv", piece, start=15 * number)
    monkeypatch.setattr(page, "render", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        terrain("train", tmp_path / "data", "-o", tmp_path / "model.npz", "--search", "equal", "--report", tmp_path)
    out = capsys.readouterr().out
    assert "The robot will stay cautious on grass, mud" in out and "4 more of grass, 4 more of mud" in out
    assert "two surfaces cannot measure it" in out
    assert "modest: grass, mud" in terrain("inspect", tmp_path / "model.npz")[1]


def test_two_drives_cannot_vouch_for_a_model_that_is_bolder_than_those_scored(terrain, tmp_path):
    data = new_drives(tmp_path, {"grass": 0, "mud": 1}, count=2)
    summary = json.loads(terrain("evaluate", data, "--json", "--search", "equal")[1])
    assert (summary["verdict"], summary["modest"], summary["optimistic"]) == ("unproven", [], False)
    assert summary["speeds"] == {"grass": [[0.4, 0.4]], "mud": [[0.4, 0.4]]}


@pytest.mark.parametrize("option", ["--gait-profiles", "--folds"])
def test_a_bad_side_file_stops_the_command_before_it_reads(terrain, tmp_path, option):
    (bad := tmp_path / "side.txt").write_text("nothing of use")
    for command in (["train", "-o", tmp_path / "model.npz"], ["evaluate"]):
        status, _, err = terrain(*command, tmp_path / "no such data", option, bad)
        assert status == 1 and "side.txt" in err and "no such data" not in err


def test_a_plot_never_shows_empty_boxes(terrain, trained, tmp_path, monkeypatch):
    drive = write_csv(tmp_path / "drive.csv", rumble(KINDS[ICE], 6, 100))
    arguments = "classify", drive, "--model", trained.model, "--plot", tmp_path / "drive.png"
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        assert terrain(*arguments)[0] == 0
        monkeypatch.setattr(fonts, "_installed", list)
        assert f"it shows 'surface 2' for {ICE}" in terrain(*arguments)[2]


def test_text_tables_line_up_in_any_script():
    assert table(["name"], [["雪地"], [GRASS]]).splitlines()[2:] == ["| 雪地 |", f"| {GRASS}  |"]
