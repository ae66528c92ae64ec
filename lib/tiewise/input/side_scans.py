"""Turn a side table with a row for each person into blocks, without holding a large one."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import groupby
from operator import add
from typing import Any, NamedTuple

import pyarrow as pa

from tiewise.engine.blocks import Blocks
from tiewise.engine.core import Engine
from tiewise.engine.serialisation import Addressed, batched_by_size
from tiewise.engine.sharing import broadcast
from tiewise.input import side_tables
from tiewise.input.formats.schema import FILE
from tiewise.input.formats.side_text import Shape
from tiewise.input.frames import numbered
from tiewise.input.side_tables import Listed, naming_option
from tiewise.input.transports import Delivery, DirectTransport, InputFile

DRIVER_READS_BYTES = 8 << 20
"""Tasks read files that are larger than this together, if they can reach them."""

_BLOCK_ROWS = 500_000

type Convert = Callable[[pa.Table], object]


class Scanned(NamedTuple):
    names: list[str]
    blocks: Blocks
    """All addressed to bucket 0."""


def scan(
    source: Any, engine: Engine, shape: Shape, option: str, encoding: str, convert: Convert
) -> Scanned:
    """`convert` makes a block of each run of rows, whose columns it takes by position."""
    with naming_option(option):
        source = side_tables.locate(source, engine)
        if isinstance(source, Listed) and _is_for_tasks(source, engine):
            return _scan_files(source, engine, shape, option, encoding, convert)
        table = side_tables.load(source, engine, shape, encoding)
        if isinstance(table, pa.Table):
            made = broadcast(engine, list(_blocks(map(pa.table, table.to_batches()), convert)))
            return Scanned(table.column_names, Blocks.tasks(engine, [made], lambda fetch: fetch()))
    frame = numbered(table).select("0") if shape.only_keys else numbered(table)
    blocks = Blocks.scan(engine, frame, lambda batches: _blocks(map(pa.table, batches), convert))
    return Scanned(table.columns[: len(frame.columns)], blocks)


def _is_for_tasks(found: Listed, engine: Engine) -> bool:
    # On a cluster, a plain path may name a file that only the driver has.
    is_in_reach = engine.shares_disk or not isinstance(found.transport, DirectTransport)
    return is_in_reach and sum(file.size for file in found.files) > DRIVER_READS_BYTES


def _scan_files(
    found: Listed, engine: Engine, shape: Shape, option: str, encoding: str, convert: Convert
) -> Scanned:
    described = found.transport.peek(
        found.files, partial(side_tables.describe_file, shape, encoding)
    )
    schemas = list(dict.fromkeys(one.schema for one in described))
    decoders = [side_tables.decoder_of(schema, shape, encoding) for schema in schemas]
    names, paths = list(decoders[0].columns), [file.path for file in found.files]
    side_tables.require_columns(len(names), shape)
    if not shape.only_keys:
        side_tables.require_alike((one.stored.items() for one in decoders), found.files[0])
    # Text is not cut, since a quoted value may hold a line break far below the first lines.
    files = [
        InputFile(at, file.path, file.size, schemas.index(one.schema), *one[1:])._replace(
            has_plain_lines=False
        )
        for at, (file, one) in enumerate(zip(found.files, described, strict=True))
    ]

    def read(decode: Callable[..., Any], rows: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        with naming_option(option):
            for group, batch in decode(rows):
                if len(batch):
                    path = paths[batch[FILE][0].as_py()]
                    cells = side_tables.cells_of(batch, decoders[group], path)
                    yield cells if shape.only_keys else cells.select(names)

    def scanned(delivery: Delivery) -> Blocks:
        frame, decode = delivery
        return Blocks.scan(engine, frame, lambda rows: _blocks(read(decode, rows), convert))

    return Scanned(
        names, reduce(add, map(scanned, found.transport.deliver(engine, files, decoders)))
    )


def _blocks(tables: Iterable[pa.Table], convert: Convert) -> Iterator[Addressed]:
    for _, alike in groupby(filter(len, tables), lambda table: table.schema):
        for some in batched_by_size(alike, len, _BLOCK_ROWS):
            yield 0, convert(pa.concat_tables(some))
