"""`terrain map`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable

from terrain_classifier.classifier import Classifier
from terrain_classifier.errors import InputError
from terrain_classifier.gait.profiles import Profiles, load_profiles
from terrain_classifier.labels import STATIONARY, UNKNOWN
from terrain_classifier.model import Model

from ..classify import estimates_of, summary
from ..keywords import chosen
from ..messages import condensed, say_all
from ..outputs import check_folder, write_folder
from ..recordings import ReadOptions, Recording
from ..recordings.collect import each_whole
from ..recordings.health import unit_warnings, why_unusable
from ..recordings.label_spans import without_doubtful_folders
from ..report import site_page
from ..report.site_pictures import Canvas, png
from ..report.table import table
from ..site import nav2
from ..site.bounds import on_the_site
from ..site.grid import read_site_map
from ..site.ground import Ground
from ..site.margins import Robot
from ..site.mask import own_grid, speed_mask
from ..site.path import believed_path
from ..site.track import Track, track_of

PAGE = "index.html"


def run(arguments: Namespace) -> None:
    folder, model = arguments.output, Model.load(arguments.model)
    profiles = load_profiles(arguments.gait_profiles)
    robot = Robot(profiles, arguments.nav2_max_speed, arguments.robot_width, arguments.costmap_delay)
    like = read_site_map(arguments.like) if arguments.like else None
    inputs = [arguments.gait_profiles, arguments.like, like.image if like else None]
    check_folder(folder, (nav2.MASK_IMAGE, nav2.MASK_YAML, nav2.PARAMETERS, PAGE), inputs, arguments.force)

    tracker = _Tracker(model, profiles, arguments.mounting_rpy)
    tracker.add(each_whole(arguments.data, chosen(vars(arguments), ReadOptions)))
    tracks, left_out = on_the_site(tracker.tracks, like.grid if like else None) if tracker.tracks else ([], [])
    notes = condensed(tracker.notes + left_out)
    if not tracks:
        say_all(notes)
        raise InputError("there is nothing to map, as said above")

    ground = Ground(tracks, robot)
    if lacking := profiles.lacking(ground.surfaces[:-1]):
        notes.append(f"{arguments.gait_profiles}: {', '.join(lacking)} has no profile, so it gets the cautious speed")
    say_all(notes)
    # Before the mask, so that two large images are never held at once.
    canvas = Canvas(ground, like)
    grid = like.grid if like else own_grid(ground)
    mask = speed_mask(ground, grid)
    files = {
        nav2.MASK_IMAGE: png(mask),
        nav2.MASK_YAML: nav2.mask_yaml(grid, robot.nav2_max_speed),
        nav2.PARAMETERS: nav2.parameters_yaml(folder, tracks[0].frame, robot.nav2_max_speed),
        PAGE: site_page.render(ground, canvas, mask, grid, model, notes).encode(errors="replace"),
    }
    write_folder(folder, files)
    limits = site_page.limits(ground)
    print(f"{table(limits.header, limits.rows)}\n\nLook at {folder / PAGE}. Nav2 needs {folder / nav2.PARAMETERS}.")


class _Tracker:
    """Keeps the track of each recording, and none of its samples."""

    def __init__(self, model: Model, profiles: Profiles, mounting_rpy: tuple[float, float, float]) -> None:
        self._model, self._profiles, self._mounting_rpy = model, profiles, mounting_rpy
        Classifier(model, mounting_rpy=mounting_rpy)  # Refuses a bad mounting before anything is read.
        self.tracks: list[Track] = []
        self.notes: list[str] = []
        self._first_of: dict[bytes, str] = {}

    def add(self, recordings: Iterable[Recording]) -> None:
        for recording in recordings:
            try:
                self.tracks.append(self._track(self._with_surfaces(recording)))
            except InputError as error:
                self._note(recording, f"it is left out: {error}")

    def _track(self, recording: Recording) -> Track:
        if fault := recording.why_not_placed or why_unusable(recording):
            raise InputError(fault)
        assert recording.pose
        path = believed_path(recording.pose, recording.elapsed, recording.rate)
        self._note(recording, *path.notes, *unit_warnings(recording))
        if len(path.xy) < 2:
            raise InputError("its pose does not move, where it is known: record it while the robot drives")
        # A copy would count as a pass of its own.
        identity = b"".join(each[:: len(each) // 100 + 1].tobytes() for each in (recording.stamps, recording.samples))
        if (first := self._first_of.setdefault(identity + path.xy[:100].tobytes(), recording.name)) != recording.name:
            raise InputError(f"it is a copy of {first}")

        estimates = estimates_of(recording, Classifier(self._model, mounting_rpy=self._mounting_rpy))
        track = track_of(recording, path, estimates, self._model)
        if not len(track):
            raise InputError(summary(estimates))
        if (unknown := (track.unknown * (track.given == "")).mean()) > 0.5:
            [(reason, _)] = Counter(each.reason for each in estimates if each.label == UNKNOWN).most_common(1)
            self._note(recording, f"{unknown:.0%} of its ground is unknown, because {reason}")
        return track

    def _with_surfaces(self, recording: Recording) -> Recording:
        [kept] = without_doubtful_folders([recording], (*self._model.labels, *self._profiles.surfaces, STATIONARY))
        return kept

    def _note(self, recording: Recording, *remarks: str) -> None:
        self.notes += [f"{recording.name}: {remark}" for remark in remarks]
