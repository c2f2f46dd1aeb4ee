"""`terrain evaluate`."""

import json
from argparse import Namespace

from ..options import ReadOptions, ScoreOptions, TrainOptions, chosen
from ..train import evaluated


def run(arguments: Namespace) -> None:
    options = (
        chosen(vars(arguments), ReadOptions),
        chosen(vars(arguments), TrainOptions),
        chosen(vars(arguments), ScoreOptions),
    )
    outcome = evaluated(arguments.data, arguments.model or [], *options)
    print(json.dumps(outcome.as_json(), indent=2) if arguments.json else outcome.as_text())
