"""What the values of some input mean, decided and checked on its first rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tiewise.errors import InputError
from tiewise.events import times, values
from tiewise.events.layout import Layout
from tiewise.events.raw import Sample
from tiewise.events.roles import unit_of
from tiewise.events.times import TimeReading
from tiewise.events.values import DurationReading
from tiewise.input.settings import ReadSettings


class Part(NamedTuple):
    """How some of the input is read: its layout, and what its values mean."""

    layout: Layout
    where: str
    time: TimeReading
    duration: DurationReading
    integer_ids: bool

    @classmethod
    def of(cls, sample: Sample, settings: ReadSettings) -> Part:
        layout, roles = sample.layout, sample.layout.roles
        _check_types(sample)
        _check_ids(sample)
        _check_for_direction(sample, settings)
        time = times.find_reading(
            sample.column(roles["time"]), roles["time"], settings, sample.where
        )
        duration = DurationReading()
        if name := roles.get("duration"):
            unit = unit_of(name)
            decimal: str | None = settings.decimal
            if decimal is None and values.is_text(column := sample.column(name)):
                # Spreadsheets use semicolons where the comma is the decimal mark.
                usual = "," if layout.dialect and layout.dialect.separator == ";" else None
                decimal = values.find_decimal(column) or _unless_points(usual, column)
            duration = DurationReading(unit if unit in values.UNIT_SECONDS else "s", decimal)
        declared = dict(zip(layout.names, layout.types, strict=False))
        integer_ids = all(
            declared[name] == pa.int64()
            if layout.kind == "JSON Lines" and name in declared
            else values.holds_integers(sample.column(name))
            for name in people_columns(layout)
        )
        return cls(layout, sample.where, time, duration, integer_ids)

    @property
    def ignored(self) -> list[str]:
        return [name for name in self.layout.names if name not in self.layout.roles.values()]

    def wanted(self, deduplicate: bool) -> set[str]:
        return {*self.layout.roles.values(), *(self.ignored if deduplicate else ())}


def people_columns(layout: Layout) -> tuple[str, str]:
    roles = layout.roles
    return (
        (roles["served"], roles["other"])
        if "served" in roles
        else (roles["source"], roles["target"])
    )


def _unless_points(decimal: str | None, column: pa.Array) -> str | None:
    return None if values.matches(column, r"\.").any() else decimal


def _check_types(sample: Sample) -> None:
    for role, name in sample.layout.roles.items():
        kind = sample.column(name).type
        temporal = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        is_length = pa.types.is_duration(kind) or pa.types.is_time(kind)
        misfit = (temporal and role != "time") or (is_length and role != "duration")
        misfit |= pa.types.is_boolean(kind) and role not in ("direction", "channel")
        if misfit or pa.types.is_nested(kind):
            raise InputError(
                f"The column {name} of {sample.where} holds values of type {kind}, so it cannot "
                f"be the {role}. Choose another with --columns {role}=NAME."
            )


def _check_for_direction(sample: Sample, settings: ReadSettings) -> None:
    """Rows for each side of a call, read without their direction, would count calls twice."""
    roles = sample.layout.roles
    mapped = settings.columns or {}
    if "direction" in roles or "direction" in mapped or isinstance(mapped, tuple):
        return
    for name in sample.layout.names:
        column = sample.column(name)
        if values.is_text(column) and (name not in roles.values() or name == roles.get("channel")):
            sides = values.parse_directions(column, "")
            wordy = values.matches(column, "..") & ~values.matches(column, "(?i)^(true|false)$")
            shares = [np.sum(wordy & (sides == s)) for s in (values.OUTGOING, values.INCOMING)]
            if min(shares) and sum(shares) > len(column) / 2:
                raise InputError(
                    f"The column {name} of {sample.where} seems to say which side of a call each "
                    f"row is. Give --columns direction={name} to join the two sides, or "
                    "--columns direction=_ to take each row as an event."
                )
    if "served" in mapped:
        raise InputError(
            f"{sample.where} has no direction, which served and other need. "
            "Name it with --columns direction=NAME."
        )


def _check_ids(sample: Sample) -> None:
    """Ids that another program took for numbers would merge people, or split them in two."""
    names = people_columns(sample.layout)
    columns = [sample.column(name) for name in names]
    if not all(map(values.is_text, columns)) or not len(columns[0]):
        return
    for name, own, other in zip(names, columns, columns[::-1], strict=True):
        if values.matches(own, r"^\d(\.\d+)?[Ee]\+\d\d$").mean() > 0.25:
            raise InputError(
                f"The ids in the column {name} of {sample.where} are written like 3.46E+11: a "
                "spreadsheet has rounded them. Export the file again, with ids as text."
            )
        if (
            min(values.matches(own, r"^\d+\.0$").mean(), values.matches(other, r"^\d+$").mean())
            > 0.5
        ):
            role = next(role for role, column in sample.layout.roles.items() if column == name)
            raise InputError(
                f"The ids in the column {name} of {sample.where} end in .0 and the other "
                "column's do not, so each person would count as two. Save them as integers, or "
                f"give --columns \"{role}=replace({name}, '.0')\"."
            )
