"""The command line's options. No training library is loaded for them."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from terrain_classifier import __version__
from terrain_classifier.certainty import DEFAULT_SMOOTHING
from terrain_classifier.classifier import DEFAULT_HOP
from terrain_classifier.errors import InputError

from ..keywords import CHOICES, CONVERTERS, within
from ..site import COSTMAP_DELAY, ROBOT_WIDTH

NewCommand = Callable[[str, str], argparse.ArgumentParser]
"""Makes a command's parser from its name and summary."""


def _add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that is not an earlier output")


def _add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a table of recording,start,end,label")


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = partial(_option, parser.add_argument_group("reading recordings"))
    add("--topic", help="the Imu topic (default: the only one, or /imu/data)")
    add("--input-rate", metavar="HZ", help="for recordings without usable times")
    add("--columns", metavar="WX,WY,WZ,AX,AY,AZ", help="the gyro and acceleration columns")
    add("--time-column", metavar="NAME")
    add("--time-unit")
    add("--gyro-unit")
    add("--accel-unit")
    add("--label-folder", help="which of nested folders is the surface")
    add("--label-column", metavar="NAME", help="default: label, surface, terrain, class or truth")
    add("--label-topic", metavar="TOPIC", help="a std_msgs/String topic (default: terrain/truth)")
    add("--label-margin", metavar="SECONDS", help="trimmed around a change (default: 1)")


def _add_speed(parser: argparse.ArgumentParser) -> None:
    add = partial(_option, parser.add_argument_group("reading the robot's speed"))
    add("--odom-topic", metavar="TOPIC", help="a nav_msgs/Odometry topic (default: the only one, or /odom)")
    add("--speed-column", metavar="NAME", help="in m/s unless its heading names a unit (default: speed)")


def _add_pose(parser: argparse.ArgumentParser) -> None:
    """Also has the command read the pose, which the others do not spend time on."""
    parser.set_defaults(with_pose=True)
    add = partial(_option, parser.add_argument_group("reading the robot's pose"))
    add("--pose-topic", metavar="TOPIC", help="a PoseStamped, PoseWithCovarianceStamped or Odometry (default: /tf)")
    add("--map-frame", metavar="FRAME", help="the frame that is the same in every recording (default: map)")


