"""The paper's preset against the default, with recordings held out and with shuffled windows."""

from pathlib import Path

from .common import show
from .datasets import evaluated

SPLITS = {"recordings": "recordings held out", "windows": "shuffled windows (optimistic)"}


def run(data: Path) -> None:
    rows = []
    for split, words in SPLITS.items():
        for preset in ("default", "paper"):
            evaluation = evaluated(data, "borealtc", preset=preset, split=split)
            best = max(member.weighted_f1 for member in evaluation.member_scores.values())
            scores = evaluation.scores
            rows.append([words, preset, scores.accuracy, scores.macro_f1, scores.weighted_f1, best])
    show("BorealTC", ["protocol", "preset", "accuracy", "macro-F1", "weighted F1", "best member's"], rows)
