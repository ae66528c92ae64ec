"""The tie graph as GraphML, with the ties' columns on its edges and the people's on its nodes."""

from collections.abc import Iterator, Mapping
from xml.sax.saxutils import quoteattr

import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.export.rendering import Exported, Write, in_parallel
from tiewise.export.tables import BATCH_ROWS, PAIR, Source

MAX_GRAPH_TIES = 30_000_000

_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_XML_ESCAPES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "\t": "#9", "\n": "#10", "\r": "#13"}
_TYPES = {
    "int32": "int",
    "int64": "long",
    "double": "double",
    "bool": "boolean",
    "string": "string",
}


def write_graphml(
    ties: Source, name: str, people: Mapping[str, pa.Table], write: Write
) -> Exported:
    """`people` are tables with a row for each `node`, by their names."""
    schema = ties.schema
    if schema.names[:2] != PAIR:
        raise InputError(f"The rows of {name} are not ties. GraphML is for ties and strength.")
    ends, count = [], 0
    for batch in ties.batches(PAIR):
        ends += [pc.unique(column) for column in batch.columns]
        if (count := count + len(batch)) > MAX_GRAPH_TIES:
            raise InputError(f"GraphML is limited to {MAX_GRAPH_TIES:,} ties. Export CSV instead.")
    nodes = _described(pc.unique(pa.chunked_array(ends, schema.types[0])).sort(), people)
    node_columns, edge_columns = _writable(list(nodes.schema)[1:]), _writable(list(schema)[2:])

    def node_text(batch: pa.RecordBatch) -> pa.Buffer:
        data = _data(batch, node_columns, "n")
        return _joined('<node id="', _as_xml(batch["node"]), '">', *data, "</node>\n")

    def edge_text(batch: pa.RecordBatch) -> pa.Buffer:
        source, target = (_as_xml(batch[end]) for end in PAIR)
        data = _data(batch, edge_columns, "d")
        return _joined('<edge source="', source, '" target="', target, '">', *data, "</edge>\n")

    keys = [*_keys(edge_columns, "edge", "d"), *_keys(node_columns, "node", "n")]
    write(b'<?xml version="1.0" encoding="UTF-8"?>\n')
    write(b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    write("".join([*keys, '<graph edgedefault="undirected">\n']).encode())
    for text in in_parallel(node_text, nodes.to_batches(BATCH_ROWS)):
        write(text)
    for text in in_parallel(edge_text, ties.batches([*PAIR, *edge_columns])):
        write(text)
    write(b"</graph>\n</graphml>\n")
    return Exported(count)


def _described(ids: pa.Array, people: Mapping[str, pa.Table]) -> pa.Table:
    """The ids as `node`, with what each table says of them. A name in use gets its table's too."""
    columns = {"node": ids}
    for name, table in people.items():
        rows = pc.index_in(ids.cast(pa.string()), table["node"].cast(pa.string()))
        if name == "attributes" and rows.null_count == len(ids):
            raise InputError("--attributes: none of its ids is in the tie table.")
        for column in table.column_names[1:]:
            columns[f"{name}_{column}" if column in columns else column] = table[column].take(rows)
    return pa.table(columns)


def _writable(fields: list[pa.Field]) -> dict[str, str]:
    """The GraphML type of each column that has one."""
    return {field.name: _TYPES[str(field.type)] for field in fields if str(field.type) in _TYPES}


def _keys(columns: Mapping[str, str], element: str, prefix: str) -> Iterator[str]:
    _require_xml(pa.array(list(columns), pa.string()))
    for at, (column, kind) in enumerate(columns.items()):
        yield (
            f'<key id="{prefix}{at}" for="{element}" attr.name={quoteattr(column)} '
            f'attr.type="{kind}"/>\n'
        )


def _data(batch: pa.RecordBatch, columns: Mapping[str, str], prefix: str) -> Iterator[pa.Array]:
    """A null makes its whole element null, which is then left out."""
    for at, column in enumerate(columns):
        parts = f'<data key="{prefix}{at}">', _as_xml(batch[column]), "</data>"
        yield pc.binary_join_element_wise(*parts, "").fill_null("")


def _as_xml(values: pa.Array) -> pa.Array:
    if not pa.types.is_string(values.type):
        return values.cast(pa.string())
    _require_xml(values)
    for character, entity in _XML_ESCAPES.items():
        values = pc.replace_substring(values, character, f"&{entity};")
    return values


def _require_xml(text: pa.Array) -> None:
    if pc.any(pc.match_substring_regex(text, _NOT_XML)).as_py():
        raise InputError(
            "Some ids or attributes hold control characters, which XML cannot. Export CSV instead."
        )


def _joined(*parts: str | pa.Array) -> pa.Buffer:
    """Join the parts of each row end to end, and then the rows."""
    rows = pc.binary_join_element_wise(*parts, "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()
