"""All parallel work. It runs in threads, which share the data and start at once."""

import os
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, TypeVar

from .messages import progress, say

Item = TypeVar("Item")
Result = TypeVar("Result")

# A large fit holds about 0.4 GB, so memory would otherwise grow with the number of cores.
MAX_THREADS = 4


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], threads: int = 2) -> Iterator[Result]:
    """As `map`. Of an iterator, only a few items are taken ahead, so that little is in memory at once."""
    ahead = len(items) if isinstance(items, Sized) else threads
    with ThreadPool(threads) as pool:
        started: deque[AsyncResult[Result]] = deque()
        for item in items:
            started.append(pool.apply_async(function, (item,)))
            if len(started) > ahead:
                yield started.popleft().get()
        while started:
            yield started.popleft().get()


def run_tasks(tasks: Sequence[Callable[[], Result]], jobs: int, description: str) -> list[Result]:
    """`parallel_map` with progress, for training. Each task has one BLAS thread, so `jobs` changes no result."""
    from threadpoolctl import threadpool_limits  # Reading a recording does without it.

    if tasks and not sys.stderr.isatty():
        say(f"{description} ({len(tasks)})")
    threads, finished = min(jobs if jobs > 0 else os.cpu_count() or 1, MAX_THREADS), []
    with threadpool_limits(1), _warning_filters_kept(), progress(description, len(tasks)) as advance:
        for result in parallel_map(lambda task: task(), tasks, threads):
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
