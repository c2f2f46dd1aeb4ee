from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import rumble

from terrain_classifier import InputError
from terrain_training.dataset.cutter import cutter_for, model_rate
from terrain_training.recordings import Recording


def recorded(*rates):
    return [Recording(Path(f"{rate}.csv"), np.arange(300) / rate, rumble(0, 3, 0)) for rate in rates]


@pytest.mark.parametrize(
    ("rates", "chosen"), [((250, 104), 100), ((96, 400), 100), ((125,), 100), ((49.9, 100), 50), ((40, 333), 40)]
)
def test_the_model_runs_at_100_hz_or_as_the_slowest_recording(rates, chosen):
    assert model_rate(recorded(*rates), None) == chosen


def test_a_recording_slower_than_the_wanted_rate_is_named():
    assert model_rate(recorded(250, 333), 200) == 200
    with pytest.raises(InputError, match="104.csv: 104 Hz is too slow for a model at 200 Hz"):
        model_rate(recorded(250, 104), 200)


def test_a_few_recordings_that_do_not_fit_leave_the_rate_to_the_others():
    assert model_rate(recorded(100, 100, 8), None) == model_rate(recorded(100, 100, 50), 100) == 100
    with pytest.raises(InputError, match="8 Hz is too slow to sense terrain"):
        model_rate(recorded(100, 8, 8), None)


def test_windows_that_are_already_cut_keep_their_rate():
    cut = [replace(recording, ready_cut=100) for recording in recorded(400)]
    assert cutter_for(cut, None, 100).rate == 400
    with pytest.raises(InputError, match="already cut"):
        cutter_for(cut, 100, 100)


def test_windows_that_are_already_cut_stay_whole_when_their_recording_is_trimmed():
    samples = np.random.default_rng(0).normal(size=(512, 6))
    trimmed = Recording(Path("group"), np.arange(512) / 400, samples, ready_cut=128).part(50, 500, "group", "wood")
    windows = [window.samples for _, window in cutter_for([trimmed], None, 128).usable(trimmed, Counter())]
    np.testing.assert_array_equal(windows, samples.reshape(4, 128, 6)[1:3])
