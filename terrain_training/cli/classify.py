"""`terrain classify`."""

import sys
from argparse import Namespace
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from terrain_classifier import Classifier, Estimate, InputError, Model
from terrain_classifier.files import replacing

from ..classify import estimates_of, summary, truth_at
from ..messages import printable, progress, say, say_all
from ..options import ReadOptions, chosen
from ..outputs import ESTIMATE_COLUMNS, ESTIMATES, PLOT, as_csv, name_cell, output_for_each
from ..recordings import NotImu, read_recording
from ..recordings.collect import label_table
from ..recordings.health import unit_warnings
from ..recordings.sources import Source, find_sources


def run(arguments: Namespace) -> None:
    # A recording's own labels take time to read, and only the gain or a request needs them.
    with_labels = arguments.gait_profiles or arguments.gait_params or arguments.label_column or arguments.label_topic
    options = replace(chosen(vars(arguments), ReadOptions), imu_only=not with_labels)
    sources = [source for source in find_sources(arguments.recordings, options.labels) if source.readable]
    if not sources:
        raise InputError(f"{', '.join(map(str, arguments.recordings))} holds no bag or table: name a recording")
    inputs = [
        arguments.model,
        arguments.gait_profiles,
        arguments.gait_params,
        options.labels,
        *(source.path for source in sources),
    ]
    names = [source.name for source in sources]
    tables = output_for_each(arguments.output, names, ESTIMATES, inputs, arguments.force)
    plots = output_for_each(arguments.plot, names, PLOT, inputs, arguments.force)
    job = _Job(arguments, options, sources)
    if len(sources) == 1:
        job.classify(sources[0], tables[0], plots[0])
        return

    # One bad recording does not cost the user the others.
    skipped, failed = [], []
    with progress("recordings", len(sources)) as advance:
        for source, table, plot in zip(sources, tables, plots, strict=True):
            try:
                job.classify(source, table, plot)
            except NotImu as reason:
                skipped.append(str(reason))
            except InputError as error:
                failed.append(str(error))
            advance(1)
    say_all(skipped, "skipped ")
    say_all(failed)
    if failed or len(skipped) == len(sources):
        raise InputError(f"{len(failed or skipped)} of {len(sources)} files could not be classified, as said above")


class _Job:
    """What is the same for every recording."""

    def __init__(self, arguments: Namespace, options: ReadOptions, sources: Sequence[Source]) -> None:
        self._model, self._options = Model.load(arguments.model), options
        self._settings = arguments.hop, arguments.smoothing, arguments.mounting_rpy
        Classifier(self._model, *self._settings)  # Refuses bad settings before anything is read.
        self._roughness, self._several = arguments.roughness, len(sources) > 1
        self._adapter = None
        if arguments.gait_profiles or arguments.gait_params:
            # YAML is slow to load.
            from terrain_classifier.gait.model_card import ModelCard

            from ..scoring.forecast import AdapterSetup

            self._adapter = AdapterSetup.load(arguments.gait_profiles, arguments.gait_params)
            self._card = ModelCard.of(self._model)
        self._header_printed = False
        self._truth = label_table(sources, options)
        say_all(self._truth.notes if self._truth else [])

    def classify(self, source: Source, table: Path | None, plot: Path | None) -> None:
        recording = replace(read_recording(source.path, self._options), name=source.name)
        if self._truth:
            recording = self._truth.applied(recording)
        say_all(f"{recording.path}: {note}" for note in (*recording.notes, *unit_warnings(recording)))
        estimates = estimates_of(recording, Classifier(self._model, *self._settings))
        truth = truth_at(recording, estimates)
        gaits = self._adapter.replay(self._card, estimates, np.array(truth)) if self._adapter else []
        last_columns = {"roughness": _decimals(each.roughness for each in estimates)} if self._roughness else {}
        if gaits:
            last_columns["gait"] = [name_cell(each.chosen.gait) for each in gaits]
            last_columns["max_speed"] = [f"{each.max_speed:.3f}" for each in gaits]
        # On standard output, several recordings share one table.
        if self._several and not table:
            last_columns["recording"] = [printable(name_cell(source.name))] * len(estimates)
        self._write(_rows(estimates, self._model.labels, last_columns), table)

        say(f"{recording.path}, by {self._model.path}: {summary(estimates)}{_agreement(estimates, truth)}")
        if self._adapter and (found := self._adapter.gain([gaits], self._model.labels)) and found.gain is not None:
            too_fast = (
                ""
                if found.too_fast is None
                else f", too fast {found.too_fast:.1%} ({found.too_fast_metres:.2f} m an entry)"
            )
            say(f"{recording.path}: gain {found.gain:.2f}{too_fast}")
        if plot:
            from ..report.drive import plot_drive  # Matplotlib is slow to load.

            plot_drive(plot, recording, estimates, self._model.labels, truth, gaits)

    def _write(self, rows: list[Sequence[str]], table: Path | None) -> None:
        if table:
            with replacing(table) as stream:
                stream.write(as_csv(rows).encode())
        else:
            sys.stdout.write(as_csv(rows[1:] if self._header_printed else rows))
            self._header_printed = True


def _rows(estimates: Sequence[Estimate], surfaces: Sequence[str], last: dict[str, list[str]]) -> list[Sequence[str]]:
    """The header first. Labels hold letters, their marks, digits and underscores only, so none can be a formula."""
    headings = [_heading(surface, [*ESTIMATE_COLUMNS, *last], surfaces) for surface in surfaces]
    columns = [
        _decimals(each.stamp for each in estimates),
        [each.label for each in estimates],
        _decimals(each.confidence for each in estimates),
        [each.reason for each in estimates],
        *(_decimals(each.probabilities.get(surface) for each in estimates) for surface in surfaces),
        *last.values(),
    ]
    return [[*ESTIMATE_COLUMNS, *headings, *last], *zip(*columns, strict=True)]


def _decimals(values: Iterable[float | None]) -> list[str]:
    return ["" if value is None else f"{value:.6f}" for value in values]


def _agreement(estimates: Sequence[Estimate], truth: Sequence[str]) -> str:
    """How many of the estimates that name a surface match the labels."""
    matches = [each.label == label for each, label in zip(estimates, truth, strict=True) if label and not each.reason]
    return f"; {sum(matches) / len(matches):.0%} of the named surfaces match the labels" if matches else ""


def _heading(surface: str, others: Collection[str], surfaces: Collection[str]) -> str:
    """A surface named like one of the other columns, such as time, is headed p_time."""
    heading = surface
    while heading in others or (heading != surface and heading in surfaces):
        heading = f"p_{heading}"
    return heading
