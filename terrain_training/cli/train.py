"""`terrain train`."""

from argparse import Namespace
from pathlib import Path

from terrain_classifier.errors import InputError
from terrain_classifier.model import Model

from ..keywords import chosen
from ..messages import printable, say
from ..options import ScoreOptions, TrainOptions
from ..outputs import MODEL, check_output
from ..recordings import ReadOptions
from ..report.text import describe
from ..scoring.verdict import UNPROVEN, is_worse
from ..train import check_first, report_on, train


def run(arguments: Namespace) -> None:
    inputs = [*arguments.data, arguments.folds, arguments.labels, arguments.gait_profiles]
    check_output(output := arguments.output, MODEL, inputs, arguments.force)
    profiles, options = check_first(chosen(vars(arguments), ScoreOptions)), chosen(vars(arguments), TrainOptions)
    model, assessment = train(arguments.data, chosen(vars(arguments), ReadOptions), options, arguments.folds, profiles)

    better = None if arguments.force else _better_verdict(output, model)
    path = output.with_stem(f"{output.stem}-{model.id}") if better else output
    model.save(path)
    say(f"wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
    try:
        assessment = report_on(assessment, path.name, options, arguments.report)
    finally:
        # Last, so that it stays on the screen; and also if the report is interrupted.
        print(describe(assessment, path.name))
        if better:
            kept = f"Kept {output}, which is {better}. This model is {model.verdict}, so it was saved as {path}."
            print(f"\n{printable(kept)} Compare them with `evaluate --model`, or replace the old one with --force.")


def _better_verdict(path: Path, new: Model) -> str | None:
    """That of the model in this file, if there is one and the new one's is worse."""
    try:
        old = Model.load(path).verdict or UNPROVEN
    except InputError:
        return None
    return old if is_worse(new.verdict, old) else None
