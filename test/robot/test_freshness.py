import pytest

from terrain_classifier.gait.freshness import Age, StallWatch, Stamps


def judged(arrivals, offset):
    stamps = Stamps()
    return [stamps.judge(now, stamp + offset, tolerance=1.0) for now, stamp in arrivals]


@pytest.mark.parametrize("offset", [0, -3600, 2e9], ids=["same clock", "behind", "far ahead"])
class TestWhateverTheDevicesClock:
    @pytest.mark.parametrize("pace", [0.5, 1, 8])
    def test_a_steady_stream_is_fresh_at_any_pace(self, offset, pace):
        assert set(judged([(step * 0.32 / pace, step * 0.32) for step in range(100)], offset)) == {Age.FRESH}

    def test_repeats_and_loops_are_told_apart(self, offset):
        ages = judged([(0, 5), (0.3, 5), (0.6, 1), (0.9, 1.3)], offset)
        assert ages == [Age.FRESH, Age.REPEATED, Age.REWOUND, Age.FRESH]

    def test_a_backlog_is_late_until_it_has_caught_up(self, offset):
        ages = judged([(0, 0), *((5.0, stamp) for stamp in (1, 2, 3, 4.5, 5))], offset)
        assert ages == [Age.FRESH, Age.LATE, Age.LATE, Age.LATE, Age.FRESH, Age.FRESH]

    def test_a_bag_that_was_paused_is_fresh_again(self, offset):
        ages = judged([(0, 0), *((60 + step * 0.4, step * 0.4) for step in range(1, 7))], offset)
        assert ages[1:] == [Age.LATE] * 3 + [Age.FRESH] * 3


def test_a_stall_is_followed_by_a_short_backlog():
    watch = StallWatch()
    turns = [watch.in_backlog(now, longest_pause=0.5) for now in (100, 100.4, 102, 102.1, 102.4)]
    assert turns == [False, False, True, True, False]
