"""From the user's recordings to a scored model: load, cut, fit, score, judge."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy
import sklearn
import xgboost

import terrain_classifier
from terrain_classifier.errors import InputError
from terrain_classifier.files import replacing
from terrain_classifier.gait.profiles import Profiles, load_profiles
from terrain_classifier.imu import Array
from terrain_classifier.model import Model

from .dataset.drives import marks
from .dataset.examples import Examples, training_examples
from .dataset.folds import Holdout, hold_out
from .fitting.models import fit_models
from .fitting.vibration import fit_vibration
from .messages import say
from .options import ScoreOptions, TrainOptions
from .outputs import REPORT_FILE, check_report
from .recordings import ReadOptions
from .recordings.consistency import load_recordings
from .recordings.fold_table import listed_folds
from .report.comparison import Named, comparison_sections
from .report.result import result_of, result_of_several
from .report.words import Section
from .scoring.assessment import Assessment, assess
from .scoring.comparison import Comparison, compare
from .scoring.evaluation import Evaluation, score_folds, score_models
from .scoring.findings import Findings
from .scoring.learning import learning_curve
from .scoring.untaught import drive_untaught, leave_each_out

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


def train(
    data: Sequence[Path],
    reading: ReadOptions,
    options: TrainOptions,
    folds: Path | None = None,
    profiles: Profiles | None = None,
) -> tuple[Model, Assessment]:
    """The model to save, with its verdict, and what lies behind that."""
    evaluation = fit_and_score(data, reading, options, folds)
    assert evaluation.final
    model = finished(evaluation.final, evaluation.examples, options, evaluation)
    assessment = assess(Findings(replace(evaluation, final=model), profiles))
    return Model(model.header | {"verdict": assessment.ruling.verdict}, model.arrays), assessment


def fit_and_score(
    data: Sequence[Path], reading: ReadOptions, options: TrainOptions, folds: Path | None = None
) -> Evaluation:
    """The score is the procedure's: each fold's model is made as the final one is, without the drives that score it."""
    examples, holdout = _held_out(training_examples(load_recordings(data, reading), options), options, folds)
    model, *fold_models = fit_models(examples, [holdout.everything, *holdout.nested_splits], options)
    return score_folds(examples, holdout, fold_models, options, final=model)


def cross_validate(examples: Examples, options: TrainOptions, folds: Path | Array | None = None) -> Evaluation:
    """The same score, without making the model of all the data."""
    examples, holdout = _held_out(examples, options, folds)
    return score_folds(examples, holdout, fit_models(examples, holdout.nested_splits, options), options)


def _held_out(examples: Examples, options: TrainOptions, folds: Path | Array | None) -> tuple[Examples, Holdout]:
    holdout = hold_out(examples, options, folds)
    return replace(examples, drive=holdout.drive), holdout


def finished(model: Model, examples: Examples, options: TrainOptions, evaluation: Evaluation | None = None) -> Model:
    """The model with its provenance, the marks by which it knows its drives, and what the simulator needs."""
    libraries = (terrain_classifier, np, scipy, sklearn, xgboost)
    provenance = {
        "trained_on": date.today().isoformat(),
        "scores": {key: evaluation.summary[key] for key in SCORES_KEPT} if evaluation else {},
        "options": {key: value for key, value in asdict(options).items() if key not in ("jobs", "adapted")},
        "libraries": {library.__name__: library.__version__ for library in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    return Model(model.header | provenance, model.arrays | marks(examples.recordings) | fit_vibration(model, examples))


class Outcome(NamedTuple):
    models: list[Named]
    comparisons: list[Comparison]
    """Of each later model with the first."""

    def sections(self, brief: bool) -> list[Section]:
        pairs = zip(self.models[1:], self.comparisons, strict=True)
        return [each for new, found in pairs for each in comparison_sections(self.models[0], new, found, brief)]

    def as_json(self) -> dict[str, Any]:
        models, comparisons = self
        return (
            result_of_several(models, comparisons) if comparisons else result_of(models[0].assessment, models[0].name)
        )


def evaluated(
    data: Sequence[Path], models: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Outcome:
    """Also writes the report, if one is asked for."""
    for_training = replace(options, jobs=-1, seed=0, all_ground_taught=False) != TrainOptions()
    if models and (scoring.folds or for_training):
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    first, *others = _assessed(data, models, reading, options, scoring)
    if not others:
        return Outcome([Named(first.name, report_on(first.assessment, first.name, options, scoring.report))], [])
    old = first.assessment.findings.evaluation
    outcome = Outcome([first, *others], [compare(old, new.assessment.findings.evaluation) for new in others])
    if scoring.report:
        from .report.page import render_comparison  # Matplotlib is slow to load.

        write_page(scoring.report, render_comparison(outcome.sections(brief=False), outcome.models))
    return outcome


def _assessed(
    data: Sequence[Path], paths: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Sequence[Named]:
    profiles = check_first(scoring)
    if not paths:
        return [Named("", assess(Findings(fit_and_score(data, reading, options, scoring.folds), profiles)))]
    models = [Model.load(path) for path in paths]
    if options.all_ground_taught:
        models = [model.assuming(True) for model in models]
    evaluations = score_models(models, load_recordings(data, reading), options)
    names = [path.name for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    return [Named(name, assess(Findings(each, profiles))) for name, each in zip(names, evaluations, strict=True)]


def check_first(scoring: ScoreOptions) -> Profiles | None:
    """Stops on a bad --report, --folds or --gait-profiles, and gives the profiles."""
    check_report(scoring.report, scoring.force)
    if scoring.folds:
        listed_folds(scoring.folds)
    return load_profiles(scoring.gait_profiles) if scoring.gait_profiles else None


def report_on(assessment: Assessment, name: str, options: TrainOptions, folder: Path | None) -> Assessment:
    """Writes the page, if there is a folder for it. Gives the assessment with what was measured for the page alone."""
    if folder is None:
        return assessment
    from .report.page import render  # Matplotlib is slow to load.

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
