"""Decide from a group's first rows how its values are written, and check that they can be."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tiewise.errors import InputError
from tiewise.input.formats.schema import FileSchema
from tiewise.input.settings import ReadSettings
from tiewise.input.sources import Group
from tiewise.input.values.addresses import have_addresses
from tiewise.input.values.arrays import is_text, matches
from tiewise.input.values.calls import INCOMING, OUTGOING, parse_directions
from tiewise.input.values.ids import holds_integers, is_list, parse_ids
from tiewise.input.values.numbers import UNIT_SECONDS, DurationFormat, find_decimal
from tiewise.input.values.roles import plain, quoted, unit_of
from tiewise.input.values.times import TimeFormat, find_time_format

COPIES = ("cc", "bcc")


class Conventions(NamedTuple):
    """How the rows of one group are read: their schema, and what their values mean."""

    schema: FileSchema
    time: TimeFormat
    duration: DurationFormat
    integer_ids: bool

    @classmethod
    def of(cls, group: Group, settings: ReadSettings) -> Conventions:
        schema = group.schema._replace(roles=_confirmed_roles(group, settings))
        group, roles = group._replace(schema=schema), schema.roles
        _check_types(group)
        _check_ids(group)
        _check_for_direction(group, settings)
        if settings.channel and "channel" not in roles:
            raise InputError(
                f"--channel needs a channel column, and {group.where} has none. The columns are: "
                f"{', '.join(schema.names + schema.partitions)}. "
                "Name it with --columns channel=NAME."
            )
        time = find_time_format(group.column(roles["time"]), roles["time"], settings, group.where)
        # Only JSON's keys show that they are integers once SQL has seen them as text.
        declared = dict(zip(schema.names, schema.types, strict=False))
        integer_ids = not roles.keys() & COPIES and all(
            declared[name] == pa.int64()
            if schema.dialect and name in declared
            else holds_integers(group.column(name))
            for name in schema.people
        )
        # A file with a header and no rows says nothing of the type of ids.
        has_rows = len(group.column(roles["time"])) > 0
        return cls(schema, time, _duration_format(group, settings), integer_ids or not has_rows)


def sampled_ids(group: Group) -> pa.Array:
    return pa.concat_arrays([_ids(group, name) for name in group.schema.people])


def _ids(group: Group, name: str) -> pa.Array:
    column = group.column(name)
    is_readable = is_list(column.type) or not pa.types.is_nested(column.type)
    return parse_ids(column, True)[0].drop_null() if is_readable else pa.array([], pa.string())


def _confirmed_roles(group: Group, settings: ReadSettings) -> frozendict[str, str]:
    """Take back the roles that a name suggested and the rest of the file does not bear out."""
    roles, mapped = dict(group.schema.roles), settings.columns or ()
    # Beside `dstchannel`, Asterisk's `channel` names the line of one call.
    is_chosen = settings.channel or "channel" in mapped
    if "dstchannel" in map(plain, group.schema.names) and not is_chosen:
        roles.pop("channel", None)
    for role in (roles.keys() & COPIES) - set(mapped):
        # In call records, `cc` is a country code.
        people, copied = sampled_ids(group), _ids(group, roles[role])
        named = pc.utf8_trim_whitespace(pc.split_pattern_regex(copied, "[;\x1f]").flatten())
        is_mail = have_addresses(pa.concat_arrays([people, copied])).any()
        is_known = pc.any(pc.is_in(named.filter(~matches(named, r"^\+?\d{1,3}$")), people)).as_py()
        if not is_mail and not is_known:
            del roles[role]
    return frozendict(roles)


def _duration_format(group: Group, settings: ReadSettings) -> DurationFormat:
    if not (name := group.schema.roles.get("duration")):
        return DurationFormat()
    unit, dialect = unit_of(name), group.schema.dialect
    decimal: str | None = settings.decimal
    if decimal is None and is_text(column := group.column(name)):
        # Spreadsheets use semicolons where the comma is the decimal mark.
        is_usual = dialect and dialect.separator == ";" and not matches(column, r"\.").any()
        decimal = find_decimal(column) or ("," if is_usual else None)
    return DurationFormat(unit if unit in UNIT_SECONDS else "s", decimal)


def _check_types(group: Group) -> None:
    for role, name in group.schema.roles.items():
        kind = group.column(name).type
        temporal = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        is_length = pa.types.is_duration(kind) or pa.types.is_time(kind)
        misfit = (temporal and role != "time") or (is_length and role != "duration")
        misfit |= pa.types.is_boolean(kind) and role not in ("direction", "channel", "answered")
        is_recipients = is_list(kind) and role in ("target", "other", *COPIES)
        if misfit or (pa.types.is_nested(kind) and not is_recipients):
            raise InputError(
                f"The column {name} of {group.where} holds values of type {kind}, so it cannot "
                f"be the {role}. Choose another with --columns {role}=NAME."
            )


def _check_for_direction(group: Group, settings: ReadSettings) -> None:
    """Rows for each side of a call, read without their direction, would count calls twice."""
    roles, mapped = group.schema.roles, settings.columns or {}
    if "direction" in roles or "direction" in mapped or isinstance(mapped, tuple):
        return
    for name in group.schema.names if group.schema.has_names else ():
        column = group.column(name)
        if is_text(column) and (name not in roles.values() or name == roles.get("channel")):
            words = column.filter(matches(column, r"^[ -~]{2,30}$"))
            words = words.filter(~matches(words, "(?i)^(true|false)$"))
            sides, _ = parse_directions(words, "")
            shares = [np.sum(sides == side) for side in (OUTGOING, INCOMING)]
            if min(shares) and sum(shares) > len(column) / 2:
                raise InputError(
                    f"The column {name} of {group.where} seems to say which side of a call each "
                    f"row is. Give --columns direction={name} to join the two sides, or "
                    "--columns direction=_ to take each row as an event."
                )
    if "served" in mapped:
        raise InputError(
            f"{group.where} has no direction, which served and other need. "
            "Name it with --columns direction=NAME."
        )


def _check_ids(group: Group) -> None:
    """Ids that another program took for numbers would merge people, or split them in two."""
    names = group.schema.people
    columns = [group.column(name) for name in names]
    if not all(map(is_text, columns)) or not len(columns[0]):
        return
    for name, own, other in zip(names, columns, columns[::-1], strict=True):
        if matches(own, r"^\d([.,]\d+)?[Ee]\+\d\d$").mean() > 0.25:
            raise InputError(
                f"The ids in the column {name} of {group.where} are written like 3.46E+11: a "
                "spreadsheet has rounded them. Export the file again, with ids as text."
            )
        if min(matches(own, r"^\d+\.0$").mean(), matches(other, r"^\d+$").mean()) > 0.5:
            role = next(role for role, column in group.schema.roles.items() if column == name)
            written = name if re.fullmatch(r"\w+", name) else quoted(name)
            raise InputError(
                f"The ids in the column {name} of {group.where} end in .0 and the other "
                "column's do not, so each person would count as two. Save them as integers, or "
                f"give --columns \"{role}=replace({written}, '.0')\"."
            )
