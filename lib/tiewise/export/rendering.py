"""What the formats share: turning batches into text on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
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
    threads, waiting = min(cores(), 16), iter(batches)
    with ThreadPoolExecutor(threads) as pool:
        while some := list(islice(waiting, 4 * threads)):
            yield from pool.map(render, some)
