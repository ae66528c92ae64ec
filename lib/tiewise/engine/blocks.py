"""Distributed collections of blocks: Spark moves them, and kernels work on them.

A step is a generator of `(bucket, block)`. It runs in tasks, so it may hold settings and small
arrays but no Spark object. Counts return as driver results, which retried tasks cannot double.
"""

import gc
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, IntegerType, StringType, StructField, StructType

from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import (
    DRIVER,
    Addressed,
    Inbox,
    SerialisedBlock,
    batched_by_size,
    deserialise,
    kind_of,
    serialise,
)

Step = Callable[[Iterable[Addressed]], Iterable[Addressed]]
BucketStep = Callable[[int, Inbox], Iterable[Addressed]]
Pack = Callable[[Iterable[Addressed]], Iterable[SerialisedBlock]]

_SCHEMA = StructType(
    [
        StructField("bucket", IntegerType()),
        StructField("kind", StringType()),
        StructField("payload", BinaryType()),
    ]
)
_ARROW_TYPES = (pa.int32(), pa.string(), pa.binary())
_BATCH_BYTES = 1 << 20
"""The JVM reuses the memory of a small batch, and asks the system anew for a large one."""


@dataclass(frozen=True)
class Blocks:
    """A lazy collection of addressed blocks. Nothing runs until `keep` or `collect`."""

    engine: Engine
    # Serialised blocks, or a Python stage that can still take more steps before it serialises.
    _source: DataFrame | Callable[[Pack], DataFrame]
    # Where these blocks will be spilled, and where those were that they are made from.
    _spill_folders: frozenset[Path] = frozenset()
    _spent_spill_folders: frozenset[Path] = frozenset()

    @staticmethod
    def scan(
        engine: Engine,
        frame: DataFrame,
        step: Callable[[Iterable[pa.RecordBatch]], Iterable[Addressed]],
    ) -> Blocks:
        """Blocks made from the Arrow batches of each partition of `frame`."""

        def stage(pack: Pack) -> DataFrame:
            def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
                _freeze_modules(len(sys.modules))
                return _batches(pack(step(batches)))

            return frame.mapInArrow(run, _SCHEMA)

        return Blocks(engine, stage, _new_spill_folders(engine))

    @staticmethod
    def tasks[B](
        engine: Engine, items: Sequence[B], step: Callable[[B], Iterable[Addressed]]
    ) -> Blocks:
        """Blocks made by one task for each item. All the items travel with every task."""

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for batch in batches:
                for index in batch["id"].to_pylist():
                    yield from step(items[index])

        return Blocks.scan(engine, engine.spark.range(0, len(items), 1, max(len(items), 1)), run)

    def each[B](self, block_type: type[B], step: Callable[[int, B], Iterable[Addressed]]) -> Blocks:
        """Pass each block of one type, with its bucket, through `step`, without a shuffle."""
        return self.only(block_type).map(
            lambda blocks: (made for bucket, block in blocks for made in step(bucket, block))
        )

    def map(self, step: Step) -> Blocks:
        """Pass each task's blocks through `step`, without a shuffle."""
        source = self._source
        if callable(source):
            return replace(self, _source=lambda pack: source(lambda blocks: pack(step(blocks))))
        mapped = Blocks.scan(self.engine, source, lambda batches: step(_deserialised(batches)))
        return replace(mapped, _spent_spill_folders=self._all_spill_folders)

    def group(self, buckets: int, step: BucketStep, streamed: type | None = None) -> Blocks:
        """Shuffle, then call `step` once for each bucket that was sent anything.

        Blocks of the type `streamed` wait in Spark's sort, which spills to disk, and reach the
        step one at a time. It can read them once, and holds no more of them than it keeps.
        """
        comes_last = sql.col("kind") == sql.lit(kind_of(streamed) if streamed else "")
        # Blocks arrive in any order. Sorting them by content makes a repeated task send the same
        # bytes. If it did not, Spark would redo every later stage, or give up on a write.
        ordered = (
            self._shuffled(buckets)
            .withColumn("place", comes_last.cast("long") * 2**32 + sql.crc32("payload"))
            .sortWithinPartitions("bucket", "place")
            .drop("place")
        )

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
            for bucket, rows in groupby(_rows(batches), itemgetter(0)):
                yield from _run_bucket(step, bucket, (row[1:] for row in rows), streamed)

        grouped = Blocks.scan(self.engine, ordered, run)
        return replace(grouped, _spent_spill_folders=self._all_spill_folders)

    def group_in_pandas(self, buckets: int, step: BucketStep) -> Blocks:
        """Do as `group` does, in a grouped pandas UDF, which holds all of a bucket's output."""
        shuffled = self._shuffled(buckets)

        def stage(pack: Pack) -> DataFrame:
            def run(sent: pd.DataFrame) -> pd.DataFrame:
                serialised = zip(sent["kind"], sent["payload"], strict=True)
                made = pack(_run_bucket(step, int(sent["bucket"].iloc[0]), serialised))
                return pd.DataFrame(list(made), columns=list(SerialisedBlock._fields))

            return shuffled.groupBy("bucket").applyInPandas(run, _SCHEMA)

        return Blocks(self.engine, stage, _new_spill_folders(self.engine), self._all_spill_folders)

    def only(self, *block_types: type) -> Blocks:
        """Drop the blocks of all other types."""
        kinds = [kind_of(block_type) for block_type in block_types]
        if callable(self._source):
            return self.map(lambda sent: (each for each in sent if kind_of(type(each[1])) in kinds))
        return self._with_frame(self._source.filter(sql.col("kind").isin(kinds)))

    def coarsened(self, factor: int) -> Blocks:
        """Address the blocks of bucket b to bucket b // `factor`. Driver results are dropped."""
        addressed = self.frame.filter(f"bucket != {DRIVER}")
        return self._with_frame(
            addressed.withColumn("bucket", sql.expr(f"int(bucket div {factor})"))
        )

    def __add__(self, other: Blocks) -> Blocks:
        both = self.frame.union(other.frame)
        spent = self._spent_spill_folders | other._spent_spill_folders
        return Blocks(self.engine, both, self._spill_folders | other._spill_folders, spent)

    def collect[B](self, block_type: type[B]) -> list[B]:
        """Run, and bring the blocks of one type to the driver, in no fixed order."""
        with translate_spark_errors():
            rows = self.only(block_type).frame.select("payload").collect()
        blocks = [deserialise(row.payload) for row in rows]
        _clear(self._all_spill_folders)
        return blocks

    def keep(self) -> Kept:
        """Run, and hold the blocks for later stages until `release`."""
        with translate_spark_errors():
            if self.engine.shares_disk:
                # No executor can be lost, so the lineage can go, and later plans stay short.
                frame = self.frame.localCheckpoint(eager=False)
            else:
                # A large array can take twice the heap that Spark counts for it, so a full cache
                # in memory would kill the executor. The system caches these files instead.
                frame = self.frame.persist(StorageLevel.DISK_ONLY)
            results = frame.filter(f"bucket = {DRIVER}").select("payload").collect()
        _clear(self._spent_spill_folders - self._spill_folders)
        return Kept(
            self.engine,
            frame.filter(f"bucket != {DRIVER}"),
            _driver_results=tuple(deserialise(row.payload) for row in results),
            _persisted=frame,
            _held_spill_folders=self._spill_folders,
        )

    @property
    def frame(self) -> DataFrame:
        """The blocks as rows of `bucket`, `kind` and `payload`."""
        if not callable(self._source):
            return self._source
        spill_folder = next(iter(self._spill_folders), None)
        return self._source(lambda blocks: serialise(blocks, spill_folder))

    def packed_by(self, pack: Pack) -> DataFrame:
        """Such rows, but made by `pack` from each task's blocks."""
        source = self.map(iter)._source
        assert callable(source)
        return source(pack)

    def _shuffled(self, buckets: int) -> DataFrame:
        return self.frame.repartitionById(self.engine.tasks_for(buckets), "bucket")

    def _with_frame(self, frame: DataFrame) -> Blocks:
        return Blocks(self.engine, frame, self._spill_folders, self._spent_spill_folders)

    @property
    def _all_spill_folders(self) -> frozenset[Path]:
        return self._spill_folders | self._spent_spill_folders


