"""What the commands do, for Python. Keywords go through the commands' own parsers, so both take the same."""

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

from terrain_classifier.errors import InputError

from .cli.arguments import chosen, shared, training
from .messages import quiet
from .recordings import ReadOptions, Recording
from .recordings.collect import read_whole

Location = str | os.PathLike[str]


def read_recordings(data: Location | Iterable[Location], *, verbose: bool = True, **reading: Any) -> list[Recording]:
    """Every drive under `data`, labelled or not, with its stamps, samples, labels, speed and pose.

    `reading` takes the commands' options, such as `topic="/imu"`, `labels="labels.csv"` or `map_frame="world"`.
    """
    with quiet(not verbose):
        return read_whole(*what_to_read(data, reading, shared.add_pose))


def evaluate(
    data: Location | Iterable[Location],
    model: Location | Iterable[Location] | None = None,
    *,
    verbose: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The result of `terrain evaluate --json`: of a model's file, or else of training, on drives that it never saw."""
    from .cli.evaluate import result  # scikit-learn is slow to load.

    parsers: dict[str, _Parser] = defaultdict(_Parser)
    training.declare(lambda name, summary: parsers[name])
    models = [f"--model={path}" for path in ([] if model is None else _paths(model))]
    with quiet(not verbose):
        found = result(parsers["evaluate"].parse_args([*models, *_words(data, options)]))
    return json.loads(json.dumps(found))  # Lists and plain numbers, as a reader of the command's output gets.


def what_to_read(
    data: Location | Iterable[Location], reading: dict[str, Any], *more: Callable[[argparse.ArgumentParser], None]
) -> tuple[list[Path], ReadOptions]:
    """`more` add options to those that training reads with."""
    parser = _Parser()
    parser.add_argument("data", type=Path, nargs="+")
    for add in (shared.add_labels, shared.add_reading, shared.add_speed, *more):
        add(parser)
    arguments = parser.parse_args(_words(data, reading))
    return arguments.data, chosen(arguments, ReadOptions)


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _words(data: Location | Iterable[Location], keywords: dict[str, Any]) -> list[str]:
    """As they would be typed."""
    words = []
    for name, value in keywords.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, list | tuple):
            words.append(f"{option}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            words.append(f"{option}={_expanded(value)}")
    return [*words, "--", *_paths(data)]


def _paths(given: Location | Iterable[Location]) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(several, Iterable):
        raise InputError(f"name a file or a folder, not a {type(given).__name__}: save a model first")
    return [_expanded(each) for each in several]


def _expanded(value: object) -> str:
    """As a shell would."""
    return str(Path(text).expanduser()) if (text := str(value)).startswith("~/") else text
