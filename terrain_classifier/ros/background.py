"""Serves a node's callbacks on a second thread while the caller keeps its own schedule."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    executor, done = SingleThreadedExecutor(), threading.Event()
    # `spin_once` returns only after a callback, so stopping needs one.
    stop = node.create_guard_condition(done.set)
    executor.add_node(node)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.trigger()
        thread.join()
        executor.shutdown()
        node.destroy_node()
