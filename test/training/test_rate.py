from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import rumble

from terrain_classifier import InputError
from terrain_training.dataset.rate import model_rate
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
    assert model_rate(cut, None) == 400
    with pytest.raises(InputError, match="already cut"):
        model_rate(cut, 100)
