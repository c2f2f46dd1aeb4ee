"""What the classifier announces of the model that it runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ..errors import InputError
from ..model import Model

Speeds = Mapping[str, Sequence[Sequence[float]]]
"""For each surface, the (low, high) ranges that training covered. A surface may be missing."""


@dataclass(frozen=True)
class ModelCard:
    """The fields are those of `Model`. The empty card stands for a classifier that announces nothing."""

    labels: Sequence[str] = ()
    speeds: Speeds = field(default_factory=dict)
    turn_rates: Speeds = field(default_factory=dict)
    modest: Sequence[str] = ()
    verdict: str | None = None
    id: str | None = None
    trained_on: str | None = None

    @property
    def is_unsafe(self) -> bool:
        return self.verdict == "unsafe"

    @classmethod
    def of(cls, model: "Model | ModelCard") -> "ModelCard":
        return cls(*(getattr(model, each.name) for each in fields(cls)))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "ModelCard":
        """Only `labels` and `speeds` are required."""
        try:
            content = json.loads(text)
            return cls(
                _names(content["labels"]),
                _ranges(content["speeds"]),
                _ranges(content.get("turn_rates", {})),
                _names(content.get("modest", [])),
                *(content.get(key) for key in ("verdict", "id", "trained_on")),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"it is not JSON with `labels` and `speeds` ({error!r})") from error


def _names(entry: Any) -> tuple[str, ...]:
    return tuple(str(name) for name in entry)


def _ranges(entry: Any) -> Speeds:
    ranges = {label: [(float(low), float(high)) for low, high in covered] for label, covered in entry.items()}
    if not all(low <= high for covered in ranges.values() for low, high in covered):
        raise ValueError("a range is not [low, high]")
    return ranges
