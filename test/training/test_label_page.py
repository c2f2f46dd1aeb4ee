"""The labelling page in a real browser, from clicks and keys to a trained model."""

import base64
import csv
import io
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from bag_files import write_bag
from PIL import Image
from support import classify, require, rumble, vibration, write_csv

from terrain_classifier import Model
from terrain_classifier.labels import hex_colour, normalise
from terrain_training.cli import main

require(find_spec("playwright") and shutil.which("chromium"), "needs Playwright, and chromium on PATH")

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
# One browser serves them all.
pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "<img src=x onerror=alert(1)>"
BAGS = (f"=1+1,\"$draft' {MARKUP}", "<!--<script>/<", "<!--<script>/script>ü")
KINDS = (0, 2, 0, 2)
RED, BLUE = (200, 0, 0), (0, 0, 200)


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
    assert main(["label", str(folder / "bags"), "-o", str(folder / "out")]) == 0
    return folder


@pytest.fixture
def visit(browser):
    """Opens a page offline, in a fresh profile. No script may fail, raise a dialog or ask for another file."""
    context, problems = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}), []

    def opened(folder):
        tab, address = context.new_page(), (folder / "index.html").as_uri()
        for event in ("pageerror", "dialog", "console"):
            tab.on(event, problems.append)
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


def rows(page):
    """(start, end, label, group) in the first recording, to the second."""
    table = list(csv.DictReader(saved(page).read_text(encoding="utf-8").splitlines()))
    mine = (row for row in table if row["recording"] == table[0]["recording"])
    return [(round(float(row["start"])), round(float(row["end"])), row["label"], row["group"]) for row in mine]


def point(page, seconds):
    box = page.locator("#timeline").bounding_box()
    return box["x"] + box["width"] * seconds / 60, box["y"] + 60


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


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
    assert tally == sorted([normalise(name), "1.5", "3"] for name in names.values())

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


def test_a_second_tab_loses_nothing_of_the_first(page, visit, site):
    other = visit(site / "out")
    keys(page, "n", *"mud", "Shift+Enter")
    expect(other.locator("#surfaces")).to_contain_text("mud")


def test_names_and_colours_are_those_of_the_model(page):
    typed = [
        "Wet Floor",
        "sand<2mm",
        "-5°",
        "floor-2",
        "a->b",
        "ＩＣＥ",
        "बजरी",
        "น้ำ",
        "İz",
        "≥3 +x",
        "+",
        "constructor",
    ]
    labels = page.evaluate("(typed) => typed.map(normalise)", typed)
    assert labels == [normalise(name) for name in typed]
    assert page.evaluate("(labels) => Promise.all(labels.map(drawnColour))", labels[:5]) == [
        *map(hex_colour, labels[:5])
    ]
    for refused in ("Unknown", "***"):
        page.get_by_placeholder("Surface").fill(refused)
        keys(page, "Enter")
    expect(page.locator("#surfaces tr")).to_have_count(0)


def test_a_suggestion_is_no_label_until_it_is_accepted(visit, shipped, tmp_path):
    ice, snow = (vibration(shipped, surface, 2000) for surface in ("ice", "snow"))
    run = write_csv(tmp_path / "run.csv", np.vstack([snow, ice, rumble(3, 20, 0)]))
    assert main(["label", str(run), "-o", str(tmp_path), "--model", str(shipped.path)]) == 0
    page = visit(tmp_path)
    expect(page.locator("#concerns button").first).to_contain_text("Strange")
    expect(page.locator("#stretch-title")).to_contain_text("to 1:00")
    assert {row[2] for row in rows(page)} == {""}
    page.mouse.click(*point(page, 30))
    page.get_by_role("button", name="Accept suggestion").click()
    assert [row[:3] for row in rows(page) if row[2]] == [(20, 40, "ice")]
