"""The robot says when it has slowed, and records the drives from which a better model can be made."""

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from graph import until
from rclpy.time import Time

from terrain_classifier import Classifier, Estimate, InputError
from terrain_classifier.ros import bags
from terrain_classifier.ros.outputs import Status


def test_the_status_warns_while_the_model_is_sure_half_as_often_as_in_training(ros, shipped):
    heard, status, now = ros.status("terrain"), Status(ros.node, "", Time().to_msg), iter(range(10**6))

    def after(minutes, label, confidence, share):
        for _ in range(60 * minutes):
            status.count_motion(Estimate(0.0, label, confidence), 1.0)
        status.note(0, Estimate(0.0, "snow", 0.9))
        heard.clear()
        until(lambda: heard.get("sure_share") == share, lambda: status.report(next(now), Classifier(shipped), False))
        return heard["level"]

    assert after(1, "snow", 0.5, "0.00") == after(9, "snow", 0.9, "0.90") == DiagnosticStatus.OK
    assert after(30, "stationary", 0, "0.90") == DiagnosticStatus.OK
    assert after(8, "unknown", 0, "0.20") == DiagnosticStatus.WARN and "train again" in heard["message"]
    assert float(heard["held_out_sure_share"]) == pytest.approx(shipped.held_out_sure_share, abs=0.005)
    assert after(10, "snow", 0.9, "1.00") == DiagnosticStatus.OK


def test_a_recording_never_takes_an_old_bags_name_or_the_last_of_the_disk(tmp_path, monkeypatch):
    for _ in range(3):
        bags.new_bag(tmp_path).mkdir()
    monkeypatch.setattr(bags, "RESERVE_GIB", 1 << 30)
    with pytest.raises(InputError, match="not recording"):
        bags.require_room(tmp_path)
