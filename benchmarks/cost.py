"""One window, samples to vote, on one thread: against the members' libraries, ONNX Runtime and MiniRocket."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from terrain_training.workflow import training_examples
from threadpoolctl import threadpool_limits

from terrain_classifier import Classifier, Model
from terrain_classifier.features import spectral_features
from terrain_classifier.imu import Array
from terrain_classifier.model.members import MEMBERS
from terrain_classifier.model.members.svm import couple
from terrain_training.fitting.ensemble import fit_ensemble
from terrain_training.fitting.members import LibraryMember
from terrain_training.fitting.sampling import evenly
from terrain_training.options import TrainOptions

from . import peers
from .common import show
from .datasets import recordings, windows_of

ROUNDS = 5


def run(data: Path) -> None:
    shipped, options = Model.load(), TrainOptions()
    examples = training_examples(recordings(data, "borealtc"), options)
    scored = np.flatnonzero(examples.scored & examples.moving)
    every_window = windows_of(examples, scored)
    windows = every_window[evenly(len(scored), 60)]
    with threadpool_limits(1):
        # The fit that made the shipped model, repeated to get hold of the libraries' objects.
        ensemble = fit_ensemble(examples, np.ones(len(examples.y), dtype=bool), options)
        all_six = Model(shipped.header | {"weights": dict.fromkeys(MEMBERS, 1)}, shipped.arrays | ensemble.arrays)
        sessions = [_onnx(name, member) for name, member in ensemble.library.items()]
        rocket = peers.fitted("MiniRocket", every_window, examples.y[scored])

        def voting(members: list[Callable[[Array], Array]]) -> Callable[[Array], Array]:
            def vote(window: Array) -> Array:
                view = all_six.voter.view(spectral_features(window))
                return np.mean([member(view) for member in members], axis=0)

            return vote

        in_libraries, in_onnx = voting([each.predict_proba for each in ensemble.library.values()]), voting(sessions)
        for other in (in_libraries, in_onnx):
            assert np.median(np.abs(other(windows) - all_six.predict_proba(windows))) < 1e-3
        # MiniRocket's own steps, without aeon's checks of the input, which would flatter us.
        steps = rocket.classifier.pipeline_
        transform, scale, ridge = steps[0]._transform, steps[1].scale_, steps[2]
        times = _interleaved(
            {
                "all six members": all_six.predict_proba,
                "the same in their libraries": in_libraries,
                "the same in ONNX Runtime": in_onnx,
                "the shipped model": shipped.predict_proba,
                "its features alone": spectral_features,
                "MiniRocket": rocket.predict,
                "MiniRocket, transform and ridge only": lambda window: ridge.decision_function(
                    transform(rocket.series(window)) / scale
                ),
            },
            windows,
        )
        longest = max(examples.recordings, key=lambda recording: recording.seconds)
        started = time.perf_counter()
        estimates = Classifier(shipped).push(longest.stamps, longest.samples)
        times["the whole pipeline: stream, gate, vote, smoothing"] = (time.perf_counter() - started) / len(estimates)

    six, ours = times["all six members"], times["the shipped model"]
    rows = [[name, f"{1e3 * each:.2f}", f"{each / six:.1f}", f"{each / ours:.1f}"] for name, each in times.items()]
    show("One window", ["path", "ms", "× all six", "× shipped"], rows)


def _interleaved(paths: dict[str, Callable[[Array], Any]], windows: Array) -> dict[str, float]:
    """Median seconds per call. The paths take turns, so that a busy moment does not fall on one of them."""
    times: dict[str, list[float]] = {name: [] for name in paths}
    for _ in range(ROUNDS):
        for name, path in paths.items():
            for window in windows:
                started = time.perf_counter()
                path(window[None])
                times[name].append(time.perf_counter() - started)
    return {name: float(np.median(each)) for name, each in times.items()}


def _onnx(name: str, member: LibraryMember) -> Callable[[Array], Array]:
    if name == "xgboost":
        graph = convert_xgboost(member.estimator, initial_types=[("X", FloatTensorType([None, len(member.columns)]))])
    else:
        graph = to_onnx(member.estimator, member.points[:1].astype(np.float32), options={"zipmap": False})
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)

    def predict(view: Array) -> Array:
        scores = session.run(None, {"X": view[:, member.columns]})[1]
        return couple(scores, len(member.estimator.classes_)) if name == "svm" else scores

    return predict
