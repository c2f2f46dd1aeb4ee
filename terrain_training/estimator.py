"""The training of `terrain train` as a scikit-learn estimator, and recordings as arrays of windows for it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from terrain_classifier import InputError, Model
from terrain_classifier.imu import CHANNELS
from terrain_classifier.labels import normalise

from .dataset.cutter import USUAL_RATE, Cutter, cutter_for, slow_rate_notes
from .dataset.examples import make_examples, training_examples
from .dataset.folds import hold_out
from .fitting.models import fit_models
from .messages import quiet, say_all
from .options import Location, ReadOptions, TrainOptions, as_paths, chosen, refuse_unknown
from .recordings import Recording
from .recordings.collect import load_recordings
from .recordings.label_spans import with_final_labels
from .train import finished


class Windows(np.ndarray):
    """(n, window, 6) samples that keep their rate through indexing and pickling, as scikit-learn's splits need."""

    _cutter: Cutter | None

    @classmethod
    def cut_by(cls, cutter: Cutter, samples: np.ndarray) -> "Windows":
        windows = samples.view(cls)
        windows._cutter = cutter
        return windows

    @property
    def rate(self) -> float | None:
        """Hz. None once the windows have another length, since `windows[:, ::2]` has another rate too."""
        return self._cutter.rate if self._cutter and self.shape[1:2] == (self._cutter.window,) else None

    def __array_finalize__(self, source: Any) -> None:
        self._cutter = source._cutter if isinstance(source, Windows) else None

    def __array_wrap__(self, array: Any, *details: Any) -> Any:
        """A mean or a maximum is a plain number."""
        return super().__array_wrap__(array, *details) if array.ndim else array[()]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Windows.cut_by, (self._cutter, np.asarray(self))


def load_windows(
    data: Location | Iterable[Location],
    *,
    rate: float | None = None,
    window: int = TrainOptions.window,
    verbose: bool = False,
    **reading: Any,
) -> tuple[Windows, np.ndarray, np.ndarray]:
    """The windows that `terrain evaluate` scores: (n, window, 6) samples, (n,) labels and (n,) numbers of drives.

    `reading` takes the command's options for reading recordings, such as `topic="/imu"` or `labels="labels.csv"`.
    """
    options = chosen({"rate": rate, "window": window}, TrainOptions)
    with quiet(not verbose):
        refuse_unknown(reading, ReadOptions)
        recordings = load_recordings(as_paths(data), chosen(reading, ReadOptions))
        cutter = cutter_for(recordings, options.rate, options.window)
        say_all([] if rate else slow_rate_notes(recordings, cutter.rate))
        examples = make_examples(recordings, cutter, (), options.stillness, options.jobs)
    rows = np.flatnonzero(examples.disjoint)
    labels = np.array(examples.classes)[examples.y[rows]]
    return Windows.cut_by(cutter, examples.samples_of(rows)), labels, examples.drive[rows]


class UnknownRate(InputError, AttributeError):
    """Also an AttributeError, so that tools which list an estimator's attributes pass over `model_`."""


