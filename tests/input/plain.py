"""A small file of calls, and ways to write others."""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def at(text):
    """Unix seconds of an ISO time, in UTC unless it has an offset."""
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


CASES = Path(__file__).parent / "cases"
HEADER = ["caller", "callee", "timestamp", "duration"]
ROWS = [
    ["007", "7", "2019-06-02 05:28:00", "120"],
    ["Ana", "NA", "2019-06-13 17:08:00", "1200.5"],
    ["+3460", "007", "2019-06-14 00:00:00", ""],
    ["7", "007", "2019-06-25 12:01:00", "0"],
]
CLEAN = [
    ("007", "7", at("2019-06-02 05:28"), 120.0),
    ("Ana", "NA", at("2019-06-13 17:08"), 1200.5),
    ("+3460", "007", at("2019-06-14 00:00"), None),
    ("7", "007", at("2019-06-25 12:01"), 0.0),
]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


CALLS = text_of([HEADER, *ROWS])


def save(folder, content, name="calls.csv"):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def in_order(events):
    return sorted(events, key=lambda event: (event[2], repr(event)))


def parquet_bytes(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(table), sink, **options)
    return sink.getvalue().to_pybytes()
