"""The gait forecast as tables, the dangerous errors first."""

from typing import Any

from ..scoring.driving import SETTLING_SECONDS
from .table import Table, percent

Summary = dict[str, Any]
"""From `scoring.gait.forecast`."""

_SETTLED = f"from {SETTLING_SECONDS:g} s on"


def dangerous(summary: Summary, ground: str = "the ground") -> Table:
    header = ["true surface", "gait", "safe m/s", "gait's m/s", "capped m/s", "seconds", _SETTLED, "share of its time"]
    rows = [
        [
            error["surface"],
            error["gait"],
            *(f"{error[key]:.2f}" for key in ("safe_speed", "max_speed", "capped_speed")),
            *(f"{error[key]:.1f}" for key in ("seconds", "settled_seconds")),
            percent(error["share"]),
        ]
        for error in summary["dangerous"]
    ]
    note = (
        f"The largest excess of speed first. Seconds within {SETTLING_SECONDS:g} s of a change of surface are mostly "
        "delay; later ones are mistakes. Capped is what the trained speeds leave of the gait's speed."
    )
    return Table(f"Dangerous: a gait too loose for {ground}", header, rows, note)


def against_the_surface(summary: Summary) -> Table:
    keys = ("looser", "looser_settled", "stricter", "stricter_settled")
    entries = [*summary["surfaces"].items(), ("all surfaces", summary)] if summary["surfaces"] else []
    rows = [[name, *(percent(entry[key]) for key in keys)] for name, entry in entries]
    header = ["true surface", "looser", _SETTLED, "stricter", _SETTLED]
    note = "Shares of time, before the speed cap. Looser is a risk; stricter only costs time."
    return Table("The gait against the true surface's profile", header, rows, note)


def time_in_gaits(summary: Summary, title: str = "Time in each gait") -> Table:
    gaits = sorted({gait for entry in summary["surfaces"].values() for gait in entry["gaits"]})
    rows = [
        [
            surface,
            entry["gait"] + (" (no profile)" if surface in summary["without_profile"] else ""),
            *(percent(entry["gaits"].get(gait, 0.0)) for gait in gaits),
            percent(entry["capped"]),
        ]
        for surface, entry in summary["surfaces"].items()
    ]
    note = "The adapter's own logic under its default thresholds, run on the model's estimates."
    return Table(title, ["true surface", "its gait", *gaits, "speed capped"], rows, note)


def beyond_training(summary: Summary) -> Table:
    rows = [
        [cap["surface"], f"{cap['max_speed']:.2f}", f"{cap['held_to']:.2f}", f"record {cap['set_by']} just above that"]
        for cap in summary["beyond_training"]
    ]
    rows += [[surface, "", "not capped", "train with odometry"] for surface in summary["without_speeds"]]
    note = "The robot goes no faster than it was trained to notice this surface and every stricter one."
    return Table("Limits beyond the trained speeds", ["surface", "profile's m/s", "held to", "remedy"], rows, note)
