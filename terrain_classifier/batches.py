"""Spreads a long recording's work over batches and threads. A live stream gives one batch, and starts no thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Memory grows with both.
THREADS, AT_ONCE = 2, 8


def batched(items: Iterator[T], size: int) -> Iterator[list[T]]:
    while batch := list(islice(items, size)):
        yield batch


def with_results(work: Callable[[T], R], items: Iterator[T]) -> Iterator[tuple[T, R]]:
    """Each item with its result, in order.

    The caller waits while the threads work. Its own steps are small, and would only fight them for the interpreter.
    """
    for some in batched(items, AT_ONCE):
        if len(some) == 1:
            yield some[0], work(some[0])
        else:
            with ThreadPoolExecutor(THREADS) as pool:
                results = list(pool.map(work, some))
            yield from zip(some, results, strict=True)
