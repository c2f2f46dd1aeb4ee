"""The label over the robot, and a trail in the surfaces' colours, for RViz and Foxglove."""

from itertools import cycle

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..classifier import Estimate
from ..colours import rgb
from ..labels import NO_DATA, RESERVED, STATIONARY

# Estimates. The next one takes the place of the oldest, after ten minutes of driving at the default hop.
TRAIL_LENGTH = 2000
# Metres.
DOT_SIZE, TEXT_SIZE, TEXT_HEIGHT = 0.2, 0.25, 0.8
# Seconds. A node that was killed cannot take its label back.
LABEL_LIFETIME = 5


class Markers:
    """They are in the IMU's frame at the window's stamp, so the viewer's tf places them."""

    def __init__(self) -> None:
        self._dot_ids = cycle(range(TRAIL_LENGTH))

    def of(self, estimate: Estimate, header: Header) -> MarkerArray:
        label = _marker(estimate, header, "label", Marker.TEXT_VIEW_FACING, TEXT_SIZE)
        label.text = estimate.label if estimate.label in RESERVED else f"{estimate.label}\n{estimate.confidence:.2f}"
        label.pose.position.z, label.frame_locked, label.lifetime = TEXT_HEIGHT, True, Duration(sec=LABEL_LIFETIME)
        # These say nothing of the ground, and a long stop must not use up the trail.
        if estimate.label in (STATIONARY, NO_DATA):
            return MarkerArray(markers=[label])
        dot = _marker(estimate, header, "trail", Marker.SPHERE, DOT_SIZE)
        dot.id = next(self._dot_ids)
        return MarkerArray(markers=[label, dot])


def _marker(estimate: Estimate, header: Header, namespace: str, kind: int, size: float) -> Marker:
    red, green, blue = rgb(estimate.label)
    colour, scale = ColorRGBA(r=red, g=green, b=blue, a=1.0), Vector3(x=size, y=size, z=size)
    return Marker(header=header, ns=namespace, type=kind, action=Marker.ADD, color=colour, scale=scale)
