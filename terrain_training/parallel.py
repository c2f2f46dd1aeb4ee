"""All parallel work: joblib, one thread per task, so that results do not depend on `--jobs`."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Task = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]


def run_all(tasks: Sequence[Task], jobs: int, description: str) -> list[Any]:
    """Runs `joblib.delayed` tasks, with progress on standard error."""
    results = Parallel(n_jobs=jobs, return_as="generator", batch_size=1)(
        delayed(_on_one_thread)(function, *args, **kwargs) for function, args, kwargs in tasks
    )
    progress = tqdm(results, description, len(tasks), disable=None, leave=False)
    if progress.disable:
        tqdm.write(f"{description} ({len(tasks)})", file=sys.stderr)
    return list(progress)


def _on_one_thread(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with threadpool_limits(1):
        return function(*args, **kwargs)
