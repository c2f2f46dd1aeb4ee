"""The topics that the classifier publishes, and its announcement of the model that it runs."""

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float32, Header, String
from vision_msgs.msg import Classification, ObjectHypothesis
from visualization_msgs.msg import MarkerArray

from ..classifier import Estimate
from ..gait.evidence import ranked
from ..gait.model_card import ModelCard
from ..model import Model
from .markers import Markers

CLASSIFICATION = "terrain/classification"
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def model_topic(node: Node) -> str:
    """Below the classification's resolved name, so that a remapping of that topic cannot part the two."""
    return f"{node.resolve_topic_name(CLASSIFICATION)}/model"


class Outputs:
    def __init__(self, node: Node, model: Model) -> None:
        # Made first: whoever hears a classification has then discovered that an announcement exists.
        self._model = node.create_publisher(String, model_topic(node), LATCHED)
        self.announce(model)
        self._classification = node.create_publisher(Classification, CLASSIFICATION, 10)
        self._label = node.create_publisher(String, "terrain/label", 10)
        self._confidence = node.create_publisher(Float32, "terrain/confidence", 10)
        self._roughness = node.create_publisher(Float32, "terrain/roughness", 10)
        self._markers, self._drawing = node.create_publisher(MarkerArray, "terrain/markers", 100), Markers()

    def announce(self, model: Model) -> None:
        self._model.publish(String(data=ModelCard.of(model).to_json()))

    def publish(self, estimate: Estimate, header: Header) -> None:
        results = [ObjectHypothesis(class_id=label, score=score) for label, score in ranked(estimate)]
        self._classification.publish(Classification(header=header, results=results))
        # These topics keep nothing for late subscribers, so without one a message would only cost CPU.
        if self._label.get_subscription_count():
            self._label.publish(String(data=estimate.label))
        if self._confidence.get_subscription_count():
            self._confidence.publish(Float32(data=estimate.confidence))
        if estimate.roughness is not None and self._roughness.get_subscription_count():
            self._roughness.publish(Float32(data=estimate.roughness))
        if self._markers.get_subscription_count():
            self._markers.publish(self._drawing.of(estimate, header))
