"""The command line's arguments. No training library is loaded for them."""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from terrain_classifier import InputError, __version__
from terrain_classifier.certainty.smoothing import DEFAULT_SMOOTHING
from terrain_classifier.classifier import AS_TRAINED, DEFAULT_HOP

from ..options import OPTIONS, PAPERS, POSE, READING, SPEED, TRAINING, flag, within
from ..site import COSTMAP_DELAY, ROBOT_WIDTH

_RECORDINGS = "bags, tables, or folders of them"
_LABELLED = "folders with one subfolder per surface, or recordings with --labels, a label column or a label topic"
_MODEL = "a model file (default: the shipped Husky A200 model)"
_MOUNTING: dict[str, Any] = {"type": float, "nargs": 3, "default": AS_TRAINED, "metavar": ("ROLL", "PITCH", "YAW")}
_FOR_TRAINING = ("report", "gait_profiles", "gait_params", "labels", "force", TRAINING, READING, SPEED)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="terrain", description="Train, score and run IMU terrain models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)

    summary = "Cut recordings into stretches of like ground, and write a page on which to name them."
    add = _command(commands, "label", summary, "labels", "image_topic", "force", READING, SPEED, POSE)
    add("data", type=Path, nargs="+", help=_RECORDINGS)
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="for index.html and a draft labels.csv")
    add("--model", type=Path, help="suggest its labels, and put first what it finds odd")
    add("--mounting-rpy", **_MOUNTING, help="for --model")
    add("--by-place", action="store_true", help="label all drives like the labelled ones over the same places")

    add = _command(
        commands,
        "train",
        "Train a model, and score it on held-out drives.",
        *_FOR_TRAINING,
        "preset",
        "search",
        "discretize",
    )
    add("data", type=Path, nargs="+", help=_LABELLED)
    add("-o", "--output", type=Path, required=True, metavar="MODEL.npz")

    summary = "Cross-validate the training procedure, score a model, or compare models."
    add = _command(commands, "evaluate", summary, *_FOR_TRAINING, PAPERS)
    add("data", type=Path, nargs="+", help=_LABELLED)
    add("--model", type=Path, action="append", help="score it instead of training; give two to compare them")
    add("--json", action="store_true", help="print every figure")

    summary = "Print what the node would publish for recordings, as CSV."
    add = _command(commands, "classify", summary, "gait_profiles", "gait_params", "labels", "force", READING)
    add("recordings", type=Path, nargs="+", help=_RECORDINGS)
    add("--model", type=Path, help=_MODEL)
    add("-o", "--output", type=Path, metavar="OUT.csv", help="with several recordings, a folder")
    add("--plot", type=Path, metavar="OUT.png", help="draw it, with any labels and gaits; with several, a folder")
    add("--roughness", action="store_true", help="add a column of vertical shaking, in m/s²")
    add("--hop", type=int, default=DEFAULT_HOP, help="samples between estimates")
    add("--smoothing", type=float, default=DEFAULT_SMOOTHING, metavar="SECONDS")
    add("--mounting-rpy", **_MOUNTING, help="as for the node")

    summary = "Map the surfaces of a site, as a speed mask for Nav2."
    add = _command(commands, "map", summary, "labels", "force", READING, SPEED, POSE)
    speed, size = _typed(within(float, 0.01, 40)), _typed(within(float, 0, 10))
    add("data", type=Path, nargs="+", help=_RECORDINGS)
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--gait-profiles", type=Path, required=True, metavar="FILE", help="the gait adapter's")
    add("--nav2-max-speed", type=speed, required=True, metavar="V", help="the top speed of Nav2's controller, in m/s")
    add("--model", type=Path, help=_MODEL)
    add("--zones", type=Path, metavar="MASK.yaml", help="your own Nav2 speed mask; the lower limit holds")
    add("--like", type=Path, metavar="MAP.yaml", help="the site's own map, whose geometry the mask gets")
    add("--nav2-params", type=Path, metavar="FILE", help="Nav2's parameter file, to get a copy with the mask in it")
    add("--namespace", default="", metavar="NAME", help="the robot's, for the topics in that copy")
    add("--robot-width", type=size, default=ROBOT_WIDTH, metavar="METRES", help="default: %(default)s")
    add(
        "--costmap-delay",
        type=size,
        default=COSTMAP_DELAY,
        metavar="SECONDS",
        help="between two updates of the costmap (default: %(default)s)",
    )
    add("--mounting-rpy", **_MOUNTING, help="as for the node")

    summary = "Describe a model, or check recordings before training."
    add = _command(commands, "inspect", summary, "labels", READING, SPEED, POSE)
    add("paths", type=Path, nargs="+", help=f"a model file; or {_RECORDINGS}")
    add("--json", action="store_true")

    add = _command(commands, "replay", "Publish a recording's samples on imu/data.", READING)
    add("recording", type=Path)
    add("--speed", type=_typed(within(float, 0.01, 100)), default=1.0)
    add("--loop", action="store_true")
    add("--ros-args", nargs=argparse.REMAINDER, default=[], help="such as -r __ns:=/trial")
    return parser


def _command(commands: Any, name: str, summary: str, *shared: str) -> Callable[..., object]:
    """Declares it with these of OPTIONS, by name or by group. Gives the function that adds its own arguments."""
    parser = commands.add_parser(name, help=summary, description=summary)
    # The other commands spend no time on reading the pose.
    parser.set_defaults(with_pose=POSE in shared)
    group_of = cache(lambda title: parser.add_argument_group(title) if title else parser)
    for option in (each for each in OPTIONS.values() if {each.name, each.metadata.get("group")} & {*shared}):
        convert, shown = option.metadata["convert"], option.metadata["shown"]
        details = (
            {"action": "store_true", "help": shown["help"]} if convert is bool else shown | {"type": _typed(convert)}
        )
        group_of(option.metadata["group"]).add_argument(flag(option.name), **details)
    return parser.add_argument


def _typed(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def converted(text: str) -> Any:
        try:
            return convert(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return converted
