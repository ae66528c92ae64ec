"""Deliver files that only Spark can reach: as their bytes, their lines or their stored columns."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError
from tiewise.input.failures import translate_query_errors
from tiewise.input.formats import parquet
from tiewise.input.formats.decoder import Decoder
from tiewise.input.frames import numbered, portable, spark_fields
from tiewise.input.transports import Batches, Delivery, InputFile, Look, open_and_look
from tiewise.storage.listing import TOKEN, File, SparkFiles

WHOLE_UP_TO_BYTES = 32 << 20
"""A larger file is divided among tasks, if it can be."""
MAX_WHOLE_BYTES = 10**9
"""Arrow's Java library doubles a buffer for a larger value, to 2 GiB, which is over its limit."""

_FEW_FILES = 64
_TASK_ROWS = 4_000_000
_HEAD_LINES = 20_000


class _Seen(NamedTuple):
    path: str
    result: Any


class SparkTransport:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.system = SparkFiles(engine, engine.cores)

    def peek[T](self, files: Sequence[File], look: Look[T], in_full: bool = False) -> list[T]:
        """The driver reads the ends of large files, and tasks take many small ones whole."""
        if in_full:
            whole = list(files)
        elif self._engine.is_connect:
            whole = [f for f in files if f.size <= WHOLE_UP_TO_BYTES or not _may_be_text(f.path)]
        else:
            whole = [file for file in files if file.size <= WHOLE_UP_TO_BYTES // 32]
            whole = whole if len(whole) > _FEW_FILES else []
        paths = {self.system.tokens[file.path]: file.path for file in whole}

        def in_task(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for token, opened in _opened(batches):
                yield DRIVER, _Seen(paths[token], look(paths[token], opened))

        def on_driver(path: str) -> T:
            if self._engine.is_connect:
                return look(path, self._first_lines(path))
            return open_and_look(self.system, path, look)

        seen: dict[str, T] = {}
        with translate_query_errors(f"Cannot read {files[0].path}"):
            if whole:
                tasks = self._engine.buckets_for(sum(f.size for f in whole), 1 << 28)
                frame = self._whole(whole).coalesce(max(tasks, self._engine.cores))
                seen |= dict(Blocks.scan(self._engine, frame, in_task).collect(_Seen))
            rest = [file.path for file in files if file.path not in seen]
            with ThreadPoolExecutor(1 if self._engine.is_connect else 8) as pool:
                seen |= zip(rest, pool.map(on_driver, rest), strict=True)
        return [seen[file.path] for file in files]

    def deliver(
        self, engine: Engine, files: Sequence[InputFile], decoders: Sequence[Decoder]
    ) -> list[Delivery]:
        by_token = {self.system.tokens[file.path]: file for file in files}
        by_lines = [file for file in files if _travels_as_lines(file)]
        by_columns = [file for file in files if _travels_as_columns(file, decoders[file.group])]
        whole = sorted(set(files) - {*by_lines, *by_columns})

        def decode_whole(batches: Iterable[pa.RecordBatch]) -> Batches:
            for token, opened in _opened(batches):
                file = by_token[token]
                decoded = decoders[file.group].file(file.number, file.path, opened)
                yield from ((file.group, batch) for batch in decoded)

        def decode_lines(batches: Iterable[pa.RecordBatch]) -> Batches:
            for (token, start), runs in groupby(_runs(batches, 2), lambda run: run[0]):
                file, streams = by_token[token], (_joined(run.column(2)) for _, run in runs)
                decoded = decoders[file.group].piece(file.number, file.path, streams, not start)
                yield from ((file.group, batch) for batch in decoded)

        def decode_columns(batches: Iterable[pa.RecordBatch]) -> Batches:
            for (token,), run in _runs(batches, 1):
                file = by_token[token]
                named = run.remove_column(0).rename_columns(_carried(decoders[file.group]).names)
                yield file.group, decoders[file.group].batch(file.number, file.path, named)

        deliveries = []
        if whole:
            tasks = engine.buckets_for(sum(file.rows for file in whole), _TASK_ROWS)
            deliveries.append(Delivery(self._whole(whole).coalesce(tasks), decode_whole))
        if by_lines:
            deliveries.append(Delivery(self._lines([f.path for f in by_lines]), decode_lines))
        for group in sorted({file.group for file in by_columns}):
            paths = [file.path for file in by_columns if file.group == group]
            deliveries.append(Delivery(self._columns(paths, decoders[group]), decode_columns))
        return deliveries

    def _whole(self, files: Sequence[File | InputFile]) -> DataFrame:
        for file in files:
            if file.size > MAX_WHOLE_BYTES:
                raise InputError(
                    f"{file.path} must be read in one piece here, and the limit for that is "
                    f"{MAX_WHOLE_BYTES / 1e9:g} GB. Split it, or give it as a catalog table."
                )
        with self.system.reading("binaryFile", files[0].path) as reader:
            return numbered(reader.load([file.path for file in files]).selectExpr(TOKEN, "content"))

    def _lines(self, paths: list[str]) -> DataFrame:
        with self.system.reading("text", paths[0]) as reader:
            columns = TOKEN, "_metadata.file_block_start", "binary(value)"
            return numbered(reader.load(paths).selectExpr(*columns))

    def _columns(self, paths: list[str], decoder: Decoder) -> DataFrame:
        """Spark takes only the bits of the chosen columns, by a schema that it is given."""
        with self.system.reading("parquet", paths[0]) as reader:
            reader = reader.options(datetimeRebaseMode="CORRECTED", int96RebaseMode="CORRECTED")
            frame = reader.schema(spark_fields(_carried(decoder))).load(paths)
            return numbered(frame.selectExpr(TOKEN, "*"))

    def _first_lines(self, path: str) -> pa.NativeFile:
        rows = self._lines([path]).limit(_HEAD_LINES).collect()
        return pa.BufferReader(b"".join(row[2] + b"\n" for row in rows if row[1] == 0))


def _carried(decoder: Decoder) -> pa.Schema:
    filled = ((name, kind) for name, kind in decoder.stored.items() if kind != pa.null())
    return pa.schema((name, portable(parquet.as_stored(kind))) for name, kind in filled)


def _may_be_text(path: str) -> bool:
    return not path.lower().endswith((".parquet", ".parq", ".pq", ".json"))


def _travels_as_lines(file: InputFile) -> bool:
    """Spark decompresses by a file's ending, which must therefore be the true one."""
    is_named_truly = not file.compression or file.path.endswith(f".{file.compression}")
    return file.size > WHOLE_UP_TO_BYTES and file.has_plain_lines and is_named_truly


def _travels_as_columns(file: InputFile, decoder: Decoder) -> bool:
    """Bytes cross the JVM far faster than rows, but only rows can leave out columns."""
    names = [name.lower() for name in decoder.schema.names]
    largest_whole = WHOLE_UP_TO_BYTES * (8 if file.share_used >= 0.2 else 0.25)
    return bool(file.row_groups) and file.size > largest_whole and len(set(names)) == len(names)


def _opened(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.NativeFile]]:
    for batch in batches:
        for token, content in zip(batch.column(0).to_pylist(), batch.column(1), strict=True):
            yield token, pa.BufferReader(content.as_buffer())


def _runs(
    batches: Iterable[pa.RecordBatch], keys: int
) -> Iterator[tuple[tuple[int, ...], pa.RecordBatch]]:
    """Cut batches wherever one of their first columns changes."""
    for batch in filter(len, batches):
        values = np.stack([np.asarray(batch.column(at)) for at in range(keys)])
        starts = [0, *(np.flatnonzero(np.diff(values).any(axis=0)) + 1).tolist()]
        for start, end in zip(starts, [*starts[1:], len(batch)], strict=True):
            yield tuple(values[:, start].tolist()), batch.slice(start, end - start)


def _joined(lines: pa.Array) -> pa.NativeFile:
    ended = pa.concat_arrays([lines.cast(pa.binary()), pa.array([b""])])
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), pa.scalar(b"\n"))
    return pa.BufferReader(whole[0].as_buffer())