def _add_camera(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image-topic", metavar="TOPIC", help="a CompressedImage or Image (default: a colour camera)")


def _typed(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    def converted(text: str) -> Any:
        try:
            return convert(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return converted


def _option(group: Any, flag: str, **details: Any) -> None:
    """One that Python takes too, with the same values."""
    name = flag[2:].replace("-", "_")
    group.add_argument(flag, choices=CHOICES.get(name), type=_typed(CONVERTERS.get(name, str)), **details)


def _declare_label(command: NewCommand) -> None:
    parser = command("label", "Cut recordings into stretches of like ground, and write a page on which to name them.")
    parser.add_argument("data", type=Path, nargs="+", help="bags, tables, or folders of them")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="for index.html and a draft labels.csv"
    )
    _add_labels(parser)
    parser.add_argument("--model", type=Path, help="suggest its labels, and put first what it finds odd")
    parser.add_argument(
        "--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar=("ROLL", "PITCH", "YAW"), help="for --model"
    )
    parser.add_argument(
        "--by-place", action="store_true", help="label all drives like the labelled ones over the same places"
    )
    _add_camera(parser)
    _add_force(parser)
    _add_reading(parser)
    _add_speed(parser)
    _add_pose(parser)


_DATA = "folders with one subfolder per surface, or recordings with --labels, a label column or a label topic"
_MODEL = "a model file (default: the shipped Husky A200 model)"


def _declare_model_commands(command: NewCommand) -> None:
    train = command("train", "Train a model, and score it on held-out drives.")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz")
    train.add_argument("--force", action="store_true", help="replace a model with a better verdict, or another file")
    _add_training(train)

    evaluate = command("evaluate", "Cross-validate the training procedure, score a model, or compare models.")
    evaluate.add_argument(
        "--model",
        type=Path,
        action="append",
        help="score it instead of training; give two to compare them",
    )
    evaluate.add_argument("--json", action="store_true", help="print every figure")
    _add_force(evaluate)
    _add_training(evaluate)

    classify = command("classify", "Print what the node would publish for recordings, as CSV.")
    classify.add_argument("recordings", type=Path, nargs="+", help="bags, tables, or folders of them")
    classify.add_argument("--model", type=Path, help=_MODEL)
    classify.add_argument("-o", "--output", type=Path, metavar="OUT.csv", help="with several recordings, a folder")
    classify.add_argument(
        "--plot",
        type=Path,
        metavar="OUT.png",
        help="draw it, with any labels and gaits; with several, a folder",
    )
    classify.add_argument("--roughness", action="store_true", help="add a column of vertical shaking, in m/s²")
    classify.add_argument("--hop", type=int, default=DEFAULT_HOP, help="samples between estimates")
    classify.add_argument("--smoothing", type=float, default=DEFAULT_SMOOTHING, metavar="SECONDS")
    classify.add_argument("--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar=("ROLL", "PITCH", "YAW"))
    _add_force(classify)

    for each in (train, evaluate, classify):
        each.add_argument(
            "--gait-profiles",
            type=Path,
            metavar="FILE",
            help="forecast the gait adapter under this YAML file",
        )
        each.add_argument("--gait-params", type=Path, metavar="FILE", help="the gait adapter's ROS parameter file")
        _add_labels(each)
        _add_reading(each)
    for each in (train, evaluate):
        _add_speed(each)
    _add_papers(train)
    _add_papers(evaluate)("--split", help="windows: the paper's shuffled, optimistic protocol")


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help=_DATA)
    parser.add_argument("--report", type=Path, metavar="DIR", help="write every table and chart to DIR/report.html")
    parser.add_argument(
        "--folds", type=Path, metavar="FILE", help="a table of recording,fold, to hold out days or sites"
    )
    parser.add_argument(
        "--all-ground-taught", action="store_true", help="the robot will meet no other surface, so be sure more often"
    )
    add = partial(_option, parser.add_argument_group("training"))
    add(
        "--rate",
        metavar="HZ",
        help="the model's rate (default: 100, or the slowest recording's)",
    )
    add("--window", metavar="N", help="samples (default: 128)")
    add("--stillness", metavar="X", help="scales what counts as standing (default: 1)")
    add("--seed", metavar="N")
    add("--jobs", metavar="N", help="default: every core, up to 4")


def _add_papers(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Gives the function that adds an option to their group."""
    add = partial(
        _option, parser.add_argument_group("the papers' methods", "To repeat published work. A robot needs none.")
    )
    add("--preset", help="paper: NHEL as published")
    add("--search", help="how the members are weighted (default: ga-cg)")
    add("--discretize", help="cut features into intervals: a smaller, weaker model")
    return add


def _declare_map(command: NewCommand) -> None:
    parser = command("map", "Map the surfaces of a site, as a speed mask for Nav2.")
    add = parser.add_argument
    add("data", type=Path, nargs="+", help="bags, tables, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--gait-profiles", type=Path, required=True, metavar="FILE", help="the gait adapter's")
    speed, width, delay = (_typed(within(float, *ends)) for ends in ((0.01, 40), (0, 10), (0, 10)))
    add("--nav2-max-speed", type=speed, required=True, metavar="V", help="the top speed of Nav2's controller, in m/s")
    add("--model", type=Path, help="default: the shipped model")
    add("--zones", type=Path, metavar="MASK.yaml", help="your own Nav2 speed mask; the lower limit holds")
    add("--like", type=Path, metavar="MAP.yaml", help="the site's own map, whose geometry the mask gets")
    add("--nav2-params", type=Path, metavar="FILE", help="Nav2's parameter file, to get a copy with the mask in it")
    add("--namespace", default="", metavar="NAME", help="the robot's, for the topics in that copy")
    add("--robot-width", type=width, default=ROBOT_WIDTH, metavar="METRES", help="default: %(default)s")
    add(
        "--costmap-delay",
        type=delay,
        default=COSTMAP_DELAY,
        metavar="SECONDS",
        help="between two updates of the costmap (default: %(default)s)",
    )
    add("--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar="DEGREES", help="as for the node")
    _add_force(parser)
    _add_labels(parser)
    _add_reading(parser)
    _add_speed(parser)
    _add_pose(parser)


def _declare_recording_commands(command: NewCommand) -> None:
    inspect = command("inspect", "Describe a model, or check recordings before training.")
    inspect.add_argument("paths", type=Path, nargs="+", help="a model file; or bags, tables, or folders of them")
    inspect.add_argument("--json", action="store_true")
    _add_labels(inspect)
    _add_reading(inspect)
    _add_speed(inspect)
    _add_pose(inspect)

    replay = command("replay", "Publish a recording's samples on imu/data.")
    replay.add_argument("recording", type=Path)
    replay.add_argument("--speed", type=_typed(within(float, 0.01, 100)), default=1.0)
    replay.add_argument("--loop", action="store_true")
    replay.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help="such as -r __ns:=/trial")
    _add_reading(replay)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="terrain", description="Train, score and run IMU terrain models.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for declare in (_declare_label, _declare_model_commands, _declare_map, _declare_recording_commands):
        declare(lambda name, summary: commands.add_parser(name, help=summary, description=summary))
    return parser
