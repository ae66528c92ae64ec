"""A bounded sample of a table with a row for each tie or person.

Rows are spread over files by a hash but keep the input's order inside a file, so a fair sample
takes whole files and then evenly spaced rows, never the first rows.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tiewise.results.folder import ResultsFolder


class Sample(NamedTuple):
    rows: pd.DataFrame
    total: int
    """Rows in the whole table."""

    @property
    def is_whole(self) -> bool:
        return len(self.rows) == self.total


def sample_table(
    folder: ResultsFolder, job: str, name: str, columns: list[str], limit: int
) -> Sample:
    """About `limit` rows, or all if there are no more."""
    if not folder.is_local:
        frame = folder.frame(job, name).select(columns)
        total = frame.count()
        drawn = frame.sample(fraction=limit / total, seed=0) if total > limit else frame
        return Sample(drawn.toPandas(), total)
    return sample_files(_files(folder, name), columns, limit)


def stored_columns(folder: ResultsFolder, job: str, name: str) -> list[str]:
    """A table of an earlier release lacks some of the columns that are declared today."""
    if not folder.is_local:
        return folder.frame(job, name).columns
    return list(pq.read_schema(_files(folder, name)[0]).names)


def _files(folder: ResultsFolder, name: str) -> list[str]:
    files = folder.storage.files(name)
    return [folder.storage.locate(file) for file in files if file.endswith(".parquet")]


def sample_files(paths: list[str], columns: list[str], limit: int) -> Sample:
    sizes = {path: pq.read_metadata(path).num_rows for path in paths}
    total, held, chosen = sum(sizes.values()), 0, []
    for path, size in sizes.items():
        if held < limit:
            chosen.append(path)
            held += size
    kept = min(1.0, limit / max(held, 1))
    tables = [_spaced_rows(path, columns, kept) for path in chosen]
    return Sample(pa.concat_tables(tables).to_pandas(), total)


def _spaced_rows(path: str, columns: list[str], kept: float) -> pa.Table:
    """Read in batches, so that one huge file takes no more memory than the sample."""
    with pq.ParquetFile(path) as file:
        schema = pa.schema([file.schema_arrow.field(column) for column in columns])
        batches = []
        for batch in file.iter_batches(columns=columns):
            places = (np.arange(ceil(len(batch) * kept)) / kept).astype(np.int64)
            batches.append(batch.take(places))
    return pa.Table.from_batches(batches, schema)
