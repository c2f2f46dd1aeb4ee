"""The decision, in the text, the JSON and the page. The signals are made up, and back no figure of accuracy."""

import base64
import contextlib
import html
import io
import json
import re
import shutil
import warnings
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import HEADER, ROOT, rumble, write_csv

from terrain_classifier import Model
from terrain_training.cli import main
from terrain_training.fitting.models import fit_models
from terrain_training.report import page
from terrain_training.report.markup import tag, text_table
from terrain_training.report.model import ANSWERS

pytestmark = pytest.mark.usefixtures("light_training")

ICE, GRASS, ROAD = "बर्फ़", "หญ้า", "road"
KINDS = {ICE: 0, GRASS: 1, ROAD: 2}
SPEEDS = {ICE: 0.4, GRASS: 0.4, ROAD: 0.9}
QUESTIONS = ["Can I deploy this?", "How much faster than always cautious?", "How far too fast?", "What holds it back?"]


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
        for seed in (1, 2, 3):
            record(folder / "data" / label / f"run{seed}.csv", rumble(kind, 22, seed), SPEEDS[label])
    profiles = write_profiles(folder / "gaits.yaml", {ICE: 0.3, GRASS: 0.4, ROAD: 1.0, "lava": 0.3})
    # The made-up surfaces are so alike that a model which doubts the ground is never sure of them.
    model, options = folder / "robot.npz", ["--report", folder, "--gait-profiles", profiles, "--all-ground-taught"]
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(each) for each in ("train", folder / "data", "-o", model, *options)]) == 0
    words = (folder / "report.html").read_text(encoding="utf-8")
    return SimpleNamespace(data=folder / "data", model=model, profiles=profiles, text=out.getvalue(), page=words)


@pytest.fixture(scope="module")
def pieces(trained):
    """One drive on each of two surfaces, in three files."""
    folder = trained.data.with_name("pieces")
    for kind, label in enumerate(("grass", "mud")):
        for number, piece in enumerate(np.split(rumble(kind, 24, 0), 3)):
            record(folder / label / f"part{number}.csv", piece, start=8 * number)
    return SimpleNamespace(data=folder, models=[])


@pytest.fixture
def train_on_pieces(terrain, pieces, monkeypatch):
    """Runs the whole command. The same data gives the same models, so only the first run fits them."""

    def fitted_once(*arguments):
        pieces.models = pieces.models or fit_models(*arguments)
        return list(pieces.models)

    monkeypatch.setattr("terrain_training.train.fit_models", fitted_once)
    return lambda *options: terrain("train", pieces.data, "--search", "equal", *options)


@pytest.fixture
def evaluate(terrain, trained):
    """The JSON of the trained model on other recordings."""
    return lambda *arguments: json.loads(terrain("evaluate", "--model", trained.model, "--json", *arguments)[1])


def test_both_open_with_the_gain_and_only_the_page_goes_on(trained):
    model = Model.load(trained.model)
    for words in (trained.text, trained.page):
        places = [words.index(each) for each in (f"robot.npz (id {model.id}, {model.trained_on})", *QUESTIONS)]
        assert places == sorted(places) and "optimistic" not in words.lower()
        assert "at 100 Hz. Trained on 3.3 minutes from 9 drives" in words and "On a trusted site map" in words
    assert len(trained.text.splitlines()) <= 35
    titles = re.findall("<h3>(.*?)</h3>", trained.page)
    assert titles[-1].startswith("GA-CG") and "What the node says on each surface" in titles


def test_the_file_holds_its_verdict_date_and_id(terrain, trained):
    facts, text = json.loads(terrain("inspect", trained.model, "--json")[1]), terrain("inspect", trained.model)[1]
    assert ANSWERS[facts["verdict"]] in trained.text and facts["id"] == Model.load(trained.model).id
    assert 0 <= (date.today() - date.fromisoformat(facts["trained_on"])).days <= 1
    assert all(facts[key] in text for key in ("verdict", "id", "trained_on"))
    assert "verdict: none is recorded" in terrain("inspect", ROOT / "test/formats/format1.npz")[1]


