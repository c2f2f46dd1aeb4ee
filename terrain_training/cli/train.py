"""`terrain train`."""

from argparse import Namespace

from ..messages import printable
from ..options import ReadOptions, ScoreOptions, TrainOptions, chosen
from ..report.result import Outcome
from ..report.summary import describe
from ..train import train, write_report


def run(arguments: Namespace) -> None:
    given, output = vars(arguments), arguments.output
    scoring = chosen(given, ScoreOptions)
    assessment, kept = train(arguments.data, output, chosen(given, ReadOptions), chosen(given, TrainOptions), scoring)
    try:
        write_report(Outcome([assessment]), scoring)
    finally:
        # Last, so that it stays on the screen; and also if the report is interrupted.
        print(describe(assessment))
        if kept:
            path = output.with_name(assessment.name)
            said = f"Kept {output}, which is {kept}. This model is {assessment.verdict}, so it was saved as {path}."
            print(f"\n{printable(said)} Compare them with `evaluate --model`, or replace the old one with --force.")
