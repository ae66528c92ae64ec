"""From blocks of Arrow tables to a Spark DataFrame or a folder of Parquet files."""

import io
import math
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

from tiewise.engine.blocks import Blocks, Kept
from tiewise.engine.core import Engine
from tiewise.engine.failures import translate_spark_errors
from tiewise.engine.serialisation import (
    DRIVER,
    Addressed,
    SerialisedBlock,
    batched_by_size,
    deserialise,
)
from tiewise.engine.sharing import where_shared
from tiewise.storage.base import literal, local_path, open_storage
from tiewise.storage.interface import Storage

_SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata"
_FILE_BYTES = 64 << 20
"""The most that one file's rows take in memory."""
_PARQUET_END = b"PAR1"
_AS_TEXT = "_text"
_RENAMES_AT_ONCE = 16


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

    def to_frame(self) -> DataFrame:
        """A lazy DataFrame, whose blocks must stay kept while it is in use."""

        def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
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
            engine.release_with(frame, partial(shutil.rmtree, folder, ignore_errors=True))
        else:
            frame = self.to_frame().persist()
            with translate_spark_errors():
                frame.count()
        for blocks in spent:
            blocks.release()
        return frame

    def write(self, location: str) -> int:
        """Write a new folder of Parquet files, and return the rows that the tasks produced.

        Tasks always encode the files themselves, which is several times as quick as Spark's writer.
        """
        folder = local_path(location)
        if folder is None:
            return self._write_through_spark(location)
        if self.blocks.engine.shares_disk:
            return self._write_from_tasks(folder)
        with where_shared(folder.parent) as guard:
            return self._write_through_spark(location, guard)

    def _write_from_tasks(self, folder: Path) -> int:
        schema, file_bytes = self.schema, _FILE_BYTES

        def write_files(blocks: Iterable[Addressed]) -> Iterator[Addressed]:
            for table in _file_sized(blocks, schema, file_bytes):
                name = f"_{uuid.uuid4().hex}"
                write_parquet(table, folder / name)
                yield DRIVER, _Written(name, len(table))

        folder.mkdir(parents=True)
        written = self.blocks.map(write_files).collect(_Written)
        # Only the files that Spark counted are published, so a retried task doubles nothing.
        for number, (name, _) in enumerate(written):
            (folder / name).rename(folder / _file_name(number))
        for abandoned in folder.glob("_*"):
            abandoned.unlink()
        if not written:
            write_parquet(schema.empty_table(), folder / _file_name(0))
        return sum(file.rows for file in written)

    def _write_through_spark(
        self, location: str, guard: Callable[[], object] = lambda: None
    ) -> int:
        """Have Spark store the files, so that Hadoop's credentials and committer apply.

        Spark has no writer of plain bytes, but its text writer copies a line unchanged. So each
        file is one line, and the four bytes that end all Parquet files are the line separator.
        """
        schema, file_bytes, engine = self.schema, _FILE_BYTES, self.blocks.engine

        def encode(blocks: Iterable[Addressed]) -> Iterator[SerialisedBlock]:
            guard()
            for table in _file_sized(blocks, schema, file_bytes):
                # A file needs no bucket, so that column carries its number of rows.
                yield SerialisedBlock(len(table), "", _encoded(table).removesuffix(_PARQUET_END))

        produced = Observation()
        files = self.blocks.packed_by(encode).observe(produced, sql.sum("bucket").alias("rows"))
        writer = files.selectExpr("string(payload)").write.option("maxRecordsPerFile", 1)
        with translate_spark_errors():
            writer.text(f"{location}/{_AS_TEXT}", "none", lineSep=_PARQUET_END.decode())
        _rename_as_parquet(open_storage(location, lambda: engine), schema)
        return int(produced.get["rows"] or 0)


def _rename_as_parquet(storage: Storage, schema: pa.Schema) -> None:
    """Take the committed files out of the text writer's folder, less any that it left empty."""
    entries = storage.entries(_AS_TEXT)
    names = [
        file.name for file in entries if file.size and file.name.startswith(f"{_AS_TEXT}/part-")
    ]
    # An object store renames a file by copying it, which takes a while.
    with ThreadPoolExecutor(_RENAMES_AT_ONCE) as threads:
        list(threads.map(storage.move, names, map(_file_name, range(len(names)))))
    storage.delete(_AS_TEXT)
    if not names:
        storage.write(_file_name(0), _encoded(schema.empty_table()))


def _file_sized(blocks: Iterable[Addressed], schema: pa.Schema, most: int) -> Iterator[pa.Table]:
    """Join small tables and cut large ones, so that each holds at most about `most` bytes."""
    made = (block for _, block in blocks if isinstance(block, pa.Table) and len(block))
    tables = (pa.table(block.columns, schema=schema) for block in made)
    for batch in batched_by_size(tables, lambda table: table.nbytes, most // 2):
        whole = pa.concat_tables(batch)
        rows = math.ceil(len(whole) / max(1, math.ceil(whole.nbytes / most)))
        yield from (whole.slice(first, rows) for first in range(0, len(whole), rows))


def _file_name(number: int) -> str:
    return f"part-{number:05}.parquet"


def _encoded(table: pa.Table) -> bytes:
    file = io.BytesIO()
    write_parquet(table, file)
    return file.getvalue()


def write_frame(frame: DataFrame, location: str) -> int:
    """Write Parquet with Spark's writer, and return the number of rows that the tasks produced."""
    produced = Observation()
    with translate_spark_errors():
        frame.observe(produced, sql.count(sql.lit(1)).alias("rows")).write.parquet(location)
        return int(produced.get["rows"])


def write_parquet(table: pa.Table, file: Path | BinaryIO | pa.NativeFile) -> None:
    """Write one file, from which Spark also gets the columns' metadata."""
    table = table.replace_schema_metadata({_SPARK_SCHEMA_KEY: spark_schema(table.schema).json()})
    pq.write_table(
        table,
        file,
        use_dictionary=_repetitive(table),
        write_statistics=False,
        write_batch_size=1 << 16,
    )


def _repetitive(table: pa.Table) -> list[str]:
    """The columns with few distinct values. On others a dictionary only slows the writer down."""
    head = table.slice(0, 2048)
    plain = (field.name for field in table.schema if pa.types.is_primitive(field.type))
    return [name for name in plain if len(head[name].unique()) < len(head) // 8]


def spark_schema(schema: pa.Schema) -> StructType:
    def metadata(field: pa.Field) -> dict[str, str]:
        return {key.decode(): value.decode() for key, value in (field.metadata or {}).items()}

    return StructType(
        [StructField(f.name, from_arrow_type(f.type), metadata=metadata(f)) for f in schema]
    )
