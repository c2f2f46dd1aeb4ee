"""Whatever is damaged in a model file, it is refused with a cause or still gives probabilities. Never a traceback."""

import json

import golden
import numpy as np
import pytest
from support import ROOT, classify, vibration

from terrain_classifier import InputError, Model
from terrain_classifier.model import file as model_file
from terrain_classifier.model.model import SHIPPED

FILES = [golden.FORMATS / "format1.npz", golden.FORMATS / "format1_paper_rlga.npz", ROOT / SHIPPED]
DAMAGE = {
    "zeroed": np.zeros_like,
    "flattened": np.ravel,
    "reversed": np.flip,
    "scaled": lambda array: array * 7,
    "negated": lambda array: -1.0 * array,
    "shortened": lambda array: np.atleast_1d(array)[..., 1:],
}
# No array that is read may be like these.
RUIN = {
    "text": lambda array: np.full(array.shape, "a"),
    "emptied": lambda array: array.ravel()[:0],
    "NaN": lambda array: array * np.nan,
}
WRONG_ENTRIES = (None, "text", -1, 1e30, float("nan"), True, [], [[]], ["a", 1], {}, {"svm": "a"}, {"svm": [1]})
NEEDED_ENTRIES = {"labels", "weights", "window", "rate", "stillness", "idling", "features"}
# Arrays that classifying never reads.
UNREAD = ("marks.", "synthetic.")


def is_same(one, other):
    """Flattening a vector, or reversing a number, does no damage."""
    return (one.dtype, one.shape) == (other.dtype, other.shape) and np.array_equal(one, other)


class Stored:
    """A file's contents as they were written, before any migration."""

    def __init__(self, path):
        with np.load(path) as archive:
            self.arrays = {name: archive[name] for name in archive.files if not name.startswith(UNREAD)}
        self.header = json.loads(self.arrays.pop("header").tobytes())
        model = Model.load(path)
        self._samples = vibration(model, model.labels[0], 200)

    def refuses(self, header, arrays):
        # Packing hundreds of files would take minutes. test_model_file.py damages the container itself.
        try:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(model_file, "_unpacked", lambda path: (dict(header), arrays))
                model = Model.load("damaged.npz")
        except InputError as refusal:
            assert "damaged.npz" in str(refusal)
            return True
        np.testing.assert_allclose(model.predict_proba(self._samples[None, : model.window]).sum(), 1, atol=1e-3)
        for estimate in classify(model, self._samples):
            shares = estimate.probabilities.values()
            assert all(share >= 0 for share in shares) and sum(shares) <= 1 + 1e-6
        return False

    def refused_arrays(self, damage):
        damaged = {name: np.asarray(damage(array)) for name, array in self.arrays.items()}
        changed = {name: array for name, array in damaged.items() if not is_same(array, self.arrays[name])}
        return {name for name, array in changed.items() if self.refuses(self.header, self.arrays | {name: array})}


@pytest.fixture(scope="module", params=FILES, ids=lambda path: path.stem)
def stored(request):
    return Stored(request.param)


def without(entries, name):
    return {other: value for other, value in entries.items() if other != name}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_array_is_refused_or_still_gives_probabilities(stored, damage):
    refused = stored.refused_arrays(DAMAGE[damage])
    assert refused or damage in ("reversed", "scaled")  # Those may leave other numbers that are just as valid.


@pytest.mark.parametrize("ruin", RUIN)
def test_a_ruined_array_is_refused(stored, ruin):
    assert stored.refused_arrays(RUIN[ruin]) == set(stored.arrays)


def test_a_missing_array_is_refused(stored):
    optional = {name for name in stored.arrays if not stored.refuses(stored.header, without(stored.arrays, name))}
    # Format 1 may go without a projection, and formats before 4 have no `doubtful`.
    assert optional <= {"view.projection", "gate.doubtful"}


def test_a_wrong_header_entry_is_refused_or_does_no_harm(stored):
    assert not stored.refuses(stored.header, stored.arrays)
    for name in stored.header:
        headers = [without(stored.header, name), *(stored.header | {name: wrong} for wrong in WRONG_ENTRIES)]
        missing, null, text, *_ = [stored.refuses(header, stored.arrays) for header in headers]
        assert (missing and null and text) or name not in NEEDED_ENTRIES, name
