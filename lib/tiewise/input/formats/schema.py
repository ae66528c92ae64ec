"""What is decided about each file before it is decoded, and the batches that decoding gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import pyarrow as pa

from tiewise.errors import InputError
from tiewise.input.settings import ROLES, SKIP, Columns, ReadSettings
from tiewise.input.values.roles import (
    assign,
    by_name,
    is_sql,
    made_by_sql,
    mentioned,
    two_candidates,
)

# A batch says in these columns where each row is from. Only text has the last three.
FILE, LINE, ROW, FAULT = ORIGIN = (
    "@tiewise file",
    "@tiewise line",
    "@tiewise row",
    "@tiewise fault",
)
COMMENT = "it is a comment"
CUT = "a quoted value goes on past the end of the piece that was read"

_BATCH_ROWS = 1 << 16


class Dialect(NamedTuple):
    separator: str
    """A space stands for any run of spaces and tabs."""
    comment: str
    width: int
    shortest: int = 0
    """The fewest fields that a row may have."""
    open_ended: bool = False
    """Whether fields past `width` are ignored. Otherwise they must be empty."""
    time_at: int | None = None
    """The position of the time, which tells a row from other text."""
    spaced_time: bool = False
    """Whether a space separates the date from the time of day, as it does the fields."""


class FileSchema(NamedTuple):
    """The columns of a file or table and their roles. Files with equal schemas are read alike."""

    kind: Literal["delimited text", "JSON Lines", "JSON array", "Parquet", "table", "DataFrame"]
    names: tuple[str, ...]
    types: tuple[pa.DataType, ...] = ()
    partitions: tuple[str, ...] = ()
    roles: frozendict[str, str] = frozendict()
    expressions: frozendict[str, str] = frozendict()
    """The SQL of each role that is computed."""
    dialect: Dialect | None = None
    skip: int = 0
    """The number of lines above the first row: titles, comments and the header."""
    header_line: int = 0
    """The header's line, from 1, or 0 if there is none."""
    titles: int = 0
    time_digits: int = 0
    """This keeps apart files whose times are numbers in different units, or dates."""
    undirected: bool = False

    def with_roles(self, columns: Columns | None, where: str) -> FileSchema:
        """Give the columns their roles. Names that repeat may clash first, and are then parted."""
        unique = self.names if self.types else distinct_names(self.names)
        if isinstance(columns, tuple):
            if missing := [role for role in columns[len(unique) :] if role != SKIP]:
                raise too_few_columns(where, len(unique), missing[0], columns.index(missing[0]))
            placed = dict(zip(columns, unique, strict=False))
            mapped = {role: placed.get(role, SKIP) for role in ROLES}
        else:
            mapped = {role: by_name(text, unique) for role, text in (columns or {}).items()}
        is_by_position = bool(set(mapped.values()) & (set(unique) - set(self.names)))
        roles = assign(unique if is_by_position else self.names, self.partitions, mapped, where)
        for role, name in roles.items():
            if name in self.names and name not in unique:
                parted = zip(self.names, unique, strict=True)
                alike = [new for old, new in parted if old.lower() == name.lower()]
                raise two_candidates(role, alike, where, f"The columns are: {', '.join(unique)}.")
        computed = {r: text for r, text in mapped.items() if is_sql(text, unique + self.partitions)}
        return self._replace(
            names=unique, roles=frozendict(roles), expressions=frozendict(computed)
        )

    @property
    def has_names(self) -> bool:
        return self.kind != "delimited text" or bool(self.header_line)

    @property
    def people(self) -> tuple[str, str]:
        first, second = ("served", "other") if "served" in self.roles else ("source", "target")
        return self.roles[first], self.roles[second]

    @property
    def ignored(self) -> list[str]:
        used = self.inputs_of(self.roles.values())
        return [name for name in self.names if name not in used]

    def inputs_of(self, columns: Iterable[str]) -> list[str]:
        """Replace each computed column by the stored ones that its SQL mentions."""
        sql = {made_by_sql(role): text for role, text in self.expressions.items()}
        stored = self.names + self.partitions
        inputs = (mentioned(sql[name], stored) if name in sql else [name] for name in columns)
        return list(dict.fromkeys(name for names in inputs for name in names))

    def used(self, settings: ReadSettings) -> list[str]:
        """Return the stored columns that the roles and --where need."""
        filtered = mentioned(settings.where or "", self.names + self.partitions)
        return self.inputs_of([*self.roles.values(), *filtered])


def too_few_columns(where: str, count: int, role: str, position: int) -> InputError:
    return InputError(
        f"{where} has {count} columns, but --columns or --format puts {role} "
        f"in column {position + 1}."
    )


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(name.lower() for name in names)
    return tuple(
        name if name and counts[name.lower()] == 1 else f"{name or 'column'} {position}"
        for position, name in enumerate(names, 1)
    )


def coalesced(
    batches: Iterable[tuple[int, pa.RecordBatch]],
) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Join the small batches of each group, since parsing has a cost for each batch."""
    waiting: dict[tuple[int, pa.Schema], list[pa.RecordBatch]] = {}
    rows = size = 0
    for group, batch in batches:
        if len(batch) >= _BATCH_ROWS // 4:
            yield group, batch
        elif len(batch):
            waiting.setdefault((group, batch.schema), []).append(batch)
            rows, size = rows + len(batch), size + batch.get_total_buffer_size()
            if rows >= _BATCH_ROWS or size >= 1 << 26:
                yield from ((key[0], pa.concat_batches(some)) for key, some in waiting.items())
                waiting, rows, size = {}, 0, 0
    yield from ((key[0], pa.concat_batches(some)) for key, some in waiting.items())
