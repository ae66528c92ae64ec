"""How a file's bytes reach the decoder. A transport decides nothing about what they mean.

Tasks open a plain path themselves. A URI is read by Spark, with Hadoop's credentials.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.errors import InputError
from tiewise.input.failures import translate_file_errors
from tiewise.input.formats.decoder import Decoder
from tiewise.input.formats.text import MAX_LINE
from tiewise.storage.listing import File, FileSystem, LocalFiles
lazy from tiewise.engine.core import Engine

PIECE_BYTES = 32 << 20
_PIECE_ROWS = 1 << 19
_TASK_ROWS = 16_000_000

type Look[T] = Callable[[str, pa.NativeFile], T]
type Batches = Iterable[tuple[int, pa.RecordBatch]]
"""Each batch comes with the number of its group of files."""


class InputFile(NamedTuple):
    """A listed file, with what its first bytes showed of how it can be divided among tasks."""

    number: int
    path: str
    size: int
    group: int
    rows: int
    row_groups: tuple[int, ...]
    compression: str | None
    has_plain_lines: bool
    share_used: float


class Delivery(NamedTuple):
    """A DataFrame, and the function that decodes the Arrow batches of each of its partitions."""

    frame: DataFrame
    decode: Callable[[Iterable[pa.RecordBatch]], Batches]


class Transport(Protocol):
    @property
    def system(self) -> FileSystem: ...

    def peek[T](self, files: Sequence[File], look: Look[T], in_full: bool = False) -> list[T]:
        """Call `look` on each file, opened, and bring the results to the driver in order.

        Without `in_full`, `look` may be given only the first lines of large text.
        """

    def deliver(
        self, engine: Engine, files: Sequence[InputFile], decoders: Sequence[Decoder]
    ) -> list[Delivery]: ...


class _Piece(NamedTuple):
    """What a task reads without a break: row groups of Parquet, bytes of text, or a whole file."""

    rows: int
    file: InputFile
    span: range | None


class DirectTransport:
    """Tasks open the files, so no byte passes through the JVM. On a cluster they need a mount."""

    system = LocalFiles()

    def peek[T](self, files: Sequence[File], look: Look[T], in_full: bool = False) -> list[T]:
        return [open_and_look(self.system, file.path, look) for file in files]

    def deliver(
        self, engine: Engine, files: Sequence[InputFile], decoders: Sequence[Decoder]
    ) -> list[Delivery]:
        pieces = [piece for file in files for piece in _pieces(file)]
        count = min(engine.buckets_for(sum(f.rows for f in files), _TASK_ROWS), len(pieces))
        loads = [(0, task) for task in range(count)]
        tasks: list[list[_Piece]] = [[] for _ in loads]
        for piece in sorted(pieces, key=lambda piece: -piece.rows):
            load, task = loads[0]
            heapq.heapreplace(loads, (load + piece.rows, task))
            tasks[task].append(piece)

        def decode(batches: Iterable[pa.RecordBatch]) -> Batches:
            for task in (task for batch in batches for task in batch["id"].to_pylist()):
                for piece in tasks[task]:
                    yield from _decoded(piece, decoders[piece.file.group])

        return [Delivery(engine.spark.range(0, count, 1, count), decode)]


def open_and_look[T](system: FileSystem, path: str, look: Look[T]) -> T:
    with translate_file_errors(path), system.open(path) as opened:
        return look(path, opened)


def _pieces(file: InputFile) -> Iterator[_Piece]:
    if file.row_groups:
        first = rows = 0
        for end, size in enumerate(file.row_groups, 1):
            rows += size
            if rows >= _PIECE_ROWS or end == len(file.row_groups):
                yield _Piece(rows, file, range(first, end))
                first, rows = end, 0
    elif file.has_plain_lines and not file.compression and file.size > PIECE_BYTES:
        for start, end in pairwise(sorted({0, *_line_starts(file), file.size})):
            yield _Piece(file.rows * (end - start) // file.size, file, range(start, end))
    else:
        yield _Piece(file.rows, file, None)


def _line_starts(file: InputFile) -> Iterator[int]:
    with translate_file_errors(file.path), Path(file.path).open("rb") as opened:
        for near in range(PIECE_BYTES, file.size, PIECE_BYTES):
            opened.seek(near)
            if opened.readline(MAX_LINE).endswith(b"\n"):
                yield opened.tell()


def _decoded(piece: _Piece, decoder: Decoder) -> Batches:
    _, file, span = piece
    if not Path(file.path).exists():
        raise InputError(
            f"A task cannot see {file.path}. On a cluster, give input that every node shares: "
            "a URI such as hdfs:///calls or s3a://bucket/calls, or a common mount."
        )
    with translate_file_errors(file.path), pa.OSFile(file.path) as opened:
        if span is None or file.row_groups:
            batches = decoder.file(file.number, file.path, opened, span)
        else:
            stream = opened.get_stream(span.start, len(span))
            batches = decoder.piece(file.number, file.path, [stream], at_start=not span.start)
        yield from ((file.group, batch) for batch in batches)
