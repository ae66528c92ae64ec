"""The tables with a row for each person, made in the tasks that hold them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.kernels.arrays import Ints, row_of_item
from tiewise.npc.columns import CONSISTENCIES, DISPERSION, EGOS, PERSISTENCE, SIMILARITIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import UNTYPED, Egos
from tiewise.npc.measurement import Measured
from tiewise.results.columns import Table


def persistence_rows(blocks: Kept, id_type: pa.DataType) -> Rows:
    def columns(measured: Measured) -> Iterator[dict[str, Any]]:
        people = measured.egos.people
        yield {"node": people.ids.take(row_of_item(people.offsets)), **measured.rows}

    return _rows(blocks, Measured, PERSISTENCE, id_type, columns)


def ego_rows(blocks: Kept, id_type: pa.DataType, evidence_needed: Ints) -> Rows:
    def columns(egos: Egos) -> Iterator[dict[str, Any]]:
        named = {
            column: _named(codes, CONSISTENCIES if column == "consistent" else TYPES)
            for column, codes in egos.types(evidence_needed).items()
        }
        yield {"node": egos.people.ids, **egos.columns, **named}

    return _rows(blocks, Egos, EGOS, id_type, columns)


def dispersion_rows(blocks: Kept, id_type: pa.DataType, trim: float) -> Rows:
    def columns(measured: Measured) -> Iterator[dict[str, Any]]:
        people = measured.egos.people
        for name in SIMILARITIES:
            found = describe(measured.rows[f"alpha_{name}"], people.offsets, trim)
            yield {"node": people.ids, "similarity": pa.repeat(name, len(people.ids)), **found}

    return _rows(blocks, Measured, DISPERSION, id_type, columns)


def _rows[B](
    blocks: Kept,
    kind: type[B],
    table: Table,
    id_type: pa.DataType,
    columns: Callable[[B], Iterable[dict[str, Any]]],
) -> Rows:
    def tabulate(bucket: int, block: B) -> Iterator[Addressed]:
        yield bucket, pa.concat_tables(table.of(part, id_type) for part in columns(block))

    return Rows(blocks.each(kind, tabulate), table.schema(id_type))


def _named(codes: Ints, names: tuple[str, ...]) -> pa.Array:
    return pa.array(names).take(pa.array(codes, mask=codes == UNTYPED))
