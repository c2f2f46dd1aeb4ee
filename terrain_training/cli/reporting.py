"""What `train` and `evaluate` share: the checks before the long work, and the report after it."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from terrain_classifier.files import replacing
from terrain_classifier.gait.profiles import Profiles, load_profiles

from ..messages import say
from ..options import TrainOptions
from ..recordings.fold_table import listed_folds
from ..scoring.assessment import Assessment
from ..scoring.learning import learning_curve
from ..scoring.untaught import drive_untaught, leave_each_out
from .outputs import REPORT_FILE, check_report


def check_first(arguments: Namespace) -> Profiles | None:
    """Stops on a bad --report, --folds or --gait-profiles, and gives the profiles."""
    check_report(arguments.report, arguments.force)
    if arguments.folds:
        listed_folds(arguments.folds)
    return load_profiles(arguments.gait_profiles) if arguments.gait_profiles else None


def report_on(assessment: Assessment, name: str, options: TrainOptions, folder: Path | None) -> Assessment:
    """Writes the page, if there is a folder for it. Gives the assessment with what was measured for the page alone."""
    if folder is None:
        return assessment
    from ..report.page import render  # Matplotlib is slow to load.

    assessment = _with_untaught_ground(assessment, options)
    write_page(folder, render(assessment, name, learning_curve(assessment.findings.evaluation, options)))
    return assessment


def write_page(folder: Path, page: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / REPORT_FILE) as stream:
        stream.write(page.encode(errors="backslashreplace"))  # A file's name need not be UTF-8.
    say(f"wrote {folder / REPORT_FILE}")


def _with_untaught_ground(assessment: Assessment, options: TrainOptions) -> Assessment:
    """Trains once more without each surface, where the training data can be replayed as drives. The verdict stays."""
    evaluation = assessment.findings.evaluation
    examples, holdout = evaluation.examples, evaluation.holdout
    if holdout is None or holdout.shuffled or not examples.cutter.can_drive:
        return assessment
    untaught = drive_untaught(
        examples, leave_each_out(examples, holdout, options, assessment.findings.model), options.jobs
    )
    return assessment._replace(findings=replace(assessment.findings, evaluation=replace(evaluation, untaught=untaught)))
