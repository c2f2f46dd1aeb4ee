"""From the user's recordings to a scored model: load, cut, fit, score, assess, and write the report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import date
from importlib import import_module
from pathlib import Path

import numpy as np

from terrain_classifier import InputError, Model
from terrain_classifier.files import replacing

from .dataset.drives import drive_fingerprints
from .dataset.examples import Examples, training_examples
from .dataset.folds import hold_out, listed_folds
from .fitting.models import fit_models
from .fitting.vibration import fit_vibration
from .messages import quiet, say
from .options import ReadOptions, ScoreOptions, TrainOptions
from .outputs import MODEL, REPORT, check_output
from .recordings.collect import load_recordings, read_whole
from .report.result import Outcome, scores_of
from .scoring.assessment import UNPROVEN, Assessment, is_worse
from .scoring.comparison import check_up, compare
from .scoring.evaluation import Evaluation, score, score_models
from .scoring.forecast import AdapterSetup

SCORES_KEPT = ("windows", "accuracy", "macro_f1", "optimistic", "untestable", "surfaces", "smoothed")


def train(
    data: Sequence[Path], output: Path, reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> tuple[Assessment, str | None]:
    """Saves a model with its verdict, under the assessment's `name`.

    If `output` holds a better model, the new one is saved beside it, and the better one's verdict is returned too.
    """
    check_output(output, MODEL, [*data, reading.labels, scoring.folds, scoring.gait_profiles], scoring.force)
    adapter = _check_first(scoring, "report.html")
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
    return assessment, kept


def cross_validate(
    examples: Examples, options: TrainOptions, folds: Path | np.ndarray | None = None, with_final: bool = False
) -> Evaluation:
    """The score is the procedure's: each fold's model is made as the final one is, without the drives that score it."""
    holdout = hold_out(examples, options, folds)
    examples = replace(examples, drive=holdout.drive)
    models = fit_models(examples, [holdout.everything] * with_final + holdout.nested_splits, options)
    final = models.pop(0) if with_final else None
    masks = [nested.split.test for nested in holdout.nested_splits]
    scored = score(examples, models, masks, options, splice=not holdout.shuffled)
    return replace(scored, optimistic=holdout.optimistic, holdout=holdout, final=final)


def _fit_and_score(
    data: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Evaluation:
    return cross_validate(
        training_examples(load_recordings(data, reading), options), options, scoring.folds, with_final=True
    )


def finished(model: Model, examples: Examples, options: TrainOptions) -> Model:
    """The model with its provenance, the fingerprints of its drives, and what the simulator needs."""
    libraries = ("terrain_classifier", "numpy", "scipy", "sklearn", "xgboost")
    provenance = {
        "trained_on": date.today().isoformat(),
        "scores": {},
        "options": {key: value for key, value in asdict(options).items() if key not in ("jobs", "adapted")},
        "libraries": {name: import_module(name).__version__ for name in libraries},
        "recordings": [{"name": r.name, "label": r.label, "hash": r.digest} for r in examples.recordings],
    }
    return Model(
        model.header | provenance,
        model.arrays | drive_fingerprints(examples.recordings) | fit_vibration(model, examples),
    )


def _better_verdict(path: Path, new: Model) -> str | None:
    """That of the model in this file, if there is one and the new one's is worse."""
    try:
        old = Model.load(path).verdict or UNPROVEN
    except InputError:
        return None
    return old if is_worse(new.verdict, old) else None


def evaluated(
    data: Sequence[Path], paths: Sequence[Path], reading: ReadOptions, options: TrainOptions, scoring: ScoreOptions
) -> Outcome:
    """Scores the models at `paths`, or else training itself. Also writes the report, if one is asked for."""
    for_training = replace(options, jobs=-1, seed=0, all_ground_taught=False) != TrainOptions()
    if paths and (scoring.folds or for_training):
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    adapter = _check_first(scoring, "comparison.html" if len(paths) > 1 else "report.html")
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
    evaluations = score_models(models, recordings, options)
    assessments = [Assessment(each, adapter, name) for each, name in zip(evaluations, names, strict=True)]
    return Outcome(assessments, [compare(assessments[0], each) for each in assessments[1:]])


def _check_first(scoring: ScoreOptions, page: str) -> AdapterSetup | None:
    """Stops on a bad --report, --folds or gait file before the long work."""
    if scoring.report:
        check_output(scoring.report / page, REPORT, [], scoring.force)
    if scoring.folds:
        listed_folds(scoring.folds)
    return AdapterSetup.load(scoring.gait_profiles, scoring.gait_params)


def write_report(outcome: Outcome, scoring: ScoreOptions) -> None:
    if scoring.report is None:
        return
    from .report import page  # Matplotlib is slow to load.

    if len(outcome.assessments) == 1:
        name, html = "report.html", page.render(outcome.assessments[0])
    else:
        name = "comparison.html" if outcome.comparisons else "checkup.html"
        html = page.render_sections(outcome.sections(brief=False), outcome.assessments)
    path = scoring.report / name
    check_output(path, REPORT, [], scoring.force)
    with replacing(path) as stream:
        stream.write(html.encode(errors="backslashreplace"))  # A file's name need not be UTF-8.
    say(f"wrote {path}")