def test_a_worse_model_is_saved_beside_the_old_one_unless_forced(train_on_pieces, trained, tmp_path):
    path = Path(shutil.copy(trained.model, tmp_path))
    status, out, _ = train_on_pieces("-o", path)
    (beside,) = tmp_path.glob("robot-*.npz")
    assert status == 0 and path.read_bytes() == trained.model.read_bytes() and f"saved as {beside}" in out
    assert (beside.name, Model.load(beside).verdict) == (f"robot-{Model.load(beside).id}.npz", "unproven")
    assert "Kept" not in train_on_pieces("-o", path, "--force")[1]
    assert Model.load(path).id == Model.load(beside).id


def test_evaluate_without_a_report_gives_the_verdict_that_training_with_one_saved(terrain, trained):
    options = "--gait-profiles", trained.profiles, "--all-ground-taught", "--json"
    summary = json.loads(terrain("evaluate", trained.data, *options)[1])
    assert summary["verdict"] == Model.load(trained.model).verdict and not summary["untaught"]
    assert all(html.escape(line) in trained.page for line in summary["verdict_because"])
    assert set(summary["untaught_in_training"]) == set(KINDS) and summary["top_speeds"][GRASS]["speed"] == 0.4
    assert {"surface", "speed", "seconds"} < set(summary["plan"][0])


def test_all_ground_taught_gives_the_other_side_of_the_same_model(terrain, trained, tmp_path):
    Model.load(trained.model).assuming(False).save(path := tmp_path / "doubting.npz")
    command = "evaluate", new_drives(tmp_path / "data", KINDS), "--model", path, "--json"
    doubting, trusting = (json.loads(terrain(*command, *option)[1]) for option in ([], ["--all-ground-taught"]))
    assert (doubting["settled"], doubting["settled_otherwise"]) == (trusting["settled_otherwise"], trusting["settled"])
    assert trusting["settled"]["sure_and_right"] > doubting["settled"]["sure_and_right"]


def test_a_wrong_line_in_a_table_of_labels_is_found_by_its_time(evaluate, tmp_path):
    record(tmp_path / "data" / "tour.csv", np.vstack([rumble(KINDS[each], 20, 100) for each in (GRASS, ICE, ROAD)]))
    (labels := tmp_path / "labels.csv").write_text(f"recording,start,end,label\ntour,0,20,{GRASS}\ntour,20,60,{ICE}\n")
    moments = {each["kind"]: each for each in evaluate(tmp_path / "data", "--labels", labels)["moments"]}
    wrong, danger = moments["mislabelled"], moments["dangerous"]
    assert (wrong["recording"], wrong["surface"], wrong["taken_for"], wrong["speed"]) == ("tour.csv", ICE, ROAD, 0.4)
    assert (wrong["start"], wrong["end"]) == pytest.approx((40, 60), abs=1.5) and 40 < danger["start"] < danger[
        "end"
    ] <= 60


def test_two_models_are_each_scored_as_alone_and_compared(terrain, evaluate, trained, tmp_path):
    data, old = new_drives(tmp_path / "data", KINDS), Model.load(trained.model)
    swapped = [old.labels[1], old.labels[0], old.labels[2]]
    Model(old.header | {"labels": swapped}, old.arrays).save(new := tmp_path / "new.npz")
    both = evaluate(data, "--model", new)
    assert both["models"][0] == evaluate(data) and both["models"][1]["verdict"] == "unsafe"
    assert {each["surface"] for each in both["comparisons"][0]["changes"] if each["worse"]} == set(swapped[:2])
    out = terrain("evaluate", data, "--model", trained.model, "--model", new, "--report", tmp_path)[1]
    assert out.startswith("What got worse from robot.npz to new.npz?") and "is unsafe on these recordings" in out
    assert not (tmp_path / "report.html").exists()
    assert re.findall("<h3>(.*?)</h3>", (tmp_path / "comparison.html").read_text())[0] == out.splitlines()[0]


