"""Windows in, feature vectors out. The same code serves training and the robot."""

from collections.abc import Callable

from ..imu import Array
from .paper import paper_features
from .spectral import spectral_features

FEATURE_SETS: dict[str, Callable[[Array], Array]] = {"spectral": spectral_features, "paper": paper_features}
SHORTEST_WINDOW, LONGEST_WINDOW = 64, 1024
