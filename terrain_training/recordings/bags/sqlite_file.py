"""A .db3 file, which is never changed and gets no file added beside it."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from .storage import Message, Periods, Topic, publishers_in, topic

# Where sqlite keeps what it has not yet folded into the database.
_SIDE_FILES = ("-wal", "-journal")


class SqliteFile:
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
        # Lets sqlite open a file that is shorter than its header says. Nothing is written.
        self._database.execute("PRAGMA writable_schema = ON")
        listed = self._database.execute("SELECT id, name, type, serialization_format FROM topics")
        self._topics = {number: topic(*description) for number, *description in listed}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        with suppress(sqlite3.OperationalError):  # Bags from before Foxy have no such column.
            for number, offered in self._database.execute("SELECT id, offered_qos_profiles FROM topics"):
                self.publishers[self._topics[number]] = publishers_in(str(offered))
        (page_size,) = self._database.execute("PRAGMA page_size").fetchone()
        counted = None
        if pending or path.stat().st_size % page_size == 0:
            with suppress(sqlite3.DatabaseError):
                counted = self._database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id").fetchall()
        self.cut_short = counted is None
        if counted is None:
            counted = self._count_up_to_the_damage(page_size)
        for number, count in counted:
            self.counts[self._topics[number]] += count

    def times(self) -> tuple[int, int]:
        query = "SELECT timestamp FROM messages ORDER BY id LIMIT 1 OFFSET ?"
        first, last = (self._database.execute(query, [row]).fetchone()[0] for row in (0, self.counts.total() - 1))
        return first, last

    def messages(self, wanted: Collection[Topic]) -> Iterator[Message]:
        numbers = [number for number, each in self._topics.items() if each in wanted]
        query = (
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({','.join('?' * len(numbers))}) LIMIT ?"
        )
        for number, received, data in self._database.execute(
            query, [*numbers, sum(self.counts[each] for each in wanted)]
        ):
            yield self._topics[number], received, data, number

    def messages_during(self, wanted: Topic, periods: Periods) -> Iterator[Message]:
        if self.cut_short:
            yield from self.messages([wanted])
            return
        # Without their data, rows are quick to go through, whether or not the bag has an index of times.
        numbers = ",".join(str(int(number)) for number, each in self._topics.items() if each == wanted)
        listed = f"SELECT id, topic_id, timestamp FROM messages WHERE topic_id IN ({numbers})"
        for row, number, received in self._database.execute(listed):
            if periods.touch(received, received):
                (data,) = self._database.execute("SELECT data FROM messages WHERE id = ?", [row]).fetchone()
                yield wanted, received, data, number

    def _count_up_to_the_damage(self, page_size: int) -> list[tuple[int, int]]:
        rows = []
        with suppress(sqlite3.DatabaseError):
            for number, size in self._database.execute("SELECT topic_id, length(data) FROM messages"):
                if size is None or number not in self._topics:
                    break
                rows.append((number, size))
        # sqlite fills a torn page with zeros, so the last page's worth of messages cannot be trusted.
        doubtful = 0
        while rows and doubtful < page_size:
            doubtful += rows.pop()[1]
        return list(Counter(number for number, _ in rows).items())
