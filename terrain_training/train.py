"""From the user's recordings to a scored model: load, cut, fit, score, assess, and write the report."""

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
from terrain_classifier import InputError, Model
from terrain_classifier.files import replacing

from .dataset.drives import marks
from .dataset.examples import Examples, training_examples
from .dataset.folds import hold_out, listed_folds
from .fitting.models import fit_models
from .fitting.vibration import fit_vibration
from .messages import quiet, say
from .options import ReadOptions, ScoreOptions, TrainOptions
from .outputs import MODEL, REPORT, check_output
from .recordings.collect import load_recordings, read_whole
from .report.result import result_of, result_of_several, scores_of
from .report.summary import Section, as_text, checkup_section, comparison_sections, describe
from .scoring.assessment import UNPROVEN, Assessment, is_worse
from .scoring.comparison import Checkup, Comparison, check_up, compare
from .scoring.evaluation import Evaluation, score_folds, score_models
from .scoring.forecast import AdapterSetup

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


class Trained(NamedTuple):
    assessment: Assessment
    path: Path
    kept: str | None
    """The verdict of a better model that was left in place, so that this one was saved beside it."""


def train(
    data: Sequence[Path], output: Path, reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Trained:
    """Saves a model with its verdict."""
    check_output(output, MODEL, [*data, reading.labels, scoring.folds, scoring.gait_profiles], scoring.force)
    adapter = _check_first(scoring, "report")
    evaluation = _fit_and_score(data, reading, options, scoring)
    assert evaluation.final
    model = finished(evaluation.final, evaluation.examples, options)
    assessment = Assessment(replace(evaluation, final=model), adapter)
    scores = {key: value for key, value in scores_of(evaluation).items() if key in SCORES_KEPT}
    if assessment.gains:
        scores["mean_speed"] = float(np.mean([each.max_speed for each in assessment.gait.intervals if each.moving]))
    model = Model(model.header | {"verdict": assessment.verdict, "scores": scores}, model.arrays)

    kept = None if scoring.force else _better_verdict(output, model)
    path = output.with_stem(f"{output.stem}-{model.id}") if kept else output
    model.save(path)
    say(f"wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
    assessment.name = path.name
    return Trained(assessment, path, kept)


def cross_validate(
    examples: Examples, options: TrainOptions, folds: Path | np.ndarray | None = None, with_final: bool = False
) -> Evaluation:
    """The score is the procedure's: each fold's model is made as the final one is, without the drives that score it."""
    holdout = hold_out(examples, options, folds)
    examples = replace(examples, drive=holdout.drive)
    models = fit_models(examples, [holdout.everything] * with_final + holdout.nested_splits, options)
    final = models.pop(0) if with_final else None
    return score_folds(examples, holdout, models, options, final)


def _fit_and_score(
    data: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Evaluation:
    return cross_validate(
        training_examples(load_recordings(data, reading), options), options, scoring.folds, with_final=True
    )


def finished(model: Model, examples: Examples, options: TrainOptions) -> Model:
    """The model with its provenance, the marks by which it knows its drives, and what the simulator needs."""
    libraries = (terrain_classifier, np, scipy, sklearn, xgboost)
    provenance = {
        "trained_on": date.today().isoformat(),
        "scores": {},
        "options": {key: value for key, value in asdict(options).items() if key not in ("jobs", "adapted")},
        "libraries": {library.__name__: library.__version__ for library in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    return Model(model.header | provenance, model.arrays | marks(examples.recordings) | fit_vibration(model, examples))


def _better_verdict(path: Path, new: Model) -> str | None:
    """That of the model in this file, if there is one and the new one's is worse."""
    try:
        old = Model.load(path).verdict or UNPROVEN
    except InputError:
        return None
    return old if is_worse(new.verdict, old) else None


class Outcome(NamedTuple):
    """Of `evaluate`: on labelled drives an assessment of each model, and on others a check-up of each."""

    assessments: Sequence[Assessment] = ()
    comparisons: Sequence[Comparison] = ()
    """Of each later model with the first."""
    checkups: Sequence[Checkup] = ()

    def sections(self, brief: bool) -> list[Section]:
        pairs = zip(self.assessments[1:], self.comparisons, strict=True)
        compared = [
            each for new, found in pairs for each in comparison_sections(self.assessments[0], new, found, brief)
        ]
        return [*compared, *map(checkup_section, self.checkups)]

    def as_text(self) -> str:
        return describe(self.assessments[0]) if len(self.assessments) == 1 else as_text(self.sections(brief=True))

    def as_json(self) -> dict[str, Any]:
        if self.checkups:
            return {"unlabelled": list(map(asdict, self.checkups))}
        return (
            result_of_several(self.assessments, self.comparisons)
            if self.comparisons
            else result_of(self.assessments[0])
        )


def evaluated(
    data: Sequence[Path], paths: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Outcome:
    """Scores the models at `paths`, or else training itself. Also writes the report, if one is asked for."""
    for_training = replace(options, jobs=-1, seed=0, all_ground_taught=False) != TrainOptions()
    if paths and (scoring.folds or for_training):
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    adapter = _check_first(scoring, "comparison" if len(paths) > 1 else "report")
    if paths:
        outcome = _tested(data, paths, reading, options, adapter)
    else:
        outcome = Outcome([Assessment(_fit_and_score(data, reading, options, scoring), adapter)])
    write_report(outcome, scoring)
    return outcome


def _tested(
    data: Sequence[Path],
    paths: Sequence[Path],
    reading: ReadOptions,
    options: TrainOptions,
    adapter: AdapterSetup | None,
) -> Outcome:
    names = [path.name for path in paths]
    names = names if len(set(names)) == len(names) else list(map(str, paths))
    models = [model.assuming(True) if options.all_ground_taught else model for model in map(Model.load, paths)]
    try:
        recordings = load_recordings(data, reading)
    except InputError:
        with quiet(True):
            whole = read_whole(data, reading)
        if reading.labels or reading.label_topic or reading.label_column or any(each.spans for each in whole):
            raise
        return Outcome(checkups=[check_up(*each, whole, adapter) for each in zip(models, names, strict=True)])
    first, *others = evaluations = score_models(models, recordings, options)
    assessments = [Assessment(each, adapter, name) for each, name in zip(evaluations, names, strict=True)]
    return Outcome(assessments, [compare(first, each) for each in others])


def _check_first(scoring: ScoreOptions, page: str) -> AdapterSetup | None:
    """Stops on a bad --report, --folds or gait file before the long work."""
    if scoring.report:
        _page_path(scoring.report, page, scoring.force)
    if scoring.folds:
        listed_folds(scoring.folds)
    return AdapterSetup.load(scoring.gait_profiles, scoring.gait_params)


def _page_path(folder: Path, name: str, force: bool) -> Path:
    check_output(path := folder / f"{name}.html", REPORT, [], force)
    return path


def write_report(outcome: Outcome, scoring: ScoreOptions) -> None:
    if scoring.report is None:
        return
    from .report import page  # Matplotlib is slow to load.

    if len(outcome.assessments) == 1:
        name, html = "report", page.render(outcome.assessments[0])
    else:
        name = "comparison" if outcome.comparisons else "checkup"
        html = page.render_sections(outcome.sections(brief=False), outcome.assessments)
    path = _page_path(scoring.report, name, scoring.force)
    with replacing(path) as stream:
        stream.write(html.encode(errors="backslashreplace"))  # A file's name need not be UTF-8.
    say(f"wrote {path}")
