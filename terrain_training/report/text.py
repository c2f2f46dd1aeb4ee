"""What `terrain train` and `terrain evaluate` print."""

from ..options import TrainOptions
from ..scoring.evaluation import Evaluation
from . import tables
from .table import table
from .verdict import advice, headline


def describe(evaluation: Evaluation, options: TrainOptions) -> str:
    makers = [tables.surfaces, tables.members]
    if options.preset == "paper":
        # In the order of the paper's Tables 5, 6 and 7.
        makers = [tables.members_by_surface, tables.members, tables.surfaces]
    flag = " (optimistic)" if evaluation.optimistic else ""
    made = [make(evaluation) for make in (*makers, tables.search_path, tables.drives)]
    blocks = [f"{title}{flag}\n{table(header, rows)}" for title, header, rows in made if rows]
    return "\n\n".join([*blocks, "\n".join([headline(evaluation), *advice(evaluation)])])
