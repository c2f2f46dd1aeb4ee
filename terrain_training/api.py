"""What Python users call. It takes the commands' options as keywords."""

import json
from collections.abc import Iterable
from typing import Any

from .messages import quiet
from .options import Location, ReadOptions, ScoreOptions, TrainOptions, as_paths, chosen, refuse_unknown
from .recordings import Recording
from .recordings.collect import read_whole


def read_recordings(data: Location | Iterable[Location], *, verbose: bool = True, **reading: Any) -> list[Recording]:
    """Every drive under `data`, labelled or not, with its stamps, samples, labels, speed and pose.

    `reading` takes the commands' options, such as `topic="/imu"`, `labels="labels.csv"` or `map_frame="world"`.
    """
    refuse_unknown(reading, ReadOptions)
    with quiet(not verbose):
        return read_whole(as_paths(data), chosen(reading | {"with_pose": True}, ReadOptions))


def evaluate(
    data: Location | Iterable[Location],
    model: Location | Iterable[Location] | None = None,
    *,
    verbose: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """The result of `terrain evaluate --json`: of a model's file, or else of training, on drives that it never saw."""
    from .train import evaluated  # scikit-learn is slow to load.

    refuse_unknown(options, ReadOptions, TrainOptions, ScoreOptions)
    settings = chosen(options, ReadOptions), chosen(options, TrainOptions), chosen(options, ScoreOptions)
    with quiet(not verbose):
        outcome = evaluated(as_paths(data), [] if model is None else as_paths(model), *settings)
    return json.loads(json.dumps(outcome.as_json()))  # Lists and plain numbers, as a reader of the command's gets.
