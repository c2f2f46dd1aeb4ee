"""What `train` and `evaluate` share: the checks before the long work, and the reports after it."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from terrain_classifier.files import replacing
from terrain_classifier.gait.profiles import Profiles, load_profiles

from ..messages import say
from ..options import TrainOptions
from ..recordings.fold_table import listed_folds
from ..report.findings import Findings
from ..scoring.evaluation import Evaluation
from ..scoring.learning import learning_curve
from ..scoring.untaught import drive_untaught, leave_each_out
from .outputs import REPORT_FILE, check_report


def check_first(arguments: Namespace) -> Profiles | None:
    """Stops on a bad --report, --folds or --gait-profiles, and gives the profiles."""
    check_report(arguments.report, arguments.force)
    if arguments.folds:
        listed_folds(arguments.folds)
    return load_profiles(arguments.gait_profiles) if arguments.gait_profiles else None


def tell(arguments: Namespace, findings: Findings, words: Callable[[Findings], str]) -> None:
    """Prints the findings in these words, and writes the report if one is asked for."""
    if arguments.report:
        findings = replace(findings, evaluation=_with_untaught_ground(findings.evaluation, findings.options))
    print(words(findings))
    if arguments.report:
        _write_report(arguments.report, findings)


def _with_untaught_ground(evaluation: Evaluation, options: TrainOptions) -> Evaluation:
    """Trains once more without each surface, where the training data can be replayed as drives."""
    examples, holdout = evaluation.examples, evaluation.holdout
    if holdout is None or holdout.shuffled or not examples.cutter.continuous:
        return evaluation
    models = leave_each_out(examples, holdout, options)
    return replace(evaluation, untaught=drive_untaught(examples, models, options.jobs))


def _write_report(folder: Path, findings: Findings) -> None:
    from ..report.page import render  # Matplotlib is slow to load.

    page = render(findings, learning_curve(findings.evaluation, findings.options))
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / REPORT_FILE) as stream:
        stream.write(page.encode(errors="backslashreplace"))  # A file's name need not be UTF-8.
    say(f"wrote {folder / REPORT_FILE}")
