"""Recordings as arrays of windows, for use in Python."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from terrain_classifier.errors import InputError
from terrain_classifier.features import LONGEST_WINDOW, SHORTEST_WINDOW
from terrain_classifier.imu import Array

from .api import Location, what_to_read
from .dataset.cutter import Cutter
from .dataset.examples import make_examples
from .dataset.load import load_recordings
from .dataset.ready_cut import cutter_for
from .messages import quiet
from .options import TrainOptions


class Windows(np.ndarray):
    """(n, window, 6) samples that keep their rate through indexing and pickling, as scikit-learn's splits need."""

    _cutter: Cutter | None

    @classmethod
    def cut_by(cls, cutter: Cutter, samples: Array) -> "Windows":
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
) -> tuple[Windows, Array, Array]:
    """The windows that `terrain evaluate` scores: (n, window, 6) samples, (n,) labels and (n,) numbers of drives.

    `reading` takes the command's options for reading recordings, such as `topic="/imu"` or `labels="labels.csv"`.
    """
    check_window(window)
    with quiet(not verbose):
        recordings = load_recordings(*what_to_read(data, reading))
        cutter = cutter_for(recordings, rate, window)
        examples = make_examples(recordings, cutter, (), TrainOptions.stillness, TrainOptions.jobs)
    rows = np.flatnonzero(examples.side_by_side)
    labels = np.array(examples.classes)[examples.y[rows]]
    return Windows.cut_by(cutter, examples.samples_of(rows)), labels, examples.drive[rows]


def check_window(length: int) -> None:
    if not SHORTEST_WINDOW <= length <= LONGEST_WINDOW:
        raise InputError(f"a window must have {SHORTEST_WINDOW} to {LONGEST_WINDOW} samples, not {length}")
