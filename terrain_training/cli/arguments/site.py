"""The options of `terrain map`."""

from pathlib import Path

from ...site import COSTMAP_DELAY, ROBOT_WIDTH
from .shared import NewCommand, add_force, add_labels, add_pose, add_reading, within


def declare(command: NewCommand) -> None:
    parser = command("map", "Map the surfaces of a site, as a speed mask for Nav2.")
    add = parser.add_argument
    add("data", type=Path, nargs="+", help="bags, tables, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--gait-profiles", type=Path, required=True, metavar="FILE", help="the gait adapter's")
    speed, width, delay = within(float, 0.01, 40), within(float, 0, 10), within(float, 0, 10)
    add("--nav2-max-speed", type=speed, required=True, metavar="V", help="the top speed of Nav2's controller, in m/s")
    add("--model", type=Path, help="default: the shipped model")
    add("--like", type=Path, metavar="MAP.yaml", help="the site's own map, whose geometry the mask gets")
    add("--robot-width", type=width, default=ROBOT_WIDTH, metavar="METRES", help="default: %(default)s")
    add(
        "--costmap-delay",
        type=delay,
        default=COSTMAP_DELAY,
        metavar="SECONDS",
        help="between two updates of the costmap (default: %(default)s)",
    )
    add("--mounting-rpy", type=float, nargs=3, default=(0, 0, 0), metavar="DEGREES", help="as for the node")
    add_force(parser)
    add_labels(parser)
    add_reading(parser)
    add_pose(parser)
