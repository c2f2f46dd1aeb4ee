"""`terrain evaluate`."""

import json
from argparse import Namespace

from ..keywords import chosen
from ..options import ScoreOptions, TrainOptions
from ..recordings import ReadOptions
from ..report.text import as_text, describe
from ..train import evaluated


def run(arguments: Namespace) -> None:
    options = (
        chosen(vars(arguments), ReadOptions),
        chosen(vars(arguments), TrainOptions),
        chosen(vars(arguments), ScoreOptions),
    )
    outcome = evaluated(arguments.data, arguments.model or [], *options)
    name, assessment = outcome.models[0]
    if arguments.json:
        print(json.dumps(outcome.as_json(), indent=2))
    else:
        print(as_text(outcome.sections(brief=True)) if outcome.comparisons else describe(assessment, name))
