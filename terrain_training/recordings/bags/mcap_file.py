"""An .mcap file, read from front to back, so that it needs neither indexes nor a summary."""

import io
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, McapRecord, Schema
from mcap.stream_reader import MAGIC_SIZE, get_chunk_data_stream

from ...messages import progress
from .storage import Message, Periods, Topic, publishers_in, topic

# Opcode and length; then a message's channel, sequence number, log time and publish time.
_RECORD = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<H4xQ8x")
# A chunk begins with the times of its first and last messages.
_CHUNK_TIMES = struct.Struct("<QQ")
_MESSAGES_PER_STEP = 1000
_WITH_CONTENT = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE)


class McapFile:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._stream, self._size = stack.enter_context(path.open("rb")), path.stat().st_size
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}
        self.counts, self.publishers = Counter[Topic](), Counter[Topic]()
        reader, summary = SeekingReader(self._stream), None
        self.cut_short = True
        with suppress(Exception):  # What stands in place of a missing footer can fail in any way.
            summary, self.cut_short = reader.get_summary(), False
        if summary and summary.statistics and summary.statistics.channel_message_counts and summary.schemas:
            for record in (*summary.schemas.values(), *summary.channels.values()):
                self._learn(record)
            for channel, count in summary.statistics.channel_message_counts.items():
                if channel in self._topics:
                    self.counts[self._topics[channel]] += count
            self._times = summary.statistics.message_start_time, summary.statistics.message_end_time
        if not self.counts:
            self._count_by_reading()

    def times(self) -> tuple[int, int]:
        return self._times

    def messages_during(self, wanted: Topic, periods: Periods) -> Iterator[Message]:
        return self.messages([wanted], periods)

    def messages(self, wanted: Collection[Topic] | None, periods: Periods | None = None) -> Iterator[Message]:
        """The library would make an object of every message, which takes five times as long as all the rest."""
        record_at, message_at, is_message = _RECORD.unpack_from, _MESSAGE.unpack_from, int(Opcode.MESSAGE)
        chosen = self._chosen(wanted)
        for records in self._runs_of_records(periods):
            end, size = 0, len(records)
            while end < size:
                opcode, length = record_at(records, end)
                start = end + _RECORD.size
                end = start + length
                if opcode == is_message:
                    channel, received = message_at(records, start)
                    if channel in chosen:
                        yield chosen[channel], received, records[start + _MESSAGE.size : end], channel
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                    self._learn((Schema if opcode == Opcode.SCHEMA else Channel).read(_stream_of(records[start:end])))
                    chosen = self._chosen(wanted)

    def _chosen(self, wanted: Collection[Topic] | None) -> dict[int, Topic]:
        return {channel: each for channel, each in self._topics.items() if wanted is None or each in wanted}

    def _learn(self, record: McapRecord) -> None:
        if isinstance(record, Schema):
            self._types[record.id] = record.name
        elif isinstance(record, Channel):
            self._topics[record.id] = topic(
                record.topic, self._types.get(record.schema_id, ""), record.message_encoding
            )
            self.publishers[self._topics[record.id]] = publishers_in(record.metadata.get("offered_qos_profiles", ""))

    def _count_by_reading(self) -> None:
        first = last = done = 0
        with progress("looking through the bag", self._size) as advance:
            for number, (each, last, _, _) in enumerate(self.messages(None)):
                self.counts[each] += 1
                first = first or last
                if number % _MESSAGES_PER_STEP == 0:
                    advance(self._stream.tell() - done)
                    done = self._stream.tell()
        self._times = first, last

    def _runs_of_records(self, periods: Periods | None) -> Iterator[bytes]:
        """The content of each whole chunk, and the records that stand outside chunks."""
        position = MAGIC_SIZE
        while position + _RECORD.size <= self._size:
            self._stream.seek(position)
            opcode, length = _RECORD.unpack(head := self._stream.read(_RECORD.size))
            position += _RECORD.size + length
            # After a power cut, a file can end in zeros.
            if position > self._size or opcode in (0, Opcode.DATA_END, Opcode.FOOTER):
                return
            if opcode in _WITH_CONTENT:
                yield head + self._stream.read(length)
            elif opcode == Opcode.CHUNK and (periods is None or periods.touch(*self._chunk_times())):
                try:
                    content, size = get_chunk_data_stream(Chunk.read(ReadDataStream(self._stream)), validate_crc=True)
                except Exception:  # Each compression library has its own errors for bad bytes.
                    if self.cut_short:
                        return
                    raise
                yield content.read(size)

    def _chunk_times(self) -> tuple[int, int]:
        start, end = _CHUNK_TIMES.unpack(self._stream.read(_CHUNK_TIMES.size))
        self._stream.seek(-_CHUNK_TIMES.size, io.SEEK_CUR)
        return start, end


def _stream_of(data: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(data))
