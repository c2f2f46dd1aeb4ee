import pytest
from gaits import Drive

from terrain_classifier.gait.adapter import Adapter, Age, StallWatch, Stamps


def judged(arrivals, offset):
    stamps = Stamps()
    return [stamps.judge(now, stamp + offset, tolerance=1.0) for now, stamp in arrivals]


@pytest.mark.parametrize("offset", [0, -3600, 2e9], ids=["same clock", "behind", "far ahead"])
class TestWhateverTheDevicesClock:
    @pytest.mark.parametrize("pace", [1, 8])
    def test_a_steady_stream_is_fresh_also_when_played_fast(self, offset, pace):
        assert set(judged([(step * 0.32 / pace, step * 0.32) for step in range(100)], offset)) == {Age.FRESH}

    def test_repeats_and_loops_are_told_apart(self, offset):
        ages = judged([(0, 5), (0.3, 5), (0.6, 1), (0.9, 1.3)], offset)
        assert ages == [Age.FRESH, Age.REPEATED, Age.REWOUND, Age.FRESH]

    def test_a_backlog_is_late_until_it_has_caught_up(self, offset):
        ages = judged([(0, 0), *((5.0, stamp) for stamp in (1, 2, 3, 4.5, 5))], offset)
        assert ages == [Age.FRESH, Age.LATE, Age.LATE, Age.LATE, Age.FRESH, Age.FRESH]

    def test_a_delay_stays_late_however_long_it_lasts(self, offset):
        ages = judged([(0, 0), *((10 + step * 0.4, step * 0.4) for step in range(1, 100_000, 50))], offset)
        assert set(ages[1:]) == {Age.LATE}

    @pytest.mark.parametrize("pace", [0.5, 0.9])
    def test_a_delay_that_grows_gradually_is_late_soon_after_the_tolerance(self, offset, pace):
        ages = judged([(step * 0.32, step * 0.32 * pace) for step in range(1000)], offset)
        first = ages.index(Age.LATE)
        assert 1 < first * 0.32 * (1 - pace) < 1.3 and set(ages[first:]) == {Age.LATE}

    @pytest.mark.parametrize("slow_by", [1e-4, 0.01])
    def test_a_slow_clock_is_no_delay(self, offset, slow_by):
        assert set(judged([(time, time * (1 - slow_by)) for time in range(0, 100_000, 10)], offset)) == {Age.FRESH}

    @pytest.mark.parametrize("step", [0.5, 1.1, 1.3, 1.6, 2.2, 30])
    @pytest.mark.parametrize(("backlog", "age"), [(0, Age.FRESH), (1.5, Age.LATE)])
    def test_a_clock_that_is_set_back_is_followed_but_a_backlog_after_it_is_not(self, offset, step, backlog, age):
        stamps = Stamps()
        stamps.judge(0, offset, 1.0)
        for now in (0.32, 0.64, 0.96, 1.28):
            stamps.note_no_data(now, offset + now - step)
        stamps.judge(1.6, offset + 1.6 - step, 1.0)
        assert stamps.judge(1.92 + backlog, offset + 1.92 - step, 1.0) is age

    def test_no_data_by_the_hosts_clock_excuses_no_delay(self, offset):
        stamps = Stamps()
        stamps.judge(0, offset, 1.0)
        stamps.note_no_data(1, 1)
        assert stamps.judge(2, offset + 0.32, 1.0) is Age.LATE

    def test_a_message_out_of_order_excuses_no_delay(self, offset):
        assert judged([(0, 0), (11, 1), (11.3, 0.7), (11.6, 1.6)], offset)[-1] is Age.LATE


def test_a_clock_stands_before_its_first_tick_and_after_its_last():
    adapter, stands = Adapter(Drive().governor, 0.5, send=None, stop=None), []
    for wall_time, reading in [(100, 0), (101, 5), (101.4, 5), (101.6, 5), (101.7, 5.1)]:
        adapter.advance(wall_time, reading)
        stands.append(adapter.clock_stands)
    assert stands == [True, False, False, True, False]


def test_a_stall_is_followed_by_a_short_backlog():
    watch = StallWatch()
    turns = [watch.in_backlog(now, longest_pause=0.5) for now in (100, 100.4, 102, 102.1, 102.4)]
    assert turns == [False, False, True, True, False]
