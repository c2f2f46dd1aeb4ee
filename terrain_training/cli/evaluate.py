"""`terrain evaluate`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from terrain_classifier.errors import InputError
from terrain_classifier.gait.profiles import Profiles
from terrain_classifier.model import Model

from ..dataset.load import load_recordings
from ..options import TrainOptions
from ..recordings import ReadOptions
from ..report.comparison import Named, comparison_sections
from ..report.result import result_of, result_of_several
from ..report.text import as_text, describe
from ..report.words import Section
from ..scoring.assessment import assess
from ..scoring.comparison import Comparison, compare
from ..scoring.evaluation import score_models
from ..scoring.findings import Findings
from ..train import fit_and_score
from .arguments import chosen
from .reporting import check_first, report_on, write_page


class _Outcome(NamedTuple):
    models: list[Named]
    comparisons: list[Comparison]
    """Of each later model with the first."""

    def sections(self, brief: bool) -> list[Section]:
        pairs = zip(self.models[1:], self.comparisons, strict=True)
        return [each for new, found in pairs for each in comparison_sections(self.models[0], new, found, brief)]


def run(arguments: Namespace) -> None:
    if arguments.json:
        print(json.dumps(result(arguments), indent=2))
        return
    outcome = _evaluate(arguments)
    name, assessment = outcome.models[0]
    print(as_text(outcome.sections(brief=True)) if outcome.comparisons else describe(assessment, name))


def result(arguments: Namespace) -> dict[str, Any]:
    """What `--json` prints."""
    models, comparisons = _evaluate(arguments)
    return result_of_several(models, comparisons) if comparisons else result_of(models[0].assessment, models[0].name)


def _evaluate(arguments: Namespace) -> _Outcome:
    """Also writes the report, if one is asked for."""
    options = chosen(arguments, TrainOptions)
    for_training = replace(options, jobs=-1, seed=0, all_ground_taught=False) != TrainOptions()
    if arguments.model and (arguments.folds or for_training):
        raise InputError("--model scores a finished model: leave out --folds, --split and the training options")
    first, *others = _assessed(arguments, options, check_first(arguments))
    if not others:
        return _Outcome([Named(first.name, report_on(first.assessment, first.name, options, arguments.report))], [])
    old = first.assessment.findings.evaluation
    outcome = _Outcome([first, *others], [compare(old, new.assessment.findings.evaluation) for new in others])
    if arguments.report:
        from ..report.page import render_comparison  # Matplotlib is slow to load.

        write_page(arguments.report, render_comparison(outcome.sections(brief=False), outcome.models))
    return outcome


def _assessed(arguments: Namespace, options: TrainOptions, profiles: Profiles | None) -> Sequence[Named]:
    reading = chosen(arguments, ReadOptions)
    if not arguments.model:
        return [Named("", assess(Findings(fit_and_score(arguments.data, reading, options, arguments.folds), profiles)))]
    models = [Model.load(path) for path in arguments.model]
    if options.all_ground_taught:
        models = [model.assuming(True) for model in models]
    evaluations = score_models(models, load_recordings(arguments.data, reading), options)
    names = [path.name for path in arguments.model]
    if len(set(names)) < len(names):
        names = list(map(str, arguments.model))
    return [Named(name, assess(Findings(each, profiles))) for name, each in zip(names, evaluations, strict=True)]
