"""Files that only Spark can reach, such as those at a URI or on a cluster's file system."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import DRIVER, Addressed
from tiewise.errors import InputError, TiewiseError
from tiewise.events.layout import Layout, read_head
from tiewise.events.raw import SAMPLE_ROWS, Raw, head_size, text_raws
from tiewise.events.source import Wanted
from tiewise.input.files import PARQUET_MAGIC, File, decompressed, list_local
from tiewise.storage.base import literal, local_path

WHOLE_UP_TO_BYTES = 32 << 20
"""A smaller file reaches a task as its bytes; a larger one as lines, in several tasks."""

TOKEN = "@token"

_LARGEST_WHOLE = 2**31 - 1024
_WHOLE = -1
_MENDABLE = (
    r"\[(?:CAST_|CANNOT_PARSE|DIVIDE_BY|PARQUET_).*"
    r"|No FileSystem for.*|Class \S+ not found"
)
_DAMAGED = re.compile(
    r"(?:Encountered error while reading file|Could not read footer for file:?|"
    r"FileStatus\{path=) ?(\w+:[^\s;]*[^\s;.])"
)


class _Head(NamedTuple):
    token: int
    text: bytes
    whole: bool


def token() -> Column:
    """Stands for the file that a row is from, in eight bytes."""
    return sql.xxhash64("_metadata.file_path")


def runs(batch: pa.RecordBatch, *keys: str) -> Iterator[pa.RecordBatch]:
    """The batch, cut wherever one of `keys` changes."""
    changed = np.zeros(max(len(batch) - 1, 0), np.bool_)
    for key in keys:
        codes = np.asarray(batch[key].dictionary_encode(null_encoding="encode").indices)
        changed |= codes[1:] != codes[:-1]
    starts = [0, *(np.flatnonzero(changed) + 1).tolist()]
    for start, end in zip(starts, [*starts[1:], len(batch)], strict=True):
        if end > start:
            yield batch.slice(start, end - start)


def failing_partitions(
    engine: Engine, partitions: Sequence[dict[str, str]], condition: str, types: Mapping[str, str]
) -> list[dict[str, str]]:
    """Those in which no row can pass `condition`, if it speaks of their keys alone."""
    if not types or not partitions or any(list(p) != list(types) for p in partitions):
        return []
    distinct = sorted({tuple(partition.values()) for partition in partitions})
    table = engine.spark.createDataFrame([(list(row),) for row in distinct], "`@` array<string>")
    typed = (
        f"try_cast(`@`[{at}] AS {kind}) AS `{key}`" for at, (key, kind) in enumerate(types.items())
    )
    try:
        passed = {tuple(r[0]) for r in table.selectExpr("`@`", *typed).filter(condition).collect()}
    except AnalysisException:
        return []
    return [dict(zip(types, row, strict=True)) for row in distinct if row not in passed]


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turn what Spark says of a path, a table or some SQL into an error that names `what`."""
    try:
        with translate_spark_errors():
            yield
    except TiewiseError:
        raise
    except Exception as error:
        report = str(error)
        if damaged := _DAMAGED.search(report):
            raise InputError(f"{unquote(damaged[1])} is truncated or damaged.") from None
        cause = re.search(_MENDABLE, report)
        if not cause and not isinstance(error, AnalysisException | ParseException):
            raise
        said = cause[0] if cause else report.strip().splitlines()[0]
        # The value that Spark quotes may be a person's id.
        said = re.sub(r"The value '.*' of the type", "A value of the type", said)
        raise InputError(f"{what}: {re.sub(r' SQLSTATE.*', '', said)}") from None


