"""`terrain train`."""

from argparse import Namespace

from ..options import TrainOptions
from ..report.text import describe
from ..workflow import finished_model, say
from .arguments import chosen
from .evaluate import cross_validated, write_report
from .outputs import MODEL, check_output, check_report


def run(arguments: Namespace) -> None:
    check_output(arguments.output, MODEL, [*arguments.data, arguments.folds], arguments.force)
    check_report(arguments.report, arguments.force)
    options = chosen(arguments, TrainOptions)
    evaluation = cross_validated(arguments, options, final=True)
    finished_model(evaluation, options).save(arguments.output)
    say(f"wrote {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
    print(describe(evaluation, options))
    write_report(arguments.report, evaluation, options)
