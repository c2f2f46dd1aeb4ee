"""All parallel work. Each task computes on one thread, so that results do not depend on `--jobs`."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from joblib import Parallel, effective_n_jobs
from threadpoolctl import threadpool_limits

from .messages import progress, say

Task = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]

# A large fit holds about 0.4 GB, so memory would otherwise grow with the number of cores.
MAX_THREADS = 4


def run_in_threads(tasks: Sequence[Task], jobs: int, description: str) -> list[Any]:
    """Runs `joblib.delayed` tasks, with progress on standard error. Threads share the features and start at once."""
    if not tasks:
        return []
    if not sys.stderr.isatty():
        say(f"{description} ({len(tasks)})")
    threads, finished = min(effective_n_jobs(jobs), MAX_THREADS), []
    with threadpool_limits(1), _warning_filters_kept(), progress(description, len(tasks)) as advance:
        for result in Parallel(threads, backend="threading", return_as="generator", batch_size=1)(tasks):
            finished.append(result)
            advance(1)
    return finished


@contextmanager
def _warning_filters_kept() -> Iterator[None]:
    """scikit-learn empties and refills Python's warning filters for each tree, which is not safe among threads.

    It then warns, once a tree, that they are empty. That warning is dropped, and the filters are restored afterwards.
    """
    with warnings.catch_warnings():
        show = warnings.showwarning

        def show_others(message: Warning | str, *details: Any, **more: Any) -> None:
            if "sklearn.utils.parallel.delayed" not in str(message):
                show(message, *details, **more)

        warnings.showwarning = show_others
        yield
