"""Does a model still fit its robot? Drives without labels cannot show its mistakes, but they show how sure it is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from terrain_classifier.classifier import Classifier
from terrain_classifier.errors import InputError
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.model import Model
from terrain_classifier.numerics import SURE, has_halved

from ..classify import estimates_of, summary
from ..recordings import Recording
from .forecast import AdapterSetup


@dataclass(frozen=True)
class Checkup:
    """Of the time in motion. The speeds and the cautious share are None without profiles."""

    name: str
    minutes: float
    sure_share: float
    held_out_sure_share: float | None
    reserved_share: float
    commonest_reason: str | None
    mean_speed: float | None
    cautious_speed: float | None
    cautious_share: float | None
    held_out_mean_speed: float | None
    """What training forecast, if it had profiles."""
    train_again: bool | None
    """None if the file has no held-out share to compare with."""


def check_up(model: Model, name: str, recordings: Sequence[Recording], adapter: AdapterSetup | None) -> Checkup:
    runs = [estimates_of(each, Classifier(model)) for each in recordings if each.seconds > model.window / model.rate]
    estimates = [each for run in runs for each in run]
    moving = np.array([each.is_in_motion for each in estimates], dtype=bool)
    if not moving.any():
        raise InputError(f"these recordings hold no motion to judge{f': {summary(estimates)}' if estimates else ''}")
    sure, held_out = (
        float(np.mean([each.confidence >= SURE for each in estimates], where=moving)),
        model.held_out_sure_share,
    )
    reasons = Counter(each.reason for each in estimates if each.reason and each.is_in_motion)
    mean_speed = cautious_share = None
    if adapter:
        intervals = [each for run in runs for each in adapter.replay(ModelCard.of(model), run, np.full(len(run), ""))]
        mean_speed = float(np.mean([each.max_speed for each in intervals], where=moving))
        cautious_share = float(np.mean([each.chosen == adapter.profiles.cautious for each in intervals], where=moving))
    return Checkup(
        name=name,
        minutes=float(moving.sum()) * Classifier(model).hop_seconds / 60,
        sure_share=sure,
        held_out_sure_share=held_out,
        reserved_share=reasons.total() / float(moving.sum()),
        commonest_reason=max(reasons, key=reasons.__getitem__, default=None),
        mean_speed=mean_speed,
        cautious_speed=adapter.profiles.cautious.max_speed if adapter else None,
        cautious_share=cautious_share,
        held_out_mean_speed=model.header.get("scores", {}).get("mean_speed"),
        train_again=None if held_out is None else has_halved(sure, held_out),
    )
