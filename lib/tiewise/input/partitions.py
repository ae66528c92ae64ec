"""The columns that a file's path supplies, and the date partitions that an observation needs."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple
from urllib.parse import unquote

from tiewise.clock import DAY, local_datetime
from tiewise.errors import InputError
from tiewise.input.presets import FILE_NAME
from tiewise.input.settings import ReadSettings
from tiewise.input.values.dates import EARLIEST, LATEST
from tiewise.input.values.times import parse_moment

type Partition = Mapping[str, str | None]

ZONE_MARGIN = 2 * DAY
"""A partition's day may be in another time zone."""

_DATE_KEYS = ("dt", "ds", "date", "day", "event_date", "call_date", "month")
_EXTENSIONS = r"(?i)(\.(csv|tsv|txt|dat|jsonl?|ndjson|parquet))?(\.(gz|bz2|zst))?$"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Window(NamedTuple):
    """Events are kept from `start` up to, but not including, `end`."""

    start: int | None = None
    end: int | None = None

    @classmethod
    def of(cls, settings: ReadSettings) -> Window:
        zone = settings.timezone
        origin = parse_moment(settings.time_origin, "--time-origin", zone) or 0
        start = parse_moment(settings.start, "--start", zone, origin)
        end = parse_moment(settings.end, "--end", zone, origin)
        if end is not None and settings.lookback is not None:
            start = end - settings.lookback.micros
        if start is not None and end is not None and start >= end:
            raise InputError("--start must come before --end, and --lookback be longer than 0.")
        return cls(start, end)

    def as_settings(self) -> dict[str, str]:
        edges = self._asdict().items()
        return {name: local_datetime(t, "UTC").isoformat() for name, t in edges if t is not None}

    def bounds(self, margin: int = 0) -> tuple[int, int]:
        return (
            EARLIEST if self.start is None else self.start - margin,
            LATEST if self.end is None else self.end + margin,
        )


def partition_of(path: str) -> dict[str, str | None]:
    """Read the folders of a path such as `calls/dt=2024-05-01/type=voice/part-0`, as written."""
    pairs = (re.fullmatch(r"(\w+)=(.*)", part) for part in path.split("/")[:-1])
    return {pair[1]: None if pair[2] == _HIVE_NULL else unquote(pair[2]) for pair in pairs if pair}


def path_columns(path: str) -> dict[str, str | None]:
    name = re.sub(_EXTENSIONS, "", path.rpartition("/")[2], count=1)
    return partition_of(path) | {FILE_NAME: name}


def in_observation(partitions: Sequence[Partition], settings: ReadSettings) -> list[bool]:
    """Tell which partitions to read. One lasts until the next begins.

    A date may be that of loading, so only --max-lateness shows that a partition holds no event.
    """
    if settings.max_lateness is None:
        return [True] * len(partitions)
    window, days = Window.of(settings), [_first_instant(partition) for partition in partitions]
    earliest = window.bounds(ZONE_MARGIN)[0]
    latest = window.bounds(max(settings.max_lateness.micros, DAY))[1]
    first = max((day for day in days if day is not None and day <= earliest), default=earliest)
    return [day is None or first <= day < latest for day in days]


def skipped_note(count: int, things: str) -> list[str]:
    return [f"{count:,} {things} dated outside the observation were not opened."] if count else []


def _first_instant(partition: Partition) -> int | None:
    values = {key.lower(): value or "" for key, value in partition.items()}
    spellings = [values[key] for key in _DATE_KEYS if key in values]
    if "year" in values and ("month" in values or "day" not in values):
        month, day = values.get("month", "1"), values.get("day", "1")
        spellings.append(f"{values['year']}-{month:0>2}-{day:0>2}")
    for spelling in spellings:
        if parts := re.fullmatch(r"((?:19|20)\d\d)-?(\d\d)(?:-?(\d\d))?", spelling):
            with suppress(ValueError):
                first = date(int(parts[1]), int(parts[2]), int(parts[3] or 1))
                return (first - date(1970, 1, 1)).days * DAY
    return None
