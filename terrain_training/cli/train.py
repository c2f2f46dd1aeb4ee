"""`terrain train`."""

from argparse import Namespace

from ..messages import say
from ..options import TrainOptions
from ..recordings import ReadOptions
from ..report.findings import Findings
from ..report.text import describe
from ..train import train
from .arguments import chosen
from .outputs import MODEL, check_output
from .reporting import check_first, tell


def run(arguments: Namespace) -> None:
    inputs = [*arguments.data, arguments.folds, arguments.labels, arguments.gait_profiles]
    check_output(arguments.output, MODEL, inputs, arguments.force)
    profiles, options = check_first(arguments), chosen(arguments, TrainOptions)
    evaluation = train(arguments.data, arguments.output, chosen(arguments, ReadOptions), options, arguments.folds)
    say(f"wrote {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
    tell(arguments, Findings(evaluation, options, arguments.output.name, profiles), describe)
