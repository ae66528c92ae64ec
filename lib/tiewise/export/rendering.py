"""What the formats share: turning batches into text on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa

from tiewise.engine.resources import cores

type Write = Callable[[Any], object]


class Exported(NamedTuple):
    rows: int
    guarded: int = 0
    """How many cells were given an apostrophe, so that a spreadsheet shows them as text."""


def in_parallel(
    render: Callable[[pa.RecordBatch], Any], batches: Iterable[pa.RecordBatch]
) -> Iterator[Any]:
    """Render the batches in order, and only a few ahead. Printing floats is most of the work."""
    threads = min(cores(), 16)
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(render, batches, buffersize=4 * threads)
