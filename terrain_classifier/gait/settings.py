"""The parameters of `gait_adapter_node`."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import shipped
from ..numerics import SURE
from ..settings import checked, node_section, parameter
from .model_card import ModelCard
from .profiles import Profiles, load_profiles


def _share(default: float, description: str) -> Any:
    return parameter(default, description, within=(0, 1), live=True)


def _seconds(default: float, description: str, least: float = 0.05) -> Any:
    return parameter(default, description, within=(least, 600), live=True)


@dataclass(frozen=True)
class Thresholds:
    """Those by which estimates are weighed."""

    plausible: float = _share(0.13, "Stricter surfaces that are together this probable tighten")
    low_confidence: float = _share(0.3, "Summed probability needed to keep a profile")
    high_confidence: float = _share(SURE, "Summed probability needed to relax to a profile")
    relax_after: float = _seconds(1.0, "Seconds of high confidence to relax", least=0)
    classifier_timeout: float = _seconds(1.0, "Seconds without an estimate before caution")
    trust_site_map: bool = parameter(False, "Let site_limit raise the limit too, unless the IMU disagrees", live=True)
    plausible_on_map: float = _share(0.17, "As plausible, on a trusted map and among named surfaces")


@dataclass(frozen=True)
class AdapterSettings(Thresholds):
    profiles: str = parameter("", "Path of the YAML file of gait profiles; empty for the shipped example", live=True)
    cap_to_trained_speeds: bool = parameter(True, "Go no faster than the model's training covered", live=True)
    allow_unsafe_model: bool = parameter(False, "Let the model's known mistakes hold no surface back", live=True)
    command_timeout: float = _seconds(0.5, "Seconds without a command before one zero is sent; older ones are dropped")
    stamped: bool | str = parameter(
        "auto", "Whether commands are TwistStamped; auto follows cmd_vel_in", choices=("auto", True, False)
    )
    nav2_max_speed: float = parameter(
        0.0, "The top speed of Nav2's controller in m/s; above 0, speed_limit is published", within=(0, 100)
    )

    def __post_init__(self) -> None:
        # The default gives way instead, so that `high_confidence` can be lowered by itself.
        if self.low_confidence > self.high_confidence and self.low_confidence != Thresholds.low_confidence:
            raise InputError("parameter low_confidence must not be above high_confidence")

    @classmethod
    def from_file(cls, path: Path) -> "AdapterSettings":
        given = node_section(path, "gait_adapter")
        if not (known := [field for field in fields(cls) if field.name in given]):
            raise InputError(f"{path} sets no parameter of gait_adapter: see config/gait_adapter.yaml")
        return cls(**{field.name: checked(field, given[field.name]) for field in known})

    def heeded(self, card: ModelCard) -> ModelCard:
        """The card, less what these settings waive."""
        card = card if self.cap_to_trained_speeds else replace(card, speeds={}, turn_rates={})
        return replace(card, verdict=None, mistakes=None) if self.allow_unsafe_model else card

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{field.name: getattr(self, field.name) for field in fields(Thresholds)})

    def load_profiles(self) -> Profiles:
        return load_profiles(
            Path(self.profiles).expanduser() if self.profiles else shipped("config/gait_profiles.yaml")
        )
