"""All parallel work: joblib, one thread per task, so that results do not depend on `--jobs`."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from .messages import progress, say

Task = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


def run_all(tasks: Sequence[Task], jobs: int, description: str) -> list[Any]:
    """Runs `joblib.delayed` tasks, with progress on standard error."""
    results = Parallel(n_jobs=jobs, return_as="generator", batch_size=1)(
        delayed(_on_one_thread)(function, *args, **kwargs) for function, args, kwargs in tasks
    )
    if not sys.stderr.isatty():
        say(f"{description} ({len(tasks)})")
    finished = []
    with progress(description, len(tasks)) as advance:
        for result in results:
            finished.append(result)
            advance(1)
    return finished


def _on_one_thread(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with threadpool_limits(1):
        return function(*args, **kwargs)
