"""What an operator sees in RViz or Foxglove."""

import pytest
import yaml
from graph import label_of, seconds_of, until
from std_msgs.msg import Header
from support import ROOT, vibration
from visualization_msgs.msg import Marker, MarkerArray

from terrain_classifier import Estimate
from terrain_classifier.labels import palette
from terrain_classifier.ros import outputs
from terrain_classifier.ros.outputs import Outputs

SNOW = Estimate(0.0, "snow", 0.9, {"snow": 0.9})


def test_each_estimate_gets_its_label_and_a_dot_on_the_topic_that_rviz_is_set_to(ros, shipped):
    displays = yaml.safe_load((ROOT / "config/terrain.rviz").read_text())["Visualization Manager"]["Displays"]
    (topic,) = [each["Topic"]["Value"] for each in displays if each["Class"].endswith("/MarkerArray")]
    drawn, heard = ros.listen(topic, MarkerArray), ros.listen()
    ros.start("classifier_node")
    until(lambda: drawn and heard)
    ros.imu()(vibration(shipped, "snow", 400))

    def with_dots():
        return [array.markers for array in list(drawn) if len(array.markers) == 2]

    until(lambda: len(with_dots()) == sum(label_of(message) != "no_data" for message in list(heard)) == 9)
    (label, dot), message = with_dots()[-1], [each for each in list(heard) if label_of(each) == "snow"][-1]
    assert label.header == message.header and dot.header.frame_id == "imu_link"
    # RViz hides a dot that is newer than the last transform.
    assert seconds_of(dot) == pytest.approx(seconds_of(message) - 0.6)
    assert (label.type, label.text) == (Marker.TEXT_VIEW_FACING, f"snow\n{message.results[0].score:.2f}")
    parts = [round(255 * part) for part in (dot.color.r, dot.color.g, dot.color.b, dot.color.a)]
    assert f"#{bytes(parts).hex()}" == palette(shipped.labels)["snow"] + "ff"
    assert label.frame_locked and not dot.frame_locked and len({dot.id for _, dot in with_dots()}) == 9
    until(lambda: [marker.text for marker in drawn[-1].markers] == ["no_data"])


def test_the_trail_is_bounded_and_a_stop_uses_none_of_it(monkeypatch):
    monkeypatch.setattr(outputs, "TRAIL_LENGTH", 5)
    drawing = outputs.Markers(["snow"])
    arrays = [drawing.of(estimate, Header()) for estimate in [SNOW, Estimate(0.0, "stationary")] * 7]
    assert [each.id for array in arrays for each in array.markers if each.ns == "trail"] == [0, 1, 2, 3, 4, 0, 1]


def test_nothing_is_drawn_until_someone_looks(ros, shipped):
    outputs = Outputs(ros.node, shipped)
    for _ in range(3):
        outputs.publish(SNOW, Header())
    drawn = ros.listen("terrain/markers", MarkerArray)
    until(lambda: drawn, lambda: outputs.publish(SNOW, Header()))
    assert drawn[0].markers[1].id == 0
