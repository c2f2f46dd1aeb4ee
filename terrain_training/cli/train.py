"""`terrain train`."""

from argparse import Namespace

from ..messages import say
from ..options import TrainOptions
from ..recordings import ReadOptions
from ..report.text import describe
from ..train import train
from .arguments import chosen
from .evaluate import write_report
from .outputs import MODEL, check_output, check_report


def run(arguments: Namespace) -> None:
    check_output(arguments.output, MODEL, [*arguments.data, arguments.folds], arguments.force)
    check_report(arguments.report, arguments.force)
    options = chosen(arguments, TrainOptions)
    evaluation = train(arguments.data, arguments.output, chosen(arguments, ReadOptions), options, arguments.folds)
    say(f"wrote {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
    print(describe(evaluation, options))
    write_report(arguments.report, evaluation, options)
