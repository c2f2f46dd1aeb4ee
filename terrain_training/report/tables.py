"""The tables that the text output and the page share."""

from typing import NamedTuple

from ..scoring.evaluation import Evaluation
from .verdict import drive_rows

_PRF = ("precision", "recall", "f1")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list]


def surfaces(evaluation: Evaluation) -> Table:
    summary = evaluation.summary
    rows = [
        [label, *(entry[key] for key in (*_PRF, "specificity", "windows"))]
        for label, entry in summary["surfaces"].items()
    ]
    rows.append(["weighted mean", *(summary[f"weighted_{key}"] for key in _PRF), "", summary["windows"]])
    return Table("The vote by surface", ["surface", "precision", "recall", "F1", "specificity", "windows"], rows)


def members(evaluation: Evaluation) -> Table:
    summary, keys = evaluation.summary, ("accuracy", "macro_f1", "sensitivity", "specificity")
    rows = [
        [name, float(evaluation.weights[name]), *(entry[key] for key in keys)]
        for name, entry in summary["members"].items()
    ]
    rows.append(["vote", 1.0, *(summary[key] for key in keys)])
    return Table("Members and weights", ["member", "weight", "accuracy", "macro-F1", *keys[2:]], rows)


def members_by_surface(evaluation: Evaluation) -> Table:
    """The shape of the NHEL paper's Table 5."""
    each = evaluation.summary["members"]
    rows = [
        [label, *(" ".join(f"{member['surfaces'][label][key]:.2f}" for key in _PRF) for member in each.values())]
        for label in evaluation.summary["surfaces"]
    ]
    rows.append(["weighted mean", *(" ".join(f"{m[f'weighted_{key}']:.2f}" for key in _PRF) for m in each.values())])
    return Table("Precision, recall and F1 of each member", ["surface", *each], rows)


def search_path(evaluation: Evaluation) -> Table:
    steps = evaluation.search.get("path", [])
    rows = [[f"{step['exponent']:g}", " + ".join(step["members"]), step["accuracy"]] for step in steps]
    return Table("WHAVE's search path, on its training folds", ["exponent", "members", "accuracy"], rows)


def drives(evaluation: Evaluation) -> Table:
    title = "As published, on drives spliced from 20 s pieces"
    return Table(title, ["figure", "value"], drive_rows(evaluation))
