"""Read JSON objects, one on each line or all in an array, with Arrow's JSON reader."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from tiewise.errors import InputError
from tiewise.input.formats.delimited import Fields
from tiewise.input.formats.schema import Dialect, FileSchema
from tiewise.input.formats.text import MAX_LINE, Lines
from tiewise.input.values.addresses import BETWEEN_RECIPIENTS
from tiewise.input.values.arrays import simplified, text_bytes
from tiewise.input.values.roles import usual_role

_OBJECT_START = re.compile(r'\s*\{\s*("|$)')
_ARRAY_START = re.compile(r'\s*(\[\s*(\{\s*["}]|\]\s*$)|\{\s*\n\s*")')
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
_SLICE = 2048
_TYPES: dict[frozenset[type], pa.DataType] = {
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([bool]): pa.bool_(),
    frozenset([list]): pa.list_(pa.string()),
}


def json_schema(
    head: str, first_lines: Sequence[str], comment: str, path: str
) -> FileSchema | None:
    """Find the keys and their types in the start of a file. Returns None unless it is JSON."""
    if is_array := bool(_ARRAY_START.match(head)):
        head = _as_lines(head)[0]
    elif not any(map(_OBJECT_START.match, first_lines)):
        return None
    seen: dict[str, set[type]] = {}
    for item in filter(None, map(_object, head.split("\n"))):
        for key, value in item.items():
            is_wide = type(value) is int and abs(value) >= 2**63
            is_deep = isinstance(value, list) and any(isinstance(v, dict | list) for v in value)
            kind = str if is_wide else dict if is_deep else type(value)
            seen.setdefault(_valid(key), set()).update({kind} - {type(None)})
    found = {k: _TYPES.get(frozenset(v), pa.string()) for k, v in seen.items() if dict not in v}
    if not found:
        raise InputError(
            f"{path} has no JSON object with values of its own. Give an array of objects, or one "
            "on each line, with no other object around them."
        )
    # Texts have no duration, and the first lines may all be texts.
    if {usual_role(key) for key in seen} & {"time", "duration"} == {"time"}:
        found["duration"] = pa.float64()
    for key, kinds in seen.items():
        if usual_role(key) == "duration" and kinds <= {int}:
            found[key] = pa.float64()
    dialect = Dialect(" ", comment, len(found))
    schema = FileSchema("JSON Lines", tuple(found), tuple(found.values()), dialect=dialect)
    return schema._replace(kind="JSON array") if is_array else schema


def array_chunks(reader: io.TextIOWrapper, path: str, size: int) -> Iterator[bytes]:
    """Yield the objects of an array as JSON Lines, without holding all of it."""
    rest, last = "", ""
    while len(rest) <= MAX_LINE and (text := reader.read(size)):
        last = text.rstrip()[-1:] or last
        lines, rest = _as_lines(rest + text)
        if lines:
            yield lines.encode(errors="replace")
    if rest or last == ",":
        raise InputError(
            f"{path} is truncated or damaged: it is not a whole array of JSON objects."
        )


def split_objects(lines: Lines, schema: pa.Schema) -> Iterator[Fields]:
    """Read objects whose values have the expected types by Arrow, and the rest as text."""
    content, count = text_bytes(lines.text), len(lines.numbers)
    table = None
    # Arrow cannot be given a line that starts with another value than an object.
    if content[:64].tobytes().lstrip().startswith(b"{"):
        with suppress(pa.ArrowInvalid):
            table = arrow_json.read_json(
                pa.BufferReader(content),
                arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1),
                arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
            )
    if table is not None and len(table) == count:
        yield Fields(lines, {name: simplified(table[name]) for name in schema.names})
    elif count > _SLICE:
        for part in (slice(start, start + _SLICE) for start in range(0, count, _SLICE)):
            yield from split_objects(Lines(lines.text[part], lines.numbers[part]), schema)
    else:
        objects = [_object(line, parse_int=str, parse_float=str) for line in lines.text.to_pylist()]
        whole = np.array([item is not None for item in objects])
        items = [item for item in objects if item is not None]
        columns = {n: pa.array([_text(i.get(n)) for i in items], pa.string()) for n in schema.names}
        yield Fields(lines.filter(~whole), {}, "it is not a JSON object")
        yield Fields(lines.filter(whole), columns)


def _as_lines(text: str) -> tuple[str, str]:
    """Put each whole object at the start of `text` on a line, and return what is left too."""
    decode, lines, start = json.JSONDecoder().raw_decode, [], 0
    with suppress(ValueError, RecursionError):
        while gap := _BETWEEN_OBJECTS.match(text, start):
            start = gap.end()
            end = decode(text, start)[1]
            lines.append(text[start:end].replace("\n", "") + "\n")
            start = end
    return "".join(lines), text[start:]


def _object(line: str, **options: type) -> dict[str, object] | None:
    try:
        value = json.loads(line, **options)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _text(value: object) -> str | None:
    if isinstance(value, list) and not any(isinstance(item, list) for item in value):
        return BETWEEN_RECIPIENTS.join(_text(item) or "" for item in value)
    if isinstance(value, str):
        return _valid(value)
    return None if value is None else json.dumps(value)


def _valid(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()
