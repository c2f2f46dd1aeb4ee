"""The paper's preset against the default, with recordings held out and with shuffled windows."""

from pathlib import Path

from .common import show
from .datasets import evaluated

SPLITS = {"recordings": "recordings held out", "windows": "shuffled windows (optimistic)"}


def run(data: Path) -> None:
    rows = []
    for split, words in SPLITS.items():
        for preset in ("default", "paper"):
            summary = evaluated(data, "borealtc", preset=preset, split=split).summary
            best = max(member["weighted_f1"] for member in summary["members"].values())
            rows.append([words, preset, *(summary[key] for key in ("accuracy", "macro_f1", "weighted_f1")), best])
    show("BorealTC", ["protocol", "preset", "accuracy", "macro-F1", "weighted F1", "best member's"], rows)
