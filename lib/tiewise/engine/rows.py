"""From blocks of Arrow tables to a Spark DataFrame or a folder of Parquet files."""

import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import DRIVER, Addressed, deserialise
from tiewise.engine.sharing import where_shared
from tiewise.storage.base import literal, local_path

_SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata"


class _Written(NamedTuple):
    file: str
    rows: int


@dataclass(frozen=True)
class Rows:
    """A distributed table: blocks that are all `pyarrow.Table`s of `schema`.

    A field's metadata, as text, becomes the Spark column's metadata and survives in Parquet.
    """

    blocks: Blocks
    schema: pa.Schema

    @staticmethod
    def of(engine: Engine, table: pa.Table) -> Rows:
        """A small table that the driver holds."""
        return Rows(Blocks.tasks(engine, [table], lambda whole: [(0, whole)]), table.schema)

    def to_frame(self, guard: Callable[[], object] = lambda: None) -> DataFrame:
        """Lazy: the blocks that it is made from must stay kept while it is in use.

        Each task calls `guard` before it yields a row.
        """

        def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            guard()
            for batch in batches:
                for payload in batch["payload"]:
                    yield from deserialise(payload.as_buffer()).to_batches(max_chunksize=50_000)

        return self.blocks.only(pa.Table).frame.mapInArrow(unpack, spark_schema(self.schema))

    def materialise(self, *spent: Kept) -> DataFrame:
        """Compute the table for repeated use, then release the blocks that it was made from."""
        engine = self.blocks.engine
        if folder := engine.new_spill_folder():
            self.write(str(folder))
            reader = engine.spark.read.schema(spark_schema(self.schema))
            frame = reader.parquet(*literal([str(folder)]))
        else:
            frame = self.to_frame().persist()
            with translate_spark_errors():
                frame.count()
        for blocks in spent:
            blocks.release()
        return frame

    def write(self, location: str) -> int:
        """Write a new folder of Parquet files, from the tasks if it is local. Returns its rows."""
        folder = local_path(location)
        if folder is None:
            return write_frame(self.to_frame(), location)
        if not self.blocks.engine.shares_disk:
            with where_shared(folder.parent) as guard:
                return write_frame(self.to_frame(guard), location)

        schema = self.schema

        def write_files(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
            for _, table in blocks:
                if isinstance(table, pa.Table) and len(table):
                    name = f"_{uuid.uuid4().hex}"
                    write_parquet(pa.table(table.columns, schema=schema), folder / name)
                    yield DRIVER, _Written(name, len(table))

        folder.mkdir(parents=True)
        written = self.blocks.map(write_files).collect(_Written)
        # Only the files that Spark counted are published, so a retried task doubles nothing.
        for number, (name, _) in enumerate(written):
            (folder / name).rename(folder / f"part-{number:05}.parquet")
        for abandoned in folder.glob("_*"):
            abandoned.unlink()
        if not written:
            write_parquet(self.schema.empty_table(), folder / "part-00000.parquet")
        return sum(file.rows for file in written)


def write_frame(frame: DataFrame, location: str) -> int:
    with translate_spark_errors():
        frame.write.parquet(location)
        return frame.sparkSession.read.schema(frame.schema).parquet(*literal([location])).count()


def write_parquet(table: pa.Table, file: Path) -> None:
    # Dictionaries only slow the writer down on columns of floats.
    with_dictionary = [field.name for field in table.schema if pa.types.is_int32(field.type)]
    table = table.replace_schema_metadata({_SPARK_SCHEMA_KEY: spark_schema(table.schema).json()})
    pq.write_table(table, file, use_dictionary=with_dictionary, write_statistics=False)


def spark_schema(schema: pa.Schema) -> StructType:
    def metadata(field: pa.Field) -> dict[str, str]:
        return {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}

    return StructType(
        [StructField(f.name, from_arrow_type(f.type), metadata=metadata(f)) for f in schema]
    )