class TerrainClassifier(ClassifierMixin, BaseEstimator):
    """Names the surface of each window by the members' weighted vote. The parameters are the command's options.

    `rate` is the windows' sample rate in Hz. Those from `load_windows` know their own.
    """

    # With metadata routing, `fit` gets the groups unasked. Its other arguments are X and y under their own names.
    __metadata_request__fit: ClassVar = {"groups": True, "windows": UNUSED, "labels": UNUSED}
    __metadata_request__predict: ClassVar = {"windows": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"windows": UNUSED}

    def __init__(
        self,
        *,
        preset: str = TrainOptions.preset,
        search: str = TrainOptions.search,
        discretize: str | None = None,
        rate: float | None = None,
        stillness: float = TrainOptions.stillness,
        all_ground_taught: bool = False,
        seed: int = TrainOptions.seed,
        jobs: int = TrainOptions.jobs,
        verbose: bool = False,
    ) -> None:
        self.preset, self.search, self.discretize = preset, search, discretize
        self.rate, self.stillness, self.seed = rate, stillness, seed
        self.all_ground_taught, self.jobs, self.verbose = all_ground_taught, jobs, verbose

    def fit(self, windows: ArrayLike, labels: ArrayLike, groups: ArrayLike | None = None) -> "TerrainClassifier":
        """Takes (n, window, 6) samples in order of time, (n,) labels, and (n,) names or numbers of their drives.

        Without `groups`, all count as one drive, so `model_` is modest: never sure enough for the robot to speed up.
        """
        samples, labels = _checked(windows), column_or_1d(labels)
        groups = np.zeros(len(samples)) if groups is None else column_or_1d(groups)
        check_consistent_length(samples, labels, groups)
        check_classification_targets(labels)
        rate = _rate_of(windows) if self.rate is None else self.rate
        # The vote does not depend on the rate, so scoring needs none.
        working_rate = USUAL_RATE if rate is None else rate
        options = chosen(self.get_params() | {"rate": working_rate, "window": samples.shape[1]}, TrainOptions)
        classes, y = np.unique(labels, return_inverse=True)
        recordings, drives = _recordings(samples, classes, y, np.unique(groups, return_inverse=True)[1], working_rate)

        with quiet(not self.verbose):
            examples = training_examples(recordings, options, drives)
            (model,) = fit_models(examples, [hold_out(examples, options).everything], options)
            self._model = finished(model, examples, options)
        self.classes_, self.rate_ = classes, rate
        return self

    @property
    def model_(self) -> Model:
        """The model to deploy: `model_.save("my_robot.npz")`."""
        check_is_fitted(self)
        if self.rate_ is None:
            raise UnknownRate("the windows did not say their sample rate: fit TerrainClassifier(rate=HZ) to deploy it")
        return self._model

    def predict_proba(self, windows: ArrayLike) -> np.ndarray:
        """(n, window, 6) -> (n, classes), in the order of `classes_`. Nothing is refused or smoothed, as it is live."""
        check_is_fitted(self)
        if self.rate is None and self.rate_ and (rate := _rate_of(windows)) and rate != self.rate_:
            remedy = f"load them with rate={self.rate_:g}"
            raise InputError(f"the windows are at {rate:g} Hz and the model is at {self.rate_:g} Hz: {remedy}")
        votes = dict(zip(self._model.classes, self._model.votes(windows).T, strict=True))
        # Training drops `stationary` where it has too little motion to learn from.
        never = np.zeros(np.shape(windows)[0])
        return np.column_stack([votes.get(normalise(str(label)), never) for label in self.classes_])

    def predict(self, windows: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(windows).argmax(axis=1)
        return self.classes_[likeliest]


def _rate_of(windows: ArrayLike) -> float | None:
    return windows.rate if isinstance(windows, Windows) else None


def _checked(windows: ArrayLike) -> np.ndarray:
    samples = np.asarray(windows, dtype=float)
    if samples.ndim != 3 or samples.shape[2] != len(CHANNELS) or not len(samples):
        raise InputError(f"expected windows of shape (n, samples, {len(CHANNELS)}), not {samples.shape}")
    if not np.isfinite(samples).all():
        raise InputError("the windows hold NaN or infinite samples")
    return samples


def _recordings(
    windows: np.ndarray, classes: np.ndarray, y: np.ndarray, drive: np.ndarray, rate: float
) -> tuple[list[Recording], np.ndarray]:
    """A ready-cut recording for each surface of each drive, and the drive of each."""
    pairs, recordings = np.unique(np.column_stack([drive, y]), axis=0), []
    for number, label in pairs:
        samples = windows[(drive == number) & (y == label)].reshape(-1, len(CHANNELS))
        name, stamps = f"{classes[label]}/drive_{number}", np.arange(len(samples)) / rate
        recordings.append(
            Recording(Path(name), stamps, samples, name=name, label=str(classes[label]), ready_cut=windows.shape[1])
        )
    recordings = with_final_labels(recordings)
    if len({recording.label for recording in recordings}) < len(classes):
        raise InputError(f"two of the labels {classes.tolist()} name the same surface: spell them alike")
    return recordings, pairs[:, 0]
