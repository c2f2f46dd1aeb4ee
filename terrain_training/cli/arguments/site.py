"""The options of `terrain map`."""

from pathlib import Path

from .shared import NewCommand, add_force, add_labels, add_reading


def declare(command: NewCommand) -> None:
    parser = command("map", "Map the surfaces of a site, as a speed mask for Nav2.")
    parser.add_argument("data", type=Path, nargs="+", help="bags, tables, or folders of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    add_force(parser)
    add_labels(parser)
    add_reading(parser)