def test_the_page_stands_alone_and_leaves_names_to_the_browser(trained):
    assert "<title>Terrain model report" in trained.page
    assert "&lt;b&gt;" in trained.page and "<b>" not in trained.page
    assert f"<th>{ICE}</th>" in trained.page and f"</i> {GRASS}</span>" in trained.page
    links = re.findall(r'(?:src|href)="([^"]*)"', trained.page)
    assert links and all(link.startswith("data:image/svg+xml;base64,") for link in links)
    # Matplotlib notes each text that it draws in a comment.
    drawn = "".join(base64.b64decode(link.partition(",")[2]).decode() for link in links)
    assert "<!-- generation -->" in drawn and ICE not in drawn and f"<!-- {ROAD}" not in drawn


def test_a_right_to_left_name_cannot_reorder_its_line():
    assert tag("p", "on קרח_2 5% <b>") == "<p>on <bdi>קרח_2</bdi> 5% &lt;b&gt;</p>"


def test_drives_without_labels_show_whether_to_train_again(terrain, evaluate, trained, tmp_path):
    record(tmp_path / "same" / "run.csv", rumble(KINDS[ROAD], 22, 100))
    record(tmp_path / "changed" / "run.csv", rumble(7, 22, 100))
    (same,), (changed,) = (
        evaluate(tmp_path / name, "--gait-profiles", trained.profiles)["unlabelled"] for name in ("same", "changed")
    )
    assert (same["train_again"], changed["train_again"]) == (False, True)
    assert (
        same["sure_share"] > 0.8 < same["held_out_sure_share"]
        and same["cautious_share"] < 0.2 < changed["cautious_share"]
    )
    assert changed["mean_speed"] == pytest.approx(0.2) and changed["held_out_mean_speed"] > 0.2
    assert "Train again? Yes" in terrain("evaluate", tmp_path / "changed", "--model", trained.model)[1]


def test_other_thresholds_are_forecast_from_the_adapters_parameter_file(terrain, evaluate, trained, tmp_path):
    data, parameters = new_drives(tmp_path / "data", KINDS), tmp_path / "adapter.yaml"
    gains = []
    for relax_after in (1, 10):
        section = {"profiles": str(trained.profiles), "cap_to_trained_speeds": False, "relax_after": relax_after}
        parameters.write_text(json.dumps({"gait_adapter": {"ros__parameters": section}}))
        gains.append(evaluate(data, "--gait-params", parameters)["gains"])
    assert gains[0]["alone"]["gain"] > 0.8 > gains[1]["alone"]["gain"] and gains[0]["mapped"]["gain"] > 0.8
    assert evaluate(data)["gains"] is None
    out = terrain("classify", data / ROAD, "--model", trained.model, "--gait-params", parameters)[1].splitlines()
    assert (
        out[0].endswith(",gait,max_speed") and out[1].endswith(",cautious,0.200") and out[-1].endswith("<b>1.0,1.000")
    )


def test_speeds_profiles_and_views_are_shown(terrain, trained):
    assert re.search(r"\| road +\| 0\.20 m/s .* from 1\.00 by the speeds driven on road", trained.text)
    assert re.search(r"\| road +\| 0.20 to 0.40 m/s +\| its trained speeds set a cap +\| road 0.40", trained.text)
    assert f"m at each entry into {ICE}" in trained.page
    assert "The profiles name lava, which the model does not know" in trained.page
    assert f"<td>{', '.join(Model.load(trained.model).header['views']['xgboost'])}</td>" in trained.page
    assert re.search(r"\| road +\| 0\.90 +\| 0\.40 +\|", terrain("inspect", trained.model)[1])


def test_a_sound_model_is_cleared_but_for_its_holes(evaluate, tmp_path):
    summary = evaluate(new_drives(tmp_path, KINDS, count=3))
    assert summary["verdict"] == "limited" and summary["settled"]["sure_and_wrong"] == 0
    assert summary["verdict_because"] == [f"It needs more drives on {', '.join(sorted(KINDS))}: see below."]


def test_a_sure_mistake_is_unsafe_unless_it_leaves_the_gait_alone(evaluate, trained, tmp_path):
    data = new_drives(tmp_path / "data", {ICE: KINDS[ROAD], GRASS: KINDS[GRASS]})
    assert evaluate(data)["verdict"] == "unsafe"
    summary = evaluate(data, "--gait-profiles", trained.profiles)
    worst = summary["gait"]["dangerous"][0]
    assert (summary["verdict"], worst["surface"], worst["max_speed"], worst["capped_speed"]) == ("unsafe", ICE, 1, 0.2)
    alike = write_profiles(tmp_path / "alike.yaml", dict.fromkeys(KINDS, 0.4))
    assert evaluate(data, "--gait-profiles", alike)["verdict"] != "unsafe"


