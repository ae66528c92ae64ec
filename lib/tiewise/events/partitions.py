"""The observation that the settings ask for, and the date partitions that cannot hold any of it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from tiewise.clock import DAY, local_datetime
from tiewise.errors import InputError
from tiewise.events.times import EARLIEST, LATEST, parse_moment
from tiewise.input.settings import ReadSettings

EARLY_MARGIN = 2 * DAY
"""A partition's day may be in another time zone."""
LATE_MARGIN = 7 * DAY
"""Where a partition is the day of loading, records arrive some days after their event."""

_DATE_KEYS = ("dt", "ds", "date", "day", "event_date", "call_date", "month")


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

    @property
    def is_open(self) -> bool:
        return self.start is None and self.end is None

    def as_settings(self) -> dict[str, str]:
        edges = self._asdict().items()
        return {name: local_datetime(t, "UTC").isoformat() for name, t in edges if t is not None}

    def bounds(self, margin: int = 0) -> tuple[int, int]:
        return (
            EARLIEST if self.start is None else self.start - margin,
            LATEST if self.end is None else self.end + margin,
        )

    def needs(self, partitions: Sequence[Mapping[str, str]]) -> list[bool]:
        """Whether each partition may hold events. One lasts until the next begins."""
        days = [_first_instant(partition) for partition in partitions]
        earliest, latest = self.bounds(EARLY_MARGIN)[0], self.bounds(LATE_MARGIN)[1]
        first = max((day for day in days if day is not None and day <= earliest), default=earliest)
        return [day is None or first <= day < latest for day in days]


def _first_instant(partition: Mapping[str, str]) -> int | None:
    values = {key.lower(): value for key, value in partition.items()}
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
