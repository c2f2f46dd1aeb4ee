"""A bag's files and topics: which files make up one bag, the three kinds that hold messages, and whose a topic is.

Messages stay bytes, and no type's definition is ever parsed. metadata.yaml helps, but a killed recorder writes none.
Each kind loads its library when it is first used, so that reading a table waits for none of them.
"""

import re
import shutil
import sqlite3
import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import pairwise
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from terrain_classifier import InputError

from ...messages import progress
from ..recording import TABLE_SUFFIXES, NotImu, refuse_stand_in

if TYPE_CHECKING:
    from mcap.records import Channel, Schema


class Topic(NamedTuple):
    name: str
    """With a leading slash."""
    type: str
    """As ROS 1 writes it: sensor_msgs/Imu."""
    encoding: str
    """cdr or ros1, if it is a ROS message."""


Message = tuple[Topic, int, bytes, int]
"""With the nanoseconds since 1970 at which the recorder received it, and the number of its connection."""
Periods = list[tuple[int, int]]
"""Starts and ends in nanoseconds since 1970, rising and apart. Both ends are included."""

ODOMETRY, USUAL_ODOMETRY = "nav_msgs/Odometry", "/odom"
TRANSFORMS = ("tf2_msgs/TFMessage", "tf/tfMessage")


class McapFile:
    """Read by its index. A file without one, as a killed recorder leaves it, is read from front to back."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        from mcap.reader import SeekingReader

        self._stream = stack.enter_context(path.open("rb"))
        self._topics: dict[int, Topic] = {}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        reader, summary, self.cut_short = SeekingReader(self._stream), None, True
        with suppress(Exception):  # What stands in place of a missing footer can fail in any way.
            summary, self.cut_short = reader.get_summary(), False
        self._chunks = []
        statistics = summary.statistics if summary and summary.schemas else None
        if summary and statistics and statistics.channel_message_counts.keys() <= summary.channels.keys():
            for number, count in statistics.channel_message_counts.items():
                channel = summary.channels[number]
                self.counts[self._topic(summary.schemas.get(channel.schema_id), channel)] += count
            self._chunks = summary.chunk_indexes if self.counts else []
            self.times = statistics.message_start_time, statistics.message_end_time
        if not self.counts:
            self._count_by_reading(path.stat().st_size)

    def messages(self, wanted: Collection[Topic], periods: Periods | None = None) -> Iterator[Message]:
        if not self._chunks:
            yield from (message for message in self._front_to_back() if message[0] in wanted)
        chosen = {number: each for number, each in self._topics.items() if each in wanted}
        for chunk in self._chunks:
            holds_one = not chunk.message_index_offsets or chosen.keys() & chunk.message_index_offsets
            if holds_one and _overlap(periods, chunk.message_start_time, chunk.message_end_time):
                yield from self._in_chunk(chunk.chunk_start_offset, chosen)

    def _topic(self, schema: "Schema | None", channel: "Channel") -> Topic:
        if channel.id not in self._topics:
            topic = _topic(channel.topic, schema.name if schema else "", channel.message_encoding)
            self._topics[channel.id] = topic
            self.publishers[topic] = _publishers_in(channel.metadata.get("offered_qos_profiles", ""))
        return self._topics[channel.id]

    def _count_by_reading(self, size: int) -> None:
        first = last = done = 0
        with progress("looking through the bag", size) as advance:
            for topic, last, _, _ in self._front_to_back():
                self.counts[topic] += 1
                advance(self._stream.tell() - done)
                first, done = first or last, self._stream.tell()
        self.times = first, last

    def _front_to_back(self) -> Iterator[Message]:
        from mcap.reader import NonSeekingReader

        self._stream.seek(0)
        reader = NonSeekingReader(self._stream, validate_crcs=True)
        try:
            for schema, channel, message in reader.iter_messages(log_time_order=False):
                yield self._topic(schema, channel), message.log_time, message.data, channel.id
        except Exception:  # Each compression library has its own errors for bad bytes.
            if not self.cut_short:
                raise

    def _in_chunk(self, offset: int, chosen: dict[int, Topic]) -> Iterator[Message]:
        """The library would make an object of each message, which doubles the time that `classify` takes."""
        from mcap.data_stream import ReadDataStream
        from mcap.opcode import Opcode
        from mcap.records import Chunk
        from mcap.stream_reader import get_chunk_data_stream

        # A record's opcode and length; a message's channel, sequence number, log time and publish time.
        record, message = struct.Struct("<BQ"), struct.Struct("<H4xQ8x")
        self._stream.seek(offset + record.size)
        content, size = get_chunk_data_stream(Chunk.read(ReadDataStream(self._stream)), validate_crc=True)
        records, end, is_message = content.read(size), 0, int(Opcode.MESSAGE)
        while end < size:
            opcode, length = record.unpack_from(records, end)
            start, end = end + record.size, end + record.size + length
            if opcode == is_message:
                channel, received = message.unpack_from(records, start)
                if channel in chosen:
                    yield chosen[channel], received, records[start + message.size : end], channel


class SqliteFile:
    """It is never changed, and gets no file added beside it."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
        journals = [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]
        if pending := [file for file in journals if file.is_file() and file.stat().st_size]:
            # The recorder was killed. sqlite recovers its last messages only by writing, so it gets a copy.
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            for file in (path, *pending):
                shutil.copyfile(file, scratch / file.name)
            address = (scratch / path.name).as_uri()
        self._database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        query = self._database.execute
        # Lets sqlite open a file that is shorter than its header says. Nothing is written.
        query("PRAGMA writable_schema = ON")
        self._topics: dict[int, Topic] = {}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        # Bags from before Foxy have no offered_qos_profiles, so that column cannot be asked for by name.
        for number, name, kind, encoding, *row in query("SELECT id, name, type, serialization_format, * FROM topics"):
            self._topics[number] = _topic(name, kind, encoding)
            self.publishers[self._topics[number]] = _publishers_in(str(row))
        (page_size,) = query("PRAGMA page_size").fetchone()
        counted = None
        if pending or path.stat().st_size % page_size == 0:
            with suppress(sqlite3.DatabaseError):
                counted = query("SELECT topic_id, count(*), max(id) FROM messages GROUP BY topic_id").fetchall()
        self.cut_short, self._last_row = counted is None, 0
        for number, count, last_row in self._up_to_the_damage(page_size) if counted is None else counted:
            self.counts[self._topics[number]] += count
            self._last_row = max(self._last_row, last_row)

    @property
    def times(self) -> tuple[int, int]:
        (first,) = self._database.execute("SELECT timestamp FROM messages ORDER BY id LIMIT 1").fetchone()
        (last,) = self._database.execute("SELECT timestamp FROM messages WHERE id = ?", [self._last_row]).fetchone()
        return first, last

    def messages(self, wanted: Collection[Topic], periods: Periods | None = None) -> Iterator[Message]:
        numbers = ",".join(str(int(number)) for number, each in self._topics.items() if each in wanted)
        condition = f"id <= ? AND topic_id IN ({numbers})"
        if periods:
            self._database.create_function("is_wanted", 1, lambda time: _overlap(periods, time, time))
            condition += " AND is_wanted(timestamp)"
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE {condition}"
        for number, received, data in self._database.execute(query, [self._last_row]):
            yield self._topics[number], received, data, number

    def _up_to_the_damage(self, page_size: int) -> list[tuple[int, int, int]]:
        """Each sound message's topic, a count of 1, and its row."""
        rows = []
        with suppress(sqlite3.DatabaseError):
            for number, row, size in self._database.execute("SELECT topic_id, id, length(data) FROM messages"):
                if size is None or number not in self._topics:
                    break
                rows.append((number, row, size))
        # sqlite fills a torn page with zeros, so the last page's worth of messages cannot be trusted.
        doubtful = 0
        while rows and doubtful < page_size:
            doubtful += rows.pop()[2]
        return [(number, 1, row) for number, row, _ in rows]


