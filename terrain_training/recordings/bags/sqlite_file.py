"""A .db3 file, which is never changed and gets no file added beside it."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from .storage import Message, Topic, topic

# Where sqlite keeps what it has not yet folded into the database.
_SIDE_FILES = ("-wal", "-journal")


class SqliteFile:
    cut_short = False

    def __init__(self, path: Path, stack: ExitStack) -> None:
        beside = [path.with_name(path.name + ending) for ending in _SIDE_FILES]
        if pending := [file for file in beside if file.is_file() and file.stat().st_size]:
            # The recorder was killed. sqlite recovers its last messages only by writing, so it gets a copy.
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            for file in (path, *pending):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
        else:
            address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
        self._database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        listed = self._database.execute("SELECT id, name, type, serialization_format FROM topics")
        self._topics = {number: topic(*description) for number, *description in listed}
        self.counts: Counter[Topic] = Counter()
        for number, count in self._database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"):
            self.counts[self._topics[number]] += count

    def times(self) -> tuple[int, int]:
        return self._database.execute("SELECT min(timestamp), max(timestamp) FROM messages").fetchone()

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]:
        numbers = [number for number, each in self._topics.items() if each in wanted]
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(numbers))})"
        for number, received, data in self._database.execute(query, numbers):
            yield self._topics[number], received, data
