"""Other time-series classifiers, given what ours gets: standardised channels and overlapping training windows."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from terrain_classifier.motion import Motion, motion_states
from terrain_classifier.stream.windows import Stream
from terrain_training.recordings import Recording

from . import datasets
from .common import kept_at

WINDOW, HOP = 128, 32
TRAINING_HOPS, SCORED_HOPS = 2, 4
CACHE = Path(os.environ.get("TERRAIN_CACHE") or Path(__file__).resolve().parent.parent / ".cache") / "peers"
T = TypeVar("T")


class Peer(NamedTuple):
    module: str
    """Imported only when the peer is fitted, because two of them need torch."""
    classifier: str
    library: str
    settings: dict[str, Any]
    most_windows: int | None = None
    """The commonest surfaces are thinned until this many training windows remain, to bound the running time."""
    sees_gravity: bool = True
    """Otherwise each window comes less its mean, as it does to our features."""


PEERS = {
    "MiniRocket": Peer("aeon.classification.convolution_based", "MiniRocketClassifier", "aeon", {}),
    "MultiRocket with Hydra": Peer(
        "aeon.classification.convolution_based", "MultiRocketHydraClassifier", "aeon", {}, 4000
    ),
    "a small CNN": Peer(
        "benchmarks.peers_cnn", "Network", "torch", {"widths": (32, 64, 64, 64), "steps": 2500, "crop": 96}
    ),
}
PEERS["the same, without gravity"] = PEERS["a small CNN"]._replace(sees_gravity=False)


@dataclass(frozen=True)
class Fitted:
    classifier: Any
    mean: np.ndarray
    spread: np.ndarray

    def series(self, windows: np.ndarray) -> np.ndarray:
        """(n, samples, 6) windows as the peers take them: standardised, (n, 6, samples), float32."""
        return np.ascontiguousarray(((windows - self.mean) / self.spread).transpose(0, 2, 1), dtype=np.float32)

    def predict(self, windows: np.ndarray) -> np.ndarray:
        return self.classifier.predict(self.series(windows))


def fitted(peer: str, windows: np.ndarray, y: np.ndarray) -> Fitted:
    """The peer, trained on (n, samples, 6) windows."""
    chosen = PEERS[peer]
    classifier = getattr(import_module(chosen.module), chosen.classifier)(random_state=0, **chosen.settings)
    model = Fitted(classifier, windows.mean(axis=(0, 1)), windows.std(axis=(0, 1)))
    classifier.fit(model.series(windows), y)
    return model


def held_out(data: Path, name: str, peer: str, shuffle: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The true label, the predicted label and the source file of each scored window, on our own folds."""
    fold_of = datasets.fold_of_each(data, name, shuffle)
    recordings = list(fold_of)
    rate = round(float(np.median([recording.rate for recording in recordings])))
    results = []
    for fold in sorted({fold_of[recording] for recording in recordings}):
        train = [recording for recording in recordings if fold_of[recording] != fold]
        test = [recording for recording in recordings if fold_of[recording] == fold]
        windows, truth, files = _windows(peer, test, rate, SCORED_HOPS)
        recipe = [PEERS[peer], version(PEERS[peer].library), WINDOW, HOP * TRAINING_HOPS, rate]
        recipe += [(recording.label, _summary(recording.samples)) for recording in train]
        model = _cached(f"{name}-{fold}-model", recipe, partial(_trained, peer, train, rate))
        inputs = [recipe, _summary(windows.reshape(-1, 6)), files.tolist()]
        results.append((truth, _cached(f"{name}-{fold}-labels", inputs, partial(model.predict, windows)), files))
    truth, predicted, files = map(np.concatenate, zip(*results, strict=True))
    return truth, predicted, files


def _file(recording: Recording) -> str:
    return recording.name.partition("#")[0]


def _trained(peer: str, recordings: Sequence[Recording], rate: float) -> Fitted:
    windows, y, _ = _windows(peer, recordings, rate, TRAINING_HOPS)
    rows = np.flatnonzero(motion_states(windows) == Motion.MOVING)
    rows = rows[_capped(y[rows], PEERS[peer].most_windows or len(rows))]
    return fitted(peer, windows[rows], y[rows])


def _capped(y: np.ndarray, most: int) -> np.ndarray:
    """At most so many rows: each surface is thinned evenly to one cap, which leaves rare ones whole."""
    surfaces = [np.flatnonzero(y == label) for label in np.unique(y)]
    cap = max(cap for cap in range(most + 1) if sum(min(cap, len(rows)) for rows in surfaces) <= most)
    kept = [rows[np.linspace(0, len(rows), min(cap, len(rows)), endpoint=False).astype(int)] for rows in surfaces]
    return np.sort(np.concatenate(kept))


def _windows(
    peer: str, recordings: Sequence[Recording], rate: float, hops: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stream's windows, `hops` apart from the start of each stretch, with their labels and files."""
    rows = []
    for recording in recordings:
        due = 0
        for index, cut in enumerate(Stream(rate, WINDOW, HOP).push(recording.stamps, recording.samples)):
            if cut.samples is not None and index >= due:
                rows.append((cut.samples.copy(), recording.label, _file(recording)))
                due = index + hops
    windows, labels, files = map(np.array, zip(*rows, strict=True))
    return windows if PEERS[peer].sees_gravity else windows - windows.mean(axis=1, keepdims=True), labels, files


def _summary(samples: np.ndarray) -> tuple[int, list[str]]:
    """Tells (n, 6) inputs apart, but is blind to the last bits, which differ between parsers and machines."""
    return len(samples), [f"{spread:.3g}" for spread in np.nanstd(samples, axis=0)]


def _cached(name: str, key: object, compute: Callable[[], T]) -> T:
    return kept_at(CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.joblib", compute)
