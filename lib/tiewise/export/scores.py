"""The tie table with its scores, joined in bounded memory through files."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tiewise.export.tables import PAIR, StoredTable

_PARTITION_TIES = 5_000_000


@dataclass(frozen=True)
class ScoredTies:
    ties: StoredTable
    strength: StoredTable
    scratch: Path

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*self.ties.schema, *((name, pa.float64()) for name in self._names)])

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        columns, first = columns or self.schema.names, 0
        wanted = [name for name in self._names if name in columns]
        for batch in self.ties.batches([name for name in columns if name not in wanted]):
            rows, first = slice(first, first + len(batch)), first + len(batch)
            for name in wanted:
                batch = batch.append_column(
                    name, pa.array(self._scores[name][rows], from_pandas=True)
                )
            yield batch

    @cached_property
    def _names(self) -> list[str]:
        return list(self.strength.schema.names[2:])

    @cached_property
    def _scores(self) -> dict[str, np.ndarray]:
        """Each score in the order of the ties, by a hash join of one partition at a time."""
        count = self.ties.count()
        shape = len(self._names), count
        scores = np.memmap(self.scratch / "scores", np.float64, "w+", shape=shape)
        scores[:] = np.nan
        partitions = -(-count // _PARTITION_TIES)
        sides = (
            self._partitioned("ties", _numbered(self.ties.batches(PAIR)), partitions),
            self._partitioned("strength", self.strength.batches(), partitions),
        )
        for partition in sides[0].keys() & sides[1].keys():
            ties, scored = (pa.ipc.open_stream(side[partition]).read_all() for side in sides)
            both = ties.join(scored, PAIR, join_type="inner")
            for values, name in zip(scores, self._names, strict=True):
                values[both["row"].to_numpy()] = both[name].to_numpy()
        return dict(zip(self._names, np.asarray(scores), strict=True))

    def _partitioned(
        self, name: str, batches: Iterator[pa.RecordBatch], partitions: int
    ) -> dict[int, Path]:
        files: dict[int, Path] = {}
        writers: dict[int, pa.RecordBatchStreamWriter] = {}
        with ExitStack() as stack:
            for batch in batches:
                hashes = pd.util.hash_array(np.asarray(batch["node_a"])) % partitions
                order = np.argsort(hashes.astype(np.uint16), kind="stable")
                found, starts = np.unique(hashes[order], return_index=True)
                for partition, rows in zip(
                    found.tolist(), np.split(order, starts[1:]), strict=True
                ):
                    if partition not in files:
                        files[partition] = self.scratch / f"{name}-{partition}"
                        writer = pa.ipc.new_stream(str(files[partition]), batch.schema)
                        writers[partition] = stack.enter_context(writer)
                    writers[partition].write(batch.take(rows))
        return files


def _numbered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    first = 0
    for batch in batches:
        yield batch.append_column("row", pa.array(np.arange(first, first + len(batch))))
        first += len(batch)