class Ros1File:
    cut_short = False

    def __init__(self, path: Path, stack: ExitStack) -> None:
        from rosbags.rosbag1 import Reader

        self._reader = stack.enter_context(Reader(path))
        self._topics = {each.id: _topic(each.topic, each.msgtype, "ros1") for each in self._reader.connections}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        self.times = self._reader.start_time, self._reader.end_time
        for connection in self._reader.connections:
            self.counts[self._topics[connection.id]] += connection.msgcount

    def messages(self, wanted: Collection[Topic], periods: Periods | None = None) -> Iterator[Message]:
        # To rosbags, no connections means all of them.
        if connections := [each for each in self._reader.connections if self._topics[each.id] in wanted]:
            for start, end in periods or [self.times]:
                for connection, received, data in self._reader.messages(connections, start, end + 1):
                    yield self._topics[connection.id], received, data, connection.id


# One file of a bag. `times` are those of its first and last messages. With `periods`, `messages` gives at least those
# within them. `publishers` are those that a ROS 2 recorder found as it began: it does not keep which sent a message.
Storage = McapFile | SqliteFile | Ros1File


def counts_of(storages: Iterable[Storage]) -> Counter[Topic]:
    return sum((storage.counts for storage in storages), Counter())


def messages_of(storages: Iterable[Storage], topic: Topic, periods: Periods | None = None) -> Iterator[Message]:
    return (message for storage in storages for message in storage.messages([topic], periods))


