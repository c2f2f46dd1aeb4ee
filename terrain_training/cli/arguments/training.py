"""The options of the commands that make, score and run a model."""

import argparse
from collections.abc import Callable
from pathlib import Path

from terrain_classifier.certainty import DEFAULT_SMOOTHING
from terrain_classifier.classifier import DEFAULT_HOP
from terrain_classifier.features import LONGEST_WINDOW, SHORTEST_WINDOW

from ...options import DISCRETIZERS, SEARCHES
from ...presets import PRESETS
from .shared import NewCommand, add_force, add_labels, add_reading, add_speed, within

_DATA = "folders with one subfolder per surface, or recordings with --labels, a label column or a label topic"
_MODEL = "a model file (default: the shipped Husky A200 model)"


def declare(command: NewCommand) -> None:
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
    add_force(evaluate)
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
    add_force(classify)

    for each in (train, evaluate, classify):
        each.add_argument(
            "--gait-profiles",
            type=Path,
            metavar="FILE",
            help="forecast the gait adapter under this YAML file",
        )
        add_labels(each)
        add_reading(each)
    for each in (train, evaluate):
        add_speed(each)
    _add_papers(train)
    _add_papers(evaluate)(
        "--split", choices=("recordings", "windows"), help="windows: the paper's shuffled, optimistic protocol"
    )


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, nargs="+", help=_DATA)
    parser.add_argument("--report", type=Path, metavar="DIR", help="write every table and chart to DIR/report.html")
    parser.add_argument(
        "--folds", type=Path, metavar="FILE", help="a table of recording,fold, to hold out days or sites"
    )
    parser.add_argument(
        "--all-ground-taught", action="store_true", help="the robot will meet no other surface, so be sure more often"
    )
    add = parser.add_argument_group("training").add_argument
    add(
        "--rate",
        type=within(float, 10, 10_000),
        metavar="HZ",
        help="the model's rate (default: 100, or the slowest recording's)",
    )
    add("--window", type=within(int, SHORTEST_WINDOW, LONGEST_WINDOW), metavar="N", help="samples (default: 128)")
    add("--stillness", type=within(float, 0, 100), metavar="X", help="scales what counts as standing (default: 1)")
    add("--seed", type=within(int, 0, 2**31), metavar="N")
    add("--jobs", type=lambda text: within(int, -1, 1024)(text) or -1, metavar="N", help="default: every core, up to 4")


def _add_papers(parser: argparse.ArgumentParser) -> Callable[..., object]:
    """Gives the function that adds an option to their group."""
    add = parser.add_argument_group("the papers' methods", "To repeat published work. A robot needs none.").add_argument
    add("--preset", choices=PRESETS, help="paper: NHEL as published")
    add("--search", choices=SEARCHES, help="how the members are weighted (default: ga-cg)")
    add("--discretize", choices=DISCRETIZERS, help="cut features into intervals: a smaller, weaker model")
    return add
