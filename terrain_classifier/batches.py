"""Spreads a long recording's work over batches and threads. A live stream gives one batch, and starts no thread."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# More would only wait for the caller, which cuts and smooths on its own.
THREADS = 2


def batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def worked_ahead(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, in order. While the caller handles one, other threads work on the next."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from ((item, work(item)) for item in first)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[tuple[T, Future[R]]] = deque()
        for item in chain(first, items):
            pending.append((item, pool.submit(work, item)))
            if len(pending) > THREADS:
                oldest, result = pending.popleft()
                yield oldest, result.result()
        yield from ((item, result.result()) for item, result in pending)
