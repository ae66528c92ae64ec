"""The options that say how input is read, and which of its events are kept."""

import hashlib
import os
import re
from datetime import date
from itertools import pairwise
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator
lazy import phonenumbers

from tiewise.input.presets import PRESETS
from tiewise.settings import CommaList, Encoded, Settings, Span, suggest

ROLES = (
    "source",
    "target",
    "served",
    "other",
    "time",
    "duration",
    "direction",
    "channel",
    "call_id",
    "leg_id",
    "answered",
    "cc",
    "bcc",
)
SKIP = "_"
Columns = dict[str, str] | tuple[str, ...]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}


def _as_text(value: object) -> object:
    """TOML and Python have dates and numbers of their own."""
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, int | float) else value


Moment = Annotated[str, BeforeValidator(_as_text)]


class LayoutSettings(Encoded):
    """Reading the input"""

    format: str | None = None
    """A preset: snap, konect, sociopatterns, flowdb, cider, asterisk, freeswitch, cucm or
    bandicoot."""
    columns: Columns | None = None
    """Roles by name (source=A_PARTY,target=B_PARTY,time=START) or by position
    (source,target,_,time). The roles are source, target, served, other, time, duration,
    direction, channel, call_id, leg_id, answered, cc and bcc."""
    separator: str | None = None
    """What separates fields: one character, tab or space. By default it is found."""
    comment: str = "#"
    """The characters that start a comment line; empty for none."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of durations, where 1,200 could mean either of two numbers."""
    timezone: str = "UTC"
    """The zone of times that carry no offset, and of hours, days and weeks in the results."""
    input_timezone: str | None = None
    """The zone of the input's times that carry no offset, where that is not --timezone."""
    time_format: str | None = None
    """How times are written, such as '%d/%m/%Y %H:%M'. By default it is found."""
    time_unit: Literal["s", "ms", "us", "ns", "min", "h", "d", "spreadsheet"] | None = None
    """The unit of times that are numbers: s, ms, us, ns, min, h, d or spreadsheet."""
    time_origin: Moment | None = None
    """When time 0 was, for times that count from the start of a study."""
    phone_region: str | None = None
    """Bring phone numbers to one spelling, E.164, as dialled in this country, such as ES."""
    exact_ids: bool = False
    """Keep ids as they are written: merge no spellings, and take no word for nobody."""
    undirected: bool = False
    """The order of the two people in a row means nothing."""
    resolution: Span | None = None
    """Rows are snapshots of contact, this far apart. Consecutive ones merge."""
    max_rejected: float = Field(0.01, ge=0, le=1)
    """The share of unreadable rows past which the run fails, such as 5%."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        name = values.get("format") if isinstance(values, dict) else None
        if name is None:
            return values
        if str(name).lower() not in PRESETS:
            known = ", ".join(PRESETS)
            raise ValueError(f"--format {name} is none of {known}.{suggest(str(name), PRESETS)}")
        preset = PRESETS[name.lower()]
        merged = preset | {key: value for key, value in values.items() if value is not None}
        base, own = _read_columns(preset["columns"]), _read_columns(merged["columns"])
        if isinstance(base, tuple) and isinstance(own, dict) and not _names_all_needed(own):
            base = {role: f"_c{at}" for at, role in enumerate(base) if role != SKIP}
        if isinstance(base, dict) and isinstance(own, dict):
            merged["columns"] = base | own
        return merged | {"format": name.lower()}

    @field_validator("columns", mode="before")
    @classmethod
    def _check_columns(cls, value: object) -> Columns | None:
        return None if value is None else _read_columns(value)

    @field_validator("separator")
    @classmethod
    def _check_separator(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _SEPARATORS.get(value, value)
        if len(value) != 1 or not value.isascii() or value.isalnum() or value in '"\r\n':
            raise ValueError("give one punctuation character, tab or space")
        return value

    @field_validator("comment")
    @classmethod
    def _check_comment(cls, value: str) -> str:
        if not value.isascii():
            raise ValueError("give ASCII characters, such as # or %")
        return value

    @field_validator("phone_region")
    @classmethod
    def _check_region(cls, value: str | None) -> str | None:
        if value is not None and value.upper() not in phonenumbers.SUPPORTED_REGIONS:
            raise ValueError(f"{value} is not a country's two letters, such as ES, GB or US")
        return value and value.upper()

    @field_validator("timezone", "input_timezone")
    @classmethod
    def _check_timezone(cls, value: str | None) -> str | None:
        if value is None or value == "UTC":
            return value
        # `localtime` is the host's zone under another name.
        zones = {zone.lower(): zone for zone in available_timezones() - {"localtime", "Factory"}}
        if value.lower() not in zones:
            offer = suggest(value, zones.values())
            raise ValueError(f"{value} is not a time zone such as Europe/Madrid.{offer}")
        return zones[value.lower()]

    @field_validator("max_rejected", mode="before")
    @classmethod
    def _read_share(cls, value: object) -> object:
        if isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)? ?%", value):
            return float(value[:-1]) / 100
        if re.fullmatch(r"\d+(\.\d+)?", str(value)) and float(str(value)) > 1:
            raise ValueError(f"it is a share of the rows; write {value}% or a fraction")
        return value

    @field_validator("resolution")
    @classmethod
    def _check_resolution(cls, value: Span | None) -> Span | None:
        if value is not None and value.micros == 0:
            raise ValueError("it must be longer than 0")
        return value


class ReadSettings(LayoutSettings):
    """Choosing events"""

    start: Moment | None = None
    """Keep events from this time on: a date, a date and time, or seconds."""
    end: Moment | None = None
    """Keep events before this time."""
    lookback: Span | None = None
    """Start this long before --end."""
    max_lateness: Span | None = None
    """Leave unopened the date partitions that lie before the observation, or further after it
    than this, such as 7d. By default all are read, so that late data is kept."""
    where: str | None = None
    """A Spark SQL condition on the input's own columns and partitions."""
    channel: CommaList[str] = ()
    """Keep only these channels, such as call or call,text."""
    deduplicate: bool = False
    """Drop rows that repeat another in every column."""
    max_recipients: int | None = Field(None, ge=1)
    """Drop mass mailings: more than this many events from one source in one second."""
    max_gap: Span | None = None
    """Fail if the observation holds a longer silence."""
    buckets: int | None = Field(None, ge=1, le=100_000, exclude=True)
    """How many buckets ties are hashed into; by default, from the input's size. Results do not
    depend on it."""

    @field_serializer("where", when_used="json-unless-none")
    def _hide_condition(self, condition: str) -> str:
        """Manifests hold no person's id, and SQL may name one."""
        return hashlib.sha256(condition.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.lookback is not None and (self.end is None or self.start is not None):
            raise ValueError("--lookback needs --end, and takes the place of --start.")
        if self.time_format and (self.time_unit or self.time_origin):
            raise ValueError(
                "--time-format is for dates; --time-unit and --time-origin are for numbers."
            )
        if self.phone_region and self.exact_ids:
            raise ValueError("--phone-region rewrites ids, and --exact-ids keeps them as they are.")
        if self.max_recipients and self.undirected:
            raise ValueError("--max-recipients needs a source, which undirected data has not.")
        return self


class ServiceNumbers(Settings):
    """Service numbers"""

    exclude: str | None = None
    """A list of ids, such as service numbers, to remove from the graph first."""
    max_degree: int | None = Field(None, ge=1)
    """Remove everyone with more ties than this from the graph first."""


class InputSettings(ReadSettings):
    """Reading the input"""

    inputs: tuple[str, ...] = ()
    """Files, folders, globs or URIs of Parquet, delimited text or JSON."""
    table: str | None = None
    """Read this catalog table in place of files."""

    @field_validator("inputs", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (os.fspath(value),) if isinstance(value, str | os.PathLike) else value

    @model_validator(mode="after")
    def _check_input(self) -> Self:
        if bool(self.inputs) == bool(self.table):
            raise ValueError("Give either INPUT (files, folders, globs or URIs) or --table.")
        return self


def _read_columns(value: object) -> Columns:
    if isinstance(value, str) and "=" in value:
        pairs = [part.partition("=") for part in _split_mappings(value)]
        _check_roles([role for role, _, _ in pairs])
        value = {role: column for role, _, column in pairs}
    elif isinstance(value, str):
        value = value.split(",")
    if isinstance(value, dict):
        roles = _check_roles(list(value))
        return {role: str(name).strip() for role, name in zip(roles, value.values(), strict=True)}
    if not isinstance(value, list | tuple):
        raise ValueError("write source=A,target=B,time=T or source,target,time")
    roles = _check_roles(list(value))
    people = set(roles) & {"source", "target", "served", "other"}
    if "time" not in roles or people not in ({"source", "target"}, {"served", "other"}):
        raise ValueError("a list of columns needs source, target and time")
    return tuple(roles)


def _split_mappings(text: str) -> list[str]:
    """Cut at each comma before `word=`, unless it is inside the brackets or quotes of some SQL."""
    starts, depth = [0], 0
    for found in re.finditer(r"(?<!\w)'[^']*'|`[^`]*`|[()]|,(?=\s*\w+\s*=)", text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == "," and depth <= 0:
            starts.append(found.end())
    return [text[start : end - 1] for start, end in pairwise([*starts, len(text) + 1])]


def _names_all_needed(columns: dict[str, str]) -> bool:
    return "time" in columns and len(columns.keys() & {"source", "target", "served", "other"}) > 1


def _check_roles(words: list[Any]) -> list[str]:
    roles = [str(word).strip().lower() for word in words]
    for role in roles:
        if role != SKIP and role not in ROLES:
            raise ValueError(
                f"{role!r} is not a role; they are {', '.join(ROLES)}.{suggest(role, ROLES)}"
            )
        if role != SKIP and roles.count(role) > 1:
            raise ValueError(f"{role} is given twice")
    return roles
