"""A table as CSV or TSV, in which a spreadsheet finds no formula."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tiewise.export.rendering import Exported, Write, in_parallel
from tiewise.export.tables import Source

# What a spreadsheet would run. A signed number is harmless, and may be a telephone number.
_FORMULA = r"^'*(\s*[=+@＝＋＠－-]|[\t\r\n])"  # noqa: RUF001
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def write_delimited(table: Source, separator: str, verbatim: bool, write: Write) -> Exported:
    def render(
        batch: pa.RecordBatch | pa.Table, header: bool = False
    ) -> tuple[pa.Buffer, int, int]:
        columns, guarded = [], 0
        for column in batch.columns:
            if pa.types.is_list(column.type):
                column = _list_as_text(column)
            elif pa.types.is_string(column.type) and not verbatim:
                risky = pc.and_not(
                    *(pc.match_substring_regex(column, p) for p in (_FORMULA, _SIGNED_NUMBER))
                )
                guarded += pc.sum(risky).as_py() or 0
                column = pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)
            columns.append(column)
        text = pa.BufferOutputStream()
        options = csv.WriteOptions(include_header=header, delimiter=separator)
        csv.write_csv(pa.table(columns, names=batch.schema.names), text, options)
        return text.getvalue(), len(batch), guarded

    write(render(pa.RecordBatch.from_pylist([], table.schema), header=True)[0])
    total = Exported(0)
    for text, rows, guarded in in_parallel(render, table.batches()):
        write(text)
        total = Exported(total.rows + rows, total.guarded + guarded)
    return total


def _list_as_text(column: pa.Array) -> pa.Array:
    """Write each list as a JSON array."""
    items = column.values.cast(pa.string()).fill_null("null")
    joined = pc.binary_join(pa.ListArray.from_arrays(column.offsets, items), ",")
    return pc.if_else(column.is_valid(), pc.binary_join_element_wise("[", joined, "]", ""), None)
