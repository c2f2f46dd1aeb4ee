"""The adapter before a stage, such as a collision monitor, that may stop or slow the robot."""

from dataclasses import replace

import numpy as np
import pytest
from gaits import CAUTIOUS, NO_CAPS, PROFILES, THRESHOLDS

from terrain_classifier.gait.adapter import Adapter
from terrain_classifier.gait.governor import Governor
from terrain_classifier.gait.limiter import Velocity
from terrain_classifier.gait.profiles import Profiles

TICK = 0.05
STRAIGHT, TURN = Velocity(forward=0.3), Velocity(turn=0.5)
# The most that one command may exceed the one before, at the start of a ramp.
STEP = 0.1 * CAUTIOUS.max_acceleration + 1e-9


def at_the_base(stage, wish=lambda time: STRAIGHT, delay=1, connected=True, profiles=PROFILES):
    """The base's commands over 12 s. `stage` makes each of what the adapter sent `delay` ticks before, or is silent."""
    published, under_way, base = [Velocity()], [Velocity()] * delay, []
    adapter = Adapter(Governor(profiles, THRESHOLDS, NO_CAPS), 0.5, published.append, stop=None)
    adapter.follow_applied(connected)
    for time in np.arange(0, 12, TICK).tolist():
        adapter.advance(1 + time, 1 + time)
        applied = stage(time, under_way[-delay])
        base.append(applied or Velocity())
        if connected and applied is not None:
            adapter.hear_applied(applied)
        adapter.command(wish(time))
        under_way.append(published[-1])
    return np.array(base)


@pytest.mark.parametrize("delay", [1, 4, 9])
def test_normal_driving_is_not_slowed_by_its_delay(delay):
    def weaving(time):
        return Velocity(0.4 * np.sin(time) * (time % 5 > 1), 0, np.cos(2 * time))

    followed, alone = (at_the_base(lambda _, sent: sent, weaving, delay, connected) for connected in (True, False))
    assert followed.tolist() == alone.tolist()


@pytest.mark.parametrize("delay", [1, 4])
@pytest.mark.parametrize(
    "held",
    [
        lambda time, sent: Velocity() if time < 5 else None,
        lambda time, sent: None,
        lambda time, sent: sent.scaled(min(1, 0.08 / max(sent))),
    ],
    ids=["stopped, then silent", "silent", "clamped"],
)
@pytest.mark.parametrize(("wish", "step"), [(STRAIGHT, STEP), (TURN, 2 * STEP)], ids=["straight", "turning"])
def test_a_robot_that_is_released_ramps_up_from_what_it_got(held, delay, wish, step):
    base = at_the_base(lambda time, sent: held(time, sent) if 3 <= time < 7 else sent, lambda _: wish, delay)
    assert base[120].max() <= 0.081 and np.diff(base, axis=0).max() <= step and base[-1] == pytest.approx(wish)


def test_a_stage_that_was_silent_from_the_start_releases_gently():
    base = at_the_base(lambda time, sent: sent if time > 5 else None)
    assert np.diff(base, axis=0).max() <= STEP and base[-1] == pytest.approx(STRAIGHT)


@pytest.mark.parametrize("start", [0, 2])
@pytest.mark.parametrize("share", [0.3, 0.5])
def test_a_slowdown_by_a_share_is_not_compounded_and_its_release_lasts_one_command(start, share):
    speeds = at_the_base(lambda time, sent: sent.scaled(share if start <= time < 7.99 else 1))[:, 0]
    assert speeds[120:160] == pytest.approx(0.3 * share)
    assert speeds[161] <= 0.3 * share + 2 * STEP and speeds[-1] == pytest.approx(0.3)


def test_a_base_that_ignores_a_crawl_moves_off_on_ice():
    def base(time, sent):
        return sent if sent.speed >= 0.08 else Velocity()

    slippery = Profiles(replace(CAUTIOUS, max_acceleration=0.1), {})
    assert at_the_base(base, profiles=slippery)[-1] == pytest.approx(STRAIGHT)


def test_a_slowdown_zone_and_then_a_limit_zone_release_gently():
    def zones(time, sent):
        return sent.scaled(0.5 if 2 <= time < 5 else min(1, 0.05 / max(sent)) if 5 <= time < 8 else 1)

    speeds = at_the_base(zones)[:, 0]
    assert (
        speeds[150] == pytest.approx(0.05) and np.diff(speeds[100:]).max() <= STEP and speeds[-1] == pytest.approx(0.3)
    )
