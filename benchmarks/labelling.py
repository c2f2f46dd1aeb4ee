"""`terrain label` with no labels and no model: how pure its stretches and groups are, and what it costs."""

import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low

import numpy as np

from terrain_classifier import Model
from terrain_training.dataset.splicing import alternating, joined
from terrain_training.labelling.draft import draft
from terrain_training.labelling.segmentation import NoGroup
from terrain_training.options import ReadOptions
from terrain_training.recordings import Pose, Recording
from terrain_training.recordings.collect import read_whole
from terrain_training.recordings.recording import Span

from .common import show
from .datasets import NAMES
from .offline import HOUR, ROUNDS, TERRAIN, measure
from .offline_files import FORMATS, write_recording

PIECE_SECONDS = 15, 45
SEEDS = 0, 1, 2
# Metres: how far a pass strays to the side, and how far off its localisation is, as standard deviations.
PASSES = {"close": (0.1, 0.05), "loose": (0.2, 0.1), "poor": (0.3, 0.2)}


def run(data: Path) -> None:
    rows = []
    for name, title in NAMES.items():
        recordings = read_whole([data / name], ReadOptions())
        trials = [recordings] if name == "shinwalk" else [[joined_from_pieces(recordings, seed)] for seed in SEEDS]
        pure, a_minute, groups, right = np.mean([purity(trial) for trial in trials], axis=0)
        rows.append([title, f"{pure:.3f}", f"{a_minute:.2f}", f"{groups:.0f}", f"{right:.3f}"])
    header = ["data", "time in stretches of one surface", "stretches a minute", "groups"]
    header.append("right if each group takes one name")
    show("Stretches and groups. All but shinwalk are joined from pieces, in three orders", header, rows)

    drive = joined_from_pieces(read_whole([data / "borealtc"], ReadOptions()), 0)
    rows = [[kind, *(f"{x:.3f}" for x in (*errors, *by_place(drive, *errors)))] for kind, errors in PASSES.items()]
    header = ["passes", "stray, m", "localisation error, m", "labelled", "right"]
    show("By place: one labelled pass and five others, on a made-up circuit at 1 m/s", header, rows)

    header = ["format", "seconds", "× classify", "× in CPU time", "page, MB", "opens in, s"]
    show("An hour at 400 Hz", header, [_cost_row(kind, Model.load()) for kind in FORMATS])


def joined_from_pieces(recordings: Sequence[Recording], seed: int) -> Recording:
    """One drive whose surface changes at each join, with its true spans."""
    random, pieces = np.random.default_rng(seed), []
    for recording in recordings:
        start = 0
        while len(recording.stamps) - start >= PIECE_SECONDS[0] * recording.rate:
            stop = start + round(random.uniform(*PIECE_SECONDS) * recording.rate)
            pieces.append(recording.part(start, stop, recording.name, recording.label))
            start = stop
    pieces = [pieces[index] for index in alternating([piece.label for piece in pieces], seed)]
    ends = np.cumsum([len(piece.stamps) for piece in pieces]).tolist()
    spans = [Span(piece.label, end - len(piece.stamps), end) for piece, end in zip(pieces, ends, strict=True)]
    drive = joined(pieces)
    return Recording(Path("joined"), drive.stamps, drive.samples, spans)


def purity(recordings: Sequence[Recording]) -> tuple[float, float, int, float]:
    """The share of time that is right if each stretch takes its commonest surface; stretches a minute; the number of
    groups; and that share if each group does. Stops are left out."""
    in_stretch, in_group, minutes = [], defaultdict[int | NoGroup, Counter[str]](Counter), 0.0
    for recording, drafted in zip(recordings, draft([replace(each, spans=[]) for each in recordings]), strict=True):
        for stretch in (row.stretch for row in drafted.rows if row.stretch.group is not NoGroup.STOP):
            in_stretch.append(_surfaces_in(recording, stretch.start, stretch.stop))
            in_group[stretch.group] += in_stretch[-1]
            minutes += (stretch.stop - stretch.start) / recording.rate / 60
    total = sum(counts.total() for counts in in_stretch)
    pure, right = (sum(max(each.values(), default=0) for each in parts) for parts in (in_stretch, in_group.values()))
    return pure / total, len(in_stretch) / minutes, len(in_group), right / total


def by_place(drive: Recording, stray: float, error: float) -> tuple[float, float]:
    """The shares of the other passes' time that get a label, and of that, the right one.

    No data set has poses, so the drive's first twelve pieces are laid along a circle. Only the geometry is scored.
    """
    spans = drive.spans[:12]
    lap = replace(drive.part(0, spans[-1].stop, "lap", ""), spans=spans)
    passes = [replace(lap, pose=_circuit(lap, stray, error, seed), spans=[] if seed else spans) for seed in range(6)]
    labelled = right = 0
    for drafted in draft(passes, by_place=True)[1:]:
        for stretch in (row.stretch for row in drafted.rows if row.stretch.label):
            labelled += stretch.stop - stretch.start
            right += _surfaces_in(lap, stretch.start, stretch.stop)[stretch.label]
    return labelled / (5 * len(lap.stamps)), right / labelled


def _surfaces_in(recording: Recording, start: int, stop: int) -> Counter[str]:
    counts: Counter[str] = Counter()
    for span in recording.spans:
        counts[span.label] += max(0, min(stop, span.stop) - max(start, span.start))
    return counts


def _circuit(lap: Recording, stray: float, error: float, seed: int) -> Pose:
    random, metres = np.random.default_rng(seed), np.arange(len(lap.stamps)) / lap.rate

    def wander(size: float) -> np.ndarray:
        knots = np.arange(0, metres[-1] + 5, 5)
        return np.interp(metres, knots, random.normal(0, size, len(knots)))

    radius, aside = metres[-1] / (2 * np.pi), wander(stray)
    # A pass that is farther out meets each border later: they cross the circle at 45°.
    place = (radius + aside) * np.exp(1j * (metres + aside) / radius) + wander(error) + 1j * wander(error)
    return Pose(np.column_stack([place.real, place.imag]), np.zeros(len(place)), "map", True)


def _cost_row(kind: str, model: Model) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        path, page = write_recording(Path(scratch, "drive"), kind, model, model.labels[0], HOUR), Path(scratch, "page")
        commands = ("label", path, "-o", page), ("classify", path)
        rounds = [[measure(TERRAIN, *command) for command in commands] for _ in range(ROUNDS)]
        label, classify = map(median_low, zip(*rounds, strict=True))
        figures = label.seconds, label.seconds / classify.seconds, label.cpu_seconds / classify.cpu_seconds
        megabytes = (page / "index.html").stat().st_size / 1e6
        return [kind, *(f"{figure:.2f}" for figure in (*figures, megabytes, _opening(page / "index.html")))]


def _opening(page: Path) -> float:
    """Seconds until the groups are listed, in a browser that is already running."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#groups button")
        return time.perf_counter() - started
