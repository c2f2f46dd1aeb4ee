"""The report: one HTML page that needs no other file."""

import base64
import io
from collections.abc import Callable
from html import escape
from typing import Any

from matplotlib.figure import Figure

from ..scoring.evaluation import Evaluation
from . import charts, tables
from .verdict import advice, headline, worst_recordings

STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 1080px; margin: 2em auto; padding: 0 1em }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 0 2.5em }
section { overflow-x: auto } .wide { grid-column: 1 / -1 } img { max-width: 100% }
h2 { font-size: 1.1em; margin: 1.6em 0 .2em } section p { color: #566; margin: 0 0 .6em; font-size: .9em }
.verdict { background: #eef5fb; border-left: 5px solid #1f77b4; padding: .4em 1.2em }
.optimistic { background: #fff4e0; border-color: #e08a00 }
table { border-collapse: collapse; width: 100%; font-size: .85em; font-variant-numeric: tabular-nums }
td, th { padding: .4em .35em; border-bottom: 1px solid #dde; text-align: right }
:is(td, th):first-child { text-align: left }
"""


def render(evaluation: Evaluation, learning_curve: dict[float, float]) -> str:
    flag = " (optimistic)" if evaluation.optimistic else ""

    def section(title: str, note: str, body: str, wide: bool = False) -> str:
        style = ' class="wide"' if wide else ""
        return f"<section{style}><h2>{escape(title)}</h2><p>{escape(note)}</p>{body}</section>"

    def chart(title: str, note: str, draw: Callable[[Figure, Any], None], data: Any = evaluation) -> str:
        wide = draw is charts.spectra
        return section(title, note, _image(draw, data, title, 11 if wide else 5.4), wide)

    def table(content: tables.Table, note: str, wide: bool = False) -> str:
        return section(content.title + flag, note, _table(content), wide) if content.rows else ""

    worst = ["recording", "surface", "windows", "accuracy", "taken for"]
    sections = [
        chart(f"Confusion matrix{flag}", "Each row is one true surface.", charts.confusion),
        table(tables.surfaces(evaluation), "Per window, before the gate and smoothing."),
        chart("Power spectral density", "Median and middle half of each surface's windows.", charts.spectra),
        chart(f"ROC curves{flag}", "Each surface against the rest.", charts.roc),
        table(tables.members(evaluation), "Each member alone, beside the vote."),
        chart(
            "Weights",
            "Weight leaves the SVM only for a gain that repeats across recordings."
            if evaluation.search.get("anchored")
            else "A member with no weight is left out.",
            charts.weights,
        ),
        chart("GA-CG's convergence", "The search's own fitness, not a held-out score.", charts.convergence)
        if "history" in evaluation.search
        else table(tables.search_path(evaluation), "The best group at each step."),
        chart(f"Calibration{flag}", "Below the diagonal is overconfident. Area is how often.", charts.calibration),
        table(tables.drives(evaluation), "What a controller would receive: gated, smoothed and calibrated."),
        chart(f"Would more data help?{flag}", "If it still climbs on the right, yes.", charts.learning, learning_curve)
        if learning_curve
        else "",
        table(
            tables.Table("Worst recordings", worst, worst_recordings(evaluation)),
            "Check their labels first. If those are right, record more like them.",
            wide=True,
        ),
    ]
    verdict = f"<p><strong>{escape(headline(evaluation))}</strong></p>"
    verdict += "".join(f"<p>{escape(line)}</p>" for line in advice(evaluation))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Terrain model report</title><style>{STYLE}</style><h1>Terrain model report</h1>"
        f'<div class="verdict{" optimistic" if flag else ""}">{verdict}</div><main>{"".join(sections)}</main></html>'
    )


def _image(draw: Callable[[Figure, Any], None], data: Any, title: str, width: float) -> str:
    figure, png = Figure(figsize=(width, 3.6), layout="constrained"), io.BytesIO()
    draw(figure, data)
    figure.savefig(png, format="png", dpi=130)
    return f'<img alt="{escape(title)}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'


def _table(content: tables.Table) -> str:
    def row(tag: str, cells: list[Any]) -> str:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"

    return f"<table>{row('th', content.header)}{''.join(row('td', cells) for cells in content.rows)}</table>"
