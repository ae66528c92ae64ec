"""Each subscriber's social signature: the shares of their events that their top ties take."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.engine.blocks import Blocks
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.kernels.arrays import Array, Ints
from tiewise.kernels.jit import kernel
from tiewise.tie_table.columns import SIGNATURES, TOP_SHARES
from tiewise.tie_table.egos import Egos


class Signatures(NamedTuple):
    keys: Ints
    names: pa.Array | None
    degrees: Array
    events: Ints
    top_contacts: Array
    """For each person, the events of their busiest ties, busiest first, and 0 past the last."""

    @staticmethod
    def of(egos: Egos, contacts: Array) -> Signatures:
        """`contacts` has the number of events with each of the egos' neighbours."""
        top = _largest(egos.offsets, contacts, len(TOP_SHARES))
        return Signatures(egos.keys, egos.names, egos.degrees, egos.events, top)


def signature_rows(blocks: Blocks, id_type: pa.DataType) -> Rows:
    """The table of the `Signatures` among `blocks`."""

    def tabulate(sent: Iterable[Addressed]) -> Iterator[Addressed]:
        for bucket, people in sent:
            shares = np.where(people.top_contacts, people.top_contacts, np.nan).T / people.events
            columns = {
                "node": people.keys if people.names is None else people.names,
                "degree": people.degrees,
                "events": people.events,
                **{column.name: share for column, share in zip(TOP_SHARES, shares, strict=True)},
            }
            yield bucket, SIGNATURES.of(columns, id_type)

    return Rows(blocks.only(Signatures).map(tabulate), SIGNATURES.schema(id_type))


@kernel
def _largest(offsets: Ints, values: Array, count: int) -> Array:
    top = np.zeros((len(offsets) - 1, count), np.int32)
    for row in range(len(top)):
        for item in range(offsets[row], offsets[row + 1]):
            value = values[item]
            for rank in range(count):
                top[row, rank], value = max(top[row, rank], value), min(top[row, rank], value)
    return top
