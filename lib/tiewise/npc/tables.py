"""The tables with a row for each person, made from `Measured` blocks in tasks."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from tiewise.engine.blocks import Kept
from tiewise.engine.rows import Rows
from tiewise.engine.serialisation import Addressed
from tiewise.kernels.arrays import Ints, row_of_item
from tiewise.npc.columns import CONSISTENCIES, DISPERSION, EGOS, PERSISTENCE, SIMILARITIES, TYPES
from tiewise.npc.dispersion import describe
from tiewise.npc.egos import UNTYPED
from tiewise.npc.measurement import Measured
from tiewise.results.columns import Table


def persistence_rows(blocks: Kept, id_type: pa.DataType) -> Rows:
    def columns(measured: Measured) -> Iterator[dict[str, Any]]:
        alphas = measured.alphas
        node = measured.ids.take(row_of_item(alphas.offsets))
        yield {"node": node, **alphas._asdict(), **measured.rows}

    return _rows(blocks, PERSISTENCE, id_type, columns)


def ego_rows(blocks: Kept, id_type: pa.DataType) -> Rows:
    def columns(measured: Measured) -> Iterator[dict[str, Any]]:
        categories = {f"type_{name}": TYPES for name in SIMILARITIES}
        named = {
            column: _named(measured.egos[column], names)
            for column, names in {**categories, "consistent": CONSISTENCIES}.items()
        }
        yield {"node": measured.ids, **measured.egos, **named}

    return _rows(blocks, EGOS, id_type, columns)


def dispersion_rows(blocks: Kept, id_type: pa.DataType, trim: float) -> Rows:
    def columns(measured: Measured) -> Iterator[dict[str, Any]]:
        for name in SIMILARITIES:
            found = describe(measured.alphas.of(name), measured.alphas.offsets, trim)
            yield {"node": measured.ids, "similarity": pa.repeat(name, len(measured.ids)), **found}

    return _rows(blocks, DISPERSION, id_type, columns)


def _rows(
    blocks: Kept,
    table: Table,
    id_type: pa.DataType,
    columns: Callable[[Measured], Iterable[dict[str, Any]]],
) -> Rows:
    def tabulate(bucket: int, measured: Measured) -> Iterator[Addressed]:
        yield bucket, pa.concat_tables(table.of(part, id_type) for part in columns(measured))

    return Rows(blocks.each(Measured, tabulate), table.schema(id_type))


def _named(codes: Ints, names: tuple[str, ...]) -> pa.Array:
    return pa.array(names).take(pa.array(codes, mask=codes == UNTYPED))
