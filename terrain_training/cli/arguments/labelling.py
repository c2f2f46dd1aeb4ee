"""The options of `terrain label`."""

from pathlib import Path

from .shared import NewCommand, add_camera, add_force, add_labels, add_pose, add_reading, add_speed


def declare(command: NewCommand) -> None:
    parser = command("label", "Cut recordings into stretches of like ground, and write a page on which to name them.")
    parser.add_argument("data", type=Path, nargs="+", help="bags, tables, or folders of them")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="for index.html and a draft labels.csv"
    )
    add_labels(parser)
    parser.add_argument("--model", type=Path, help="suggest its labels, and put first what it finds odd")
    parser.add_argument(
        "--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar=("ROLL", "PITCH", "YAW"), help="for --model"
    )
    parser.add_argument(
        "--by-place", action="store_true", help="label all drives like the labelled ones over the same places"
    )
    add_camera(parser)
    add_force(parser)
    add_reading(parser)
    add_speed(parser)
    add_pose(parser)