def of_type(topics: Iterable[Topic], *types: str) -> dict[str, Topic]:
    """By name, in the order of `types` and then of the alphabet."""
    return {each.name: each for wanted in types for each in sorted(topics) if each.type == wanted}


def absolute(name: str) -> str:
    return "/" + name.lstrip("/")


def of_own_robot(topics: Collection[Topic], imu: Topic) -> list[Topic]:
    """Without those of other robots."""
    robots = robots_of(topics)
    own = innermost(robots, imu.name)
    return [each for each in topics if len(robots) < 2 or innermost(robots, each.name) == own]


def robots_of(topics: Collection[Topic]) -> set[str]:
    """The namespaces with a /tf of their own. Drivers often leave their static transforms outside their robot's."""
    names = of_type(topics, *TRANSFORMS)
    return {namespace(name) for name in [each for each in names if not is_static(each)] or names}


def innermost(namespaces: Iterable[str], name: str) -> str | None:
    """Of those that hold a topic or a frame."""
    return max((each for each in namespaces if not each or name.startswith(f"{each}/")), key=len, default=None)


def namespace(name: str) -> str:
    return name.rpartition("/")[0]


def is_static(topic: str) -> bool:
    return topic.endswith("/tf_static")


def _topic(name: str, message_type: str, encoding: str) -> Topic:
    return Topic(absolute(name), message_type.replace("/msg/", "/"), encoding)


def _publishers_in(offered_qos_profiles: str) -> int:
    return offered_qos_profiles.count("reliability:")


def _overlap(periods: Periods | None, start: int, end: int) -> bool:
    if not periods:
        return True
    first = bisect_left(periods, start, key=lambda period: period[1])
    return first < len(periods) and periods[first][0] <= end


METADATA = "metadata.yaml"
STORAGES: dict[str, Callable[[Path, ExitStack], Storage]] = {".db3": SqliteFile, ".mcap": McapFile, ".bag": Ros1File}
COMPRESSED = ".zstd"
UNFINISHED_ROS1 = ".bag.active"
# Nanoseconds from the end of one part to the start of the next. Separate recordings lie further apart.
_LEAST_STEP, _MOST_STEP = -1e9, 5e9


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return _is_part(path) or path.name.endswith(UNFINISHED_ROS1) or (path.name == METADATA and is_bag(path.parent))
    if (path / METADATA).is_file():
        return any(map(_is_part, path.iterdir())) or (not _recordings_in(path) and bool(_listed_in(path / METADATA)))
    return is_plain_folder_of_parts(path) and _continue_each_other(_parts_in(path))


def is_plain_folder_of_parts(path: Path) -> bool:
    """Whether it has no metadata, and no recordings but files that are numbered as the parts of one."""
    if not path.is_dir() or (path / METADATA).exists():
        return False
    series = set(map(_series, _recordings_in(path)))
    return len(series) == 1 and None not in series


