"""Each output column is declared once; the declaration drives its schema and its manual entry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

ColumnType = Literal["id", "int32", "int64", "float64", "bool", "string", "list<float64>"]
"""`id` is the type of the input's ids: int64 or string."""


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    meaning: str
    null_when: str = ""

    def field(self, id_type: pa.DataType | None = None) -> pa.Field:
        special = {"id": id_type, "list<float64>": pa.list_(pa.float64())}
        return pa.field(self.name, special.get(self.type) or pa.type_for_alias(self.type))


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    """What one row is."""
    columns: tuple[Column, ...]

    def schema(self, id_type: pa.DataType | None = None) -> pa.Schema:
        return schema_of(self.columns, id_type)

    def of(self, values: Any, id_type: pa.DataType | None = None) -> pa.Table:
        """The declared columns out of a pandas DataFrame or a mapping of arrays."""
        return table_of(values, self.schema(id_type))


def schema_of(columns: Iterable[Column], id_type: pa.DataType | None = None) -> pa.Schema:
    return pa.schema([column.field(id_type) for column in columns])


def table_of(values: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """An undefined value is null in every table, so NaN becomes null here."""
    return pa.table([_array(values[field.name], field.type) for field in schema], schema=schema)


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(values, np.ndarray) and values.dtype == np.float64 and kind == pa.float64():
        # Four times as quick as Arrow's own search for NaN.
        known = np.packbits(~np.isnan(values), bitorder="little")
        buffers = [pa.py_buffer(known), pa.py_buffer(np.ascontiguousarray(values))]
        return pa.Array.from_buffers(kind, len(values), buffers)
    return pa.array(values, kind, from_pandas=True)
