"""Runs the node's classifier over a whole recording, with the work of reading its windows shared among threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from terrain_classifier.batches import batched
from terrain_classifier.classifier import Classifier
from terrain_classifier.imu import Array
from terrain_classifier.reading import Reading

# Memory grows with both.
THREADS, BATCHES_AT_ONCE = 2, 8


def read_in_threads(classifier: Classifier, stamps: Array, samples: Array) -> Iterator[Reading]:
    """For `Classifier.follow`, which then gives what `push` would."""
    with ThreadPoolExecutor(THREADS) as pool:
        for batches in batched(classifier.cut(stamps, samples), BATCHES_AT_ONCE):
            # The caller waits for them all. Its own steps are small, and would only fight them for the interpreter.
            for readings in list(pool.map(classifier.read, batches)):
                yield from readings
