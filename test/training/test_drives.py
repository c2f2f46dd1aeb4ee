"""Which recordings are one drive, within a data set and against a trained model."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from support import rumble

from terrain_classifier.errors import InputError
from terrain_training.dataset.drives import drive_fingerprints, drives_of, seen_before
from terrain_training.recordings import Recording
from terrain_training.recordings.copies import Fingerprint, fingerprint, matches, without_repeats

EPOCH = 1.7e9


def shaking(seed, seconds=60):
    """A sprung chassis, which rings on for a while as real ones do."""
    noise = np.random.default_rng(seed).standard_normal((seconds * 100, 6))
    return signal.lfilter([1], [1, -1.6, 0.9], noise, axis=0) * np.repeat([0.01, 0.2], 3) + [0, 0, 0, 0, 0, 9.81]


def recorded(name, samples, start=0.0, rate=100, label="grass"):
    return Recording(Path(name), start + np.arange(len(samples)) / rate, samples, name=name, label=label)


def pieces(name, samples, start=0.0, restart=False):
    length = len(samples) // 5
    starts = [start + (0 if restart else k * length / 100) for k in range(5)]
    return [recorded(f"{name}_{k + 8}", piece, starts[k]) for k, piece in enumerate(np.split(samples, 5))]


def interpolated(samples, rate):
    times = np.arange(0.003, len(samples) / 100 - 0.01, 1 / rate)
    return np.column_stack([np.interp(times, np.arange(len(samples)) / 100, channel) for channel in samples.T])


COPIES = {
    "trimmed": lambda samples: recorded("copy", samples[1234:4321], 77),
    "rounded": lambda samples: recorded("copy", samples[500:].round(2), EPOCH),
    "200 Hz": lambda samples: recorded("copy", interpolated(samples, 200), rate=200),
    "125 Hz": lambda samples: recorded("copy", interpolated(samples[999:4000], 125), rate=125),
    "50 Hz": lambda samples: recorded("copy", signal.resample_poly(samples, 1, 2, padtype="mean"), rate=50),
    "400 Hz": lambda samples: recorded("copy", signal.resample_poly(samples, 4, 1, padtype="mean"), rate=400),
}
copies = pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)


@pytest.mark.parametrize("start", [0, 37.5, EPOCH])
def test_files_that_all_start_at_one_time_are_separate_drives(start):
    assert drives_of([recorded(f"run{k}", shaking(k, 20 + k % 3), start) for k in range(12)]).tolist() == [*range(12)]


def test_runs_on_a_clock_that_counts_from_each_boot_are_separate_drives():
    starts = [20.3, 31.7, 95.1, 99.6]
    assert drives_of([recorded(f"run{k}", shaking(k), start) for k, start in enumerate(starts)]).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_a_pause_says_nothing_while_other_runs_claim_the_same_time():
    runs = [recorded(f"run{k}", shaking(k), start) for k, start in enumerate([20, 21, 85])]
    assert drives_of(runs).tolist() == [0, 1, 2]


def test_in_a_crowd_of_stamps_a_file_continues_the_one_that_it_is_named_after():
    crowd = [recorded(f"crowd/{k}_0", shaking(k, 5), 10 + k // 2 * 0.1) for k in range(20)]
    drives = drives_of([*crowd, recorded("crowd/7_1", shaking(7, 25)[500:], crowd[7].stamps[-1] + 0.01)])
    assert drives.tolist() == [*range(20), 7]


def test_the_made_up_stamps_of_ready_cut_windows_are_not_kept_as_marks():
    assert not len(drive_fingerprints([replace(recorded("group", shaking(0)), ready_cut=100)])["marks.spans"])


def test_stretches_of_a_file_are_one_drive():
    laps = recorded("laps", shaking(0))
    stretches = [laps.part(0, 1000, "laps#1", "grass"), laps.part(5000, 6000, "laps#2", "mud")]
    assert drives_of([*stretches, recorded("other", shaking(1))]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("start", [0, EPOCH])
def test_drives_cut_into_five_files_are_found(start):
    files = pieces("a", shaking(0), start) + pieces("b", shaking(1), start)
    assert drives_of([*files, recorded("c", shaking(2))]).tolist() == [0] * 5 + [1] * 5 + [2]


def test_stamps_join_pieces_whatever_their_names_and_surfaces():
    names, labels = ["oak", "elm", "yew", "ash", "fir"], ["grass", "grass", "mud", "mud", "ice"]
    files = zip(pieces("a", rumble(0, 60, 0)), names, labels, strict=True)
    files = [replace(piece, path=Path(name, name), label=label) for piece, name, label in files]
    assert drives_of([*files, recorded("other", rumble(0, 50, 1))]).tolist() == [0] * 5 + [1]


@pytest.mark.parametrize(
    ("start", "pause", "same"),
    [(EPOCH, -20, True), (EPOCH, 8, True), (EPOCH, 120, False), (500, 4, True), (500, 120, False)],
)
def test_a_recorder_restarted_within_seconds_is_on_the_same_drive(start, pause, same):
    first, second = recorded("a", shaking(0), start), recorded("b", shaking(1), start + 60 + pause)
    assert drives_of([second, first]).tolist() == [0, 0 if same else 1]
    assert seen_before(drive_fingerprints([first]), [second]).tolist() == [same]


def test_a_clock_that_is_set_during_a_drive_does_not_claim_the_years_between():
    drive = recorded("a", shaking(0), EPOCH - 1e8)
    drive.stamps[3000:] += 2e8
    assert drives_of([drive, recorded("b", shaking(1), EPOCH)]).tolist() == [0, 1]


@copies
def test_a_copy_is_of_the_same_drive_and_is_dropped(copied):
    original, other, copy = recorded("a", shaking(0)), recorded("b", shaking(1)), copied(shaking(0))
    assert drives_of([copy, other, original]).tolist() == [0, 1, 0]
    kept, left_out = without_repeats([copy, other, original], 64)
    assert [each.name for each in kept] == ["b", "a"] and left_out == [("copy", "it repeats samples of a")]


@copies
def test_a_copy_under_another_label_is_refused(copied):
    with pytest.raises(InputError, match="two labels, mud and grass"):
        without_repeats([recorded("a", shaking(0), label="mud"), recorded("b", shaking(1)), copied(shaking(0))], 64)


def test_what_is_left_of_a_copy_stays_in_its_drive():
    drive = shaking(0, 90)
    late = recorded("late", interpolated(drive[4000:], 125), 3000, rate=125)
    kept, _ = without_repeats([recorded("early", drive[:6000]), late], 64)
    assert [each.seconds for each in kept] == pytest.approx([60, 30], abs=0.03)
    assert drives_of(kept).tolist() == [0, 0]


def test_only_the_repeated_middle_of_a_joined_file_is_dropped():
    joined = recorded("joined", np.vstack([shaking(1, 15), shaking(0)[2000:4000], shaking(2, 15)]))
    kept, _ = without_repeats([recorded("a", shaking(0)), joined], 64)
    assert [each.seconds for each in kept] == pytest.approx([60, 15, 15], abs=1.2)


@pytest.mark.parametrize("unsteadiness", [0.05, 0.3, 0.6, 1.0])
def test_a_steady_gait_is_no_copy_of_itself(unsteadiness):
    time = np.arange(12000)[:, None] / 100
    gait = np.sin(2 * np.pi * 4 * time + np.arange(6)) + np.sin(2 * np.pi * 6 * time)
    noises = np.random.default_rng(0).standard_normal((8, 12000, 6))
    walks = [recorded(f"walk{k}", gait + unsteadiness * noise, label=f"floor{k}") for k, noise in enumerate(noises)]
    assert without_repeats(walks, 64) == (walks, [])
    assert seen_before(drive_fingerprints(walks[:4]), walks[3:]).tolist() == [True] + [False] * 4


@pytest.mark.parametrize(("every", "found"), [(2, 1), (15, 0)])
def test_a_few_alike_landmarks_among_many_are_chance(every, found):
    one, other = (fingerprint(recorded("run", shaking(seed, 90))) for seed in (0, 1))
    count = min(len(one.codes), len(other.codes))
    codes = np.where(np.arange(count) % every, other.codes[:count], one.codes[:count])
    assert len(list(matches([one, Fingerprint(one.times[:count], codes, one.heights[:count])]))) == found


def test_broken_recordings_are_drives_of_their_own():
    holed = shaking(0, 10)
    holed[300:310] = np.nan
    files = [holed, np.full((900, 6), np.nan), np.ones((900, 6)), shaking(1)[:3], shaking(2, 10)]
    files = [recorded(f"run{k}", samples) for k, samples in enumerate(files)]
    assert drives_of(files).tolist() == [0, 1, 2, 3, 4] and drives_of([]).tolist() == []
    assert seen_before(drive_fingerprints(files[1:4]), [files[0], files[4]]).tolist() == [False, False]


@pytest.fixture(scope="module")
def stored():
    """The fingerprints of two drives, after a trip through a file."""
    file = io.BytesIO()
    np.savez(file, **drive_fingerprints([recorded("a", shaking(0)), recorded("b", shaking(1, 50))]))
    return dict(np.load(io.BytesIO(file.getvalue())))


@copies
def test_a_model_knows_copies_of_its_drives(stored, copied):
    assert seen_before(stored, [recorded("new", shaking(2)), copied(shaking(0))]).tolist() == [False, True]


def test_a_model_knows_pieces_and_sequels_of_its_drives(stored):
    assert seen_before(stored, pieces("x", shaking(0), restart=True)).all()
    sequels = pieces("x", shaking(0, 120)[6000:], start=60)
    assert seen_before(stored, [*sequels, recorded("new", shaking(2, 45))]).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("start", [0, EPOCH])
def test_a_new_drive_that_was_cut_at_the_same_times_is_new(start):
    assert not seen_before(drive_fingerprints(pieces("a", shaking(0), start)), pieces("b", shaking(1), start)).any()


def test_marks_are_a_tiny_share_of_the_samples(stored):
    assert sum(array.nbytes for array in stored.values()) < 500


def test_a_model_without_marks_goes_by_its_hashes():
    files = [*pieces("a", shaking(0)), recorded("b", shaking(1))]
    assert seen_before({}, files, {files[2].digest}).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("name", ["drives", "counts", "times", "spans"])
def test_damaged_marks_are_refused(stored, name):
    with pytest.raises(InputError, match="damaged"):
        seen_before(stored | {f"marks.{name}": np.array([3])}, [recorded("a", shaking(0))])
