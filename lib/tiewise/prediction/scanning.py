"""Bring a table's columns to tasks as Arrow batches.

Turning rows into Arrow in the JVM costs more than scoring them. So where tasks share a disk and a
DataFrame is nothing but tiewise's own Parquet files, the tasks read those files themselves.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import Addressed
from tiewise.kernels.arrays import Floats, Ints
from tiewise.prediction.pair_hashing import hash_pairs, pair_hash

_BATCH_ROWS = 16_384  # so that a fold's features stay in the processor's cache
_FILES_A_TASK = 8
_OWN_FILE = re.compile(r"file:.*/part-\d+\.parquet")


class TieBatch(NamedTuple):
    node_a: pa.Array
    node_b: pa.Array
    hashes: Ints
    columns: dict[str, Floats]
    """NaN stands for null."""


def number(name: str) -> Column:
    """A column as float64. Its name may hold dots."""
    return sql.col("`" + name.replace("`", "``") + "`").cast("double")


def scan_table(
    engine: Engine,
    frame: DataFrame,
    step: Callable[[Iterable[pa.RecordBatch]], Iterable[Addressed]],
) -> Blocks:
    """Blocks made from all the columns of each task's batches."""
    if files := _own_files(engine, frame):
        return _scan_files(engine, files, frame.columns, step)
    return Blocks.scan(engine, frame, step)


def scan_ties(
    engine: Engine,
    ties: DataFrame,
    names: Sequence[str],
    seed: int,
    step: Callable[[Iterable[TieBatch]], Iterable[Addressed]],
    share: float = 1.0,
) -> Blocks:
    """Blocks made from the named columns of the `share` of the ties that has the lowest hashes."""
    bound = int((share - 0.5) * 2**64) if share < 1 else None

    def as_ties(columns: list[pa.Array], hashes: Ints) -> TieBatch:
        node_a, node_b, *rest = columns
        values = (each.cast(pa.float64(), safe=False) for each in rest)
        numbers = (each.to_numpy(zero_copy_only=False) for each in values)
        return TieBatch(node_a, node_b, hashes, dict(zip(names, numbers, strict=True)))

    def from_file(batch: pa.RecordBatch) -> TieBatch:
        hashes = hash_pairs(batch["node_a"], batch["node_b"], seed)
        if bound is not None:
            rows = np.flatnonzero(hashes < bound)
            batch, hashes = batch.take(rows), hashes[rows]
        return as_ties([batch[name] for name in stored], hashes)

    def from_spark(batch: pa.RecordBatch) -> TieBatch:
        return as_ties(batch.columns[1:], batch.column(0).to_numpy())

    stored = ["node_a", "node_b", *names]
    if files := _own_files(engine, ties):
        return _scan_files(engine, files, stored, lambda batches: step(map(from_file, batches)))
    wanted = ties if bound is None else ties.filter(pair_hash(seed) < bound)
    numbers = (number(name).alias(str(place)) for place, name in enumerate(names))
    frame = wanted.select(pair_hash(seed).alias("hash"), "node_a", "node_b", *numbers)
    return Blocks.scan(engine, frame, lambda batches: step(map(from_spark, batches)))


def count_rows(engine: Engine, frame: DataFrame) -> int:
    files = _own_files(engine, frame)
    return sum(pq.read_metadata(file).num_rows for file in files) if files else frame.count()


def _own_files(engine: Engine, frame: DataFrame) -> list[str]:
    """The files that `frame` reads with no change, if tasks can open them; otherwise none."""
    if not engine.shares_disk:
        return []
    if frame._jdf.queryExecution().analyzed().nodeName() != "LogicalRelation":
        return []
    uris = sorted(frame.inputFiles())
    if not uris or not all(map(_OWN_FILE.fullmatch, uris)):
        return []
    files = [unquote(urlparse(uri).path) for uri in uris]
    # Spark may have added the columns of partitions, or merged the schemas of several folders.
    is_one_table = len({file.rpartition("/")[0] for file in files}) == 1
    return files if is_one_table and pq.read_schema(files[0]).names == frame.columns else []


def _scan_files(
    engine: Engine,
    files: list[str],
    columns: list[str],
    step: Callable[[Iterable[pa.RecordBatch]], Iterable[Addressed]],
) -> Blocks:
    tasks = min(len(files), engine.buckets_for(len(files), _FILES_A_TASK))

    def batches(own: list[str]) -> Iterator[pa.RecordBatch]:
        for name in own:
            with pq.ParquetFile(name) as file:
                yield from file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)

    shares = [files[task::tasks] for task in range(tasks)]
    return Blocks.tasks(engine, shares, lambda own: step(batches(own)))
