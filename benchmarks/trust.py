"""Refusals, smoothing and the gait adapter, on BorealTC recordings that each model never saw."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from joblib import delayed
from scipy.signal import resample_poly
from sklearn.metrics import roc_auc_score
from terrain_training.training import Plan, train_models

from terrain_classifier import Classifier, Estimate, Model
from terrain_classifier.files import shipped
from terrain_classifier.gait.policy import Policy, Thresholds
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.imu import GRAVITY, Array
from terrain_classifier.labels import RESERVED
from terrain_classifier.reasons import Reason
from terrain_training.dataset import folds
from terrain_training.dataset.splicing import Drive, spliced_drive
from terrain_training.options import TrainOptions
from terrain_training.parallel import run_all
from terrain_training.scoring import metrics
from terrain_training.scoring.evaluation import Evaluation

from .common import cached, show
from .datasets import evaluated

Change = Callable[[Array, Array], tuple[Array, Array]]


def _bursts(stamps: Array, samples: Array) -> tuple[Array, Array]:
    """Stamped on arrival: 10 µs apart, in a burst every 45 ms."""
    arrival = np.ceil(stamps / 0.045) * 0.045
    return arrival + 1e-5 * (np.arange(len(stamps)) - np.searchsorted(arrival, arrival)), samples


def _lossy(stamps: Array, samples: Array) -> tuple[Array, Array]:
    kept = np.random.default_rng(0).random(len(stamps)) >= 0.005
    return stamps[kept], samples[kept]


def _upsampled(stamps: Array, samples: Array) -> tuple[Array, Array]:
    return np.arange(4 * len(stamps)) / 400, resample_poly(samples, 4, 1, axis=0, padtype="line")


FAULTS: dict[str, Change] = {
    "none": lambda t, x: (t, x),
    "gyro in deg/s": lambda t, x: (t, x * np.repeat([180 / np.pi, 1], 3)),
    "acceleration in g": lambda t, x: (t, x / np.repeat([1, GRAVITY], 3)),
    "x and y swapped": lambda t, x: (t, x[:, [1, 0, 2, 4, 3, 5]]),
    "y and z swapped": lambda t, x: (t, x[:, [0, 2, 1, 3, 5, 4]]),
    "turned 90° about z": lambda t, x: (t, x[:, [1, 0, 2, 4, 3, 5]] * [-1, 1, 1, -1, 1, 1]),
    "upside down": lambda t, x: (t, x * [1, -1, -1, 1, -1, -1]),
    "half rate": lambda t, x: (t[::2], x[::2]),
}
STREAMS: dict[str, Change] = {"clean": FAULTS["none"], "bursts": _bursts, "0.5% lost": _lossy, "400 Hz": _upsampled}


def run(data: Path) -> None:
    evaluation = evaluated(data, "borealtc")
    counts = {fault: cached(f"fault-{i}", partial(answers, evaluation, fault)) for i, fault in enumerate(FAULTS)}
    rows = [[fault, f"{share(counted, RESERVED):.1%}"] for fault, counted in counts.items()]
    show("Windows that get a reserved label", ["fault", "share"], rows)
    rows = [[label, f"{share(counts['none'], ['stationary'], label):.1%}"] for label in evaluation.examples.classes]
    show("Windows called stationary", ["surface", "share"], rows)

    keys = ["reserved_share", "accuracy", "median_delay", "p95_delay", "flips_per_minute", "ece", "confident_error"]
    runs = {stream: drives(evaluation, stream) for stream in STREAMS}
    runs |= {f"smoothing {seconds}": drives(evaluation, "clean", smoothing=seconds) for seconds in (0, 1, 20)}
    scores: dict[str, Any] = {name: metrics.drive_scores(each) for name, each in runs.items()}
    show("Spliced drives", ["stream", *keys], [[name, *(each[key] for key in keys)] for name, each in scores.items()])
    show("The gait adapter", ["profile against the true surface's", "share of time"], _adapter(runs["clean"]))

    unseen = [cached(f"unseen-{c}", partial(_unseen, evaluation, c)) for c in range(len(evaluation.examples.classes))]
    show("A surface left out of training", ["surface", "AUROC", "unknown", "named at 0.9 or more"], unseen)


def answers(evaluation: Evaluation, fault: str, hop: int = 32) -> Counter[tuple[str, str]]:
    """How often each (true surface, label) occurs in the held-out recordings, once the window has filled."""
    tasks, examples = [], evaluation.examples
    for split, trained in zip(evaluation.splits, evaluation.trained, strict=True):
        held_out = [examples.recordings[unit] for unit in np.unique(examples.unit[split.test])]
        streams = [(each.label, *FAULTS[fault](each.stamps, each.samples)) for each in held_out]
        tasks.append(delayed(_count)(trained.model, streams, hop))
    return sum(run_all(tasks, -1, fault), Counter())


def share(counts: Counter[tuple[str, str]], labels: Any, surface: str | None = None) -> float:
    own = {key: count for key, count in counts.items() if surface in (None, key[0])}
    return sum(count for (_, label), count in own.items() if label in labels) / sum(own.values())


def drives(evaluation: Evaluation, stream: str, **settings: Any) -> list[tuple[Drive, list[Estimate]]]:
    tasks = []
    for split, trained in zip(evaluation.splits, evaluation.trained, strict=True):
        if drive := spliced_drive(evaluation.examples, split.test, 0):
            tasks.append(delayed(_drive)(trained.model, drive, STREAMS[stream], settings))
    return run_all(tasks, -1, stream)


def _count(model: Model, streams: list[tuple[str, Array, Array]], hop: int) -> Counter[tuple[str, str]]:
    return Counter(
        (surface, estimate.label)
        for surface, stamps, samples in streams
        for estimate in Classifier(model, hop).push(stamps, samples)
        if estimate.cause is not Reason.FILLING
    )


def _drive(model: Model, drive: Drive, change: Change, settings: dict[str, Any]) -> tuple[Drive, list[Estimate]]:
    return drive, Classifier(model, **settings).push(*change(drive.stamps, drive.samples))


def _adapter(runs: list[tuple[Drive, list[Estimate]]]) -> list[list[str]]:
    profiles, differences, settled = load_profiles(shipped("config/gait_profiles.yaml")), [], []
    for drive, estimates in runs:
        policy = Policy(profiles, Thresholds())
        for estimate in estimates:
            ranked = sorted(estimate.probabilities.items(), key=lambda item: -item[1])
            policy.observe(estimate.stamp, ranked or [(estimate.label, 0.0)])
            now = round(estimate.stamp * drive.rate)
            differences.append(policy.profile.max_speed - profiles.surfaces[drive.truth[now]].max_speed)
            settled.append(drive.truth[max(0, now - round(metrics.SETTLING_SECONDS * drive.rate))] == drive.truth[now])
    sign = np.sign(differences)
    shares = {"looser": sign > 0, "looser, from 5 s after a change": sign[settled] > 0, "stricter": sign < 0}
    return [[name, f"{values.mean():.1%}"] for name, values in shares.items()]


def _unseen(evaluation: Evaluation, left_out: int) -> list[object]:
    """Trains without one surface and the first fold, which then stands for the familiar surfaces."""
    examples, held_out = evaluation.examples, evaluation.splits[0].test
    novel, classes = examples.y == left_out, [c for i, c in enumerate(examples.classes) if i != left_out]
    reduced = replace(examples, classes=classes, y=np.where(novel, 0, examples.y - (examples.y > left_out)))
    split = folds.Split(~held_out & ~novel, (held_out | novel) & examples.moving & examples.scored)
    inner = folds.by_recording(reduced, split.train, 4).splits()
    trained = train_models(reduced, [Plan(split, inner)], TrainOptions())[0]
    own = [recording for recording in examples.recordings if recording.label == examples.classes[left_out]]
    estimates = [e for each in own for e in Classifier(trained.model).push(each.stamps, each.samples)]
    estimates = [estimate for estimate in estimates if estimate.label not in ("no_data", "stationary")]
    return [
        examples.classes[left_out],
        f"{roc_auc_score(novel[trained.test.rows], trained.test.distances):.2f}",
        f"{np.mean([estimate.label == 'unknown' for estimate in estimates]):.1%}",
        f"{np.mean([estimate.confidence >= metrics.CONFIDENT for estimate in estimates]):.1%}",
    ]