class SparkFiles:
    """The files that some paths, globs and URIs name, and those with exactly the paths `exact`."""

    def __init__(self, engine: Engine, patterns: Sequence[str], exact: Sequence[str] = ()) -> None:
        self.engine = engine
        self.tokens: dict[File, int] = {}
        local = [pattern for pattern in patterns if self._is_here(pattern)]
        groups = [(pattern, [pattern]) for pattern in patterns if pattern not in local]
        groups.append(("the table's files", literal(exact)))
        if local:
            found = list_local(local)
            self.tokens |= {file: 0 for file in found if not file.size}
            groups.append((local[0], literal(file.path for file in found if file.size)))
        for name, paths in groups:
            if paths:
                self._list(name, paths)

    def heads(self, files: Sequence[File], encoding: str) -> Iterator[tuple[File, bytes, bool]]:
        """The first lines of each file, and whether they are all of it."""
        by_token, size = {self.tokens[file]: file for file in files}, head_size(len(files))
        named = [file for file in files if file.path.lower().endswith(".parquet")]
        yield from ((file, PARQUET_MAGIC, False) for file in named)
        rest = sorted(set(files) - set(named))
        large = [file for file in rest if _travels_as_lines(file, encoding)]

        def read(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for key, opened in opened_contents(batches):
                yield DRIVER, _Head(key, *read_head(opened, by_token[key].path, encoding, size))

        if small := sorted(set(rest) - set(large)):
            with blaming(small[0].path):
                heads = Blocks.scan(self.engine, self.contents(small), read).collect(_Head)
            yield from sorted((by_token[key], text, whole) for key, text, whole in heads)
        with ThreadPoolExecutor(8) as pool:
            yield from pool.map(lambda file: self._head_of_large(file, encoding, size), large)

    def contents(self, files: Sequence[File]) -> DataFrame:
        """A row for each file, with its bytes."""
        for file in files:
            if file.size > _LARGEST_WHOLE:
                raise InputError(
                    f"{file.path} must be read in one piece, and the limit for that is 2 GiB. "
                    "Split it, or save it as Parquet."
                )
        frame = self.engine.spark.read.format("binaryFile").load(literal(f.path for f in files))
        return frame.select(
            token().alias("token"), sql.lit(_WHOLE).cast("long").alias("start"), "content"
        )

    def text(self, layouts: Mapping[File, Layout], encoding: str) -> DataFrame:
        """What `text_batches` reads."""
        large = [
            file
            for file, layout in layouts.items()
            if _travels_as_lines(file, encoding) and layout.dialect and not layout.dialect.multiline
        ]
        small = sorted(layouts.keys() - set(large))
        frames = [
            *([self._lines(large)] if large else []),
            *([self.contents(small)] if small else []),
        ]
        return reduce(lambda a, b: a.union(b), frames)

    def _lines(self, files: Sequence[File]) -> DataFrame:
        return self.engine.spark.read.text(literal(file.path for file in files)).select(
            token().alias("token"),
            sql.col("_metadata.file_block_start").alias("start"),
            sql.col("value").cast("binary").alias("content"),
        )

    def _head_of_large(self, file: File, encoding: str, size: int) -> tuple[File, bytes, bool]:
        with blaming(file.path):
            rows = self._lines([file]).limit(min(size // 64, SAMPLE_ROWS)).collect()
        content = b"".join(row.content + b"\n" for row in rows if row.start == 0)
        return file, read_head(pa.BufferReader(content), file.path, encoding, size)[0], False

    def _is_here(self, pattern: str) -> bool:
        """A local master resolves a relative path against the JVM's folder, not Python's."""
        if self.engine.is_connect or local_path(pattern) is None:
            return False
        return self.engine.shares_disk or Engine(self.engine.spark).shares_disk

    def _list(self, name: str, paths: list[str]) -> None:
        reader = self.engine.spark.read.format("binaryFile").option("recursiveFileLookup", True)
        with blaming(f"Cannot read {name}"):
            modified = sql.expr("unix_micros(modificationTime)")
            rows = (
                reader.load(paths)
                .select("_metadata.file_path", "length", modified, token())
                .collect()
            )
        if not rows:
            raise InputError(f"{name} is empty, or holds no files to read.")
        for uri, size, time, key in rows:
            path = re.sub(r"^file:/+", "/" if self._is_here("/") else "file:///", unquote(uri))
            self.tokens[File(path, size, time * 1000)] = key


def opened_contents(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.NativeFile]]:
    """The rows of `SparkFiles.contents`, as tokens and open files."""
    for batch in batches:
        for key, content in zip(batch["token"].to_pylist(), batch["content"], strict=True):
            yield key, pa.BufferReader(content.as_buffer())


def text_batches(
    batches: Iterable[pa.RecordBatch],
    files: Mapping[int, tuple[File, int, Layout]],
    wanted: Wanted,
    encoding: str,
) -> Iterator[tuple[int, Raw]]:
    """`files` gives each token's file, part and layout. A file's lines arrive in order."""
    lines_seen: dict[int, int] = {}
    for run in (run for batch in batches for run in runs(batch, "token", "start")):
        key, start = run["token"][0].as_py(), run["start"][0].as_py()
        file, part, layout = files[key]
        first_line: int | None = None
        if start == _WHOLE:
            stream, first_line = decompressed(pa.BufferReader(run["content"][0].as_buffer())), 1
        else:
            lines = pa.ListArray.from_arrays([0, len(run)], run["content"].cast(pa.binary()))
            stream = pa.BufferReader(pc.binary_join(lines, pa.scalar(b"\n"))[0].as_buffer())
            if start == 0:
                first_line = lines_seen.get(key, 0) + 1
                lines_seen[key] = first_line + len(run) - 1
        raws = text_raws(stream, file, layout, wanted[part], encoding, first_line)
        yield from ((part, raw) for raw in raws)


def _travels_as_lines(file: File, encoding: str) -> bool:
    return file.size > WHOLE_UP_TO_BYTES and "\n".encode(encoding) == b"\n"