@dataclass(frozen=True, kw_only=True)
class Kept(Blocks):
    """Blocks that have been computed, and the results that their tasks sent to the driver."""

    _driver_results: tuple[Any, ...]
    _persisted: DataFrame
    _held_spill_folders: frozenset[Path]

    def driver_results[B](self, result_type: type[B]) -> list[B]:
        """The results of one type that tasks addressed to `DRIVER`, in no fixed order."""
        return [result for result in self._driver_results if type(result) is result_type]

    def release(self) -> None:
        self._persisted.unpersist()
        _clear(self._held_spill_folders)


@cache
def _freeze_modules(_loaded: int) -> None:
    """Spark collects garbage after each task. Spare it the walk through pandas and Numba.

    This runs again only when more modules have been loaded, so no task's garbage piles up.
    """
    gc.collect()
    gc.freeze()


def _run_bucket(
    step: BucketStep,
    bucket: int,
    serialised: Iterable[tuple[str, bytes]],
    streamed: type | None = None,
) -> Iterable[Addressed]:
    if bucket == DRIVER:
        return ((DRIVER, deserialise(payload)) for _, payload in serialised)
    return step(bucket, Inbox(serialised, streamed))


def _rows(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, str, bytes]]:
    for batch in batches:
        payloads = (payload.as_buffer() for payload in batch["payload"])
        yield from zip(
            batch["bucket"].to_pylist(), batch["kind"].to_pylist(), payloads, strict=True
        )


def _deserialised(batches: Iterable[pa.RecordBatch]) -> Iterator[Addressed]:
    return ((bucket, deserialise(payload)) for bucket, _, payload in _rows(batches))


def _batches(serialised: Iterable[SerialisedBlock]) -> Iterator[pa.RecordBatch]:
    return map(_batch, batched_by_size(serialised, lambda block: len(block.payload), _BATCH_BYTES))


def _batch(serialised: list[SerialisedBlock]) -> pa.RecordBatch:
    columns = map(pa.array, zip(*serialised, strict=True), _ARROW_TYPES, strict=False)
    return pa.record_batch(list(columns), names=SerialisedBlock._fields)


def _new_spill_folders(engine: Engine) -> frozenset[Path]:
    spill_folder = engine.new_spill_folder()
    return frozenset([spill_folder] if spill_folder else [])


def _clear(spill_folders: Iterable[Path]) -> None:
    for spill_folder in spill_folders:
        shutil.rmtree(spill_folder, ignore_errors=True)