def parts_of(path: Path) -> tuple[list[Path], list[str]]:
    """The bag's files in order, and the names of those that its metadata lists in vain."""
    path.stat()
    if path.name.endswith(UNFINISHED_ROS1):
        raise NotImu("its recorder never finished it: run `rosbag reindex` on it, and rename it to end in .bag")
    if path.name == METADATA:
        path = path.parent
    if not path.is_dir():
        return [path], []
    listed = [path / name for name in _listed_in(path / METADATA)]
    if present := [file for file in listed if file.is_file()]:
        return present, [file.name for file in listed if file not in present]
    if not (found := _parts_in(path)):
        names = ", ".join(file.name for file in listed[:3])
        raise InputError(f"it holds only {METADATA}, and its messages are in {names}: copy the bag's whole folder")
    return found, []


@contextmanager
def opened(parts: list[Path]) -> Iterator[list[Storage]]:
    try:
        with ExitStack() as stack:
            yield _open_all(parts, stack)
    except (InputError, ImportError, PermissionError):
        raise
    except Exception as error:  # Each storage and compression library has its own errors for bad bytes.
        raise damaged(parts[0], str(error) or type(error).__name__) from error


def damaged(part: Path, cause: str) -> InputError:
    """`ros2 bag reindex` only writes the metadata anew, which is not needed here."""
    repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(part.suffix.lower())
    remedy = f"try `{repair}`, or copy it from the robot again" if repair else "copy it from the robot again"
    return InputError(f"the bag cannot be read ({cause}): {remedy}")


def _open_all(parts: list[Path], stack: ExitStack) -> list[Storage]:
    storages = [_open(part, stack) for part in parts[:-1]]
    try:
        return [*storages, _open(parts[-1], stack)]
    except Exception as error:
        if not storages or isinstance(error, ImportError | PermissionError):
            raise
    # A recorder that is killed just as it splits leaves a last part with nothing in it.
    storages[-1].cut_short = True
    return storages


def _open(part: Path, stack: ExitStack) -> Storage:
    refuse_stand_in(part)
    if part.suffix.lower() == COMPRESSED:
        import zstandard

        unpacked = Path(stack.enter_context(TemporaryDirectory()), part.stem)
        with part.open("rb") as source, unpacked.open("wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        part = unpacked
    return STORAGES[part.suffix.lower()](part, stack)


def _recordings_in(folder: Path) -> list[Path]:
    """Whatever could be or hold one."""
    visible = (child for child in folder.iterdir() if not child.name.startswith("."))
    return [each for each in visible if each.is_dir() or _is_part(each) or each.suffix.lower() in TABLE_SUFFIXES]


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == COMPRESSED else path


def _is_part(path: Path) -> bool:
    return _uncompressed(path).suffix.lower() in STORAGES and not path.name.startswith(".") and not path.is_dir()


def _series(file: Path) -> str | None:
    """What the parts of one recording share: run for run_7.db3, and for 7_run_2026_01_31-12_00_00.mcap."""
    stem = _uncompressed(file).stem
    match = re.fullmatch(r"\d+_(.+)_\d{4}(?:[-_]\d\d){5}", stem) or re.fullmatch(r"(.+)_\d+", stem)
    return match[1] if match and _is_part(file) else None


def _parts_in(folder: Path) -> list[Path]:
    """By number, so that run_10 follows run_9. A part that was still being compressed counts once."""
    parts = {_uncompressed(file): file for file in sorted(folder.iterdir(), reverse=True) if _is_part(file)}
    return sorted(parts.values(), key=lambda file: naturally(file.name))


def naturally(name: str) -> str:
    """A key by which run_2 sorts before run_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _listed_in(metadata: Path) -> list[str]:
    import yaml

    # Without a usable list, the folder's own files are the parts.
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        content = yaml.load(metadata.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return [PurePath(name).name for name in content["rosbag2_bagfile_information"]["relative_file_paths"]]
    return []


def _continue_each_other(parts: list[Path]) -> bool:
    """People also number separate drives run_1, run_2. Only a recorder compresses parts."""
    if len(parts) == 1 or any(part.suffix.lower() == COMPRESSED for part in parts):
        return True
    try:
        with opened(parts) as storages:
            times = [storage.times for storage in storages if storage.counts.total()]
    except InputError:
        return False
    return all(_LEAST_STEP <= start - end <= _MOST_STEP for (_, end), (start, _) in pairwise(times))
