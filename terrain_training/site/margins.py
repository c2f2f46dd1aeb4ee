"""How slow each surface is, and how far before it the limit must begin."""

from dataclasses import dataclass

from terrain_classifier.errors import InputError
from terrain_classifier.gait.profiles import Profiles, loosest
from terrain_classifier.labels import UNKNOWN

# Metres.
MAX_MARGIN = 100.0


@dataclass(frozen=True)
class Robot:
    profiles: Profiles
    nav2_max_speed: float
    robot_width: float
    costmap_delay: float

    def __post_init__(self) -> None:
        widest = max((*self.profiles.surfaces, UNKNOWN), key=self.margin)
        if self.margin(widest) > MAX_MARGIN:
            raise InputError(
                f"the robot would have to slow {self.margin(widest):.0f} m before {widest} ground, and the limit is "
                f"{MAX_MARGIN:.0f} m: check that profile's max_acceleration, and --nav2-max-speed"
            )

    @property
    def top_speed(self) -> float:
        """Nav2 and the gait adapter never allow more, with or without a mask."""
        return min(self.nav2_max_speed, loosest(self.profiles.cautious, *self.profiles.surfaces.values()).max_speed)

    def speed(self, surface: str) -> float:
        return min(self.profiles.of(surface).max_speed, self.top_speed)

    def is_slow(self, surface: str) -> bool:
        return self.speed(surface) < self.top_speed

    def percent(self, surface: str) -> int:
        """A cell of the mask: rounded down, but never to 0, which means no limit."""
        return max(1, int(100 * self.speed(surface) / self.nav2_max_speed + 1e-9)) if self.is_slow(surface) else 0

    def margin(self, surface: str) -> float:
        """Metres. It brakes no harder than the surface itself allows, since its edge is not known exactly."""
        braking = (self.top_speed**2 - self.speed(surface) ** 2) / (2 * self.profiles.of(surface).max_acceleration)
        return self.robot_width + self.top_speed * self.costmap_delay + braking
