"""The labelling page in a real browser, from clicks and keys to a trained model."""

import base64
import csv
import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from bag_files import write_bag
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import classify, rumble, vibration, write_csv

from terrain_classifier import Model
from terrain_classifier.labels import normalise
from terrain_training.cli import main

expect.set_options(timeout=30_000)
# One browser serves them all.
pytestmark = [pytest.mark.xdist_group("browser"), pytest.mark.usefixtures("light_training")]

MARKUP = "<img src=x onerror=alert(1)>"
BAGS = (f"=1+1,\"$draft' {MARKUP}", "<!--<script>/<", "<!--<script>/script>ü")
KINDS = (0, 2, 0, 2)
RED, BLUE = (200, 0, 0), (0, 0, 200)
# Whatever sticks out of the screen, or cuts its own text off at the side.
OVERFLOWING = """[...document.querySelectorAll("body *:not(input, select)")]
  .filter((each) => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1)
  .filter((each) => each.clientWidth).map((each) => each.outerHTML.slice(0, 80))"""
LEFT_OF = """(element, word) => {
  const [range, text] = [new Range(), element.firstChild];
  range.setStart(text, text.data.indexOf(word));
  range.setEnd(text, text.data.indexOf(word) + word.length);
  return range.getBoundingClientRect().left;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Three bags of four stretches, 15 s each. The camera sees red or blue ground, 1.5 s before the wheels feel it."""
    folder = tmp_path_factory.mktemp("site")
    for day, name in enumerate(BAGS):
        start, times = 1000 + 90_000 * day, np.arange(0, 60, 0.25)
        colours = (BLUE if KINDS[min(3, int(time + 1.5) // 15)] else RED for time in times)
        frames = [np.full((24, 32, 3), colour, np.uint8) for colour in colours]
        samples = np.vstack([rumble(kind, 15, 0) for kind in KINDS])
        write_bag(
            folder / "bags" / name,
            samples + np.random.default_rng(day).normal(0, samples.std(axis=0), samples.shape),
            start=start,
            odometry={"/odom": [(start + time, 1.0, 0.0) for time in times]},
            tf={("map", "base_link"): [(start + time, time, 0.0, 0.0) for time in times]},
            cameras={"/camera": ("jpeg" if day else "rgb8", list(zip(start + times, frames, strict=True)))},
        )
    label(folder / "out", folder / "bags")
    return folder


@pytest.fixture(scope="module")
def bags(tmp_path_factory):
    """Two days on the same ground, without a camera, for the tests that run the command again."""
    folder, path = tmp_path_factory.mktemp("bags"), [(time, time, 0.0, 0.0) for time in np.arange(0, 60.1, 0.25)]
    for day in range(2):
        samples = np.vstack([rumble(kind, 15, day) for kind in KINDS])
        write_bag(folder / f"day{day}", samples, tf={("map", "base_link"): path})
    return sorted(folder.iterdir())


def label(folder, *arguments):
    assert main(["label", *map(str, arguments), "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def visit(browser):
    """Opens a page offline, in a fresh profile. No script may fail, ask for a file or raise an unawaited dialog."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}), []

    def opened(folder):
        tab, address = context.new_page(), (folder / "index.html").as_uri()
        for event in ("pageerror", "console"):
            tab.on(event, problems.append)
        tab.on("dialog", lambda dialog: tab.answer(dialog))
        tab.answer = problems.append
        tab.on("request", lambda request: request.url == address or problems.append(request))
        tab.goto(address)
        return tab

    yield opened
    context.close()
    assert problems == []


@pytest.fixture
def page(visit, site):
    return visit(site / "out")


def saved(page, path=None):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save labels.csv").click()
    assert download.value.suggested_filename == "labels.csv"
    return shutil.copy(download.value.path(), path) if path else download.value.path()


@contextmanager
def answering(page, answer):
    """One question must be asked. None declines it."""
    asked, otherwise = [], page.answer
    page.answer = lambda dialog: asked.append(dialog) or (dialog.dismiss() if answer is None else dialog.accept(answer))
    yield
    page.answer = otherwise
    assert len(asked) == 1


def table(page):
    return list(csv.DictReader(saved(page).read_text(encoding="utf-8").splitlines()))


def rows(page):
    """(start, end, label, group) in the first recording, to the second."""
    written = table(page)
    mine = (row for row in written if row["recording"] == written[0]["recording"])
    return [(round(float(row["start"])), round(float(row["end"])), row["label"], row["group"]) for row in mine]


def point(page, seconds):
    box = page.locator("#timeline").bounding_box()
    return box["x"] + box["width"] * seconds / 60, box["y"] + 60


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def give(page, name, key="Enter"):
    page.get_by_placeholder("Surface").fill(name)
    keys(page, key)


def name_groups(page, *names):
    for name in names:
        give(page, name, "Shift+Enter")
        keys(page, "ArrowDown")


def surfaces(page):
    """By key."""
    return dict(row.locator("td").all_text_contents()[:2] for row in page.locator("#surfaces tr").all())


def colours(page):
    return [swatch.get_attribute("style") for swatch in page.locator("#surfaces .swatch").all()]


def is_red(picture):
    red, _, blue = Image.open(io.BytesIO(base64.b64decode(picture.get_attribute("src").split(",")[1]))).getpixel((5, 5))
    return red > blue


def test_groups_named_by_their_pictures_train_a_model(page, site, tmp_path):
    names = {True: f"=Wet Floor {MARKUP}", False: "__proto__ 砂"}
    assert page.locator("#recording option").all_text_contents() == sorted(BAGS)
    for group in page.locator("#groups button").all():
        group.click()
        (red,) = {is_red(picture) for picture in page.locator(".card img").all()}
        page.get_by_placeholder("Surface").fill(names[red])
        page.get_by_role("button", name="Name group").click()
    expect(page.locator("#named")).to_have_text("3.0 of 3.0 min named")
    tally = sorted(row.locator("td").all_text_contents()[1:4] for row in page.locator("#surfaces tr").all())
    assert tally == sorted([name.lower().replace(" ", "_"), "1.5", "3"] for name in names.values())

    page.reload()
    table, model = saved(page, tmp_path / "labels.csv"), tmp_path / "model.npz"
    assert main(["train", str(site / "bags"), "--labels", str(table), "-o", str(model)]) == 0
    for kind, red in ((0, True), (2, False)):
        samples = rumble(kind, 15, 0)
        samples += np.random.default_rng(9).normal(0, samples.std(axis=0), samples.shape)
        assert classify(Model.load(model), samples)[-1].label == normalise(names[red])


def test_an_untouched_page_saves_the_draft(page, site):
    assert saved(page).read_bytes() == (site / "out" / "labels.csv").read_bytes()


def test_the_mouse_moves_splits_merges_takes_out_and_undoes(page):
    page.locator("#recording").select_option(index=0)
    before = rows(page)
    page.mouse.move(*point(page, 15))
    page.mouse.down()
    page.mouse.move(*point(page, 10), steps=3)
    page.mouse.up()
    page.mouse.dblclick(*point(page, 38))
    page.get_by_role("button", name="Merge with next").click()
    page.get_by_placeholder("Surface").fill("mud")
    page.get_by_role("button", name="Name stretch").click()
    page.mouse.click(*point(page, 20))
    page.locator(".card.selected").get_by_title("Take out of the group").click()
    first = before[0][3]
    assert rows(page) == [(0, 10, "", first), (10, 30, "", ""), (30, 38, "", first), (38, 60, "mud", first)]
    for _ in range(5):
        page.get_by_role("button", name="Undo").click()
    assert rows(page) == before
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_keys_do_the_same(page):
    page.locator("#recording").select_option(index=0)
    first, second = (row[3] for row in rows(page)[:2])
    page.mouse.click(*point(page, 6))
    keys(page, "n", *"mud", "Enter", "Shift+ArrowRight", "n", *"sand", "Shift+Enter")
    # The group's exception keeps its name.
    keys(page, "Shift+ArrowLeft", "Shift+Digit2")
    assert [row[2] for row in rows(page)] == ["mud", "sand", "sand", "sand"]
    keys(page, *"." * 5, "o", "Shift+ArrowRight", *"." * 5, "s", "1", "m", "Shift+ArrowRight", "x")
    edited = [(0, 9, "mud", first), (9, 21, "sand", second), (21, 45, "mud", second), (45, 60, "", "")]
    assert rows(page) == edited
    keys(page, "Control+z", "Control+z")
    assert len(rows(page)) == 5
    keys(page, "Control+Shift+z", "Control+Shift+z")
    page.reload()
    assert rows(page) == edited


def test_a_second_tab_loses_nothing_of_the_first_and_undo_takes_back_one_step(page, visit, site):
    other = visit(site / "out")
    keys(page, "n", *"mud", "Enter")
    expect(other.locator("#surfaces")).to_contain_text("mud")
    for name in ("grass", "ice", "sand"):
        keys(other, "Shift+ArrowRight", "n", *name, "Enter")
    expect(page.locator("#surfaces tr")).to_have_count(4)
    page.get_by_role("button", name="Undo").click()
    expect(other.locator("#surfaces tr")).to_have_count(3)
    for tab in (page, other):
        assert sorted(row["label"] for row in table(tab) if row["label"]) == ["grass", "ice", "sand"]


def test_names_reach_training_whole_and_are_never_formulas(page):
    typed = [
        "Wet Floor",
        "sand<2mm",
        "-5°",
        "ice -5",
        "a->b",
        "ＩＣＥ",
        "बजरी",
        "น้ำ",
        "İz",
        "≥3 +x",
        '@a,"b"',
        "constructor",
    ]
    for refused in ("Unknown", "No data", "***", "+"):
        give(page, refused)
    expect(page.locator("#surfaces tr")).to_have_count(0)
    keys(page, "Escape")
    page.locator("#recording").select_option(index=0)
    for name in typed:
        give(page, name)
        keys(page, "Shift+ArrowRight")
    written = [row["label"] for row in table(page)]
    assert [*map(normalise, written)] == [*map(normalise, typed)]
    assert not any(label.startswith(tuple("=+-@")) for label in written)
    assert len(set(colours(page))) == len(typed)


def test_work_outlasts_another_bag_and_shows_while_it_is_unsaved(visit, bags, tmp_path):
    page = visit(label(tmp_path, bags[1]))
    expect(page.get_by_text("Not saved")).to_be_hidden()
    name_groups(page, "mud", "sand")
    page.mouse.dblclick(*point(page, 50))
    keys(page, "x")
    label(tmp_path, *bags)
    page.reload()
    expect(page.get_by_text("Not saved")).to_be_visible()
    mine = [row for row in table(page) if row["recording"] == "day1"]
    names = [row["label"] for row in mine]
    assert [round(float(row["end"])) for row in mine] == [15, 30, 45, 50, 60]
    assert names in (["mud", "sand", "mud", "sand", ""], ["sand", "mud", "sand", "mud", ""]) and not mine[-1]["group"]
    expect(page.locator("#named")).to_have_text("0.8 of 2.0 min named")
    expect(page.get_by_text("Not saved")).to_be_hidden()
    # Its stretches have joined the new groups.
    drafted = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    assert [row["group"] for row in mine[:4]] == [row["group"] for row in drafted if row["recording"] == "day1"]
    page.reload()
    expect(page.get_by_text("Not saved")).to_be_hidden()


def test_a_table_that_was_corrected_after_saving_wins_but_never_over_unsaved_work(visit, bags, tmp_path):
    page = visit(label(tmp_path, bags[0]))
    name_groups(page, "mud", "sand")
    (mine := tmp_path / "mine.csv").write_text(saved(page).read_text().replace("mud", "clay"))
    label(tmp_path, bags[0], "--labels", mine)
    page.reload()
    assert {row["label"] for row in table(page)} == {"clay", "sand"}
    give(page, "ice")
    mine.touch()
    label(tmp_path, bags[0], "--labels", mine)
    page.reload()
    assert {row["label"] for row in table(page)} == {"clay", "ice", "sand"}


def test_surfaces_are_renamed_and_merged_in_one_step_and_keep_their_keys(page):
    def rename(old, new):
        with answering(page, new):
            page.locator("#surfaces tr", has_text=old).get_by_title("Rename").click()

    page.locator("#recording").select_option(index=0)
    for name in ("grsas", "sand", "snad", "ice"):
        give(page, name)
        keys(page, "Shift+ArrowRight")
    keys(page, "1")
    before = colours(page)
    rename("grsas", "Grass")
    assert colours(page) == before
    rename("snad", "sand")
    page.reload()
    assert surfaces(page) == {"1": "grass", "2": "sand", "4": "ice"}
    assert [row["label"] for row in table(page)[:6]] == ["grass", "sand", "sand", "ice", "grass", ""]
    rename("grass", "ice")
    keys(page, "Control+z")
    assert surfaces(page) == {"1": "grass", "2": "sand", "4": "ice"}


def test_carried_labels_are_marked_and_follow_a_correction_of_their_source(visit, bags, tmp_path):
    def at(recording, seconds):
        page.locator("#recording").select_option(index=recording)
        page.mouse.click(*point(page, seconds))

    (mine := tmp_path / "mine.csv").write_text("recording,start,end,label\nday0,0,30,grass\nday0,30,60,ice\n")
    page = visit(label(tmp_path, *bags, "--labels", mine, "--by-place"))
    # The empty borders are no chore.
    expect(page.locator("#named")).to_have_text("2.0 of 2.0 min named")
    expect(page.locator("#groups")).not_to_contain_text("In no group")
    at(0, 38)
    expect(page.locator(".card.selected")).not_to_contain_text("by place")
    give(page, "sand")
    at(1, 7)
    expect(page.locator(".card.selected")).to_contain_text("by place")
    give(page, "grass")
    expect(page.locator(".card.selected")).not_to_contain_text("by place")
    at(1, 22)
    keys(page, "d")
    label(tmp_path, *bags, "--labels", saved(page, mine), "--by-place")
    page.reload()
    later = [row for row in table(page) if row["recording"] == "day1" and float(row["end"]) - float(row["start"]) > 2]
    expected = [("grass", ""), ("", ""), ("sand", "place"), ("ice", "place")]
    assert [(row["label"], row["source"]) for row in later] == expected


def test_stretches_stay_out_of_their_group_in_the_next_draft(visit, bags, tmp_path):
    page = visit(label(tmp_path, bags[0]))
    page.mouse.click(*point(page, 7))
    keys(page, "x")
    page.mouse.click(*point(page, 22))
    keys(page, "x")
    page.mouse.click(*point(page, 22))
    give(page, "mud")
    label(tmp_path / "next", bags[0], "--labels", saved(page, tmp_path / "mine.csv"))
    page = visit(tmp_path / "next")
    assert saved(page).read_bytes() == (tmp_path / "next" / "labels.csv").read_bytes()
    assert [(name, bool(group)) for _, _, name, group in rows(page)] == [("", 0), ("mud", 0), ("", 1), ("", 1)]


def test_a_stop_that_is_cleared_does_not_get_its_recordings_label_back(visit, tmp_path):
    samples = np.vstack([rumble(0, 20, 0), 0.001 * rumble(0, 20, 1) + [0, 0, 0, 0, 0, 9.8], rumble(0, 20, 2)])
    run = write_csv(tmp_path / "run.csv", samples, label="grass")
    page = visit(label(tmp_path, run))
    page.locator("#groups button", has_text="Stops").click()
    keys(page, "d")
    label(tmp_path, run, "--labels", saved(page, tmp_path / "mine.csv"))
    page.reload()
    assert [(name, round(start, -1), round(end, -1)) for start, end, name, _ in rows(page) if name != "grass"] == [
        ("", 20, 40)
    ]


def test_starting_over_asks_first_and_a_double_click_takes_out_one_stretch(page):
    page.locator(".card").first.get_by_title("Take out of the group").dblclick(delay=20)
    for answer, taken_out in ((None, 1), ("", 0)):
        keys(page, "?")
        with answering(page, answer):
            page.get_by_role("button", name="Start over").click()
        assert sum(not row["group"] for row in table(page)) == taken_out


def test_keys_that_share_a_digits_place_move_and_zoom(page):
    def press(key, code, shift=False):
        page.locator("body").dispatch_event("keydown", {"key": key, "code": code, "shiftKey": shift})

    for name in ("mud", "sand"):
        give(page, name)
        keys(page, "ArrowRight")
    before = table(page)
    press("ArrowDown", "Numpad2")
    expect(page.locator("#group-title")).to_contain_text("Group 2")
    press("End", "Numpad1")
    whole = page.locator("#overview").screenshot()
    press("+", "Digit1", shift=True)
    assert page.locator("#overview").screenshot() != whole and table(page) == before
    press("2", "Numpad2")
    assert [row["label"] for row in table(page)].count("sand") == 2


def test_a_card_shows_the_start_the_middle_and_the_end(page):
    page.locator("#recording").select_option(index=0)
    keys(page, "m", "m")
    assert [is_red(picture) for picture in page.locator(".card.selected img").all()] == [True, False, True]


def test_a_narrow_screen_hides_nothing_and_a_right_to_left_name_keeps_its_place(page):
    page.set_viewport_size({"width": 390, "height": 800})
    give(page, "wet_polished_concrete_by_the_north_door")
    keys(page, "ArrowRight")
    give(page, "חול")
    assert page.evaluate(OVERFLOWING) == []
    keys(page, "Shift+Digit2")
    assert "חול" in page.locator("#groups button").first.inner_text()
    keys(page, "ArrowLeft")
    give(page, "جليد")
    # Without isolation, the two names would change places.
    entry = page.locator("#groups .line div").first
    assert entry.evaluate(LEFT_OF, "1") < entry.evaluate(LEFT_OF, "جليد") < entry.evaluate(LEFT_OF, "חול")


@pytest.fixture(scope="module")
def with_model(shipped, tmp_path_factory):
    """Snow, ice that is labelled as asphalt, and strange ground."""
    folder = tmp_path_factory.mktemp("with_model")
    ice, snow = (vibration(shipped, surface, 2000) for surface in ("ice", "snow"))
    run = write_csv(folder / "run.csv", np.vstack([snow, ice, rumble(3, 20, 0)]))
    (mine := folder / "mine.csv").write_text("recording,start,end,label\nrun,20,35,asphalt\n")
    return label(folder, run, "--model", shipped.path, "--labels", mine)


def test_a_suggestion_is_no_label_until_it_is_accepted(visit, with_model):
    page = visit(with_model)
    expect(page.locator("#priorities button").first).to_contain_text("Strange")
    expect(page.locator("#stretch-title")).to_contain_text("to 1:00")
    assert [row[2] for row in rows(page)] == ["", "asphalt", "", ""]
    page.mouse.click(*point(page, 10))
    page.get_by_role("button", name="Accept suggestion").click()
    assert [row[:3] for row in rows(page) if row[2]] == [(0, 20, "snow"), (20, 35, "asphalt")]


def test_each_half_of_a_split_stretch_is_suggested_what_the_model_said_there(visit, shipped, tmp_path):
    ice, snow = (vibration(shipped, surface, 4000) for surface in ("ice", "snow"))
    run = write_csv(tmp_path / "run.csv", np.vstack([snow, ice[:2000]]))
    # One stretch in the draft, as if the change had been missed.
    (mine := tmp_path / "mine.csv").write_text("recording,start,end,label,group\nrun,0,59,,\nrun,59,60,,1\n")
    page = visit(label(tmp_path, run, "--model", shipped.path, "--labels", mine))
    assert table(page)[0]["suggested"] == "snow"
    page.mouse.dblclick(*point(page, 40))
    keys(page, "a", "Shift+ArrowLeft", "a")
    assert [row[:3] for row in rows(page)[:2]] == [(0, 40, "snow"), (40, 59, "ice")]


def test_a_contradicted_stretch_is_ticked_off_once_it_is_corrected(visit, with_model):
    page = visit(with_model)
    entry = page.locator("#priorities button", has_text="asphalt")
    entry.click()
    expect(page.locator("#remarks")).to_contain_text("though the label is")
    expect(entry).not_to_contain_text("✓")
    keys(page, "a")
    expect(entry).to_contain_text("✓")
    expect(page.locator("#remarks")).not_to_contain_text("though the label is")
    keys(page, "Control+z")
    expect(entry).not_to_contain_text("✓")
