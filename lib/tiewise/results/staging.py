"""Where a job writes until all its tables are complete."""

from collections.abc import Callable, Sequence

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from pyspark.sql import DataFrame

from tiewise.errors import TiewiseError
from tiewise.results.integrity import is_data
from tiewise.storage.base import literal
from tiewise.storage.interface import Entry, Storage
from tiewise.storage.local import LocalStorage
lazy from tiewise.engine.core import Engine
lazy from tiewise.engine.rows import Rows, write_frame, write_parquet

SHARED_TABLES = ("activity", "rejected")
"""Every job that reads events writes these, each into a partition of its own."""

# Up to these limits the driver is quicker than a Spark job, even at a URI.
_DRIVER_WRITES_BYTES = 8 << 20
_DRIVER_COUNTS_FILES = 16


def output_path(job: str, name: str) -> str:
    return f"{name}/job={job}" if name in SHARED_TABLES else name


class Staging:
    def __init__(self, storage: Storage, engine: Callable[[], Engine], job: str, root: str) -> None:
        self._storage, self._engine, self._job, self._root = storage, engine, job, root
        self._is_local = isinstance(storage, LocalStorage)
        self.rows: dict[str, int] = {}
        """The number of rows that were computed for each table."""

    def write(self, name: str, table: pa.Table | Rows | DataFrame) -> int:
        """Write the table `name` as a folder of Parquet files, and return its number of rows."""
        self.rows[name] = self._write(name, table)
        return self.rows[name]

    def write_file(self, name: str, content: bytes) -> None:
        """Write a file: an output itself, such as `report.html`, or one inside an output folder."""
        self._storage.write(f"{self._root}/{name}", content)

    def locate(self, name: str) -> str:
        """Where the staged output is, for a job that reads back what it wrote."""
        return self._storage.locate(self._path(name))

    def require_whole(self, staged: Sequence[Entry]) -> None:
        """Fail unless the `staged` files hold every row that was computed for each table."""
        for name, computed in self.rows.items():
            below = f"{self._path(name)}/"
            files = [entry.name for entry in staged if entry.name.startswith(below)]
            found = self._count([file for file in files if is_data(file.removeprefix(below))])
            if found != computed:
                raise TiewiseError(
                    f"The table {name} was computed with {computed:,} rows, but its files hold "
                    f"{found:,}, so it was not published. Something else changed "
                    f"{self.locate(name)}. Earlier results are untouched. Run the command again."
                )

    def _path(self, name: str) -> str:
        return f"{self._root}/{output_path(self._job, name)}"

    def _write(self, name: str, table: pa.Table | Rows | DataFrame) -> int:
        if isinstance(table, pa.Table):
            if self._is_local or table.nbytes <= _DRIVER_WRITES_BYTES:
                file = pa.BufferOutputStream()
                write_parquet(table, file)
                content = file.getvalue().to_pybytes()
                self._storage.write(f"{self._path(name)}/part-00000.parquet", content)
                return len(table)
            table = Rows.of(self._engine(), table)
        location = self.locate(name)
        return table.write(location) if isinstance(table, Rows) else write_frame(table, location)

    def _count(self, files: Sequence[str]) -> int:
        if self._is_local or len(files) <= _DRIVER_COUNTS_FILES:
            return sum(map(self._rows_in, files))
        # Footers give the count, so any schema will do, and none need be inferred.
        reader = self._engine().spark.read.schema("unread int")
        return reader.parquet(*literal(map(self._storage.locate, files))).count()

    def _rows_in(self, name: str) -> int:
        with self._storage.open(name) as file:
            try:
                return int(pq.read_metadata(file).num_rows)
            except pa.ArrowInvalid:
                return 0
