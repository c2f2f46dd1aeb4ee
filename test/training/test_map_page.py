"""The map's page in a real browser, from a click to a corrected mask."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import ROOT, vibration, write_csv

from terrain_classifier.labels import palette
from terrain_training.cli import main

expect.set_options(timeout=30_000)
pytestmark = pytest.mark.xdist_group("browser")

# In the order of their dates.
HEBREW, MARKUP, LONG = "נסיעה", '=1,"<img src=x onerror=alert(1)><!--<script>', "W" * 39
LONG_SURFACE, HEBREW_SURFACE = "m" * 39, "בוץ"
TIMES = np.arange(4000) / 100


def map_site(folder, output, *options):
    fixed = "--gait-profiles", ROOT / "config" / "gait_profiles.yaml", "--nav2-max-speed", 1
    arguments = "map", folder / "drives", "-o", output, "--like", folder / "site.yaml", *fixed, *options
    assert main(list(map(str, arguments))) == 0
    with Image.open(output / "speed_mask.png") as image:
        return np.asarray(image)


@pytest.fixture(scope="module")
def site(tmp_path_factory, shipped):
    """Three passes along y = 2 at 1 m/s, over ice from x = 12 to 18. The first also has two labels, and a gap."""
    folder = tmp_path_factory.mktemp("site")
    for day, name in enumerate((HEBREW, LONG, MARKUP)):
        ice, asphalt = (vibration(shipped, label, len(TIMES), day) for label in ("ice", "asphalt"))
        samples = np.where(np.abs(TIMES[:, None] - 15 + day / 5) < 3, ice, asphalt)
        y = np.where((TIMES < 3) & (day == 0), np.nan, 2 + day / 10)
        write_csv(folder / "drives" / f"{name}.csv", samples, start=1.7e9 + 86_400 * day, x=TIMES, y=y)
    rows = f"recording,start,end,label\n{HEBREW},30,33,{LONG_SURFACE}\n{HEBREW},33,36,{HEBREW_SURFACE}\n"
    (folder / "labels.csv").write_text(rows)
    plan = Image.new("L", (500, 200), 254)
    plan.paste(0, (0, 100, 500, 110))
    plan.save(folder / "site.pgm")
    (folder / "site.yaml").write_text("image: site.pgm\nresolution: 0.1\norigin: [-5, -4, 0]\n")
    map_site(folder, folder / "map", "--labels", folder / "labels.csv")
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def tab(browser, site):
    """Offline. No script may fail, raise a dialog or ask for another file."""
    tab, problems = browser.new_page(offline=True, viewport={"width": 1200, "height": 1000}), []
    for event in ("pageerror", "dialog"):
        tab.on(event, lambda problem: problems.append(problem))
    tab.on("requestfailed", lambda request: problems.append(request))
    tab.goto((site / "map" / "index.html").as_uri())
    yield tab
    tab.close()
    assert problems == []


def position(tab, x, y):
    return dict(zip("xy", tab.evaluate("toCanvas", [x, y]), strict=True))


def click(tab, x, y):
    tab.click("#map", position=position(tab, x, y))


def colour(tab, x, y):
    pixel = tab.evaluate("({x, y}) => [...pen.getImageData(x, y, 1, 1).data]", position(tab, x, y))
    return f"#{bytes(pixel[:3]).hex()}"


def test_a_click_lists_the_passes_and_its_row_corrects_the_mask(tab, site, tmp_path):
    click(tab, 15, 2)
    expect(tab.locator("#place")).to_contain_text("the map has ice")
    passes = [row.split("\t") for row in tab.locator("#passes tr").all_inner_texts()]
    assert [(name, felt) for name, _, _, felt in passes] == [(f"{each}.csv", "ice") for each in (MARKUP, LONG, HEBREW)]
    assert [float(time.removeprefix("0:")) for time in passes[2][1:3]] == pytest.approx([12, 18], abs=0.5)

    tab.select_option("#choice", "asphalt")
    (tmp_path / "labels.csv").write_text("recording,start,end,label\n" + (rows := tab.text_content("#rows")))
    assert rows.count("\n") == 1 and not rows.lstrip('"').startswith("=")
    assert set(np.unique(map_site(site, tmp_path / "map", "--labels", tmp_path / "labels.csv"))) == {0, 100}

    click(tab, 15, 6)
    expect(tab.locator("#place")).to_contain_text("no pass came by")
    expect(tab.locator("#rows")).to_be_hidden()


def test_on_fast_ground_the_row_covers_what_is_asked_for(tab):
    click(tab, 24, 2)
    tab.fill("#reach", "3")
    start, end = (float(time.removeprefix("0:")) for time in tab.text_content("#rows").split(",")[-3:-1])
    assert (start, end) == pytest.approx((21, 27), abs=0.4)


def test_the_layers_lie_over_the_sites_own_map(tab):
    colours = palette(["ice", "asphalt"])
    assert (colour(tab, 15, 2), colour(tab, 6, 2)) == (colours["ice"], colours["asphalt"])
    assert colour(tab, 6, 5.5) < colour(tab, 6, 7) == colour(tab, 15, 4)
    tab.click("text=Speed limits")
    expect(tab.locator("#key span")).to_have_text(["25%, 0.25 m/s", "30%, 0.30 m/s", "100%, 1.00 m/s"])
    assert len({colour(tab, *place) for place in [(6, 2), (15, 2), (15, 4), (6, 4)]}) == 4
    for title, entry in (("Passes", "three or more"), ("Roughness", "under")):
        tab.get_by_role("button", name=title).click()
        expect(tab.locator("#key")).to_contain_text(entry)
        assert colour(tab, 6, 2) != colour(tab, 6, 4)


def test_after_zooming_and_dragging_a_click_still_finds_its_place(tab):
    whole, box = position(tab, 32, 2), tab.locator("#map").bounding_box()
    tab.click("#closer")
    assert position(tab, 32, 2)["x"] - box["width"] / 2 == pytest.approx(2 * (whole["x"] - box["width"] / 2), abs=1)
    tab.drag_and_drop("#map", "#map", source_position={"x": 700, "y": 100}, target_position={"x": 200, "y": 100})
    expect(tab.locator("#found")).to_be_hidden()
    tab.click("#map", position={"x": 2 * whole["x"] - box["width"] / 2 - 500, "y": whole["y"]})
    expect(tab.locator("#place")).to_contain_text(LONG_SURFACE)
    tab.click("#whole")
    assert position(tab, 32, 2) == whole


def test_a_row_of_the_patches_leads_to_its_place_and_all_fits_a_phone(tab):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.locator("#places td", has_text=LONG_SURFACE).first.click()
    expect(tab.locator("#place")).to_contain_text(LONG_SURFACE)
    expect(tab.locator("#passes")).to_contain_text(f"{LONG_SURFACE} (label)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_name_that_runs_from_right_to_left_does_not_reorder_its_line(tab):
    click(tab, 34.5, 2)
    left_edges_of_digits_and_names = """(line) => {
        const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT), edges = [], range = new Range();
        while (walker.nextNode()) for (const found of walker.currentNode.data.matchAll(/\\d|[א-ת]+/g)) {
            range.setStart(walker.currentNode, found.index);
            range.setEnd(walker.currentNode, found.index + found[0].length);
            edges.push(range.getBoundingClientRect().left);
        }
        return edges;
    }"""
    for line in (tab.locator("#rows"), tab.locator("li", has_text="no usable pose")):
        edges = line.evaluate(left_edges_of_digits_and_names)
        assert len(edges) > 4 and edges == sorted(edges)
