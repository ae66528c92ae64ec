"""A results folder's tables, read without Spark."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from tiewise.results.folder import JOBS, ResultsFolder

BATCH_ROWS = 32_768
PAIR = ["node_a", "node_b"]


class Source(Protocol):
    """A table to export. Its rows come in the same order each time."""

    @property
    def schema(self) -> pa.Schema: ...

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]: ...


@dataclass(frozen=True)
class StoredTable:
    """The Parquet files of one current table."""

    folder: ResultsFolder
    files: list[str]

    @property
    def schema(self) -> pa.Schema:
        with self.folder.storage.open(self.files[0]) as file:
            return pq.read_schema(file)

    def count(self) -> int:
        return sum(file.metadata.num_rows for file in self._opened())

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        for file in self._opened():
            yield from file.iter_batches(BATCH_ROWS, columns=columns)

    def read(self) -> pa.Table:
        return pa.concat_tables(file.read() for file in self._opened())

    def _opened(self) -> Iterator[pq.ParquetFile]:
        for name in self.files:
            with self.folder.storage.open(name) as file:
                yield pq.ParquetFile(file)


def current_tables(folder: ResultsFolder) -> dict[str, StoredTable]:
    tables: dict[str, StoredTable] = {}
    for manifest in filter(None, map(folder.current, JOBS)):
        files: dict[str, list[str]] = {}
        for file in sorted(file for output in manifest.outputs.values() for file in output):
            if file.endswith(".parquet"):
                files.setdefault(str(PurePosixPath(file).parent), []).append(file)
        for path, parts in files.items():
            # Of a table that several jobs write, the plain name is the first job's.
            name = path.split("/job=")[0]
            tables[path if name in tables else name] = StoredTable(folder, parts)
    return tables
