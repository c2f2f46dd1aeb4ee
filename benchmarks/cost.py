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
from threadpoolctl import threadpool_limits

from terrain_classifier import Classifier, Model
from terrain_classifier.features import describe
from terrain_classifier.model.members import couple
from terrain_training.dataset.examples import training_examples
from terrain_training.fitting.ensemble import fit_ensemble
from terrain_training.fitting.members import LibraryMember
from terrain_training.fitting.sampling import evenly

from . import peers
from .common import show
from .datasets import DEFAULTS, recordings

ROUNDS = 5
OURS = "all six members, with their features"
# A peer's cost on one window does not depend on how many it was trained on.
PEER_WINDOWS = 500


def run(data: Path) -> None:
    shipped, examples = Model.load(), training_examples(recordings(data, "borealtc"), DEFAULTS)
    scored = np.flatnonzero(examples.disjoint & examples.moving)
    rows = scored[evenly(len(scored), PEER_WINDOWS)]
    some_windows = examples.samples_of(rows)
    windows = some_windows[evenly(len(rows), 60)]
    with threadpool_limits(1):
        # The fit that made the shipped model, repeated to get hold of the libraries' objects.
        fitted = zip(
            DEFAULTS.recipe.candidates, fit_ensemble(examples, examples.everything, DEFAULTS).library, strict=True
        )
        library = {
            name: member for (name, each), member in fitted if list(each.blocks) == shipped.header["views"][name]
        }

        def voting(members: list[Callable[[np.ndarray], np.ndarray]]) -> Callable[[np.ndarray], np.ndarray]:
            def vote(window: np.ndarray) -> np.ndarray:
                table = shipped.views(describe(window, shipped.blocks))
                return np.mean([member(table) for member in members], axis=0)

            return vote

        in_libraries = voting([member.predict_proba for member in library.values()])
        in_onnx = voting([_onnx(name, member) for name, member in library.items()])
        assert np.median(np.abs(in_onnx(windows) - in_libraries(windows))) < 1e-3
        rocket, network = (peers.fitted(peer, some_windows, examples.y[rows]) for peer in ("MiniRocket", "a small CNN"))
        # MiniRocket's own steps, without aeon's checks of the input, which would flatter us.
        steps = rocket.classifier.pipeline_
        transform, scale, ridge = steps[0]._transform, steps[1].scale_, steps[2]
        times = _interleaved(
            {
                OURS: shipped.predict_proba,
                "the features alone": lambda window: describe(window, shipped.blocks),
                "the same members in their libraries": in_libraries,
                "the same in ONNX Runtime": in_onnx,
                "MiniRocket": rocket.predict,
                "MiniRocket, transform and ridge only": lambda window: ridge.decision_function(
                    transform(rocket.series(window)) / scale
                ),
                "the small CNN, in torch": network.predict,
            },
            windows,
        )
        longest = max(examples.recordings, key=lambda recording: recording.seconds)
        for name, length in {"the whole pipeline, hop by hop": 32, "the whole pipeline, offline": 10**9}.items():
            classifier, started = Classifier(shipped), time.perf_counter()
            chunks = (slice(start, start + length) for start in range(0, len(longest.stamps), length))
            count = sum(len(classifier.push(longest.stamps[chunk], longest.samples[chunk])) for chunk in chunks)
            times[name] = (time.perf_counter() - started) / count

    table = [[name, f"{1e3 * each:.2f}", f"{each / times[OURS]:.1f}"] for name, each in times.items()]
    show("One window", ["path", "ms", "× ours"], table)


def _interleaved(paths: dict[str, Callable[[np.ndarray], Any]], windows: np.ndarray) -> dict[str, float]:
    """Median seconds per call. The paths take turns, so that a busy moment does not fall on one of them."""
    times: dict[str, list[float]] = {name: [] for name in paths}
    for _ in range(ROUNDS):
        for name, path in paths.items():
            for window in windows:
                started = time.perf_counter()
                path(window[None])
                times[name].append(time.perf_counter() - started)
    return {name: float(np.median(each)) for name, each in times.items()}


def _onnx(name: str, member: LibraryMember) -> Callable[[np.ndarray], np.ndarray]:
    if name == "xgboost":
        graph = convert_xgboost(member.estimator, initial_types=[("X", FloatTensorType([None, len(member.columns)]))])
    else:
        graph = to_onnx(member.estimator, member.points[:1].astype(np.float32), options={"zipmap": False})
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), settings)

    def predict(view: np.ndarray) -> np.ndarray:
        scores = session.run(None, {"X": member.inputs(view)})[1]
        return couple(scores, len(member.estimator.classes_)) if name == "svm" else scores

    return predict
