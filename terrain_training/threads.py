"""Shares work that runs outside the interpreter among threads, with little of it in memory at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

# More would mostly wait for the interpreter.
THREADS = 2
# Bytes. Each thread then keeps up to twice this, which is about what the work on one item frees.
KEPT_MEMORY = 6 << 20


def workers(threads: int = THREADS) -> ThreadPoolExecutor:
    # Until it has freed a block this large, glibc hands memory back after each item, and faults it in again.
    np.empty(KEPT_MEMORY, dtype=np.uint8)
    return ThreadPoolExecutor(threads)


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item], threads: int = THREADS) -> Iterator[Result]:
    """As `map`, while threads already work on the next few items."""
    with workers(threads) as pool:
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
