"""The gait forecast as tables, the dangerous errors first."""

from typing import Any

from ..scoring.drives import SETTLING_SECONDS

Summary = dict[str, Any]
Table = tuple[str, list[str], list[list[Any]]]
"""Title, header and rows."""

_SETTLED = f"from {SETTLING_SECONDS:g} s after a change"


def gait_tables(summary: Summary) -> list[Table]:
    """`summary` is from `scoring.gait.forecast`. A table that would be empty is left out."""
    tables = [_dangerous(summary), _against_the_surface(summary), _time_in_gaits(summary), _speeds(summary)]
    return [(title, header, rows) for title, header, rows in tables if rows]


def _dangerous(summary: Summary) -> Table:
    header = ["true surface", "gait", "safe m/s", "gait's m/s", "capped m/s", "seconds", _SETTLED, "share of its time"]
    rows = [
        [
            error["surface"],
            error["gait"],
            *(f"{error[key]:.2f}" for key in ("safe_speed", "max_speed", "capped_speed")),
            *(f"{error[key]:.1f}" for key in ("seconds", "settled_seconds")),
            _percent(error["share"]),
        ]
        for error in summary["dangerous"]
    ]
    return "Dangerous: a gait too loose for the ground", header, rows


def _against_the_surface(summary: Summary) -> Table:
    keys = ("looser", "looser_settled", "stricter", "stricter_settled")
    entries = [*summary["surfaces"].items(), ("all surfaces", summary)] if summary["surfaces"] else []
    rows = [[name, *(_percent(entry[key]) for key in keys)] for name, entry in entries]
    header = ["true surface", "looser", _SETTLED, "stricter", _SETTLED]
    return "The gait against the true surface's profile, before the speed cap", header, rows


def _time_in_gaits(summary: Summary) -> Table:
    gaits = sorted({gait for entry in summary["surfaces"].values() for gait in entry["gaits"]})
    rows = [
        [
            surface,
            entry["gait"] + (" (no profile)" if surface in summary["without_profile"] else ""),
            *(_percent(entry["gaits"].get(gait, 0.0)) for gait in gaits),
            _percent(entry["capped"]),
        ]
        for surface, entry in summary["surfaces"].items()
    ]
    return "Time in each gait", ["true surface", "its gait", *gaits, "speed capped"], rows


def _speeds(summary: Summary) -> Table:
    rows = [
        [cap["surface"], f"{cap['max_speed']:.2f}", f"{cap['held_to']:.2f}", f"record {cap['set_by']} faster"]
        for cap in summary["beyond_training"]
    ]
    rows += [[surface, "", "not known", "train with odometry"] for surface in summary["without_speeds"]]
    return "Limits beyond the trained speeds", ["surface", "profile's m/s", "held to", "remedy"], rows


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
