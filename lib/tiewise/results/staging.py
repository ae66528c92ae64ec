"""Where a job writes until all its tables are complete."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
lazy from pyspark.sql import DataFrame

from tiewise.storage.interface import Storage
from tiewise.storage.local import LocalStorage
lazy from tiewise.engine.core import Engine
lazy from tiewise.engine.rows import Rows, write_frame, write_parquet

SHARED_TABLES = ("activity", "rejected")
"""Every job that reads events writes these, each into a partition of its own."""


def output_path(job: str, name: str) -> str:
    return f"{name}/job={job}" if name in SHARED_TABLES else name


class Staging:
    def __init__(self, storage: Storage, engine: Callable[[], Engine], job: str, root: str) -> None:
        self._storage, self._engine, self._job, self._root = storage, engine, job, root

    def write(self, name: str, table: pa.Table | Rows | DataFrame) -> int:
        """Write the table `name` as a folder of Parquet files, and return its number of rows."""
        location = self.locate(name)
        if isinstance(table, pa.Table):
            if isinstance(self._storage, LocalStorage):
                Path(location).mkdir(parents=True)
                write_parquet(table, Path(location, "part-00000.parquet"))
                return len(table)
            table = Rows.of(self._engine(), table)
        return table.write(location) if isinstance(table, Rows) else write_frame(table, location)

    def write_file(self, name: str, content: bytes) -> None:
        """Write a file: an output itself, such as `report.html`, or one inside an output folder."""
        self._storage.write(f"{self._root}/{name}", content)

    def locate(self, name: str) -> str:
        """Where the staged output is, for a job that reads back what it wrote."""
        return self._storage.locate(f"{self._root}/{output_path(self._job, name)}")
