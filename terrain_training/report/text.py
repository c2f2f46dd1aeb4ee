"""What `terrain train` and `terrain evaluate` print."""

from ..options import TrainOptions
from ..scoring.evaluation import Evaluation
from . import tables
from .table import table
from .verdict import advice, headline


def describe(evaluation: Evaluation, options: TrainOptions) -> str:
    makers = [getattr(tables, name) for name in options.recipe.tables]
    flag = " (optimistic)" if evaluation.optimistic else ""
    made = [make(evaluation) for make in (*makers, tables.search_path, tables.drives)]
    blocks = [f"{title}{flag}\n{table(header, rows)}" for title, header, rows in made if rows]
    return "\n\n".join([*blocks, "\n".join([headline(evaluation), *advice(evaluation)])])