def test_a_model_that_refuses_the_robot_is_of_little_use(terrain, trained, tmp_path):
    record(tmp_path / ROAD / "upside_down.csv", rumble(KINDS[ROAD], 22, 100) * [1, -1, -1, 1, -1, -1])
    out = terrain("evaluate", tmp_path, "--model", trained.model)[1]
    assert "sure and right 0% of the time" in out and "It names no surface 100% of the time" in out


def test_untaught_ground_alone_is_reported(terrain, evaluate, trained, tmp_path):
    data = new_drives(tmp_path / "data", {"mud": KINDS[ROAD]})
    summary = evaluate(data, "--gait-profiles", trained.profiles)
    assert (summary["windows"], summary["verdict"], summary["untaught"]["mud"]["taken_for"]) == (0, "unsafe", ROAD)
    assert summary["gait"]["untaught"]["dangerous"][0]["safe_speed"] == 0.2
    out = terrain("evaluate", data, "--model", trained.model, "--report", tmp_path)[1]
    assert "never taught mud" in out and "sure that mud is road" in out
    assert re.search("<td>mud</td><td>[^<]*%</td><td>road</td>", (tmp_path / "report.html").read_text(encoding="utf-8"))


def test_idling_that_passes_for_a_surface_is_named(terrain, trained, tmp_path):
    out = terrain("evaluate", new_drives(tmp_path, {"stationary": KINDS[ROAD]}), "--model", trained.model)[1]
    assert "takes idling for a surface" in out and "will meet stationary" not in out


def test_scores_on_the_training_drives_are_marked_everywhere(terrain, trained, tmp_path):
    options = "--model", trained.model, "--gait-profiles", trained.profiles, "--report", tmp_path
    out = terrain("evaluate", trained.data, *options)[1]
    words = (tmp_path / "report.html").read_text(encoding="utf-8")
    titles = {*re.findall(r"(?m)^(How .*)", out), *re.findall("<h3>([^<?]*)</h3>", words)}
    no_scores = ("Trained speeds", "What was recorded", "Vibration", "GA-CG")
    assert len(titles) > 10 and all("(optimistic)" in title or title.startswith(no_scores) for title in titles)
    assert "These recordings cannot tell" in out and "never saw" not in words and "Held-out" not in out + words


def test_pieces_of_one_drive_give_a_modest_model_that_outlives_its_report(
    terrain, train_on_pieces, capsys, tmp_path, monkeypatch
):
    monkeypatch.setattr(page, "render", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train_on_pieces("-o", tmp_path / "model.npz", "--report", tmp_path)
    out = capsys.readouterr().out
    assert len(re.findall(r"\| +\| never sure", out)) == 2 and "Record a third surface" in out
    assert len(re.findall(r"\| (grass|mud) +\| its usual speeds +\| it needs 3 drives", out)) == 2
    assert "modest: grass, mud" in terrain("inspect", tmp_path / "model.npz")[1]


def test_two_drives_a_surface_cannot_vouch_for_a_model(terrain, tmp_path):
    data = new_drives(tmp_path, {"grass": 0, "mud": 1}, count=2)
    summary = json.loads(terrain("evaluate", data, "--json", "--search", "equal")[1])
    assert (summary["verdict"], summary["modest"], summary["optimistic"]) == ("unproven", [], False)
    assert summary["speeds"] == {"grass": [[0.4, 0.4]], "mud": [[0.4, 0.4]]}
    assert [(step["surface"], step["purpose"]) for step in summary["plan"][:2]] == [
        ("grass", "proof"),
        ("mud", "proof"),
    ]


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
        monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
        assert f"it shows 'surface 2' for {ICE}" in terrain(*arguments)[2]


def test_text_tables_line_up_in_any_script():
    assert text_table(["name"], [["雪地"], [GRASS]]).splitlines()[2:] == ["| 雪地 |", f"| {GRASS}  |"]
