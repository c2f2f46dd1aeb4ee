"""Tables as aligned text, which is valid Markdown too, and the building blocks of pages, which escape all text."""

import base64
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..messages import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    """How to read it."""


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [[cell_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(_width, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(_padded, line, widths))} |" for line in lines)


def cell_text(cell: object) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else printable(str(cell))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def stopwatch(seconds: float) -> str:
    """As m:ss.s, which a table of labels accepts."""
    minutes, tenths = divmod(round(10 * abs(seconds)), 600)
    return f"{'-' * (seconds < 0)}{minutes}:{tenths / 10:04.1f}"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    """In a terminal, a Chinese character takes two columns, and a mark above or below a letter takes none."""
    spacing = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 1080px; margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin: 0 } h2 { font-size: 1.3em; margin: 1.8em 0 0; border-bottom: 2px solid #dde }
h3 { font-size: 1.05em; margin: 1.3em 0 .2em } p, li, h2, h3, .key { overflow-wrap: anywhere }
ul { margin: .3em 0; padding-left: 1.2em } li { margin: .25em 0 }
.note { color: #4d5a66; margin: .2em 0 .6em; font-size: .9em }
.verdict { background: #fff4e0; border-left: 6px solid #e08a00; padding: .7em 1em; margin-top: 1em }
.verdict h3 { margin: 0; font-size: 1.3em }
.long ul { max-height: 16em; overflow-y: auto } .answer table { width: auto; font-size: 1em }
.answer :is(td, th) { text-align: left; padding-right: 1.5em }
.unsafe { background: #fdeceb; border-color: #c62828 } .ready { background: #e9f6ec; border-color: #2e7d32 }
.grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(440px, 100%), 1fr)); gap: 0 2.5em }
section { min-width: 0 } .wide { grid-column: 1 / -1 } .scrolls { overflow-x: auto } img { width: 100% }
table { border-collapse: collapse; width: 100%; font-size: .87em; font-variant-numeric: tabular-nums }
td, th { padding: .4em .5em; border-bottom: 1px solid #dde; text-align: right }
:is(td, th):first-child { text-align: left; position: sticky; left: 0; background: white; min-width: 6em;
  max-width: 35vw; overflow-wrap: anywhere }
.matrix :is(td, th):not(:first-child) { text-align: center }
.key span { margin-right: 1em; display: inline-flex; align-items: center; gap: .3em }
.key i { flex: none; width: 1em; height: .5em }
@media (max-width: 600px) {
  table, .answer table { font-size: .7em } td, th, .answer :is(td, th) { padding: .3em .1em; overflow-wrap: anywhere }
  td, th { min-width: 4em; font-weight: normal } :is(td, th):first-child { min-width: 6em }
}
"""
# A table with more columns takes the page's whole width.
NARROW_COLUMNS = 6
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT = re.compile(rf"\w*{_LETTER}(\w| ?{_LETTER})*")


def page(title: str, parts: Iterable[str], more_style: str = "") -> str:
    """One that needs no other file."""
    head = '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    top = f"{tag('title', title)}<style>{STYLE}{more_style}</style>{tag('h1', title)}"
    return "\n".join([head, top, *parts, "</html>\n"])


def tag(name: str, text: str, style: str = "") -> str:
    content = escape(text) if name == "title" else _isolated(text)
    return f'<{name} class="{style}">{content}</{name}>' if style else f"<{name}>{content}</{name}>"


def _isolated(text: str) -> str:
    """Escaped, and such that a right-to-left name cannot reorder the figures around it."""
    return _RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", escape(text))


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(tag('li', line) for line in lines)}</ul>"


def chapter(title: str, note: str, sections: Iterable[str]) -> str:
    body = "".join(sections)
    return f'{tag("h2", title)}{tag("p", note, "note")}<div class="grid">{body}</div>' if body else ""


def table(content: Table) -> str:
    if not content.rows:
        return ""
    return section(content.title, content.note, cells(content), len(content.header) > NARROW_COLUMNS)


def matrix(title: str, note: str, labels: Sequence[str], counts: np.ndarray) -> str:
    """Each row as shares of its sum, shaded."""

    def cell(share: float) -> str:
        ink = "white" if share > 0.6 else "inherit"
        return f'<td style="background: rgba(20, 90, 160, {share:.2f}); color: {ink}">{share:.0%}</td>'

    rows = [
        tag("th", label) + "".join(map(cell, row / row.sum()))
        for label, row in zip(labels, counts, strict=True)
        if row.any()
    ]
    body = _grid(["true ↓ called →", *labels], rows, "matrix")
    return section(title, note, body, len(labels) >= NARROW_COLUMNS)


def chart(title: str, note: str, draw: Callable[["Axes"], None], key: Mapping[str, str] | None = None) -> str:
    """`key` has the colour of each surface in the chart."""
    from matplotlib.figure import Figure  # Slow to load, for a page without charts.

    figure, svg = Figure(figsize=(5.2, 3.3), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(svg, format="svg")
    entries = (
        f'<span><i style="background: {colour}"></i> {_isolated(name)}</span>' for name, colour in (key or {}).items()
    )
    image = f'<img alt="{escape(title)}" src="{data_url("svg+xml", svg.getvalue())}">'
    return section(title, note, f'<div class="key">{"".join(entries)}</div>{image}', wide=False)


def data_url(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def cells(content: Table) -> str:
    """Without its title and its note."""
    return _grid(content.header, ("".join(tag("td", cell_text(cell)) for cell in row) for row in content.rows))


def _grid(header: Sequence[str], rows: Iterable[str], style: str = "") -> str:
    lines = "".join(f"<tr>{row}</tr>" for row in ("".join(tag("th", text) for text in header), *rows))
    return f'<div class="scrolls {style}"><table>{lines}</table></div>'


def section(title: str, note: str, body: str, wide: bool) -> str:
    opening = '<section class="wide">' if wide else "<section>"
    return f"{opening}{tag('h3', title)}{tag('p', note, 'note')}{body}</section>"
